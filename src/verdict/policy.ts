import type { Confidence, TrialStatus, Verdict, VerdictOutcome } from '../support/events.js';
import type { Interval } from '../support/text/intervals.js';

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

export const scoredCount = ({ passes, failures }: Tally) => passes + failures;
export const trialCount = (tally: Tally) => scoredCount(tally) + tally.errors;

/** What a change said it would do. */
export interface Prediction {
  id: string;
  expectedFixes: readonly string[];
  atRisk: readonly string[];
  /** It is meant to lower cost, and need fix nothing. */
  isForCost?: boolean;
  /** Its verdict is final, and only its trials still matter. Every later trial carries one that is `kept`. */
  closed?: 'kept' | 'dropped';
}

export interface Round {
  /** Oldest first. A policy that pools its evidence is also given those of earlier rounds. */
  changes: readonly Prediction[];
  tasks: readonly string[];
  criticalTasks: readonly string[];
  k: number;
  /** The rounds of the whole run, and those that follow this one. With none left, no change may stay open. */
  rounds: number;
  roundsLeft: number;
  /** The least confidence that a change needs to be kept. */
  keep: Confidence;
  /** The rise in a trial's cost, in percent, that a point of score is worth. */
  costPercentPerPoint: number;
}

/** A trial of a task with just these changes. With no `n`, it is a new one. */
export interface Order {
  changes: readonly string[];
  task: string;
  n?: number;
}

/** `k` trials of each task, with just these changes. */
export function ordersFor({
  changes,
  tasks,
  k = 1,
}: {
  changes: readonly string[];
  tasks: readonly string[];
  k?: number;
}): Order[] {
  return Array.from({ length: k }, (_, index) => tasks.map((task) => ({ changes, task, n: index + 1 }))).flat();
}

export interface Trial {
  changes: readonly string[];
  task: string;
  status: TrialStatus;
  /** From 0 to 1. One that ended in an error has none. */
  reward?: number;
  tokens: number;
  usd: number | null;
  /** How many times it called the model. */
  calls?: number;
  /** For each of its changes whose firing can show in a trace: whether it acted, if this trace tells. */
  fired?: ReadonlyMap<string, boolean | undefined>;
  /** The harness crashed or the model never replied, so the trace cannot show that a change would not have acted. */
  isTraceCut?: boolean;
}

/** Where a policy gets its evidence. Stored trials are free, so a policy resumes by being run again. */
export interface Lab {
  /** The run's trials so far, the baseline's included. */
  readonly trials: readonly Trial[];
  /** How many of them were this round's. */
  readonly spent: number;
  /** The trials that the budget can be counted on for. */
  readonly room: number;
  /** Set while nothing is known of what the changes cost. */
  readonly largestBatch?: number;
  /** Those of these changes that can stand together, and without any other. */
  compatibleAmong(changes: readonly string[]): Promise<string[]>;
  /**
   * Answers only when the whole batch is in, and in a fixed order, so timing cannot sway a verdict.
   * Answers nothing once the budget has run out.
   */
  roll(batch: readonly Order[]): Promise<Trial[] | undefined>;
}

/** What a change does, on unseen tasks. */
export type ChangeEffect = {
  score: Interval;
  cost?: Interval;
  chance_of_helping: number;
  trials_with: Tally;
  trials_without: Tally;
};

export interface Judgement {
  id: string;
  verdict: Verdict;
  outcome: VerdictOutcome;
  confidence?: Confidence;
  reason: string;
  /** Set when it is reverted for a cause that is not in its own trials. `reason` says the same in words. */
  cause?: 'out_of_budget' | 'cannot_stand';
  /** Errors kept the deciding trials from being scored. */
  isBlockedByErrors?: boolean;
  /** The budget ran out before the deciding trials. */
  isCutShort?: boolean;
  /** It is not refuted, but may well break tasks. */
  isSuspect?: boolean;
  fixesVerified: string[];
  falsePredictions: string[];
  unexpectedFixes: string[];
  regressions: string[];
  counts: { task: string; before?: Tally; after: Tally }[];
  effect?: ChangeEffect;
  fired?: { trials: number; of: number };
}

/** `isFinal`: no verdict is left to be revised, and the changes that stay have been run together on every task. */
export interface Ruling {
  judgements: Judgement[];
  isFinal: boolean;
  /** Tasks that once passed, and now end in errors with the kept changes and without them. */
  unscored?: string[];
}

/** A revert that rests on no trials of the change. */
export function revertWithoutTrials(id: string, outcome: VerdictOutcome, reason: string): Judgement {
  const nothing = { fixesVerified: [], falsePredictions: [], unexpectedFixes: [], regressions: [], counts: [] };
  return { id, verdict: 'revert', outcome, reason, ...nothing };
}

export const DEPENDS_ON_REVERTED = 'It cannot stand without an earlier change that was reverted.';
export const OUT_OF_BUDGET = 'Unproven: the budget ran out before it could be judged.';

/** The part of a judgement that reverts a change with an earlier one that it needs. */
export const DEPENDS_ON_REVERTED_VERDICT = {
  verdict: 'revert',
  outcome: 'unproven',
  cause: 'cannot_stand',
  reason: DEPENDS_ON_REVERTED,
} as const;

export function outOfBudgetJudgement(id: string): Judgement {
  return { ...revertWithoutTrials(id, 'unproven', OUT_OF_BUDGET), cause: 'out_of_budget', isCutShort: true };
}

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
  /** Changes stay open across rounds, and each trial speaks about all of them. */
  isPooled: boolean;
  /** The trials without which a round of this number could keep nothing. */
  leastTrials(size: Pick<RunSize, 'tasks' | 'k'>, round: number): number;
  /** The most that it would spend. */
  plan(size: RunSize): TrialPlan;
  /** One judgement for each change that is not closed, in order. */
  judge(round: Round, lab: Lab): Promise<Ruling>;
}

/** A policy that ahe ships. registry.ts lists them. */
export interface ShippedPolicy<Name extends string = string> extends Policy {
  name: Name;
  /** Follows its name in the help and the config's reference, as in "measured estimates each change's effect". */
  summary: string;
  /** The prompt that tells the Evolve Agent how its changes are judged: a path in prompts/, without `.md`. */
  prompt: string;
}

export const idsOf = (items: readonly { id: string }[]) => items.map(({ id }) => id);
