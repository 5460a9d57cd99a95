import { linkTo } from '../../evaluation/store/store.js';
import { isTry } from '../../evaluation/store/tries.js';
import { warningKey } from '../../support/warning.js';
import { formatLink } from '../../trace/link.js';
import type { LoggedEvent, RunStopped } from './events.js';

/** Before a harness's id in a link to the final comparison, whose trials are numbered apart from the training ones. */
export const FINAL_LINK_PREFIX = 'final_';

export interface Stage {
  kind: 'trials' | 'analysis' | 'improvement';
  label: string;
  started_at: string;
  /** Trials run, tasks analyzed or changes recorded. */
  done: number;
  total?: number;
  /** The part of `done` that was on disk before the stage began. */
  stored: number;
  passes?: number;
  /** When it should end, once some of it is done. In milliseconds since 1970. */
  ends_at_ms?: number;
  /** The Evolve Agent's latest try or command, until one ends. */
  trying?: { kind: 'trial' | 'command'; task: string };
}

export interface ErroredTrial {
  task: string;
  n: number;
  reason?: string;
  trace: string;
}

export interface BatchScore {
  label: string;
  trials: number;
  passes: number;
  errors: number;
  mean_reward?: number;
}

/** What a run's log says that it was last doing, and what has gone wrong. */
export interface RunActivity {
  stage?: Stage;
  /** Whether the latest batch's trials are stored in `final/`. */
  isFinalBatch?: boolean;
  /** Set while the last that was heard of a model is that it failed. */
  lastModelError?: string;
  stopped?: RunStopped;
  retries: { trials: number; model_calls: number };
  /** The messages of the latest process's warnings, by `warningKey`. */
  warnings: Record<string, string>;
  /** The latest of each label. A partial batch has no score worth showing. */
  batches: BatchScore[];
  /** The trials that still stand as errors, oldest first, by their link. */
  errors: Record<string, ErroredTrial>;
}

export function emptyActivity(): RunActivity {
  return { retries: { trials: 0, model_calls: 0 }, warnings: {}, batches: [], errors: {} };
}

export function recordActivity(activity: RunActivity, event: LoggedEvent): void {
  switch (event.type) {
    case 'usage':
      activity.lastModelError = undefined;
      break;
    case 'run_opened':
      activity.stage = undefined;
      activity.lastModelError = undefined;
      activity.stopped = undefined;
      activity.warnings = {};
      break;
    case 'run_stopped':
      activity.stopped = { cause: event.cause, message: event.message };
      break;
    case 'batch_started': {
      const { label, trials: total, stored, stored_passes: passes } = event;
      activity.stage = { kind: 'trials', label, started_at: event.time, done: stored, total, stored, passes };
      activity.isFinalBatch = startsFinalBatch(event);
      break;
    }
    case 'batch_finished': {
      const { label, trials, passes, errors, mean_reward } = event;
      const earlier = activity.batches.findIndex((batch) => batch.label === label);
      if (!event.is_partial)
        activity.batches[earlier < 0 ? activity.batches.length : earlier] = {
          label,
          trials,
          passes,
          errors,
          mean_reward,
        };
      activity.stage = undefined;
      break;
    }
    case 'analysis_started':
      activity.stage = newStage('analysis', `Round ${event.iteration}, analyzing`, event.time, event.tasks);
      break;
    case 'improvement_started':
      activity.stage = newStage('improvement', `Round ${event.iteration}, improving the harness`, event.time);
      break;
    case 'task_analyzed':
    case 'change_recorded':
      if (activity.stage) advanceStage(activity.stage, event.time);
      break;
    case 'trial_finished':
      if (!isTry(event)) recordFinishedTrial(activity, event);
      else if (activity.stage) activity.stage.trying = undefined;
      break;
    case 'try_started':
      if (activity.stage) activity.stage.trying = { kind: event.kind, task: event.task };
      break;
    case 'command_finished':
      if (activity.stage) activity.stage.trying = undefined;
      break;
    case 'trial_retried':
      activity.retries.trials += 1;
      break;
    case 'model_retried':
      activity.retries.model_calls += 1;
      activity.lastModelError = event.reason;
      break;
    case 'warning':
      activity.warnings[warningKey(event)] ??= event.message;
      break;
  }
}

/** Earlier releases logged no `is_final`, and marked those batches only by this label. */
function startsFinalBatch({ is_final, label }: Extract<LoggedEvent, { type: 'batch_started' }>): boolean {
  return is_final ?? label === 'Seed against final';
}

function newStage(kind: Stage['kind'], label: string, time: string, total?: number): Stage {
  return { kind, label, started_at: time, done: 0, total, stored: 0 };
}

/** A batch knows how long its tasks take. Other stages go by their pace so far. */
function advanceStage(stage: Stage, time: string, leftSec?: number): void {
  stage.done += 1;
  const { started_at, done, stored, total } = stage;
  if (total === undefined) return;
  const now = Date.parse(time);
  const atPace = ((now - Date.parse(started_at)) / (done - stored)) * (total - done);
  stage.ends_at_ms = Math.round(now + (leftSec === undefined ? atPace : 1000 * leftSec));
}

function recordFinishedTrial(
  { stage, errors, isFinalBatch }: RunActivity,
  { harness, task, n, status, reason, time, left_sec }: Extract<LoggedEvent, { type: 'trial_finished' }>,
): void {
  if (stage) advanceStage(stage, time, left_sec);
  if (stage && status === 'pass') stage.passes = (stage.passes ?? 0) + 1;
  const prefix = stage?.kind === 'trials' && isFinalBatch ? FINAL_LINK_PREFIX : '';
  const trace = formatLink(linkTo({ harness: prefix + harness, task, n }));
  delete errors[trace];
  if (status === 'error') errors[trace] = { task, n, reason, trace };
}
