import { existsSync } from 'node:fs';
import path from 'node:path';
import { ANALYSIS_FILE, type Analysis, analysisFormat } from '../../analysis/record.js';
import { discoverTrials } from '../../analysis/sources/sources.js';
import type { Config } from '../../config/config.js';
import { listRuns, Run, requireRun } from '../../run/run.js';
import { InputError } from '../../support/errors.js';
import { displayPath, readStored } from '../../support/files/files.js';
import type { Warn } from '../../support/warning.js';
import type { TraceSource } from '../../trace/source.js';

/** What there is to look at: a run, or what `ahe analyze` made of traces from elsewhere. */
export type RunOrAnalysis =
  { dir: string; run: Run; analysis?: never } | { dir: string; run?: never; analysis: Analysis };

/** `named` is a run's name or a folder. With none, it is the newest run. */
export async function findRunOrAnalysis(config: Config, named: string | undefined, warn: Warn): Promise<RunOrAnalysis> {
  if (named === undefined) {
    const [run] = await listRuns(config.runs, { ...config, onDamaged: warn });
    if (run) return { dir: run.dir, run };
    throw new InputError(
      `${displayPath(config.runs)} holds no run. Run \`ahe evolve\` or \`ahe demo\`, or check --runs-dir.`,
    );
  }
  for (const dir of [path.resolve(named), path.resolve(config.runs, named)]) {
    const subject = await readRunOrAnalysis(dir, config.secrets);
    if (subject) return subject;
  }
  if (!existsSync(named) && !named.includes(path.sep)) await requireRun(config.runs, named);
  throw new InputError(
    `${named} holds no run.json or ${ANALYSIS_FILE}. For other traces, run \`ahe analyze\` on them first.`,
  );
}

export async function readRunOrAnalysis(dir: string, secrets?: readonly string[]): Promise<RunOrAnalysis | undefined> {
  const run = await Run.read(dir, secrets);
  if (run) return { dir, run };
  const analysis = await readStored(path.join(dir, ANALYSIS_FILE), analysisFormat);
  if (analysis?.source === undefined) return undefined;
  return { dir, analysis };
}

/** Where a subject's `trace://` links lead. For a run, that is its training trials. */
export async function traceSourceOf({ dir, run, analysis }: RunOrAnalysis): Promise<TraceSource> {
  if (run) return run.trials;
  const source = path.resolve(dir, analysis.source ?? '');
  return (await Run.read(source))?.trials ?? (await discoverTrials(source, { skip: dir })).source;
}
