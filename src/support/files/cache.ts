import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';

export function cacheFolder(kind: 'agents' | 'agent-installs' | 'datasets' | 'installs' | 'module-checks'): string {
  return path.resolve(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'ahe', kind);
}

/** Lends `work` a folder inside a cache, from which `moveIntoCache` can move a finished download in one step. */
export async function withDownloadFolder<T>(cache: string, work: (scratch: string) => Promise<T>): Promise<T> {
  await mkdir(cache, { recursive: true });
  const scratch = await mkdtemp(path.join(cache, '.download-'));
  try {
    return await work(scratch);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export async function moveIntoCache(download: string, place: string): Promise<void> {
  // Another run may have got there first.
  await rename(download, place).catch((error) => (existsSync(place) ? undefined : Promise.reject(error)));
}
