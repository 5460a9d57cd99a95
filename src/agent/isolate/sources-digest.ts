import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { sha256 } from '../../support/files/files.js';

/** Changes when any file that a bundle was made from does. It is apart from load.ts, which is slow to load. */
export function sourcesDigest(files: Snapshot, sources: readonly string[]): string {
  return sha256(JSON.stringify(sources.map((file) => fileText(files, file))));
}
