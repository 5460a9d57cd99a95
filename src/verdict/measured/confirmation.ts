// No harness is delivered before it has been run, as it is, on every task.

import { type Order, type Round, scoredIn, type Tally, type Trial, trialsIn } from '../policy.js';
import { addTo, MOST_ERRORS } from './candidates.js';

const CRITICAL_TRIALS = 3;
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
      if (own && (own.errors >= MOST_ERRORS || (!isScorable && trialsIn(own) > 0))) return [];
      const wanted = overall?.passes && this.round.criticalTasks.includes(task) ? criticalTrials : 1;
      return Array.from({ length: Math.max(0, wanted - (own ? scoredIn(own) : 0)) }, () => ({ changes, task }));
    });
  }

  /** Tasks that have passed before, and that errors keep from being scored with this harness. */
  hidden(changes: readonly string[]): string[] {
    const tallies = this.#byHarness.get(keyOf(changes))?.tallies ?? [];
    return [...tallies].flatMap(([task, own]) => (scoredIn(own) === 0 && this.#overall.get(task)?.passes ? task : []));
  }

  /** The harnesses that have been run on every task, newest first. */
  complete(): (readonly string[])[] {
    return [...this.#byHarness.values()]
      .filter(({ tallies }) => tallies.size === this.round.tasks.length)
      .map(({ changes }) => changes)
      .filter((changes) => this.hidden(changes).length === 0)
      .reverse();
  }
}
