import { execFile } from 'node:child_process';
import { lstat, mkdtemp, readdir, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { ifPresent } from '../support/files/files.js';
import { currentOwner, isAlive } from '../support/process-owner.js';

export const runProgram = promisify(execFile);

const REMOVE = 'rm -rf "$@" 2>/dev/null || { chmod -R u+rwX "$@" 2>/dev/null; rm -rf "$@"; }';
let nextRemoval: { folders: string[]; done: Promise<unknown> } | undefined;

/** A private temporary folder. The owner is in its name, so there is no moment when it has none. */
export async function makeFolder(backend: string): Promise<string> {
  return mkdtemp(path.join(await realpath(tmpdir()), `ahe-${backend}-${currentOwner()}-`));
}

export async function bytesIn(folder: string): Promise<number> {
  // du fails on a file that goes while it looks, and still gives the sum.
  const { stdout } = await runProgram('du', ['-sk', folder]).catch((error) => error as { stdout?: string });
  return (Number.parseInt(stdout ?? '', 10) || 0) * 1024;
}

/** This user's folders whose owner has died. */
export async function abandonedFolders(backend: string): Promise<string[]> {
  const parent = await realpath(tmpdir());
  const abandoned: string[] = [];
  for (const name of await readdir(parent)) {
    const owner = new RegExp(`^ahe-${backend}-(\\d+@.*)-\\w{6}$`).exec(name)?.[1];
    if (owner === undefined || isAlive(owner)) continue;
    const stats = await ifPresent(lstat(path.join(parent, name)));
    if (stats?.isDirectory() && stats.uid === process.getuid?.()) abandoned.push(path.join(parent, name));
  }
  return abandoned;
}

/** Keeps modes, times and links. */
export async function copyFolder(source: string, destination: string): Promise<void> {
  await runProgram('cp', ['-a', source, destination]);
}

/**
 * Unlike `fs.rm`, this copes with read-only folders and with paths longer than the system's limit.
 * Starting a process holds up every trial, so those that end together share one.
 */
export async function removeFolder(folder: string): Promise<void> {
  const remove = (folders: string[]) => runProgram('sh', ['-c', REMOVE, 'sh', ...folders]);
  if (!nextRemoval) {
    const folders: string[] = [];
    const done = setImmediate().then(() => {
      nextRemoval = undefined;
      return remove(folders);
    });
    nextRemoval = { folders, done };
  }
  nextRemoval.folders.push(folder);
  // The failure may be another folder's.
  await nextRemoval.done.catch(() => remove([folder]));
}
