import { constants, existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, readdir, readlink, stat, symlink, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { cacheFolder, moveIntoCache, withDownloadFolder } from '../../support/files/cache.js';
import { isFollowed, isIgnored } from './digests.js';

/** A copy of a task in the cache, with other content for some files. `checksum` is the copy's. It is made once. */
export async function copyOfTask(
  dir: string,
  replaced: ReadonlyMap<string, Buffer>,
  checksum: string,
): Promise<string> {
  const cache = cacheFolder('datasets');
  const place = path.join(cache, `lf-${checksum.slice(0, 32)}`);
  if (existsSync(place)) return place;
  await withDownloadFolder(cache, async (scratch) => {
    await copyFolder(dir, scratch, '', replaced);
    await moveIntoCache(scratch, place);
  });
  return place;
}

async function copyFolder(from: string, to: string, below: string, replaced: ReadonlyMap<string, Buffer>) {
  for (const entry of await readdir(path.join(from, below), { withFileTypes: true })) {
    const relative = path.posix.join(below, entry.name);
    const [source, target] = [path.join(from, relative), path.join(to, relative)];
    if (isIgnored(relative)) continue;
    if (entry.isSymbolicLink() && !(isFollowed(relative) && existsSync(source))) {
      await symlink(await readlink(source), target);
      continue;
    }
    const info = await stat(source);
    const content = replaced.get(relative);
    if (info.isDirectory()) await mkdir(target).then(() => copyFolder(from, to, relative, replaced));
    else if (content) await writeFile(target, content);
    else if (info.isFile()) await copyFile(source, target, constants.COPYFILE_FICLONE);
    else continue;
    // A folder that its owner could not write to could not be cleared from the cache.
    await chmod(target, info.isDirectory() ? info.mode | 0o700 : info.mode);
  }
}
