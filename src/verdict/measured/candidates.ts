// What is known of a change without the model: what it needs, its trials, whether it fired, and what errors hid.

import { sum } from '../intervals.js';
import { needsOf } from '../needs.js';
import { idsOf, type Lab, type Prediction, type Round, scoredIn, type Tally, type Trial } from '../policy.js';
import { BROKEN } from './estimate.js';

/** Trials of a task that end in errors this often, and are never scored, are given up. */
export const MOST_ERRORS = 3;
/** A change is given up once it has not fired in this many trials, and in this many of each task that it named. */
const SILENT_TRIALS = { all: 8, named: 2 };
/** A change may be what cuts a task's traces short, if this many with it were cut and none was whole. */
const CUT_TRACES = 2;
/** The trials that it takes to call a task broken: on each side, and in all. */
const BROKEN_TRIALS = { side: 2, all: 5 };

export interface Candidate extends Prediction {
  /** Its place among the round's changes. */
  index: number;
  /** The open changes that it cannot stand without. Nothing, if it cannot stand even with them all. */
  needs?: string[];
  record: TrialRecord;
}

interface TrialRecord {
  /** By task. */
  with: Map<string, Tally>;
  without: Map<string, Tally>;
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
  isSilent: boolean;
  /** Tasks that can still be scored, but never were with it, and on which that could hide its effect. */
  hidden: string[];
}

export async function candidatesOf(
  { changes }: Round,
  lab: Pick<Lab, 'compatibleAmong' | 'trials'>,
): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const [index, change] of changes.entries()) {
    if (change.closed) continue;
    const needs = await needsOf(change.id, idsOf(candidates), lab);
    candidates.push({ ...change, index, needs, record: recordOf(change, lab.trials) });
  }
  return candidates;
}

function recordOf({ id, expectedFixes }: Prediction, trials: readonly Trial[]): TrialRecord {
  const [carried, others] = [new Map<string, Tally>(), new Map<string, Tally>()];
  let age = 0;
  for (const trial of trials) {
    const isCarried = trial.changes.includes(id);
    addTo(isCarried ? carried : others, trial);
    if (isCarried || age > 0) age += 1;
  }
  const { mayHaveFired, ...fired } = firingOf(id, trials);
  const sides = [...rewardsBySide(id, trials)];
  const scoredOn = (tallies: Map<string, Tally>, task: string) => {
    const tally = tallies.get(task);
    return tally ? scoredIn(tally) : 0;
  };
  const isTried =
    fired.of >= SILENT_TRIALS.all && expectedFixes.every((task) => scoredOn(carried, task) >= SILENT_TRIALS.named);
  const hidden = [...carried]
    .filter(([, tally]) => tally.errors >= MOST_ERRORS && scoredIn(tally) === 0)
    .map(([task]) => task)
    .filter((task) => others.get(task)?.passes || expectedFixes.includes(task))
    .filter((task) => isScoredSince(trials, task, ({ changes }) => changes.includes(id)));
  return {
    ...{ with: carried, without: others, age, hidden },
    isScored: [...carried.values()].some(scoredIn),
    isConfounded: isConfounded(id, trials),
    gained: new Set(sides.flatMap(([task, own]) => (meanOf(own.with) > meanOf(own.without) + 1e-9 ? task : []))),
    broken: sides.flatMap(([task, own]) => (isBroken(own) ? task : [])),
    fired: fired.trials > 0 || (fired.of > 0 && !mayHaveFired) ? fired : undefined,
    isSilent: isTried && fired.trials === 0 && !mayHaveFired,
  };
}

function isConfounded(id: string, trials: readonly Trial[]): boolean {
  const mixtures = trials.filter(({ status }) => status !== 'error').map(({ changes }) => changes);
  const companions = mixtures.find((changes) => changes.includes(id))?.filter((other) => other !== id) ?? [];
  return companions.some((other) => mixtures.every((changes) => changes.includes(other) === changes.includes(id)));
}

function firingOf(id: string, trials: readonly Trial[]) {
  const watched = trials.filter(({ status, fired }) => status !== 'error' && fired?.has(id));
  const isSilenced = ({ isTraceCut, fired }: Trial) => isTraceCut && !fired?.get(id);
  const [whole, cut] = [watched.filter((trial) => !isSilenced(trial)), watched.filter(isSilenced)];
  const countOn = (among: readonly Trial[], task: string) => among.filter((trial) => trial.task === task).length;
  return {
    trials: whole.filter(({ fired }) => fired?.get(id)).length,
    of: whole.length,
    mayHaveFired:
      whole.some(({ fired }) => fired?.get(id) === undefined) ||
      cut.some(({ task }) => countOn(cut, task) >= CUT_TRACES && countOn(whole, task) === 0),
  };
}

type Sides = Record<'with' | 'without', number[]>;
const meanOf = (rewards: number[]) => sum(rewards) / rewards.length;

function isBroken(sides: Sides): boolean {
  const counts = [sides.with.length, sides.without.length];
  const isTried = Math.min(...counts) >= BROKEN_TRIALS.side && sum(counts) >= BROKEN_TRIALS.all;
  return isTried && Math.min(...sides.without) - Math.max(...sides.with) >= BROKEN;
}

function rewardsBySide(id: string, trials: readonly Trial[]): Map<string, Sides> {
  const sides = new Map<string, Sides>();
  for (const { task, changes, reward } of trials) {
    const own = sides.get(task) ?? { with: [], without: [] };
    if (reward !== undefined) own[changes.includes(id) ? 'with' : 'without'].push(reward);
    sides.set(task, own);
  }
  return sides;
}

/** Whether a task has been scored since the first of these trials ended in an error. If not, the fault is the task's. */
export function isScoredSince(trials: readonly Trial[], task: string, isAmong: (trial: Trial) => boolean): boolean {
  const own = trials.filter((trial) => trial.task === task);
  const first = own.findIndex((trial) => trial.status === 'error' && isAmong(trial));
  return own.slice(first + 1).some(({ status }) => status !== 'error');
}

export function addTo(tallies: Map<string, Tally>, { task, status }: Trial): void {
  const tally = tallies.get(task) ?? { passes: 0, failures: 0, errors: 0 };
  tally[status === 'pass' ? 'passes' : status === 'fail' ? 'failures' : 'errors'] += 1;
  tallies.set(task, tally);
}
