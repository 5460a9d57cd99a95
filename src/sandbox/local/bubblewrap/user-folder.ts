import { mkdir, realpath, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../../../support/errors.js';
import { ifPresent, isInside } from '../../../support/files/files.js';
import type { UserFolder } from '../../driver.js';

/** The bwrap arguments that mount the folder. `own` is the sandbox's temporary folder. */
export async function userFolderArguments(
  { folder, isReadOnly, hidden, readOnly }: UserFolder,
  own: string,
): Promise<string[]> {
  if (folder === '/') throw new InputError('bubblewrap cannot work on all of /. Name a folder with --dir.');
  const empty = { file: path.join(own, 'empty-file'), folder: path.join(own, 'empty-folder') };
  await writeFile(empty.file, '');
  await mkdir(empty.folder);
  // The temporary folder holds the pipes of this sandbox and of others.
  const covered = await outermostBelow(folder, [...hidden, path.dirname(own), own]);
  const readOnlyPaths = await outermostBelow(folder, readOnly);
  // A mount point cannot be renamed, so nothing can be put in a guarded path's place by moving its parent.
  const parents = [...readOnlyPaths, ...covered].flatMap((place) => foldersBetween(folder, place));
  const args = [...new Set([folder, ...parents])].flatMap((place) => [
    isReadOnly ? '--ro-bind' : '--bind',
    place,
    place,
  ]);
  for (const place of readOnlyPaths) args.push('--ro-bind', place, place);
  for (const place of covered)
    args.push('--ro-bind', (await stat(place)).isDirectory() ? empty.folder : empty.file, place);
  return args;
}

async function outermostBelow(folder: string, places: string[]): Promise<string[]> {
  const resolved = await Promise.all(places.map((place) => ifPresent(realpath(place))));
  const isBelow = (outer: string, place: string) => place !== outer && isInside(outer, place);
  const below = [...new Set(resolved)].filter((place) => place !== undefined).filter((place) => isBelow(folder, place));
  return below.filter((place) => !below.some((other) => isBelow(other, place)));
}

/** Outermost first. */
function foldersBetween(folder: string, place: string): string[] {
  const parent = path.dirname(place);
  return parent === folder ? [] : [...foldersBetween(folder, parent), parent];
}
