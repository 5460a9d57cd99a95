import { existsSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, realpath } from 'node:fs/promises';
import path from 'node:path';
import { removeFolder } from '../../sandbox/temp-folders.js';
import { cacheFolder } from '../../support/files/cache.js';
import { readSmallText, readStored, writeJson } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';

export interface StoredInstall {
  /** Its folder in the cache. No two runs of an install have the same. */
  name: string;
  /** Where the sandbox had its programs. */
  installedAt: string;
}

const recordFormat = new Schema<StoredInstall>({
  type: 'object',
  required: ['name', 'installedAt'],
  properties: { name: { type: 'string', pattern: '^\\w+$' }, installedAt: { type: 'string' } },
});

export const PROGRAMS = 'programs';
export const CHANGES = 'changes';

const cache = () => cacheFolder('agent-installs');
const recordOf = (key: string) => path.join(cache(), `${key}.json`);

export function programsOf({ name }: StoredInstall): string {
  return path.join(cache(), name, PROGRAMS);
}

/**
 * An archive of what the install changed outside its own folder. It is absent if that was nothing. It is unpacked in
 * each trial's sandbox, where the tests see it too. Files that the install deleted stay.
 */
export function imageChangesOf({ name }: StoredInstall): string {
  return path.join(cache(), name, CHANGES, 'image.tar');
}

/** Whether it changed a file that the image came with, as a package manager does. Another image's would differ. */
export function editsImage({ name }: StoredInstall): boolean {
  return statSync(path.join(cache(), name, CHANGES, 'edited')).size > 0;
}

export async function findInstall(key: string): Promise<StoredInstall | undefined> {
  const stored = await readStored(recordOf(key), recordFormat, readSmallText).catch(() => undefined);
  return stored && existsSync(programsOf(stored)) ? stored : undefined;
}

/** `fill` gives `installedAt`. The folder cannot be moved afterwards, so it is the record that makes it count. */
export async function storeInstall(
  fill: (folder: string) => Promise<string>,
  keyOf: (stored: StoredInstall) => string,
): Promise<StoredInstall> {
  await mkdir(cache(), { recursive: true });
  const folder = await mkdtemp(path.join(await realpath(cache()), 'install_'));
  try {
    const stored = { name: path.basename(folder), installedAt: await fill(folder) };
    await writeJson(recordOf(keyOf(stored)), stored);
    return stored;
  } catch (error) {
    await removeFolder(folder);
    throw error;
  }
}
