// Runs of one harness on every task that has something to lose. They show what parts do together, without the model.

import { BROKEN_REWARD_FALL } from '../effects/effects.js';
import { ResultsByTask } from '../effects/results-by-task.js';
import { average, sum } from '../intervals.js';
import { tasksWithOnlyRecentErrors } from '../measured/batch.js';
import { MAX_ERRORS } from '../measured/open-changes.js';
import type { Order, Trial } from '../policy.js';

/** A task that fails although it was expected to earn this much is run up to this many times. */
const UNEXPECTED = { rate: 0.8, trials: 3 };
/** Fewer trials will do for a task that was this sure, if there are no more. */
const STEADY = 0.95;
/** The fall in its reward that counts, for a critical task. */
const CRITICAL_FALL = 0.3;
/** A run falls short of what was expected by this many standard errors. */
const SHORTFALL = 2.5;

type Rates = readonly { rate: number; noise: number }[];

const keyOf = (changes: readonly string[]) => JSON.stringify(changes.toSorted());

export class LeanHarnessRuns {
  readonly #runs = new Map<string, { changes: readonly string[]; began: number; results: ResultsByTask }>();
  /** When each task first earned anything. */
  readonly #earned = new Map<string, number>();
  readonly #givenUp: Set<string>;

  constructor(
    private readonly request: { tasks: readonly string[]; criticalTasks: readonly string[] },
    private readonly trials: readonly Trial[],
  ) {
    this.#givenUp = tasksWithOnlyRecentErrors(trials);
    for (const [at, trial] of trials.entries()) {
      const run = this.#runs.get(keyOf(trial.changes)) ?? {
        changes: trial.changes,
        began: at,
        results: new ResultsByTask(),
      };
      this.#runs.set(keyOf(trial.changes), run);
      run.results.add(trial);
      if (trial.reward && !this.#earned.has(trial.task)) this.#earned.set(trial.task, at);
    }
  }

  /** Those that had earned anything when its run began, and the critical ones. With no `changes`, for a new run. */
  tasksFor(changes?: readonly string[]): string[] {
    const began = (changes && this.#runs.get(keyOf(changes))?.began) ?? this.trials.length;
    const { tasks, criticalTasks } = this.request;
    const live = tasks.filter((task) => !this.#givenUp.has(task));
    const wanted = live.filter((task) => (this.#earned.get(task) ?? began) < began || criticalTasks.includes(task));
    return wanted.length > 0 ? wanted : live;
  }

  /** The harnesses, other than the whole one, that have been tried on all their tasks. */
  complete(): (readonly string[])[] {
    return [...this.#runs.values()]
      .filter(
        ({ changes, results }) =>
          changes.length > 0 && this.tasksFor(changes).every((task) => results.tasks.includes(task)),
      )
      .map(({ changes }) => changes);
  }

  untried(changes: readonly string[]): Order[] {
    const { tasks } = this.#resultsOf(changes);
    return this.tasksFor(changes).flatMap((task) => (tasks.includes(task) ? [] : { changes, task }));
  }

  /** Of the tasks that ended in an error, or failed unexpectedly. */
  repeatTrials(changes: readonly string[], expected: Rates): Order[] {
    const results = this.#resultsOf(changes);
    return this.tasksFor(changes).flatMap((task) => {
      const { length } = results.rewardsOf(task);
      const isOpen = length === 0 || (length < UNEXPECTED.trials && this.#fell(task, results, expected));
      return isOpen && results.tallyOf(task).errors < MAX_ERRORS ? { changes, task } : [];
    });
  }

  /** The tasks on which a harness did worse than expected, if it broke any or fell short in all. */
  shortfall(changes: readonly string[], expected: Rates, { mayBreak = false } = {}): string[] {
    const results = this.#resultsOf(changes);
    const { tasks, criticalTasks } = this.request;
    const broken = this.tasksFor(changes).filter((task) => {
      const { length } = results.rewardsOf(task);
      if (criticalTasks.includes(task)) return length === 0 || this.#fell(task, results, expected);
      const isSure = length >= UNEXPECTED.trials || this.#rateOf(task, expected) >= STEADY;
      return !mayBreak && isSure && this.#fell(task, results, expected);
    });
    if (broken.length > 0) return broken;
    // Only failures are repeated, so only first trials are a fair sample.
    const gaps = tasks.flatMap((task, at) => {
      const [[reward], { rate = 0, noise = 0 } = {}] = [results.rewardsOf(task), expected[at]];
      return reward === undefined ? [] : { task, gap: rate - reward, noise };
    });
    const isShort = sum(gaps.map(({ gap }) => gap)) > SHORTFALL * Math.sqrt(sum(gaps.map(({ noise }) => noise)) + 1);
    return isShort ? gaps.flatMap(({ task, gap }) => (gap > 0 ? task : [])) : [];
  }

  #fell(task: string, results: ResultsByTask, expected: Rates): boolean {
    const rate = this.#rateOf(task, expected);
    const fall = rate - average(results.rewardsOf(task));
    if (this.request.criticalTasks.includes(task)) return fall >= CRITICAL_FALL;
    return (
      rate >= UNEXPECTED.rate && fall >= BROKEN_REWARD_FALL && !results.rewardsOf(task).some((reward) => reward >= rate)
    );
  }

  #rateOf(task: string, expected: Rates): number {
    return expected[this.request.tasks.indexOf(task)]?.rate ?? 0;
  }

  #resultsOf(changes: readonly string[]): ResultsByTask {
    return this.#runs.get(keyOf(changes))?.results ?? new ResultsByTask();
  }
}
