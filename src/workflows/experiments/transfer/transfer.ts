// `ahe transfer`: whether a harness still beats its seed with other models, or on other tasks.

import type { Config } from '../../../config/config.js';
import { modelSettings, withInheritedSettings } from '../../../config/models/models.js';
import { harnessId } from '../../../harness/snapshot.js';
import { remainingLimits } from '../../../run/budget/budget.js';
import type { CommandContext } from '../../../run/context.js';
import { RunFinder } from '../../../run/finder.js';
import { readSpending } from '../../../run/log/log.js';
import { checkOutDatasets } from '../../../run/preflight/pinned.js';
import { requirePrices, withBackend } from '../../../run/preflight/preflight.js';
import { markUnsupportedTasks, readTasks, refuseUnusableTasks } from '../../../run/preflight/tasks.js';
import { BudgetSpent, InputError } from '../../../support/errors.js';
import { datasetName, locateDataset } from '../../../support/services/dataset-source.js';
import { compareHarnesses, type HarnessComparison } from '../comparison/comparison.js';
import { saveComparisons } from '../comparison/file.js';
import { type Experiment, type ExperimentCost, runExperiment } from '../experiments.js';
import { readNamedHarness, readSeedHarness } from '../named-harness.js';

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
  /** The seed against the harness, for each model on each dataset. Each is a run, and they share the budget. */
  results: (HarnessComparison & ExperimentCost & { dataset: string })[];
}

export async function transfer(command: CommandContext, request: TransferRequest): Promise<TransferReport> {
  const { config } = command;
  const [evolved, seed] = [
    await readNamedHarness(config, request.harness),
    await readSeedHarness(config, request.seed),
  ];
  if (harnessId(evolved.files) === harnessId(seed.files))
    throw new InputError(
      `${evolved.name} is the same as ${seed.name}, so there is nothing to transfer. Name another with --seed.`,
    );
  const targets = targetsOf(config, request);
  await checkTargets(command, targets);
  command.emit({ type: 'notice', message: `From ${seed.name} to ${evolved.name}.` });

  const results: TransferReport['results'] = [];
  let { budget } = config;
  for (const [index, target] of targets.entries()) {
    const dataset = datasetName(target.config.dataset, config.cwd);
    const experiment: Experiment = {
      kind: 'transfer',
      runName: request.runName && `${request.runName}.${index + 1}`,
      harnesses: [seed.files, evolved.files],
      reusesFinished: true,
      setting: target.key,
    };
    const label = `${target.config.model?.name} on ${dataset}`;
    const result = await runExperiment(
      { ...command, config: { ...target.config, budget } },
      experiment,
      async (context) => {
        const comparison = await compareHarnesses(context, label, seed.files, evolved.files);
        await saveComparisons(context.run, [{ title: `From ${seed.name} to ${evolved.name}: ${label}`, comparison }]);
        return comparison;
      },
    ).catch((error) => {
      if (!(error instanceof BudgetSpent) || index === 0) throw error;
      throw new BudgetSpent(
        `The budget, which all ${targets.length} comparisons share, ran out at ${label}. Raise it, and run the same command.`,
      );
    });
    results.push({ dataset, ...result });
    budget = budget && remainingLimits(await readSpending(result.dir), budget);
  }
  return { harness: evolved.name, seed: seed.name, results };
}

/** One model on one dataset. */
interface Target {
  config: Config;
  /** The model's key in `models`, if it has one. */
  key?: string;
}

function targetsOf(config: Config, { models, datasets = [config.dataset] }: TransferRequest): Target[] {
  const folders = [...new Set(datasets.map((given) => locateDataset(given, config.cwd)))];
  return [...new Set(models ?? [undefined])].flatMap((name) => {
    const own = name === undefined ? undefined : config.models?.[name];
    const model = withInheritedSettings(config, name === undefined ? {} : { name, ...own });
    return folders.map((dataset) => ({ config: { ...config, dataset, model }, key: own && name }));
  });
}

/** A fault in the last target is found before the first is paid for. */
async function checkTargets(command: CommandContext, targets: readonly Target[]): Promise<void> {
  for (const { config, key } of targets) {
    const { name, price } = modelSettings(config, 'agent');
    if (!config.budget?.usd || price || name === command.config.model?.name) continue;
    throw new InputError(
      `A budget in dollars needs the price of ${name}. Set models.${key ?? name}.price in ahe.yaml, ` +
        'such as {input: 1.25, output: 10} for a million tokens, or use --budget-trials.',
    );
  }
  const runs = new RunFinder(command.config, 'transfer');
  await withBackend(command, runs, async (backend) => {
    for (const target of targets) {
      const { config } = await checkOutDatasets({ ...command, config: target.config }, runs);
      requirePrices(config, config.budget, ['agent']);
      refuseUnusableTasks((await markUnsupportedTasks(await readTasks(config), backend, config.agent)).unusable);
    }
  });
}
