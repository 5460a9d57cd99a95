// What is known of a change without the model: what it needs, its trials, whether it fired, and what errors hid.

import { findDependencies } from '../dependencies.js';
import { isFarBelow, ResultsByTask } from '../effects/results-by-task.js';
import { average, sum } from '../intervals.js';
import { idsOf, type Lab, type Prediction, type Round, type Trial } from '../policy.js';

/** Trials of a task that end in errors this often, and are never scored, are given up. */
export const MAX_ERRORS = 3;
/** A change is given up once it has not fired in this many trials, and in this many of each task that it named. */
const NEVER_FIRED_TRIALS = { all: 8, named: 2 };
/** A change may be what cuts traces short, if this many with it were cut, and this many times the share without it. */
const CUT_TRACES = { least: 2, ratio: 2 };
/** The trials that it takes to call a task broken: on each side, and in all. */
const BROKEN_TRIALS = { side: 2, all: 5 };

export interface OpenChange extends Prediction {
  /** Its place among the round's changes. */
  index: number;
  /** The open changes that it cannot stand without. Nothing, if it cannot stand even with them all. */
  needs?: string[];
  record: TrialRecord;
}

interface TrialRecord {
  /** By task. */
  with: ResultsByTask;
  without: ResultsByTask;
  isScored: boolean;
  /** Another change was in just the same trials, so nothing tells the two apart. */
  isConfounded: boolean;
  /** The tasks that have done better with it than without. */
  gained: Set<string>;
  /** Those on which every trial with it did far worse than every trial without. */
  broken: string[];
  /** The run's trials since the first that carried it. Errors count, or they could be bought without end. */
  age: number;
  fired?: { trials: number; of: number };
  hasNeverFired: boolean;
  /** Tasks that can still be scored, but never were with it, and on which that could hide its effect. */
  hidden: string[];
}

export async function describeOpenChanges(
  { changes }: Round,
  lab: Pick<Lab, 'compatibleAmong' | 'trials'>,
): Promise<OpenChange[]> {
  const openChanges: OpenChange[] = [];
  for (const [index, change] of changes.entries()) {
    if (change.closed) continue;
    const needs = await findDependencies(change.id, idsOf(openChanges), lab);
    openChanges.push({ ...change, index, needs, record: trialRecordOf(change, lab.trials) });
  }
  return openChanges;
}

function trialRecordOf({ id, expectedFixes }: Prediction, trials: readonly Trial[]): TrialRecord {
  const [carried, others] = [new ResultsByTask(), new ResultsByTask()];
  let age = 0;
  for (const trial of trials) {
    const isCarried = trial.changes.includes(id);
    (isCarried ? carried : others).add(trial);
    if (isCarried || age > 0) age += 1;
  }
  const { mayHaveFired, ...fired } = countFirings(id, trials);
  const tasksWhere = (holds: (own: number[], other: number[]) => boolean) =>
    carried.tasks.filter((task) => holds(carried.rewardsOf(task), others.rewardsOf(task)));
  const isTried =
    fired.of >= NEVER_FIRED_TRIALS.all &&
    expectedFixes.every((task) => carried.rewardsOf(task).length >= NEVER_FIRED_TRIALS.named);
  const hidden = tasksWhere((own) => own.length === 0)
    .filter((task) => carried.tallyOf(task).errors >= MAX_ERRORS)
    .filter((task) => others.hasHadReward(task) || expectedFixes.includes(task))
    .filter((task) => isScoredSince(trials, task, ({ changes }) => changes.includes(id)));
  return {
    ...{ with: carried, without: others, age, hidden },
    isScored: tasksWhere((own) => own.length > 0).length > 0,
    isConfounded: isConfounded(id, trials),
    gained: new Set(tasksWhere((own, other) => average(own) > average(other) + 1e-9)),
    broken: tasksWhere(isBroken),
    fired: fired.trials > 0 || (fired.of > 0 && !mayHaveFired) ? fired : undefined,
    hasNeverFired: isTried && fired.trials === 0 && !mayHaveFired,
  };
}

function isConfounded(id: string, trials: readonly Trial[]): boolean {
  const mixtures = trials.filter(({ status }) => status !== 'error').map(({ changes }) => changes);
  const companions = mixtures.find((changes) => changes.includes(id))?.filter((other) => other !== id) ?? [];
  return companions.some((other) => mixtures.every((changes) => changes.includes(other) === changes.includes(id)));
}

export function countFirings(id: string, trials: readonly Trial[]) {
  const scored = trials.filter(({ status }) => status !== 'error');
  const watched = scored.filter(({ fired }) => fired?.has(id));
  const informative = watched.filter(({ isTraceCut, fired }) => !isTraceCut || fired?.get(id));
  const since = scored.slice(scored.findIndex(({ changes }) => changes.includes(id)));
  const others = since.filter(({ changes }) => !changes.includes(id));
  const cutAmong = (some: readonly Trial[]) => some.filter(({ isTraceCut }) => isTraceCut).length;
  const mayCutTraces =
    cutAmong(watched) >= CUT_TRACES.least &&
    cutAmong(watched) / watched.length > (CUT_TRACES.ratio * cutAmong(others)) / Math.max(1, others.length);
  return {
    trials: informative.filter(({ fired }) => fired?.get(id)).length,
    of: informative.length,
    mayHaveFired: mayCutTraces || informative.some(({ fired }) => fired?.get(id) === undefined),
  };
}

function isBroken(own: number[], other: number[]): boolean {
  const counts = [own.length, other.length];
  return Math.min(...counts) >= BROKEN_TRIALS.side && sum(counts) >= BROKEN_TRIALS.all && isFarBelow(own, other);
}

/** Whether a task has been scored since the first of these trials ended in an error. If not, the fault is the task's. */
export function isScoredSince(trials: readonly Trial[], task: string, isAmong: (trial: Trial) => boolean): boolean {
  const own = trials.filter((trial) => trial.task === task);
  const first = own.findIndex((trial) => trial.status === 'error' && isAmong(trial));
  return own.slice(first + 1).some(({ status }) => status !== 'error');
}
