// A lock is a folder that holds one file, named after its owner. A folder can be renamed only onto one that is empty
// or absent, and a dead owner's file is removed by its name, so two processes that find it cannot both take its place.

import { mkdir, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { hasCode, InputError } from '../support/errors.js';
import { displayPath, ifPresent } from '../support/files/files.js';
import { currentOwner, displayOwner, isAlive } from '../support/process-owner.js';

const RUN_LOCK = 'lock';

/** The process that a run's lock names, alive or not. One that was killed leaves its lock behind. */
export async function lockOwner(dir: string): Promise<string | undefined> {
  const owner = await ownerOf(path.join(dir, RUN_LOCK));
  return owner && displayOwner(owner);
}

/** The live process that is working in a run's folder. */
export async function lockHolder(dir: string): Promise<string | undefined> {
  const owner = await ownerOf(path.join(dir, RUN_LOCK));
  return owner && isAlive(owner) ? displayOwner(owner) : undefined;
}

/** Claims a run's folder for this process, or with a `name` one job in it, and returns the way to release it. */
export async function lockRun(dir: string, name = RUN_LOCK): Promise<() => Promise<void>> {
  const lock = path.join(dir, name);
  const self = currentOwner();
  const claim = `${lock}.${self}`;
  await mkdir(claim, { recursive: true });
  try {
    await writeFile(path.join(claim, self), '');
    while (!(await renameIfFree(claim, lock))) {
      const owner = await ownerOf(lock);
      if (owner && isAlive(owner)) {
        throw new InputError(
          `${displayPath(dir)} is in use by process ${displayOwner(owner)}. Wait for it or stop it. ` +
            `If no such ahe is running, delete ${displayPath(lock)}.`,
        );
      }
      if (owner) await rm(path.join(lock, owner), { force: true });
    }
  } finally {
    await rm(claim, { recursive: true, force: true });
  }
  await removeDeadClaims(dir, name);
  return async () => {
    await rm(path.join(lock, self), { force: true });
    // Another process may have taken it already.
    await rmdir(lock).catch(() => {});
  };
}

async function ownerOf(lock: string): Promise<string | undefined> {
  return (await ifPresent(readdir(lock)))?.[0];
}

async function renameIfFree(claim: string, lock: string): Promise<boolean> {
  try {
    await rename(claim, lock);
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOTEMPTY', 'EEXIST')) return false;
    throw error;
  }
}

async function removeDeadClaims(dir: string, name: string): Promise<void> {
  for (const entry of await readdir(dir)) {
    if (entry.startsWith(`${name}.`) && !isAlive(entry.slice(name.length + 1)))
      await rm(path.join(dir, entry), { recursive: true, force: true });
  }
}
