import { linkTo } from '../evaluation/store.js';
import { FINAL_BATCH, type LoggedEvent } from '../evolution/event-log.js';
import { formatLink } from '../trace/link.js';
import { FINAL } from './traces.js';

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
}

export interface TrialError {
  task: string;
  n: number;
  reason?: string;
  trace: string;
}

export interface Batch {
  label: string;
  trials: number;
  passes: number;
  errors: number;
}

/** What a run's log says that it was last doing, and what has gone wrong. */
export class Activity {
  stage?: Stage;
  lastAt?: string;
  /** Set while the last that was heard of a model is that it failed. */
  modelTrouble?: string;
  readonly retries = { trials: 0, model_calls: 0 };
  /** Those of the latest process. */
  readonly warnings = new Set<string>();
  /** By label. A partial batch has no score worth showing. */
  readonly batches = new Map<string, Batch>();
  /** The trials that still stand as errors, oldest first. */
  readonly errors = new Map<string, TrialError>();

  record(event: LoggedEvent): void {
    this.lastAt = event.time;
    switch (event.type) {
      case 'usage':
        this.modelTrouble = undefined;
        break;
      case 'run_opened':
        this.stage = undefined;
        this.modelTrouble = undefined;
        this.warnings.clear();
        break;
      case 'batch_started': {
        const { label, trials: total, stored, stored_passes: passes } = event;
        this.stage = { kind: 'trials', label, started_at: event.time, done: stored, total, stored, passes };
        break;
      }
      case 'batch_finished': {
        const { label, trials, passes, errors } = event;
        if (!event.is_partial) this.batches.set(label, { label, trials, passes, errors });
        this.stage = undefined;
        break;
      }
      case 'analysis_started':
        this.#begin('analysis', `Round ${event.iteration}, analyzing`, event.time, event.tasks);
        break;
      case 'improvement_started':
        this.#begin('improvement', `Round ${event.iteration}, improving the harness`, event.time);
        break;
      case 'task_analyzed':
      case 'change_recorded':
        if (this.stage) this.stage.done += 1;
        break;
      case 'trial_finished':
        this.#finishTrial(event);
        break;
      case 'trial_retried':
        this.retries.trials += 1;
        break;
      case 'model_retried':
        this.retries.model_calls += 1;
        this.modelTrouble = event.reason;
        break;
      case 'warning':
        this.warnings.add(event.message);
        break;
    }
  }

  #begin(kind: Stage['kind'], label: string, time: string, total?: number): void {
    this.stage = { kind, label, started_at: time, done: 0, total, stored: 0 };
  }

  #finishTrial({ harness, task, n, status, reason }: Extract<LoggedEvent, { type: 'trial_finished' }>): void {
    const { stage } = this;
    if (stage) stage.done += 1;
    if (stage && status === 'pass') stage.passes = (stage.passes ?? 0) + 1;
    const trace = formatLink(linkTo({ harness: stage?.label === FINAL_BATCH ? FINAL + harness : harness, task, n }));
    this.errors.delete(trace);
    if (status === 'error') this.errors.set(trace, { task, n, reason, trace });
  }
}
