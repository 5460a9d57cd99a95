// What is known of a change without the model: what it needs, its trials, whether it fired, and what errors hid.

import { sum } from '../intervals.js';
import { needsOf } from '../needs.js';
import { idsOf, type Lab, type Prediction, type Round, scoredIn, type Tally, type Trial } from '../policy.js';

/** Trials of a task that end in errors this often, and are never scored, are given up. */
export const MOST_ERRORS = 3;
/** A change is given up once it has not fired in this many trials, and in this many of each task that it named. */
const SILENT_TRIALS = { all: 8, named: 2 };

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
  /** The tasks that have done better with it than without. */
  gained: Set<string>;
  /** The run's trials since the first that carried it. Errors count, or they could be bought without end. */
  age: number;
  fired?: { trials: number; of: number };
  isSilent: boolean;
  /** Tasks that can still be scored, but never were with it, and on which that could hide its effect. */
  hidden: string[];
}

export async function candidatesOf({ changes }: Round, lab: Pick<Lab, 'standing' | 'trials'>): Promise<Candidate[]> {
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
  const fired = { trials: 0, of: 0 };
  let [age, mayHaveFired] = [0, false];
  for (const trial of trials) {
    const isCarried = trial.changes.includes(id);
    addTo(isCarried ? carried : others, trial);
    if (isCarried || age > 0) age += 1;
    if (trial.status === 'error' || !trial.fired?.has(id)) continue;
    fired.of += 1;
    if (trial.fired.get(id)) fired.trials += 1;
    mayHaveFired ||= trial.fired.get(id) === undefined;
  }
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
    gained: gainedWith(id, trials),
    fired: fired.trials > 0 || (fired.of > 0 && !mayHaveFired) ? fired : undefined,
    isSilent: isTried && fired.trials === 0 && !mayHaveFired,
  };
}

function gainedWith(id: string, trials: readonly Trial[]): Set<string> {
  const sides = new Map<string, Record<'with' | 'without', number[]>>();
  for (const { task, changes, reward } of trials) {
    const own = sides.get(task) ?? { with: [], without: [] };
    if (reward !== undefined) own[changes.includes(id) ? 'with' : 'without'].push(reward);
    sides.set(task, own);
  }
  const mean = (rewards: number[]) => sum(rewards) / rewards.length;
  return new Set([...sides].flatMap(([task, own]) => (mean(own.with) > mean(own.without) + 1e-9 ? task : [])));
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
