import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { ifPresent, writeAtomically } from '../../support/files/files.js';
import { GitFailure, gitIn } from '../../support/git.js';

const ENV_RULE = /^\/?(\*\*\/)?\*?\.env\*?\r?$/m;

/** Has git ignore the `.env` in `dir`, where the model's key goes. Tells whether .gitignore had to be written. */
export async function ignoreDotEnv(dir: string): Promise<boolean> {
  const file = path.join(dir, '.gitignore');
  const earlier = await ifPresent(readFile(file));
  // Git reads the file as bytes, so they are kept as they are.
  const text = earlier?.toString('latin1') ?? '';
  if (earlier && (ENV_RULE.test(text) || (await isIgnoredByGit(dir)))) return false;
  const end = text.includes('\r\n') ? '\r\n' : '\n';
  const gap = text === '' || text.endsWith('\n') ? '' : end;
  await writeAtomically(file, Buffer.from(`${text}${gap}.env${end}`, 'latin1'));
  return true;
}

/** A rule in a folder above counts too. Outside a repository, git cannot say. */
function isIgnoredByGit(dir: string): Promise<boolean> {
  return gitIn(dir)(['check-ignore', '--quiet', '--no-index', '.env']).then(
    () => true,
    (error) => (error instanceof GitFailure ? false : Promise.reject(error)),
  );
}
