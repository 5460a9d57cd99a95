import { sha256 } from '../support/files/files.js';
import type { Task } from './task/task.js';

const DEFAULT_SHARE = 0.25;
/** With fewer tasks than this, a held-out quarter could show nothing, and the rest would be too few to learn from. */
export const MIN_TASKS_TO_SPLIT = 20;

type Named = Pick<Task, 'name' | 'category' | 'mined'>;

export interface Split<T = Task> {
  training: T[];
  heldOut: T[];
}

/** Mined tasks and the others each give up their share. The `pinned` tasks always stay in training. */
export function splitTasks<T extends Named>(
  tasks: readonly T[],
  { share, seed = 0, pinned = [] }: { share?: number; seed?: number; pinned?: readonly string[] },
): Split<T> {
  const wanted = share ?? (tasks.length >= MIN_TASKS_TO_SPLIT ? DEFAULT_SHARE : 0);
  const size = Math.min(tasks.length - 1, wanted > 0 ? Math.max(1, Math.round(tasks.length * wanted)) : 0);
  const mined = tasks.filter((task) => task.mined);
  const minedSize = Math.round((size * mined.length) / tasks.length);
  const others = tasks.filter((task) => !task.mined && !pinned.includes(task.name));
  const chosen = new Set([
    ...newestCommits(mined, minedSize, pinned),
    ...sampleByCategory(others, size - minedSize, seed),
  ]);
  return { training: tasks.filter((task) => !chosen.has(task)), heldOut: tasks.filter((task) => chosen.has(task)) };
}

/**
 * Each category gives up about its share. The choice rests on the seed and on names alone, so the order of the tasks
 * does not matter, and adding one moves few others.
 */
function sampleByCategory<T extends Named>(tasks: readonly T[], size: number, seed: number): T[] {
  const draw = (text: string) => Number.parseInt(sha256(`${seed}\0${text}`).slice(0, 12), 16) / 16 ** 12;
  const placed = [...new Set(tasks.map(({ category }) => category))].flatMap((category) => {
    const own = tasks.filter((task) => task.category === category).sort((a, b) => draw(a.name) - draw(b.name));
    return own.map((task, rank) => ({ task, place: (rank + draw(`category ${category}`)) / own.length }));
  });
  return placed
    .sort((a, b) => a.place - b.place)
    .slice(0, size)
    .map(({ task }) => task);
}

/** They are the most like tomorrow's work. Each takes its related tasks along, or stays with them if they are too many. */
function newestCommits<T extends Named>(tasks: readonly T[], size: number, pinned: readonly string[]): T[] {
  const most = Math.min(tasks.length - 1, Math.ceil(size * 1.5));
  const real = tasks.filter(({ mined }) => mined?.origin === 'real');
  const chosen: T[] = [];
  for (const task of real.sort((a, b) => (b.mined?.position ?? 0) - (a.mined?.position ?? 0))) {
    if (chosen.length >= size || chosen.includes(task)) continue;
    const group = groupOf(task, tasks);
    if (chosen.length + group.length <= most && !group.some(({ name }) => pinned.includes(name))) chosen.push(...group);
  }
  return chosen;
}

function groupOf<T extends Named>(task: T, tasks: readonly T[]): T[] {
  const group = new Set([task]);
  for (const { name, mined } of group) {
    for (const other of tasks)
      if (mined?.related.includes(other.name) || other.mined?.related.includes(name)) group.add(other);
  }
  return [...group];
}
