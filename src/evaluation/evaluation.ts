// Runs batches of trials. `scheduler/` decides when each begins, `trial/` runs one, `checks/` finds out whether a
// task's tests can be trusted, and `store/` keeps the results.

import type { Task } from '../dataset/task/task.js';
import { mapInParallel } from '../support/async/parallel.js';
import { withTrialSpan } from '../telemetry/span-attributes.js';
import { formatLink } from '../trace/link.js';
import type { TaskChecker } from './checks/checks.js';
import { VerifierWatch } from './checks/verifier-watch.js';
import { Durations, declaredSeconds, READS_AT_ONCE } from './scheduler/durations.js';
import { OutageWatch } from './scheduler/outage.js';
import { ImagePrebuilder } from './scheduler/prebuild-images.js';
import { TrialPriorities } from './scheduler/priorities.js';
import { type RetryContext, runWithRetries, type TrialRequest } from './scheduler/retries.js';
import { fillSlots, type IdleSlotWork } from './scheduler/scheduler.js';
import type { Solver } from './solvers.js';
import { scoreOf } from './store/results.js';
import { linkTo, type TrialResult, type TrialStore } from './store/store.js';

/** What decides whether trials may be paid for. */
export interface SpendingLimit {
  /** Throws `BudgetSpent` unless this many more fit. */
  require(trials: number): void;
  /** Counts a trial as begun, if it fits. */
  admit(): boolean;
}

export interface EvaluatorContext extends Omit<RetryContext, 'verifiers'> {
  checker: TaskChecker;
  /** All of the run's, of which a batch may have only a few. */
  tasks?: readonly Task[];
  spendingLimit?: SpendingLimit;
  /** More trials of the same tasks, which are read only for how long they took. */
  pastTrials?: TrialStore;
  concurrency: number;
  signal: AbortSignal;
}

export interface BatchOptions {
  /** The batch is a few trials picked by a policy, so neither its score nor its errors say much. */
  isPartial?: boolean;
  /** For slots that the batch's last trials leave idle. It is shown the trials that are in. */
  meanwhile?(finished: readonly TrialResult[]): ReturnType<IdleSlotWork>;
}

/** One trial of a batch, however often it was asked for. */
interface Entry extends TrialRequest {
  key: string;
  stored?: TrialResult;
  result?: TrialResult;
}

export function trialRequestsFor(solver: Solver, tasks: readonly Task[], k: number): TrialRequest[] {
  return Array.from({ length: k }, (_, index) =>
    tasks.map((task): TrialRequest => ({ solver, task, n: index + 1 })),
  ).flat();
}

/** Runs the trials that are not stored yet. One stored as an error by an earlier process is tried again. */
export class Evaluator {
  readonly #tried = new Set<string>();
  readonly #durations = new Durations();
  readonly #outages: OutageWatch;
  readonly #verifiers: VerifierWatch;

  constructor(private readonly context: EvaluatorContext) {
    this.#outages = new OutageWatch(context);
    this.#verifiers = new VerifierWatch(context);
  }

  /** Answers in the order asked, whatever order the trials ran in. */
  async run(label: string, requests: readonly TrialRequest[], options: BatchOptions = {}): Promise<TrialResult[]> {
    const { emit, spendingLimit, signal, tasks = [...new Set(requests.map(({ task }) => task))] } = this.context;
    const { isPartial = false, meanwhile } = options;
    const entries = await this.#lookUp(requests);
    const finished = () => entries.flatMap(({ result }) => result ?? []);
    const kept = finished();
    const missing = [...new Set(entries)].filter(({ result }) => !result);
    if (missing.length === 0) return kept;
    spendingLimit?.require(missing.length);
    const errors = missing.flatMap(({ task, stored }) => (stored ? { task, result: stored } : []));
    await this.#verifiers.beginBatch(tasks, errors, signal);

    emit({
      type: 'batch_started',
      label,
      trials: entries.length,
      stored: kept.length,
      stored_passes: countWithStatus(kept, 'pass'),
    });
    await this.#runAll(label, missing, () => meanwhile?.(finished()));
    await this.#verifiers.endBatch(signal);
    const results = finished();
    // Thrown only now, so that the trials under way were finished and stored.
    if (results.length < entries.length) spendingLimit?.require(Number.POSITIVE_INFINITY);
    await this.#outages.stopIfDown(requests, results, isPartial);
    emit({
      type: 'batch_finished',
      label,
      trials: results.length,
      passes: countWithStatus(results, 'pass'),
      mean_reward: results.length > 0 ? scoreOf(results).mean_reward : undefined,
      errors: countWithStatus(results, 'error'),
      is_partial: isPartial,
    });
    return results;
  }

