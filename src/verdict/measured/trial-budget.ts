// How a run's trials are shared out. Those after the last round speak about every change, so they get about half.

import type { RunSize, TrialPlan } from '../policy.js';

/** A batch of this many keeps as many sandboxes busy. */
export const USUAL_BATCH_SIZE = 64;
/** Past this many trials a task, more of the same tasks say little about other tasks. */
export const MAX_TRIALS_A_TASK = 24;

const leastPerRound = (tasks: number) => Math.min(16, Math.floor(tasks / 3));

/** What round `number` needs: a trial of every task for the harness that is delivered, and a few for each earlier round. */
export function leastTrials({ tasks }: Pick<RunSize, 'tasks'>, number: number): number {
  return tasks + leastPerRound(tasks) * (number - 1);
}

/** The trials of a round that has `roundsLeft` after it, in a run of `rounds`. */
export function trialsForRound({ tasks, k, rounds, room }: RunSize, roundsLeft: number): number {
  const share = Math.max(leastPerRound(tasks), Math.floor((room - tasks) / (roundsLeft + rounds)));
  return Math.max(0, Math.min(share, Math.max(USUAL_BATCH_SIZE, tasks * k), room - tasks));
}

export function planTrials(size: RunSize): TrialPlan {
  const { tasks, room } = size;
  const perRound = trialsForRound(size, size.rounds - 1);
  let rounds = 0;
  while (rounds < size.rounds && room - rounds * perRound >= leastTrials(size, rounds + 1)) rounds += 1;
  const inAll = Math.min(room, (rounds - 1) * perRound + (MAX_TRIALS_A_TASK + 1) * tasks);
  return { rounds, perRound, closing: rounds > 0 ? Math.max(0, inAll - rounds * perRound) : 0 };
}

/** The next batch of a round that may have `allowed` trials. A few trials that are left over are not worth a batch. */
export function batchSize(tasks: number, allowed: number, spent: number): number {
  const left = allowed - spent;
  const usual = Math.max(Math.min(USUAL_BATCH_SIZE, 3 * tasks), 2 * tasks);
  if (left < 1 || left < Math.min(spent, usual) / 8) return 0;
  return left < 2 * usual ? left : usual;
}
