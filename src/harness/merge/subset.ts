import { changedFiles, type Snapshot } from '../snapshot.js';
import { mergeSnapshots } from './merge.js';

/** Changes in the order they were made, each with the workspace just after it. */
export interface ChangeSeries {
  base: Snapshot;
  /** Each was made on `before`: by default, the workspace after the change that it follows, or else the base. */
  changes: readonly { id: string; files: Snapshot; before?: Snapshot }[];
}

type LoadCheck = (files: Snapshot) => Promise<boolean>;

/**
 * The workspace with only the `wanted` changes. One that conflicts, alters nothing or does not load without a change
 * that is left out depends on that change, and is left out too.
 */
export async function buildSubset(series: ChangeSeries, wanted: readonly string[], loads: LoadCheck) {
  // Loading is the slow part, and most subsets load.
  const whole = await mergeWanted(series, wanted, async () => true);
  return whole.applied.length === 0 || (await loads(whole.files)) ? whole : mergeWanted(series, wanted, loads);
}

async function mergeWanted({ base, changes }: ChangeSeries, wanted: readonly string[], loads: LoadCheck) {
  let files = base;
  const applied: string[] = [];
  for (const [index, change] of changes.entries()) {
    if (!wanted.includes(change.id)) continue;
    const next = mergeSnapshots(change.before ?? changes[index - 1]?.files ?? base, files, change.files);
    if (next.conflicts.length > 0 || changedFiles(files, next.files).length === 0 || !(await loads(next.files)))
      continue;
    files = next.files;
    applied.push(change.id);
  }
  return { files, applied };
}
