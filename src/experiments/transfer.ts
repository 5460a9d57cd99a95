import path from 'node:path';
import type { Config } from '../config/config.js';
import { inheriting, modelSettings } from '../config/models.js';
import { readTasks, refuseUnusable, requirePrices, type Session } from '../evolution/preflight.js';
import { freshRunName, listRuns } from '../evolution/run.js';
import { harnessId } from '../harness/snapshot.js';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files.js';
import { onBench, type Receipt } from './bench.js';
import { type Comparison, compareOn } from './compare.js';
import { readContender, readSeed } from './contenders.js';

export interface TransferRequest {
  harness?: string;
  seed?: string;
  /** Each is a name on the same server, or a key of `models` in the config. */
  models?: readonly string[];
  datasets?: readonly string[];
  runName?: string;
}

export interface TransferReport {
  harness: string;
  seed: string;
  /** The seed against the harness, for each model on each dataset. Each is a run, with the whole budget. */
  results: (Comparison & Receipt & { dataset: string })[];
}

export async function transfer(session: Session, request: TransferRequest): Promise<TransferReport> {
  const { config } = session;
  const [frozen, seed] = [await readContender(config, request.harness), await readSeed(config, request.seed)];
  if (harnessId(frozen.files) === harnessId(seed.files))
    throw new InputError(
      `${frozen.name} is the same as ${seed.name}, so there is nothing to transfer. Name another with --seed.`,
    );
  const datasets = request.datasets?.map((dir) => path.resolve(dir)) ?? [config.dataset];
  const settings = (request.models ?? [undefined]).flatMap((name) =>
    datasets.map((dataset) => ({
      ...config,
      dataset,
      model: inheriting(config, name === undefined ? {} : { name, ...config.models?.[name] }),
    })),
  );
  for (const each of settings) {
    modelSettings(each, 'agent');
    requirePrices(each, each.budget, ['agent']);
    refuseUnusable((await readTasks(each)).unusable);
  }

  const stem = request.runName ?? (await unfinishedStem(config)) ?? freshRunName('transfer', config.runs);
  const results: TransferReport['results'] = [];
  for (const [index, each] of settings.entries()) {
    const dataset = displayPath(each.dataset);
    const experiment = {
      kind: 'transfer' as const,
      runName: `${stem}.${index + 1}`,
      harnesses: [seed.files, frozen.files],
    };
    const label = `${each.model?.name} on ${dataset}`;
    const run = onBench({ ...session, config: each }, experiment, (bench) =>
      compareOn(bench, label, seed.files, frozen.files),
    );
    results.push({ dataset, ...(await run) });
  }
  return { harness: frozen.name, seed: seed.name, results };
}

/** The runs of one transfer share a name, so that a resume finds the finished ones too. */
async function unfinishedStem({ runs }: Config): Promise<string | undefined> {
  const [newest] = (await listRuns(runs, { onDamaged() {} })).filter(({ state }) => state.kind === 'transfer');
  return newest?.state.status === 'unfinished' ? newest.name.replace(/\.\d+$/, '') : undefined;
}
