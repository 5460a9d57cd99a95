// No harness is delivered before it has been run, as it is, on every task.

import { type Order, type Round, scoredIn, type Tally, type Trial, trialsIn } from '../policy.js';
import { addTo } from './candidates.js';

const CRITICAL_TRIALS = 3;
/** One task that cannot be scored holds back the whole harness, so it is tried this often. */
const MOST_ATTEMPTS = 5;
/** Each run moves the evidence a little, so the choice among close cases could go on changing. */
const MOST_RUNS = 3;
/** With this many trials a task, a second run is kept back, in case the first shows that a change must go. */
const TRIALS_FOR_SECOND_RUN = 5;

const keyOf = (changes: readonly string[]) => JSON.stringify(changes.toSorted());

export class Confirmation {
  readonly #overall = new Map<string, Tally>();
  readonly #byHarness = new Map<string, { changes: readonly string[]; tallies: Map<string, Tally> }>();

  constructor(
    private readonly round: Round,
    private readonly trials: readonly Trial[],
  ) {
    for (const trial of trials) {
      const key = keyOf(trial.changes);
      const harness = this.#byHarness.get(key) ?? { changes: trial.changes, tallies: new Map() };
      this.#byHarness.set(key, harness);
      addTo(harness.tallies, trial);
      addTo(this.#overall, trial);
    }
  }

  /** The trials to keep back for it. */
  reserve(room: number, openChanges: number): number {
    const { tasks, criticalTasks } = this.round;
    const errors = this.trials.filter(({ status }) => status === 'error').length;
    const once = tasks.length + (CRITICAL_TRIALS - 1) * criticalTasks.length;
    const perTask = (this.trials.length + room) / tasks.length;
    const runs = openChanges > 1 && perTask >= TRIALS_FOR_SECOND_RUN ? 2 : 1;
    return Math.ceil(once * (runs + (2 * errors) / Math.max(1, this.trials.length)));
  }

  /** The trials that a harness still lacks, with more of each critical task if there is room for them. */
  missing(changes: readonly string[], room: number): Order[] {
    const thorough = this.#missing(changes, CRITICAL_TRIALS);
    return thorough.length <= room ? thorough : this.#missing(changes, 1);
  }

  /** A task that has never been scored is tried once. */
  #missing(changes: readonly string[], criticalTrials: number): Order[] {
    const tallies = this.#byHarness.get(keyOf(changes))?.tallies;
    return this.round.tasks.flatMap((task) => {
      const [own, overall] = [tallies?.get(task), this.#overall.get(task)];
      const isScorable = overall !== undefined && scoredIn(overall) > 0;
      if (own && (own.errors >= MOST_ATTEMPTS || (!isScorable && trialsIn(own) > 0))) return [];
      const wanted = overall?.passes && this.round.criticalTasks.includes(task) ? criticalTrials : 1;
      return Array.from({ length: Math.max(0, wanted - (own ? scoredIn(own) : 0)) }, () => ({ changes, task }));
    });
  }

  /** Tasks that have passed before, and that errors keep from being scored with this harness. */
  hidden(changes: readonly string[]): string[] {
    const tallies = this.#byHarness.get(keyOf(changes))?.tallies ?? [];
    return [...tallies].flatMap(([task, own]) => (scoredIn(own) === 0 && this.#overall.get(task)?.passes ? task : []));
  }

  /** The harnesses that have been tried on every task, though errors may have left some unscored. */
  tried(): (readonly string[])[] {
    return [...this.#byHarness.values()].flatMap(({ changes, tallies }) =>
      tallies.size === this.round.tasks.length ? [changes] : [],
    );
  }

  isComplete(changes: readonly string[]): boolean {
    return this.missing(changes, 0).length === 0 && this.hidden(changes).length === 0;
  }

  /** The latest trials have been nothing but such runs, and this harness would be yet another. */
  isOneTooMany(changes: readonly string[]): boolean {
    const latest = this.trials.slice(-MOST_RUNS * this.round.tasks.length).map((trial) => keyOf(trial.changes));
    const harnesses = new Set(latest);
    return (
      !this.#byHarness.has(keyOf(changes)) &&
      harnesses.size === MOST_RUNS &&
      [...harnesses].every(
        (key) => this.#byHarness.get(key)?.tallies.size === this.round.tasks.length && key !== keyOf([]),
      )
    );
  }
}
