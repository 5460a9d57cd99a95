// Gets a run's trials of any harness, by buying them or by reading those that are stored. The other files turn trials
// into scores, and into the input of an analysis.

import type { Task } from '../../dataset/task/task.js';
import type { Evaluator } from '../../evaluation/evaluation.js';
import type { TrialRequest } from '../../evaluation/scheduler/retries.js';
import { idleModel, type Solver } from '../../evaluation/solvers.js';
import { linkTo, type TrialResult, type TrialStore } from '../../evaluation/store/store.js';
import { UnsupportedRequest } from '../../external/gateway/unsupported.js';
import { harnessId, type Snapshot } from '../../harness/snapshot.js';
import type { Model } from '../../model/model.js';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';
import type { OpenRun } from '../open/open.js';
import { solverOf } from './solver.js';

/** A run in which harnesses can be tried on tasks, around the fixed model. */
export interface RunWithModel extends OpenRun {
  tasks: readonly Task[];
  model: Model;
}

export interface WantedTrial {
  files: Snapshot;
  task: string;
  n: number;
}

/** Runs trials, or only reads stored ones. It answers in the order asked. */
export type TrialSource = (label: string, wanted: readonly WantedTrial[]) => Promise<TrialResult[]>;

export function paidTrials(context: RunWithModel, { isPartial }: { isPartial: boolean }): TrialSource {
  return liveTrials(context, context.evaluator, context.model, isPartial);
}

/** Trials with a model that does nothing. They cost nothing but time. */
export function idleTrials(context: RunWithModel): TrialSource {
  return liveTrials(context, context.idleEvaluator, idleModel, true);
}

function liveTrials(
  { run, tasks, config }: RunWithModel,
  evaluator: Evaluator,
  model: Model,
  isPartial: boolean,
): TrialSource {
  const solvers = new Map<Snapshot, Solver>();
  const byName = new Map<string, Task>(tasks.map((task) => [task.name, task]));
  const wrapUnlessSeed = (each: Solver) => (each.id === run.state.seed ? each : withRefusalAsCrash(each));
  return async (label, wanted) => {
    const orders: TrialRequest[] = [];
    for (const { files, task: name, n } of wanted) {
      const task = byName.get(name);
      if (!task) throw new Error(`The policy asked for ${name}, which is not a task of this run`);
      // A pruning run has hundreds of mixtures, each of which follows from its seed and mixtures.json.
      if (!solvers.has(files) && run.state.kind !== 'prune') await run.harnesses.put(files);
      const solver = solvers.get(files) ?? wrapUnlessSeed(await solverOf(config, files, model));
      solvers.set(files, solver);
      orders.push({ solver, task, n });
    }
    return evaluator.run(label, orders, { isPartial });
  };
}

/** The first harness reached the model, so one that the gateway turns away was broken by a change, not by the set-up. */
export function withRefusalAsCrash(solver: Solver): Solver {
  return {
    ...solver,
    solve: (work) =>
      solver.solve(work).catch((error) => {
        if (!(error instanceof UnsupportedRequest)) throw error;
        work.recorder.end('harness_crash', error.message);
        return { kind: 'harness_crash', detail: error.message };
      }),
  };
}

export function storedTrials(store: TrialStore): TrialSource {
  return async (_label, wanted) => {
    const ids = new Map([...new Set(wanted.map(({ files }) => files))].map((files) => [files, harnessId(files)]));
    const trials: TrialResult[] = [];
    for (const { files, task, n } of wanted)
      trials.push(await storedTrial(store, { harness: ids.get(files) ?? '', task, n }));
    return trials;
  };
}

export async function storedTrial(store: TrialStore, which: Parameters<typeof linkTo>[0]): Promise<TrialResult> {
  const link = linkTo(which);
  const trial = await store.result(link);
  if (trial) return trial;
  const folder = displayPath(store.folderOf(link));
  throw new InputError(
    `The verdicts need the trial ${folder}, which is not stored. Trials have been removed or edited: restore them.`,
  );
}
