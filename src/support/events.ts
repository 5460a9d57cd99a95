import type { Usage } from './usage.js';
import type { Warn, Warning } from './warning.js';

export const ROLES = ['agent', 'debugger', 'evolver'] as const;
export type Role = (typeof ROLES)[number];

export const TRIAL_STATUSES = ['pass', 'fail', 'error'] as const;
export type TrialStatus = (typeof TRIAL_STATUSES)[number];

export const VERDICTS = ['keep', 'partial', 'revert'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** What lies behind a verdict. Only `refuted` says that a change was shown not to work. An `open` one is still being measured. */
export const VERDICT_OUTCOMES = ['kept', 'refuted', 'unproven', 'outdone', 'open'] as const;
export type VerdictOutcome = (typeof VERDICT_OUTCOMES)[number];

export const CONFIDENCES = ['proven', 'likely'] as const;
export type Confidence = (typeof CONFIDENCES)[number];

/** What an interval speaks of. `these_tasks`: only the trials are random. `unseen_tasks`: the tasks are a sample too. */
export const INTERVAL_SCOPES = ['these_tasks', 'unseen_tasks'] as const;
export type IntervalScope = (typeof INTERVAL_SCOPES)[number];

/** An image on its way. `running` comes several times a second, and is only for a live display. */
export interface ImageProgress {
  action: 'pull' | 'build' | 'push';
  /** The image, or for a build, the task. */
  name: string;
  state: 'started' | 'running' | 'done' | 'failed';
  bytes?: number;
  total_bytes?: number;
  /** The Dockerfile's line that a build has reached, as in `3/7`. */
  step?: string;
}

/** How many tasks a harness always, sometimes and never passed in `k` trials, and what the set can therefore decide. */
export interface Baseline {
  always: number;
  sometimes: number;
  never: number;
  /** Every trial of these ended in an error. */
  unscored: number;
  never_passed: string[];
  k: number;
  /** Both from 0 to 1, with errors left out. */
  pass_rate: number;
  mean_reward: number;
  /** The tasks that a comparison would run on: the held-out ones, if there are any. */
  deciding_tasks: number;
  scope: IntervalScope;
  /** From 0 to 1: what that comparison would show four times in five. Null if it could show no gain. */
  smallest_detectable_gain: number | null;
  /** The same for the cost of a trial. Only with a cost goal, where it decides `is_too_small`. */
  smallest_detectable_saving?: number | null;
  is_too_small: boolean;
  is_too_easy: boolean;
}

/** The most that an `evolve` run with no budget may spend. */
export type TrialCap = {
  trials: number;
  /** Those of `trials` that allow `spec` to evaluate again what is left of a round after a revert. */
  reevaluations: number;
};

/** Everything that progress, logs and reports know of a run. */
export type AheEvent =
  | { type: 'run_opened'; name: string; resumed: boolean; sandbox: string; spent: Usage }
  | { type: 'check_started'; tasks: number }
  | { type: 'task_checked'; task: string; status: string }
  | { type: 'plan'; tasks: number; held_out: number; k: number; iterations: number; rollouts: number; cap?: TrialCap }
  | ({ type: 'baseline' } & Baseline)
  /** `tries` is how many trials the Evolve Agent's tries may add to `remaining`. */
  | { type: 'projection'; baseline: Usage; remaining: Usage; tries: number }
  | {
      type: 'batch_started';
      label: string;
      trials: number;
      stored: number;
      stored_passes: number;
      /** Its trials are those of a final comparison, which are stored in `final/`. */
      is_final?: boolean;
    }
  | {
      type: 'trial_finished';
      harness: string;
      task: string;
      n: number;
      status: TrialStatus;
      reason?: string;
      /** How long the batch should still take. */
      left_sec?: number;
    }
  /** A failure has become an error, as its tests were not working. */
  | { type: 'trial_withdrawn'; harness: string; task: string; n: number }
  | { type: 'trial_retried'; task: string; n: number; reason: string }
  | {
      type: 'batch_finished';
      label: string;
      trials: number;
      passes: number;
      errors: number;
      mean_reward?: number;
      is_partial: boolean;
    }
  | { type: 'analysis_started'; iteration?: number; tasks: number }
  | { type: 'task_analyzed'; task: string }
  | { type: 'improvement_started'; iteration: number }
  /** The Evolve Agent's. A `trial_finished` follows a trial, with a harness that is named as a try's. */
  | { type: 'try_started'; kind: 'trial' | 'command'; task: string }
  /** It has no exit code if it was stopped, or its sandbox failed. */
  | { type: 'command_finished'; task: string; exit_code?: number }
  | { type: 'change_recorded'; change: string; component: string; summary: string }
  | {
      type: 'change_judged';
      change: string;
      verdict: Verdict;
      outcome: VerdictOutcome;
      confidence?: Confidence;
      reason: string;
    }
  | { type: 'round_finished'; iteration: number }
  | { type: 'usage'; role: Role; usage: Usage }
  | { type: 'model_retried'; role: Role; reason: string; wait_ms: number }
  | { type: 'provider_outage'; is_down: boolean }
  | ({ type: 'image_progress' } & ImageProgress)
  | { type: 'notice'; message: string }
  | ({ type: 'warning' } & Warning);

export type Emit = (event: AheEvent) => void;

/** For code that takes a `Warn` and knows nothing of events. */
export function warnThrough(emit: Emit): Warn {
  return (warning) => emit({ type: 'warning', ...warning });
}
