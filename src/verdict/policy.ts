import type { Outcome, TrialStatus, Verdict } from '../support/events.js';
import type { Interval } from './intervals.js';

export type Tally = { passes: number; failures: number; errors: number };

export const NO_TRIALS: Tally = { passes: 0, failures: 0, errors: 0 };

export function tallyOf(statuses: readonly TrialStatus[]): Tally {
  const countOf = (wanted: TrialStatus) => statuses.filter((status) => status === wanted).length;
  return { passes: countOf('pass'), failures: countOf('fail'), errors: countOf('error') };
}

export function sumTallies(tallies: readonly Tally[]): Tally {
  return tallies.reduce(
    (a, b) => ({ passes: a.passes + b.passes, failures: a.failures + b.failures, errors: a.errors + b.errors }),
    NO_TRIALS,
  );
}

export const scoredIn = ({ passes, failures }: Tally) => passes + failures;
export const trialsIn = (tally: Tally) => scoredIn(tally) + tally.errors;

/** Every trial of one harness, by task. */
export type Pool = ReadonlyMap<string, Tally>;

/** What a change said it would do. */
export interface Prediction {
  id: string;
  expectedFixes: readonly string[];
  atRisk: readonly string[];
  /** It is meant to lower cost, and need fix nothing. */
  isForCost?: boolean;
}

export interface Round {
  changes: readonly Prediction[];
  tasks: readonly string[];
  criticalTasks: readonly string[];
  k: number;
  /** The trials so far of each harness that has been the incumbent, oldest first. The round starts from the last. */
  lineage: readonly Pool[];
  /** The most rollouts that the budget leaves for this round. */
  allowance?: number;
}

/** Trials of a task, numbered from `after` + 1, on the round's starting harness with just these changes. */
export interface Order {
  changes: readonly string[];
  task: string;
  after: number;
  trials: number;
}

export interface Observation {
  status: TrialStatus;
  /** In dollars, or in tokens where there is no price. */
  cost: number;
}

/** Where a policy gets its evidence. Stored trials are free, so a policy resumes by being run again. */
export interface Lab {
  /** Those of these changes that can stand without the others of the round. */
  standing(changes: readonly string[]): Promise<string[]>;
  /**
   * Answers only when the whole batch is in, in the order asked, so timing cannot sway a verdict.
   * Answers nothing once the budget has run out.
   */
  roll(batch: readonly Order[]): Promise<Observation[][] | undefined>;
}

export interface Judgement {
  id: string;
  verdict: Verdict;
  outcome: Outcome;
  reason: string;
  /** Errors kept the deciding trials from being scored. */
  isBlockedByErrors?: boolean;
  /** The budget ran out before the deciding trials. */
  isCutShort?: boolean;
  fixesVerified: string[];
  falsePredictions: string[];
  unexpectedFixes: string[];
  regressions: string[];
  counts: { task: string; before?: Tally; after: Tally }[];
  /** Of the change in pass rate on the tasks of `counts`, or in cost for a change that is meant to lower it. */
  interval?: Interval & { of: 'pass_rate' | 'cost' };
}

/** A revert that rests on no trials of the change. */
export function dismissal(id: string, outcome: Outcome, reason: string): Judgement {
  const nothing = { fixesVerified: [], falsePredictions: [], unexpectedFixes: [], regressions: [], counts: [] };
  return { id, verdict: 'revert', outcome, reason, ...nothing };
}

export const CANNOT_STAND = 'It cannot stand without an earlier change that was reverted.';
export const OUT_OF_BUDGET = 'Unproven: the budget ran out before it could be judged.';

/** The size of a run. `room` is the trials that the budget leaves after the baseline and the final comparison. */
export interface RunSize {
  tasks: number;
  k: number;
  rounds: number;
  room: number;
}

/** The rounds that are affordable, the trials of each, and those that follow the last to settle what is still open. */
export interface TrialPlan {
  rounds: number;
  perRound: number;
  closing: number;
}

export interface Policy {
  name: string;
  /** It runs a task as often as it needs to, and not `k` times. */
  isSequential: boolean;
  /** The rollouts that a round cannot keep a change without, and those that it usually takes. */
  rolloutsPerRound(tasks: number, k: number): { least: number; usual: number };
  /** The most that it would spend. */
  plan(size: RunSize): TrialPlan;
  /** One judgement for each change, in order. Those not reverted can stand together. */
  judge(round: Round, lab: Lab): Promise<Judgement[]>;
}

export const idsOf = (items: readonly { id: string }[]) => items.map(({ id }) => id);
