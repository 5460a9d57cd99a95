import type { Task } from '../../dataset/task/task.js';
import type { Durations } from './durations.js';

/** More seconds than any trial takes. */
const TOP_PRIORITY = 1e9;

interface Entry {
  task: Task;
  n: number;
}

/** Which of a batch's trials should begin next, and how long the rest will take. */
export class TrialPriorities {
  /** The first trials of tasks whose duration is not known, each with a guess at it. */
  readonly #firstTrials = new Map<Entry, number>();
  readonly #unfinished: Set<Entry>;
  readonly #startedAt = new Map<Entry, number>();
  readonly #taskStartedAt = new Map<string, number>();

  constructor(
    entries: readonly Entry[],
    private readonly durations: Durations,
    guess: (task: Task) => number,
  ) {
    this.#unfinished = new Set(entries);
    for (const entry of entries)
      if (entry.n === 1 && !durations.knows(entry.task.name)) this.#firstTrials.set(entry, guess(entry.task));
  }

  /**
   * The first trial of each task whose duration is unknown goes first. Any of those may be the longest, and a budget
   * that cuts a first evaluation short leaves a score only if every task has had a trial. The rest go longest first, so
   * that the batch does not end with one long trial running alone.
   */
  priority(entry: Entry): number {
    const guess = this.#firstTrials.get(entry);
    return guess === undefined ? this.#expected(entry) : TOP_PRIORITY + guess;
  }

  begin(entry: Entry): void {
    this.#startedAt.set(entry, now());
    if (!this.#taskStartedAt.has(entry.task.name)) this.#taskStartedAt.set(entry.task.name, now());
  }

  finish(entry: Entry): void {
    this.#unfinished.delete(entry);
  }

  secondsLeft(slots: number): number {
    let [total, longest] = [0, 0];
    for (const entry of this.#unfinished) {
      const left = Math.max(0, this.#expected(entry) - since(this.#startedAt.get(entry)));
      total += left;
      longest = Math.max(longest, left);
    }
    return Math.ceil(Math.max(longest, total / slots));
  }

  #expected({ task: { name } }: Entry): number {
    return this.durations.expected(name, since(this.#taskStartedAt.get(name)));
  }
}

const now = () => performance.now() / 1000;
const since = (time: number | undefined) => (time === undefined ? 0 : now() - time);
