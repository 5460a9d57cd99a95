import { isUtf8 } from 'node:buffer';
import { lstat, readFile } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../support/errors.js';
import { displayPath, ifPresent } from '../support/files.js';

/** Says why a change cannot be reverted. */
export class Obstacle extends InputError {}

/** A workspace's text file, byte for byte. No link is followed, since one could lead out of the workspace. */
export async function readWorkspaceText(workspace: string, file: string): Promise<string | undefined> {
  let place = workspace;
  for (const segment of file.split('/')) {
    place = path.join(place, segment);
    const info = await ifPresent(lstat(place));
    if (!info) return undefined;
    if (info.isSymbolicLink()) throw new Obstacle(`${displayPath(place)} is a symbolic link`);
    if (place === path.join(workspace, file) && !info.isFile()) throw new Obstacle(`${file} is no longer a file`);
  }
  const bytes = await readFile(place);
  if (!isUtf8(bytes)) throw new Obstacle(`${file} is not UTF-8 text`);
  return bytes.toString();
}
