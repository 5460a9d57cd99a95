// Tells an agent's failure from tests that cannot work just now, by running the task's reference solution again.
// An outage that is over by the time of the check goes unnoticed.

import type { Task } from '../../dataset/task/task.js';
import { mapInParallel } from '../../support/async/parallel.js';
import { InfrastructureError, InputError } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { listSome } from '../../support/text/text.js';
import type { TrialResult, TrialStore } from '../store/store.js';
import type { FinishedTrial } from '../trial/trial.js';
import { areTooManyBroken } from './broken-tasks.js';
import type { TaskChecker } from './checks.js';
import { networkFaultIn, type RecheckContext, recheckTests, type TestsFault } from './reference.js';

/** An outage may leave no sign in the log, so this many failures with no pass between them prompt a check too. */
const FAILURES_IN_A_ROW = { ofAllTasks: 8, ofOneTask: 4 };
/** Tests that are down for longer are taken to be gone for good, so that a run can still finish. */
const MAX_OUTAGE_MS = 24 * 3600_000;
/** With nothing scored, this many tasks with an ambiguous reward show that all the others have one too. */
const AMBIGUOUS_TASKS = 3;

interface WatchContext {
  checker: TaskChecker;
  store: TrialStore;
  emit: Emit;
  secrets: readonly string[];
  concurrency: number;
}

interface Trial {
  task: Task;
  result: TrialResult;
}

export class VerifierWatch {
  readonly #seen = new Map<Task, NonNullable<RecheckContext['seen']>>();
  /** The tasks whose tests were found not to work, and that the run goes on without. */
  readonly #faults = new Map<Task, TestsFault>();
  readonly #resumed = new Set<Task>();
  #tasks: readonly Task[] = [];
  /** This batch's failures that nothing has vouched for: since any trial passed, and since one of the same task did. */
  #failuresInARow: Trial[] = [];
  readonly #failuresByTask = new Map<Task, Trial[]>();
  readonly #beingConfirmed = new Set<Trial[]>();
  #stopping?: Promise<never>;

  constructor(private readonly context: WatchContext) {}

  /** Why a trial of this task should not be paid for. Tests may reward only success, so a first one needs more. */
  whyUnscorable(task: Task, isRetry = false): Pick<TestsFault, 'reason' | 'kind'> | undefined {
    const broken = this.context.checker.whyBroken(task);
    if (broken) return { reason: broken, kind: 'broken' };
    const fault = this.#faults.get(task);
    return fault?.kind !== 'broken' || isRetry ? fault : undefined;
  }

