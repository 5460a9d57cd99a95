import type { TaskToml } from './toml.js';

/** A commit as it was made, a commit undone at a later one, or a bug put into working code. */
export const ORIGINS = ['real', 'undone', 'injected'] as const;

/** What `ahe tasks mine` records in a task's `[metadata]`. */
export interface MinedMetadata {
  origin: (typeof ORIGINS)[number];
  /** That of the fix, or for an injected bug the one that it was put into. */
  commit?: string;
  /** The commit's place in history. Higher is newer. */
  position: number;
  /** Names of tasks whose fixes tell of this one's. Only one of a pair need name the other. */
  related: string[];
  /** The source and docs that the fix changes. Today's versions of them must not reach the checkout. */
  fixedFiles: string[];
}

export function minedIn(metadata: TaskToml['metadata'] = {}): MinedMetadata | undefined {
  const origin = ORIGINS.find((each) => each === metadata.origin);
  if (!origin || typeof metadata.position !== 'number') return undefined;
  const listOf = (value: unknown) => [value ?? []].flat().map(String);
  return {
    origin,
    commit: /^[0-9a-f]{7,64}$/.exec(String(metadata.commit))?.[0],
    position: metadata.position,
    related: listOf(metadata.related),
    fixedFiles: listOf(metadata.fixed_files),
  };
}

/** Whether a task's checkout is of a time when the project already had the fix of one of `others`. */
export function startsAfterFixOf(
  { mined }: { mined?: MinedMetadata },
  others: readonly { mined?: MinedMetadata }[],
): boolean {
  const isLater = (other: MinedMetadata) =>
    mined?.origin !== 'real' || other.origin === 'injected' || mined.position > other.position;
  return mined !== undefined && others.some((other) => other.mined && isLater(other.mined));
}
