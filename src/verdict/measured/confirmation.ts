// No harness is delivered before it has been run, as it is, on every task.

import { isFarBelow, ResultsByTask } from '../effects/results-by-task.js';
import { idsOf, type Order, type Round, type Trial, trialCount } from '../policy.js';
import { isScoredSince } from './open-changes.js';

/** The trials of a task that needs more than one, and the share of tasks that is expected to. */
const REPEAT_TRIALS = 3;
const REPEATED_TASK_SHARE = 0.05;
/** One task that cannot be scored holds back the whole harness, so it is tried this often. */
const MAX_ERRORS_A_TASK = 5;
const CONTROL_TRIALS = 2;
/** Each run moves the evidence a little, so the choice among close cases could go on changing. */
const MAX_RUNS = 3;
/** With this many trials a task, a second run is kept back, in case the first shows that a change must go. */
const TRIALS_FOR_SECOND_RUN = 5;

const keyOf = (changes: readonly string[]) => JSON.stringify(changes.toSorted());

export class ConfirmationRuns {
  readonly #kept: string[];
  readonly #overall = new ResultsByTask();
  readonly #byHarness = new Map<string, { changes: readonly string[]; results: ResultsByTask }>();

  constructor(
    private readonly round: Round,
    private readonly trials: readonly Trial[],
  ) {
    this.#kept = idsOf(round.changes.filter(({ closed }) => closed === 'kept'));
    for (const trial of trials) {
      const key = keyOf(trial.changes);
      const harness = this.#byHarness.get(key) ?? { changes: trial.changes, results: new ResultsByTask() };
      this.#byHarness.set(key, harness);
      harness.results.add(trial);
      this.#overall.add(trial);
    }
  }

  /** The trials to keep back for it. */
  reserve(room: number, openChanges: number): number {
    const { tasks, criticalTasks } = this.round;
    const errors = this.trials.filter(({ status }) => status === 'error').length;
    const once =
      tasks.length + (REPEAT_TRIALS - 1) * (criticalTasks.length + Math.floor(REPEATED_TASK_SHARE * tasks.length));
    const perTask = (this.trials.length + room) / tasks.length;
    const runs = openChanges > 1 && perTask >= TRIALS_FOR_SECOND_RUN ? 2 : 1;
    return Math.ceil(once * (runs + (2 * errors) / Math.max(1, this.trials.length)));
  }

  /** The trials that a harness lacks, of tasks that it has not been scored on. One that is never scored is tried once. */
  missing(changes: readonly string[]): Order[] {
    const results = this.#resultsOf(changes);
    const isMissing = (task: string) => {
      const own = results.tallyOf(task);
      const mayBeScored = own.errors < MAX_ERRORS_A_TASK && this.#overall.rewardsOf(task).length > 0;
      return trialCount(own) === 0 || (results.rewardsOf(task).length === 0 && mayBeScored);
    };
    const own = this.round.tasks.filter(isMissing).map((task) => ({ changes, task }));
    // Whether the changes are behind a task's errors shows only in a trial without them.
    const controls = this.unscoredTasks(changes).filter(
      (task) => this.#resultsOf(this.#kept).tallyOf(task).errors < CONTROL_TRIALS,
    );
    return own.length > 0 ? own : controls.map((task) => ({ changes: this.#kept, task }));
  }

  /** More trials of each critical task that has earned a reward, and of each task that looks broken by the changes. */
  repeatTrials(changes: readonly string[]): Order[] {
    const [before, after] = [this.#resultsOf(this.#kept), this.#resultsOf(changes)];
    return after.tasks.flatMap((task) => {
      const own = after.rewardsOf(task);
      const isCritical = this.round.criticalTasks.includes(task) && this.#overall.hasHadReward(task);
      const looksBroken = isFarBelow(own, before.rewardsOf(task));
      const wanted =
        (isCritical || looksBroken) && after.tallyOf(task).errors < MAX_ERRORS_A_TASK ? REPEAT_TRIALS - own.length : 0;
      return Array.from({ length: Math.max(0, wanted) }, () => ({ changes, task }));
    });
  }

  /** Tasks that have earned a reward before, and now end in errors with this harness and without it. */
  unscoredTasks(changes: readonly string[]): string[] {
    return this.#failingToRun(changes).filter((task) => !this.#isScoredSince(changes, task));
  }

  /** Those that end in errors only with this harness, and critical ones either way. */
  tasksErroringOnlyWith(changes: readonly string[]): string[] {
    return this.#failingToRun(changes).filter(
      (task) => this.#isScoredSince(changes, task) || this.round.criticalTasks.includes(task),
    );
  }

  /** The harnesses that have been tried on every task, though errors may have left some unscored. */
  tried(): (readonly string[])[] {
    return [...this.#byHarness.values()].flatMap(({ changes, results }) =>
      results.tasks.length === this.round.tasks.length ? [changes] : [],
    );
  }

  trialsOf(changes: readonly string[]): Trial[] {
    return this.trials.filter((trial) => keyOf(trial.changes) === keyOf(changes));
  }

  isComplete(changes: readonly string[]): boolean {
    return this.missing(changes).length === 0 && this.tasksErroringOnlyWith(changes).length === 0;
  }

  /** The latest trials have been nothing but such runs, and this harness would be yet another. */
  exceedsConfirmationLimit(changes: readonly string[]): boolean {
    const latest = this.trials.slice(-MAX_RUNS * this.round.tasks.length).map((trial) => keyOf(trial.changes));
    const harnesses = new Set(latest);
    return (
      !this.#byHarness.has(keyOf(changes)) &&
      harnesses.size === MAX_RUNS &&
      [...harnesses].every(
        (key) => this.#byHarness.get(key)?.results.tasks.length === this.round.tasks.length && key !== keyOf([]),
      )
    );
  }

  #failingToRun(changes: readonly string[]): string[] {
    const results = this.#resultsOf(changes);
    return results.tasks.filter((task) => results.rewardsOf(task).length === 0 && this.#overall.hasHadReward(task));
  }

  #isScoredSince(changes: readonly string[], task: string): boolean {
    return isScoredSince(this.trials, task, (trial) => keyOf(trial.changes) === keyOf(changes));
  }

  #resultsOf(changes: readonly string[]): ResultsByTask {
    return this.#byHarness.get(keyOf(changes))?.results ?? new ResultsByTask();
  }
}
