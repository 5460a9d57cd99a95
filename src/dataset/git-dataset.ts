import { existsSync } from 'node:fs';
import { realpath, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { InfrastructureError, InputError } from '../support/errors.js';
import { cacheFolder, moveIntoCache, withDownloadFolder } from '../support/files/cache.js';
import { ifPresent, isInside, sha256, walk } from '../support/files/files.js';
import { fetchEnvironment, GitFailure, gitIn } from '../support/git.js';
import { type GitSource, withoutLogins } from '../support/services/dataset-source.js';
import { oneLine } from '../support/text/text.js';

const COMMIT = /^[0-9a-f]{40}$/;
/** A task must have the same checksum for every user, and none of their hooks has any business here. */
const SETTINGS = [
  'core.autocrlf=false',
  'core.eol=lf',
  'core.hooksPath=/dev/null',
  'gc.auto=0',
  'maintenance.auto=false',
];
const STALL_LIMIT = ['http.lowSpeedLimit=1', 'http.lowSpeedTime=120'];
const NO_SUCH_REF = /couldn't find remote ref|not our ref|unadvertised object|Unable to find/i;
const OUTAGE =
  /resolve host|Failed to connect|Connection (refused|reset|timed out)|too slow|early EOF|error: (429|5\d\d)/i;
/** Where the host follows a link, rather than copy it as one. */
const FOLLOWED =
  /^[^/]+(\/[^/]+)?$|(^|\/)(steps\/[^/]+(\/[^/]+)?|Dockerfile|\.dockerignore|docker-compose\.ya?ml|test\.sh|solve\.sh)$/;
/** As in TASK/steps/NAME/tests. It also ends a circle of links. */
const MAX_FOLLOWED_DEPTH = 4;

export interface Checkout {
  /** The source's folder, in the cache. */
  dir: string;
  commit: string;
}

interface FetchOptions {
  signal: AbortSignal;
  onFetch(): void;
}

type GitCommand = (...args: string[]) => Promise<string>;

/** Downloads one folder of one commit, once. A ref that is a commit in the cache needs no network. */
export async function fetchGitDataset(source: GitSource, { signal, onFetch }: FetchOptions): Promise<Checkout> {
  const cache = cacheFolder('datasets');
  const placeOf = (commit: string) => path.join(cache, `${commit}-${sha256(source.folder).slice(0, 8)}`);
  const checkoutOf = (commit: string) => ({ commit, dir: path.join(placeOf(commit), source.folder) });
  if (COMMIT.test(source.ref) && existsSync(placeOf(source.ref))) return checkoutOf(source.ref);
  onFetch();
  return withDownloadFolder(cache, async (scratch) => {
    const git = gitFor(source, scratch, signal);
    const commit = await fetchCommit(git, source);
    if (existsSync(placeOf(commit))) return checkoutOf(commit);
    await writeFiles(git, source, commit);
    await rm(path.join(scratch, '.git'), { recursive: true });
    await refuseEscapingLinks(source, scratch);
    await moveIntoCache(scratch, placeOf(commit));
    return checkoutOf(commit);
  });
}

/**
 * With no history and no files yet, as a repository of many datasets is gigabytes. Submodules are not fetched, and a
 * shallow fetch cannot use git's dumb HTTP protocol.
 */
async function fetchCommit(git: GitCommand, { url, ref }: GitSource): Promise<string> {
  await git('init', '--quiet', '--template=');
  await git('remote', 'add', '--', 'origin', url);
  await git('fetch', '--quiet', '--no-tags', '--depth=1', '--filter=blob:none', '--', 'origin', ref);
  return git('rev-parse', '--verify', 'FETCH_HEAD^{commit}');
}

async function writeFiles(git: GitCommand, { name, folder }: GitSource, commit: string): Promise<void> {
  if (folder) await git('sparse-checkout', 'set', '--cone', '--', folder);
  await git('checkout', '--quiet', '--detach', commit);
  if (!(await git('ls-files', '--', `:(attr:filter=lfs,literal)${folder || '.'}`))) return;
  await git('lfs', 'install', '--local', '--skip-repo').catch(() => {
    throw new InputError(`The dataset ${name} keeps files in Git LFS. Install git-lfs, and try again.`);
  });
  await git('lfs', 'pull', ...(folder ? [`--include=${folder}`] : []));
}

/** Someone else wrote these links, and one could have a file of the user's sent to a sandbox or a model. */
async function refuseEscapingLinks({ name, folder }: GitSource, root: string): Promise<void> {
  const dir = path.join(root, folder);
  if (!existsSync(`${dir}/`))
    throw new InputError(`The dataset ${name} has no folder ${folder}. Fix the part after the colon.`);
  const fetched = await realpath(root);
  const check = async (link: string): Promise<void> => {
    const target = await ifPresent(realpath(path.join(dir, link)));
    if (!target || !isInside(fetched, target)) {
      throw new InputError(
        `In the dataset ${name}, the link ${path.posix.join(folder, link)} leads out of what was fetched. ` +
          'If you trust it, clone the repository and pass its folder to --dataset.',
      );
    }
    if (link.split('/').length > MAX_FOLLOWED_DEPTH || !(await stat(target)).isDirectory()) return;
    // What a link is called behind another link decides whether it is followed.
    for await (const entry of walk(dir, undefined, link)) {
      if (entry.isLink && FOLLOWED.test(entry.path)) await check(entry.path);
    }
  };
  await check('');
}

function gitFor(source: GitSource, cwd: string, signal: AbortSignal): GitCommand {
  const settings = [...SETTINGS, ...STALL_LIMIT];
  const git = gitIn(cwd, { env: fetchEnvironment(), settings, signal, mayBeSilent: true });
  return async (...args) => {
    try {
      return (await git(args)).trim();
    } catch (error) {
      throw error instanceof GitFailure ? fetchErrorOf(source, error) : error;
    }
  };
}

function fetchErrorOf({ name, ref }: GitSource, error: GitFailure): Error {
  const said = withoutLogins(error.stderr || error.message);
  if (NO_SUCH_REF.test(said)) {
    return new InputError(`The dataset ${name} has no ${ref}. Name a branch, a tag, or a commit by all 40 characters.`);
  }
  const failure = `Cannot fetch the dataset ${name}: git says "${oneLine(said, 300)}".`;
  if (OUTAGE.test(said)) return new InfrastructureError(`${failure} Check the network, and try again.`);
  return new InputError(
    `${failure} Check the address, and that \`git ls-remote\` reads it without asking for a password.`,
  );
}
