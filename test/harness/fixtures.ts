import { readSnapshot, type Snapshot } from '../../src/harness/snapshot.js';
import { assetPath } from '../../src/support/assets.js';

/** Text by path. `undefined` deletes the file. */
export type Files = Record<string, string | Buffer | undefined>;

export const SEED = await readSnapshot(assetPath('workspace'));

export function edited(base: Snapshot, files: Files): Snapshot {
  const snapshot = new Map(base);
  for (const [file, content] of Object.entries(files)) {
    if (content === undefined) snapshot.delete(file);
    else snapshot.set(file, Buffer.from(content));
  }
  return snapshot;
}

export const snapshotOf = (files: Files) => edited(new Map(), files);

export function textsOf(snapshot: Snapshot): Record<string, string> {
  return Object.fromEntries([...snapshot].map(([file, content]) => [file, content.toString()]));
}
