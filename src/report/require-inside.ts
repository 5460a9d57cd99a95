import { realpath } from 'node:fs/promises';
import { InputError } from '../support/errors.js';
import { displayPath, ifPresent, isInside } from '../support/files/files.js';

/** A run may come from someone else, and a symbolic link in it must not bring another file into its pages. */
export async function requireInside(dir: string, files: readonly string[]): Promise<void> {
  const root = await realpath(dir);
  for (const file of files) {
    if (isInside(root, (await ifPresent(realpath(file))) ?? root)) continue;
    throw new InputError(
      `${displayPath(file)} leads out of ${displayPath(dir)}, so it is not shown. Put a copy in place of the link.`,
    );
  }
}
