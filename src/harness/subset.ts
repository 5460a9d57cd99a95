import { mergeSnapshots } from './merge/merge.js';
import { changedPaths, type Snapshot } from './snapshot.js';

/** Changes in the order they were made, each with the workspace just after it. */
export interface ChangeSeries {
  base: Snapshot;
  /** Each was made on `before`: by default, the workspace after the change that it follows, or else the base. */
  changes: readonly { id: string; files: Snapshot; before?: Snapshot }[];
}

type Loads = (files: Snapshot) => Promise<boolean>;

/**
 * The workspace with only the `wanted` changes. One that conflicts, alters nothing or does not load without a change
 * that is left out depends on that change, and is left out too.
 */
export async function buildSubset(series: ChangeSeries, wanted: readonly string[], loads: Loads) {
  // Loading is the slow part, and most subsets load.
  const whole = await merged(series, wanted, async () => true);
  return whole.applied.length === 0 || (await loads(whole.files)) ? whole : merged(series, wanted, loads);
}

async function merged({ base, changes }: ChangeSeries, wanted: readonly string[], loads: Loads) {
  let files = base;
  const applied: string[] = [];
  for (const [index, change] of changes.entries()) {
    if (!wanted.includes(change.id)) continue;
    const next = mergeSnapshots(change.before ?? changes[index - 1]?.files ?? base, files, change.files);
    if (next.conflicts.length > 0 || changedPaths(files, next.files).length === 0 || !(await loads(next.files)))
      continue;
    files = next.files;
    applied.push(change.id);
  }
  return { files, applied };
}
