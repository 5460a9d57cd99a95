// How a run's trials are shared between measuring the parts and confirming the lean harness. It reads nothing.

import { planParts } from '../../../../verdict/parts/plan.js';

/** The confirmation's trials for the tasks on which the two harnesses seem to differ. */
const FOLLOW_UP = 16;
/** The fewest trials with parts left out that a run is begun for. */
const MIN_MIXTURE_TRIALS = 4;
/** Of the trials that follow the first of each task, those that the confirmation gets, and the most that it may. */
const CONFIRMATION_SHARE = { usual: 1 / 3, most: 1 / 2 };

export interface PruneSize {
  parts: number;
  tasks: number;
  /** The held-out tasks, or with none the training tasks. */
  confirming: number;
  k: number;
}

export const leastToMeasure = ({ tasks }: PruneSize) => tasks + MIN_MIXTURE_TRIALS;
export const leastToConfirm = ({ confirming }: PruneSize) => 2 * confirming;
export const fullConfirmation = ({ confirming, k }: PruneSize) => 2 * k * confirming + FOLLOW_UP;

/** The most trials that a run with no budget may spend. */
export function defaultCap(size: PruneSize): number {
  const { parts, tasks } = size;
  return planParts({ parts, tasks, room: Number.POSITIVE_INFINITY }).trials + fullConfirmation(size);
}

/**
 * Of `total` trials, those to keep back. A run that only measures keeps them too, so that `--apply` can follow within
 * the same budget, unless that would leave too little to measure with.
 */
export function confirmationReserve(size: PruneSize, total: number, isRemoving: boolean): number {
  if (total >= defaultCap(size)) return fullConfirmation(size);
  const [room, least] = [total - size.tasks, leastToConfirm(size)];
  const spare = total - planParts({ ...size, room: total }).leastTrials;
  if (!isRemoving && least > Math.min(spare, room * CONFIRMATION_SHARE.most)) return 0;
  return Math.max(least, Math.min(fullConfirmation(size), spare, Math.floor(room * CONFIRMATION_SHARE.usual)));
}

/** The first trials of each task and side that `room` buys. */
export function confirmationK(size: PruneSize, room: number): number {
  return Math.max(1, Math.min(size.k, Math.floor((room - FOLLOW_UP) / leastToConfirm(size))));
}
