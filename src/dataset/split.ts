import { sha256 } from '../support/files.js';
import type { Task } from './task.js';

const DEFAULT_SHARE = 0.25;
/** With fewer tasks than this, a held-out quarter could show nothing, and the rest would be too few to learn from. */
const FEWEST_TO_SPLIT = 20;

type Named = Pick<Task, 'name' | 'category'>;

export interface Split<T = Task> {
  training: T[];
  heldOut: T[];
}

/**
 * Each category gives up about its share. The choice rests on the seed and on names alone, so the order of the tasks
 * does not matter, and adding one moves few others. The `pinned` tasks always stay in training.
 */
export function splitTasks<T extends Named>(
  tasks: readonly T[],
  { share, seed = 0, pinned = [] }: { share?: number; seed?: number; pinned?: readonly string[] },
): Split<T> {
  const wanted = share ?? (tasks.length >= FEWEST_TO_SPLIT ? DEFAULT_SHARE : 0);
  const size = Math.min(tasks.length - 1, wanted > 0 ? Math.max(1, Math.round(tasks.length * wanted)) : 0);
  const draw = (text: string) => Number.parseInt(sha256(`${seed}\0${text}`).slice(0, 12), 16) / 16 ** 12;
  const free = tasks.filter(({ name }) => !pinned.includes(name));
  const placed = [...new Set(free.map(({ category }) => category))].flatMap((category) => {
    const own = free.filter((task) => task.category === category).sort((a, b) => draw(a.name) - draw(b.name));
    return own.map((task, rank) => ({ task, place: (rank + draw(`category ${category}`)) / own.length }));
  });
  const chosen = new Set(
    placed
      .sort((a, b) => a.place - b.place)
      .slice(0, size)
      .map(({ task }) => task),
  );
  return { training: tasks.filter((task) => !chosen.has(task)), heldOut: tasks.filter((task) => chosen.has(task)) };
}
