import { existsSync } from 'node:fs';
import path from 'node:path';
import { copyAsset } from '../support/assets.js';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files/files.js';

/** Adds a small working task to a dataset, for the user to rewrite. Returns its folder. */
export async function scaffoldTask(dataset: string, name: string): Promise<string> {
  if (!/^[\p{L}\p{N}][\p{L}\p{N}._ -]{0,63}$/u.test(name)) {
    throw new InputError(
      `"${name}" cannot name a task's folder. Use up to 64 letters, digits, dots and dashes; --dataset says where it goes.`,
    );
  }
  const dir = path.join(dataset, name);
  if (existsSync(dir)) throw new InputError(`${displayPath(dir)} already exists. Pick another name.`);
  await copyAsset('templates/task', dir);
  return dir;
}
