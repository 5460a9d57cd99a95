// How large an effect a number of trials can show, worked out before any is run.

import { studentBound, Z } from './intervals.js';

/** The standard deviation of one change's effect from task to task. */
const SPREAD_BETWEEN_TASKS = 0.1;
/** The standard errors that an effect must reach to get each confidence four times in five. */
const ERRORS_NEEDED = { likely: 1.6, proven: 2.9 };

/**
 * The effect that one change needs to be kept, four times in five. `trials` are those run after it is made, of which
 * half carry it. `noise` is the variance of one trial, in the unit of the effect.
 */
export function smallestKeptEffect({ trials, tasks, noise }: { trials: number; tasks: number; noise: number }) {
  const error = Math.sqrt((4 * noise) / trials + SPREAD_BETWEEN_TASKS ** 2 / tasks);
  return { likely: ERRORS_NEEDED.likely * error, proven: ERRORS_NEEDED.proven * error };
}

/** The share of the cost that is saved when its logarithm falls by this much. */
export const savingFromLogFall = (fall: number) => 1 - Math.exp(-fall);

/** The saving that `costInterval` shows about four times in five. `noise` is the variance of a trial's log cost. */
export function smallestDetectableSaving({ tasks, k, noise }: { tasks: number; k: number; noise: number }) {
  if (tasks < 2) return undefined;
  const error = Math.sqrt(((2 * noise) / k + SPREAD_BETWEEN_TASKS ** 2) / tasks);
  return savingFromLogFall((studentBound(0.95, tasks - 1) + Z[80]) * error);
}
