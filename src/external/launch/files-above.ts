// A CLI reads the folders above the task's, and above a process sandbox those are the user's.

import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { BuildError } from '../../sandbox/sandbox.js';
import { absoluteAncestorsOf } from '../../support/files/files.js';

/** Nearest first. A sandbox with a file system of its own has none. */
export function foldersAboveSandbox(workspace: string): string[] {
  return absoluteAncestorsOf(posix.dirname(workspace));
}

/** For the files and folders that a CLI cannot be told to skip. */
export function refuseFilesAbove(title: string, names: readonly string[], workspace: string): void {
  for (const folder of foldersAboveSandbox(workspace)) {
    const found = names.map((name) => posix.join(folder, name)).find((place) => existsSync(place));
    if (!found) continue;
    throw new BuildError(
      `${title} would read ${found}, which is above the process sandbox. Set TMPDIR to a folder outside ${folder}, or use --sandbox docker.`,
    );
  }
}
