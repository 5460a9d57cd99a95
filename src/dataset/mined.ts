import type { TaskToml } from './task-toml.js';

/** A commit as it was made, a commit undone at a later one, or a bug put into working code. */
export const ORIGINS = ['real', 'undone', 'injected'] as const;

/** What `ahe tasks mine` records in a task's `[metadata]`. */
export interface Mined {
  origin: (typeof ORIGINS)[number];
  /** The commit's place in history. Higher is newer. */
  position: number;
  /** Names of tasks whose fixes tell of this one's. Only one of a pair need name the other. */
  related: string[];
  /** The source and docs that the fix changes. Today's versions of them must not reach the checkout. */
  fixedFiles: string[];
}

export function minedIn(metadata: TaskToml['metadata'] = {}): Mined | undefined {
  const origin = ORIGINS.find((each) => each === metadata.origin);
  if (!origin || typeof metadata.position !== 'number') return undefined;
  const listOf = (value: unknown) => [value ?? []].flat().map(String);
  return {
    origin,
    position: metadata.position,
    related: listOf(metadata.related),
    fixedFiles: listOf(metadata.fixed_files),
  };
}