  /** `errors` are the trials that an earlier process could not score. They are paid for again only if tests work. */
  async beginBatch(tasks: readonly Task[], errors: readonly Trial[], signal: AbortSignal): Promise<void> {
    this.#tasks = tasks;
    const unscored = errors.filter(({ task, result }) => result.cause === 'verifier' && !this.#resumed.has(task));
    const faults = await this.#recheckAll(unscored, signal);
    for (const { task } of unscored) this.#resumed.add(task);
    const remaining: TestsFault[] = [];
    for (const fault of faults) {
      const since = unscored.find(({ task, result }) => task === fault.task && result.tests === 'down')?.result;
      if (since && Date.now() - Date.parse(since.started_at) < MAX_OUTAGE_MS) throw verifierOutageError(fault);
      if (since || fault.kind !== 'stale') remaining.push(since ? { ...fault, kind: 'down' } : fault);
    }
    const down = remaining.filter(({ kind }) => kind === 'down');
    if (down[0] && areTooManyBroken(down.length, tasks.length)) throw verifierOutageError(down[0]);
    for (const fault of remaining) this.#faults.set(fault.task, fault);
    if (!remaining[0]) return;
    const names = listSome(remaining.map(({ task }) => task.name));
    const message = `${names} still cannot be scored: ${remaining[0].reason}. Those trials stay errors, at no cost.`;
    this.context.emit({ type: 'warning', code: 'tasks_unscored', subject: names, message });
  }

  /** Of a trial that did not pass. Nothing, if the failure is the agent's. */
  async findTestsFault({ task, verification }: FinishedTrial, signal: AbortSignal): Promise<TestsFault | undefined> {
    // With nothing done, tests that wait for the agent's server find no connection either.
    const sign = verification?.fault ?? (task.hasSolution ? networkFaultIn(verification?.log) : undefined);
    const fault = sign === undefined ? undefined : await this.#recheck(task, signal);
    if (!fault || fault.kind === 'stale') return undefined;
    if (fault.kind === 'ambiguous') this.#faults.set(task, fault);
    return { ...fault, reason: verification?.fault ?? fault.reason };
  }

  /** Of each trial, once it is stored. Throws if the run must stop. */
  async note(task: Task, result: TrialResult, signal: AbortSignal): Promise<void> {
    const { reason = '', status, tests } = result;
    if (tests === 'down' && this.#faults.get(task)?.kind !== 'down')
      return this.#stop({ task, reason, kind: 'down' }, signal);
    if (tests === 'ambiguous' && this.#seen.size === 0 && this.#faults.size >= AMBIGUOUS_TASKS)
      throw new InputError(`The tasks cannot be scored. In ${task.name}, ${reason}.`);
    if (status === 'error') return;
    const outcome = status === 'pass' ? 'hasPassed' : 'hasFailed';
    this.#seen.set(task, { ...this.#seen.get(task), ...(result.reward !== null && { [outcome]: true }) });
    if (status === 'pass') {
      if (!this.#stopping) this.#failuresInARow = [];
      this.#failuresByTask.delete(task);
    } else if (task.hasSolution && (await this.context.checker.hasWorked(task))) {
      this.#failuresInARow.push({ task, result });
      this.#failuresByTask.set(task, [...(this.#failuresByTask.get(task) ?? []), { task, result }]);
      if (this.#failuresInARow.length >= FAILURES_IN_A_ROW.ofAllTasks)
        await this.#confirm(this.#failuresInARow.splice(0), signal);
    }
    // No other trial takes this one's slot meanwhile.
    await this.#stopping;
  }

  /** Before a batch's results are used. */
  async endBatch(signal: AbortSignal): Promise<void> {
    const ofOneTask = [...this.#failuresByTask.values()].filter(({ length }) => length >= FAILURES_IN_A_ROW.ofOneTask);
    this.#failuresByTask.clear();
    await this.#confirm(this.#failuresInARow.splice(0), signal);
    await mapInParallel(ofOneTask, { ...this.context, signal }, (failures, own) => this.#confirm(failures, own));
  }

  /** The failures stand if the quickest of their solutions passes, or has only gone stale. */
  async #confirm(failures: Trial[], signal: AbortSignal): Promise<void> {
    const { checker, emit } = this.context;
    const quickest = failures.toReversed().sort((a, b) => checker.secondsOf(a.task) - checker.secondsOf(b.task))[0];
    if (!quickest) return;
    this.#beingConfirmed.add(failures);
    const fault = await this.#recheck(quickest.task, signal);
    if (fault?.kind === 'down') return this.#stop(fault, signal);
    if (fault) {
      const others = this.#tasks.filter((task) => task !== fault.task && task.hasSolution).map((task) => ({ task }));
      const faults = [fault, ...(await this.#recheckAll(others, signal))];
      if (areTooManyBroken(faults.length, this.#tasks.length)) return this.#stop(fault, signal);
      for (const { task } of faults) await checker.forget(task);
      const names = listSome(faults.map(({ task }) => task.name));
      emit({
        type: 'warning',
        code: 'solution_fails',
        subject: names,
        message: `The solution of ${names} no longer passes. \`ahe tasks check\` says more.`,
      });
    }
    if (!this.#stopping) this.#beingConfirmed.delete(failures);
  }

  /** Unconfirmed failures whose own solutions fail too become errors, which a resume does again. */
  #stop(fault: TestsFault, signal: AbortSignal): Promise<never> {
    const withdraw = async () => {
      const isDown = new Map([[fault.task, true]]);
      const pending = () => [...new Set([...this.#beingConfirmed, this.#failuresInARow].flat())];
      for (let next = pending(); next.length > 0; next = pending()) {
        this.#beingConfirmed.clear();
        this.#failuresInARow = [];
        const unknown = next.filter(({ task }) => !isDown.has(task));
        const faults = await this.#recheckAll(unknown, signal);
        for (const { task } of unknown)
          isDown.set(
            task,
            faults.some((each) => each.task === task),
          );
        for (const { task, result } of next) if (isDown.get(task)) await this.#withdraw(result);
      }
      throw verifierOutageError(fault);
    };
    this.#stopping ??= withdraw();
    return this.#stopping;
  }

  async #withdraw(result: TrialResult): Promise<void> {
    const { harness, task, n } = result;
    const reason = 'its tests were not working, as its reference solution then failed too';
    await this.context.store.saveResult({ ...result, status: 'error', cause: 'verifier', tests: 'down', reason });
    this.context.emit({ type: 'trial_withdrawn', harness, task, n });
  }

  #recheck(task: Task, signal: AbortSignal): Promise<TestsFault | undefined> {
    return recheckTests(task, { ...this.context, seen: this.#seen.get(task) }, signal);
  }

  async #recheckAll(trials: readonly { task: Task }[], signal: AbortSignal): Promise<TestsFault[]> {
    const tasks = [...new Set(trials.map(({ task }) => task))];
    const faults = await mapInParallel(tasks, { ...this.context, signal }, (task, own) => this.#recheck(task, own));
    return faults.filter((fault) => fault !== undefined);
  }
}

export function verifierOutageError({ task, reason }: { task: { name: string }; reason: string }): InfrastructureError {
  return new InfrastructureError(
    `The tests of ${task.name} do not work now: ${reason}.\n` +
      'Something that they need may be down, such as a package registry; `ahe tasks check` shows their output. ' +
      'Run the same command once it is back, and the trials that it spoiled are done again.',
  );
}
