// What the library exports for writing a policy.

import { average } from '../../verdict/intervals.js';
import type { Lab, Trial } from '../../verdict/policy.js';

/** Ends a round's judging. Its changes are reverted as unproven. */
export class OutOfTrials extends Error {}

/**
 * `k` trials of each task, on the harness with just these changes. If the budget does not cover them, the round ends
 * and its changes are reverted as unproven.
 */
export async function runTrials(
  lab: Pick<Lab, 'roll'>,
  { changes, tasks, k = 1 }: { changes: readonly string[]; tasks: readonly string[]; k?: number },
): Promise<Trial[]> {
  const orders = Array.from({ length: k }, (_, index) => tasks.map((task) => ({ changes, task, n: index + 1 })));
  const trials = await lab.roll(orders.flat());
  if (!trials) throw new OutOfTrials('The budget does not cover these trials.');
  return trials;
}

/** The mean reward, from 0 to 1. Trials that ended in errors are left out, and with no other it is NaN. */
export function meanReward(trials: readonly Trial[]): number {
  return average(trials.flatMap(({ reward }) => reward ?? []));
}
