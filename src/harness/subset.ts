import { mergeSnapshots } from './merge/merge.js';
import type { Snapshot } from './snapshot.js';

/** A round's changes in the order they were made, each with the workspace just after it. */
export interface ChangeSeries {
  base: Snapshot;
  /** Each was made on the one before it in its variant, and the first on the base. */
  changes: readonly { id: string; files: Snapshot; variant?: string }[];
}

/**
 * The workspace with only the `wanted` changes. One that conflicts or does not load without a change that is
 * left out depends on that change, and is left out too.
 */
export async function buildSubset(
  series: ChangeSeries,
  wanted: readonly string[],
  loads: (files: Snapshot) => Promise<boolean>,
): Promise<{ files: Snapshot; applied: string[] }> {
  let files = series.base;
  const tips = new Map<string | undefined, Snapshot>();
  const applied: string[] = [];
  for (const change of series.changes) {
    const before = tips.get(change.variant) ?? series.base;
    const merged = wanted.includes(change.id) ? mergeSnapshots(before, files, change.files) : undefined;
    if (merged?.conflicts.length === 0 && (await loads(merged.files))) {
      files = merged.files;
      applied.push(change.id);
    }
    tips.set(change.variant, change.files);
  }
  return { files, applied };
}
