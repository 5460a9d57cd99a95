import { existsSync } from 'node:fs';
import { lstat } from 'node:fs/promises';
import path from 'node:path';
import { ifPresent, writeAtomically } from '../../support/files/files.js';
import { ignoreDotEnv } from './gitignore.js';

export type FileAdder = ReturnType<typeof createFileAdder>;

/** Makes only files that are not there, and lists them. */
export function createFileAdder(dir: string) {
  const created: string[] = [];
  const add = async (file: string, make: () => Promise<unknown>) => {
    if (await ifPresent(lstat(file))) return;
    await make();
    created.push(path.relative(dir, file));
  };
  const addText = (file: string, text: string) => add(file, () => writeAtomically(file, text));
  const ignoreInGit = async (runs: string) => {
    if (await ignoreDotEnv(dir)) created.push('.gitignore');
    // A folder of that name may hold the user's own files, which git must go on seeing.
    if (!existsSync(runs)) await addText(path.join(runs, '.gitignore'), '*\n');
  };
  return { created, add, addText, ignoreInGit };
}
