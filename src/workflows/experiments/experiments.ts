// An experiment measures harnesses that exist already, in a run of its own. Each has a folder here. This file opens
// the run for all but prune, and comparison/ has the comparison that they share.

import type { Config } from '../../config/config.js';
import { modelSettings } from '../../config/models/models.js';
import type { Task } from '../../dataset/task/task.js';
import { harnessId, type Snapshot } from '../../harness/snapshot.js';
import { connectModel } from '../../model/connect.js';
import type { CommandContext } from '../../run/context.js';
import { RunFinder } from '../../run/finder.js';
import { requireHarnessedAgent, runInputsOf } from '../../run/inputs.js';
import { readSpending } from '../../run/log/log.js';
import { chooseRun } from '../../run/open/choose-run.js';
import { withRun } from '../../run/open/open.js';
import { checkOutDatasets } from '../../run/preflight/pinned.js';
import { requirePrices, withBackend } from '../../run/preflight/preflight.js';
import { readTasks, refuseUnusableTasks, requireSupportedTasks } from '../../run/preflight/tasks.js';
import { freshRunName, type Run } from '../../run/run.js';
import { withAllSecrets } from '../../run/secrets/former-ids.js';
import type { RunInputs, RunState } from '../../run/state.js';
import type { RunWithModel } from '../../run/trials/trials.js';
import { InputError } from '../../support/errors.js';
import { sha256 } from '../../support/files/files.js';
import type { Usage } from '../../support/usage.js';

export interface Experiment {
  kind: RunState['kind'];
  runName?: string;
  /** An unfinished run of the same harnesses is continued. */
  harnesses: readonly Snapshot[];
  /** So is a finished one, whose stored trials then give the same answer for nothing. */
  reusesFinished?: boolean;
  /** Tells apart runs whose inputs look alike, such as of one model name on two servers. */
  setting?: string;
  /** Why a run of the same harnesses and inputs will not do after all, if it will not. */
  reasonToSkip?(run: Run): Promise<string | undefined>;
  /** May refuse the tasks, before anything is spent. */
  checkTasks?(tasks: readonly Task[]): void;
}

export interface ExperimentCost {
  run: string;
  dir: string;
  model: string;
  trials: number;
  usage: Usage;
}

/** Does `work` in a run of its own, with the dataset, the model and the budget of the config. */
export async function runExperiment<T extends object>(
  given: CommandContext,
  experiment: Experiment,
  work: (context: RunWithModel) => Promise<T>,
): Promise<T & ExperimentCost> {
  const runs = new RunFinder(given.config, experiment.kind, experiment.runName);
  const command = await checkOutDatasets(given, runs);
  const { config } = command;
  requireHarnessedAgent(config);
  const settings = modelSettings(config, 'agent');
  const tasks = await readExperimentTasks(config, experiment);

  return withBackend(command, runs, async (backend) => {
    await requireSupportedTasks(config, tasks, backend);
    const inputs = await runInputsOf(config, tasks, backend.name, settings);
    const chosen = await chooseExperimentRun(command, runs, experiment, inputs);
    const { run } = chosen;
    const prepare = () => run.save({ status: 'unfinished', budget: config.budget });
    const opening = { ...chosen, backend, tasks, harnesses: experiment.harnesses, prepare };
    return withRun(command, opening, async (open) => {
      const result = await work({ ...open, tasks, model: open.budget.guard(connectModel(settings), 'agent') });
      await run.save({ status: 'finished' });
      const { usage, trials } = await readSpending(run.dir);
      return { run: run.name, dir: run.dir, model: settings.name, ...result, trials, usage: usage.agent };
    });
  });
}

export async function readExperimentTasks(config: Config, { checkTasks }: Experiment): Promise<Task[]> {
  requirePrices(config, config.budget, ['agent']);
  const dataset = await readTasks(config);
  refuseUnusableTasks(dataset.unusable);
  checkTasks?.(dataset.tasks);
  return dataset.tasks;
}

/** The run to continue, or else a new one, which is not on disk yet. */
export async function chooseExperimentRun(
  command: CommandContext,
  runs: RunFinder,
  experiment: Experiment,
  inputs: RunInputs,
) {
  const { config, emit } = command;
  const { kind, runName, harnesses, reusesFinished, setting = '', reasonToSkip } = experiment;
  const seedOf = (all: readonly Snapshot[]) => sha256(all.map(harnessId).join() + setting).slice(0, 12);
  const seed = seedOf(harnesses);
  const formerSeeds = [seedOf(harnesses.map((files) => withAllSecrets(config, files)))];
  const chosen = await chooseRun(command, runs, { seed, formerSeeds, inputs, reusesFinished });
  const objection = await reasonToSkip?.(chosen.run);
  if (!objection) return chosen;
  if (runName !== undefined)
    throw new InputError(`The run ${runName} cannot continue: ${objection}. Give this run another name.`);
  emit({ type: 'notice', message: `The run ${chosen.run.name} is left as it is: ${objection}.` });
  return chooseRun(command, runs, { name: freshRunName(kind, config.runs), seed, inputs });
}
