import type { Trial } from './policy.js';

/** An open change with less chance of helping than this is not expected to stay. */
const LEAST_CHANCE = 0.35;
/** What a change broke is nothing to fix, so a trial with one that will not stay is further off than one that lacks a change. */
const UNWANTED = 3;

/** For each task, the `most` trials that are nearest to the harness with `changes`: the scored first, and then the newest. */
export function nearestTrials<T extends Pick<Trial, 'changes' | 'task' | 'status'>>(
  trials: readonly T[],
  changes: readonly { id: string; chance?: number }[],
  most: number,
): T[] {
  const wanted = new Set(changes.flatMap(({ id, chance = 1 }) => (chance >= LEAST_CHANCE ? id : [])));
  const byTask = new Map<string, { trial: T; distance: number }[]>();
  for (const trial of trials) {
    const shared = trial.changes.filter((id) => wanted.has(id)).length;
    const distance = wanted.size - shared + UNWANTED * (trial.changes.length - shared);
    const own = byTask.get(trial.task) ?? [];
    own.unshift({ trial, distance });
    byTask.set(trial.task, own);
  }
  const isError = ({ trial }: { trial: T }) => Number(trial.status === 'error');
  return [...byTask.values()].flatMap((own) =>
    own
      .sort((a, b) => isError(a) - isError(b) || a.distance - b.distance)
      .slice(0, most)
      .reverse()
      .map(({ trial }) => trial),
  );
}
