import type { TrialStatus, Verdict } from '../support/events.js';

export type Tally = { passes: number; failures: number; errors: number };

export function tallyOf(statuses: readonly TrialStatus[]): Tally {
  const countOf = (wanted: TrialStatus) => statuses.filter((status) => status === wanted).length;
  return { passes: countOf('pass'), failures: countOf('fail'), errors: countOf('error') };
}

/** What a change said it would do. */
export interface Prediction {
  id: string;
  expectedFixes: readonly string[];
  atRisk: readonly string[];
}

export interface Round {
  changes: readonly Prediction[];
  tasks: readonly string[];
  criticalTasks: readonly string[];
  k: number;
}

/** The first `trials` trials of a task, on the round's starting harness with just these changes. */
export interface Order {
  changes: readonly string[];
  task: string;
  trials: number;
}

/** Where a policy gets its evidence. Stored trials are free, so a policy resumes by being run again. */
export interface Lab {
  /** Those of these changes that can stand without the others of the round. */
  standing(changes: readonly string[]): Promise<string[]>;
  /** Answers only when the whole batch is in, in the order asked, so timing cannot sway a verdict. */
  roll(batch: readonly Order[]): Promise<TrialStatus[][]>;
}

export interface Judgement {
  id: string;
  verdict: Verdict;
  reason: string;
  /** Errors kept the deciding trials from being scored, so the change is unproven and not refuted. */
  isBlockedByErrors?: boolean;
  fixesVerified: string[];
  falsePredictions: string[];
  unexpectedFixes: string[];
  regressions: string[];
  counts: { task: string; before?: Tally; after: Tally }[];
}

export interface Policy {
  name: string;
  /** One judgement for each change, in order. Those not reverted can stand together. */
  judge(round: Round, lab: Lab): Promise<Judgement[]>;
}
