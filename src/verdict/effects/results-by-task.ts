import { NO_TRIALS, sumTallies, type Tally, type Trial } from '../policy.js';
import { BROKEN_REWARD_FALL } from './effects.js';

/** The counts and rewards of some trials. */
export class ResultsByTask {
  readonly #results = new Map<string, { tally: Tally; rewards: number[] }>();

  add({ task, status, reward }: Trial): void {
    const results = this.#results.get(task) ?? { tally: { ...NO_TRIALS }, rewards: [] };
    results.tally[status === 'pass' ? 'passes' : status === 'fail' ? 'failures' : 'errors'] += 1;
    if (reward !== undefined) results.rewards.push(reward);
    this.#results.set(task, results);
  }

  /** Those that have a trial, if only one that ended in an error. */
  get tasks(): string[] {
    return [...this.#results.keys()];
  }

  get total(): Tally {
    return sumTallies([...this.#results.values()].map(({ tally }) => tally));
  }

  tallyOf(task: string): Tally {
    return this.#results.get(task)?.tally ?? NO_TRIALS;
  }

  rewardsOf(task: string): number[] {
    return this.#results.get(task)?.rewards ?? [];
  }

  /** It has passed, or been given a partial reward, so it has something to lose. */
  hasHadReward(task: string): boolean {
    return this.rewardsOf(task).some((reward) => reward > 0);
  }
}

/** Whether each of these rewards is so far below each of the others that the task looks broken. */
export function isFarBelow(rewards: readonly number[], others: readonly number[]): boolean {
  return others.length > 0 && Math.min(...others) - Math.max(0, ...rewards) >= BROKEN_REWARD_FALL;
}
