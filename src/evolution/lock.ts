import { link, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { hasCode, InputError } from '../support/errors.js';
import { displayPath, readTextIfPresent } from '../support/files.js';
import { currentOwner, isAlive } from '../support/owner.js';

/** The process that a run's lock names, alive or not. One that was killed leaves its lock behind. */
export function lockOwner(dir: string): Promise<string | undefined> {
  return readTextIfPresent(path.join(dir, 'lock'));
}

/** The other live process that is working in a run's folder. */
export async function lockHolder(dir: string): Promise<string | undefined> {
  const owner = await lockOwner(dir);
  // In a container, a restarted process often has the id of the one that died.
  return owner && owner !== currentOwner() && isAlive(owner) ? owner : undefined;
}

/** Claims a run's folder for this process, and returns the way to release it. */
export async function lockRun(dir: string): Promise<() => Promise<void>> {
  const file = path.join(dir, 'lock');
  // Linked into place, so that nobody finds a lock that does not yet name its owner.
  const claim = `${file}.${process.pid}`;
  await writeFile(claim, currentOwner());
  try {
    while (!(await linkIfFree(claim, file))) {
      const holder = await lockHolder(dir);
      if (holder) {
        throw new InputError(
          `${displayPath(dir)} is in use by process ${holder}. Wait for it or stop it. ` +
            `If that is not an ahe, delete ${displayPath(file)}.`,
        );
      }
      await rm(file, { force: true });
    }
  } finally {
    await rm(claim, { force: true });
  }
  return () => rm(file, { force: true });
}

async function linkIfFree(existing: string, name: string): Promise<boolean> {
  try {
    await link(existing, name);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    throw error;
  }
}