  /** Two sets of changes may build the same harness, so two orders may share an entry. */
  #lookUp(requests: readonly TrialRequest[]): Promise<Entry[]> {
    const { store, signal } = this.context;
    const entries = new Map<string, Entry>();
    return mapInParallel(requests, { concurrency: READS_AT_ONCE, signal }, async (request) => {
      const link = linkTo({ harness: request.solver.id, task: request.task.name, n: request.n });
      const key = formatLink(link);
      const stored = await store.result(link);
      const result = stored?.status === 'error' && !this.#tried.has(key) ? undefined : stored;
      const entry = entries.get(key) ?? { ...request, key, stored, result };
      entries.set(key, entry);
      if (stored && !this.#durations.knows(stored.task)) this.#durations.note(stored);
      return entry;
    });
  }

  async #runAll(label: string, entries: readonly Entry[], idleSlotWork: IdleSlotWork): Promise<void> {
    const { backend, concurrency, spendingLimit, emit } = this.context;
    const verifiers = this.#verifiers;
    const priorities = await this.#prioritiesOf(entries);
    const images = new ImagePrebuilder(backend, concurrency);
    const plan = {
      concurrency,
      signal: this.context.signal,
      whenReady: ({ task, solver }: Entry, signal: AbortSignal) =>
        images.whenReady(task, solver.bundleFor?.(task), signal),
      priority: (entry: Entry) => priorities.priority(entry),
      admit: () => spendingLimit?.admit() ?? true,
      idleSlotWork,
    };
    await fillSlots(entries, plan, async (entry, signal) => {
      const trial = { harness: entry.solver.id, task: entry.task.name, n: entry.n };
      this.#tried.add(entry.key);
      priorities.begin(entry);
      const result = await withTrialSpan({ ...trial, batch: label }, () =>
        runWithRetries(entry, entry.stored, { ...this.context, verifiers }, signal),
      );
      entry.result = result;
      // A few hopeless tasks would otherwise stop every resume, and every batch that runs them one after another.
      const isKnownToFail =
        entry.stored || this.#durations.hasOnlyErrors(result.task) || verifiers.whyUnscorable(entry.task);
      const countsAsOutage = result.status !== 'error' || !isKnownToFail;
      this.#durations.note(result);
      priorities.finish(entry);
      const { status, reason } = result;
      emit({ type: 'trial_finished', ...trial, status, reason, left_sec: priorities.secondsLeft(concurrency) });
      await verifiers.note(entry.task, result, signal);
      if (countsAsOutage) this.#outages.note(result);
    });
  }

  async #prioritiesOf(entries: readonly Entry[]): Promise<TrialPriorities> {
    const { store, pastTrials, checker, signal } = this.context;
    const tasks = entries.map(({ task }) => task.name);
    for (const source of [store, pastTrials]) if (source) await this.#durations.loadFrom(tasks, source, signal);
    return new TrialPriorities(entries, this.#durations, (task) => declaredSeconds(task) + checker.secondsOf(task));
  }
}

function countWithStatus(results: readonly TrialResult[], status: TrialResult['status']): number {
  return results.filter((result) => result.status === status).length;
}
