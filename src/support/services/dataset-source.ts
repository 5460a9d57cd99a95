import { homedir } from 'node:os';
import path from 'node:path';
import { InputError } from '../errors.js';
import { pathSeenFrom } from '../files/files.js';
import { didYouMean } from '../text/text.js';

/** A folder of a git repository. */
export interface GitSource {
  /** As the user wrote it, less any login. */
  name: string;
  url: string;
  ref: string;
  /** Empty for the repository's top. */
  folder: string;
}

/** At the commits that Harbor's registry gives them. */
const NAMED = new Map([
  [
    'terminal-bench@2.0',
    'https://github.com/laude-institute/terminal-bench-2.git#69671fbaac6d67a7ef0dfec016cc38a64ef7a77c',
  ],
]);
const GIT_URL = /^(?:(?:git\+)?(?:https?|ssh|file|git):\/\/|\w[\w.-]*@\w[\w.-]*:)/;
const GITHUB_PAGE = /^(https:\/\/(?:[^/@]+@)?github\.com\/[^/]+\/[^/]+)\/tree\/([^/]+)\/?(.*)$/;
const REF = /^(?![-+])[^\s~^:?*[\\\p{Cc}]+$/u;

export function isGitSource(given: string): boolean {
  return NAMED.has(given) || GIT_URL.test(given);
}

export function absoluteFolder(given: string, from: string): string {
  return path.resolve(from, given.replace(/^~(?=\/)/, homedir()));
}

/** A dataset as the config holds it: a git source as it is, and a folder by its whole path. */
export function locateDataset(given: string, from: string): string {
  return isGitSource(given) ? given : absoluteFolder(given, from);
}

/** Reads `URL#REF:FOLDER`, as `docker build` does, or the address of a folder's page on GitHub. */
export function parseGitSource(given: string): GitSource {
  const name = withoutLogins(given);
  const address = (NAMED.get(given) ?? given).replace(/^git\+/, '').replace(GITHUB_PAGE, '$1#$2:$3');
  const [, url = '', ref, below = ''] = /^([^#]*)(?:#([^:]*)(?::(.*))?)?$/s.exec(address) ?? [];
  const folder = path.posix.join('.', below, '.').replace(/^\.$/, '');
  const fault = ref && !REF.test(ref) ? 'its ref is not the name of a branch, tag or commit' : undefined;
  if (!fault && folder.split('/')[0] !== '..') return { name, url, ref: ref || 'HEAD', folder };
  throw new InputError(
    `The dataset ${name} cannot be read: ${fault ?? 'its folder lies outside the repository'}. Write it as URL#REF:FOLDER.`,
  );
}

export function datasetName(located: string, from = process.cwd()): string {
  return isGitSource(located) ? withoutLogins(located) : pathSeenFrom(from, located);
}

export function withoutLogins(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/g, '$1');
}

/** For a folder that does not exist, and may have been meant as a name. */
export function nameHint(folder: string): string | undefined {
  const names = [...NAMED.keys()];
  const given = path.basename(folder);
  const other = `The only dataset with a name is ${names.join(', ')}; give any other as a git URL.`;
  return didYouMean(given, names) ?? (given.includes('@') ? other : undefined);
}
