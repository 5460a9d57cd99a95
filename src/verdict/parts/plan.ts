// How many trials it takes to measure parts, and what they can find.

import { Z } from '../intervals.js';
import type { PartsPlan, PartsSize } from './types.js';

/** With no budget: this many trials, or so many a task or a part if that is more. Few tasks need fewer. */
const USUAL_TRIALS = { all: 600, task: 4, part: 8, mostOfATask: 50 };
/** A budget that allows more is used up to this many times that, while parts are unsettled. */
const WITH_BUDGET = 4;
/** The variance of one trial where tasks' levels are spread as on Terminal-Bench 2. */
const USUAL_NOISE = 0.1;
/** The share of tasks that the lean harness is run on: those that have something to lose. */
const REWARDED_TASK_SHARE = 0.7;
/** A trial aimed at the noisiest tasks is worth this many spread evenly, from `trials` a task on. As simulated. */
const TARGETED_TRIAL = { worth: 1.5, trials: 8 };

export function mostTrials({ parts, tasks, room }: PartsSize): number {
  const { all, task, part, mostOfATask } = USUAL_TRIALS;
  const usual = Math.max(Math.min(all, mostOfATask * tasks), task * tasks, part * parts);
  return Number.isFinite(room) ? Math.max(0, Math.min(Math.floor(room), WITH_BUDGET * usual)) : usual;
}

export function planParts(size: PartsSize): PartsPlan {
  const { parts, tasks, noise = USUAL_NOISE } = size;
  const trials = mostTrials(size);
  const leastTrials = 2 * tasks + Math.max(8, parts);
  const mixed = trials - (1 + REWARDED_TASK_SHARE) * tasks - parts / 2;
  if (trials < leastTrials) return { trials, leastTrials };
  const aim = 1 + (TARGETED_TRIAL.worth - 1) * Math.min(1, mixed / (TARGETED_TRIAL.trials * tasks));
  const effect = (Z[97.5] + Z[80]) * Math.sqrt((4 * noise) / (aim * mixed));
  return { trials, leastTrials, smallestEffect: effect < 1 ? effect : undefined };
}
