import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { GitPluginError, simpleGit } from 'simple-git';
import { DiskFull, ranOutOfSpace } from './disk.js';
import { InputError, messageOf } from './errors.js';

/** Long enough for a user's commit hook, and short enough that a prompt nobody answers does not hold up a run. */
export const GIT_SILENCE_LIMIT_MS = 120_000;

export const AHE_IDENTITY = { name: 'ahe', email: 'ahe@localhost' };

/** Means nothing to git. It shows in a list of processes which repository a command of ahe's is writing to. */
export const MARK_SETTING = 'ahe.writing';

/** simple-git drops git's other variables, so that a GIT_DIR or GIT_INDEX_FILE meant for another repository does no harm. */
const USER_VARIABLES = [
  ...['GIT_AUTHOR_NAME', 'GIT_AUTHOR_EMAIL', 'GIT_COMMITTER_NAME', 'GIT_COMMITTER_EMAIL'],
  // They say where the user's settings are, and so which files git ignores.
  ...['GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM'],
];

/** Runs git and returns its output. Commit messages and paths go in `input`, where they stay text. */
export type Git = (args: readonly string[], input?: string | Buffer) => Promise<string>;

export class GitFailure extends InputError {}
/** Some commands say no by their exit code alone. */
export class SilentGitFailure extends GitFailure {}

/** With `env`, git sees nothing of this process's environment. */
export function gitIn(dir: string, env?: Record<string, string>): Git {
  return async (args, input) => {
    if (!existsSync(dir)) throw new GitFailure(`${dir} does not exist. Restore it, or check the path.`);
    const git = simpleGit({
      baseDir: dir,
      allowEnvironment: env ? Object.keys(env) : USER_VARIABLES,
      allowConfig: [MARK_SETTING],
      timeout: { block: GIT_SILENCE_LIMIT_MS },
      input: () => input,
      // simple-git takes a failure that writes nothing to stderr for a success.
      errors: (error, { exitCode, stdOut }) => error ?? (exitCode === 0 ? undefined : Buffer.concat(stdOut)),
    });
    try {
      return await (env ? git.env(env) : git).raw([...args]);
    } catch (error) {
      const cause = messageOf(error).trim();
      if (cause.includes('spawn git ENOENT')) throw new InputError('git is not installed. Install it and try again.');
      if (ranOutOfSpace(cause, dir)) throw new DiskFull(dir);
      if (error instanceof GitPluginError && error.plugin === 'timeout') {
        throw new GitFailure(
          `git was silent for ${GIT_SILENCE_LIMIT_MS / 60_000} minutes in ${dir}, and was stopped. ` +
            'A hook or a prompt for a passphrase may have held it up.',
        );
      }
      if (cause) throw new GitFailure(`git failed in ${dir}: ${cause}`);
      throw new SilentGitFailure(`git failed in ${dir}: it gave no reason. A hook may have refused.`);
    }
  };
}

/** The arguments that let git commit for a user who has set no name. */
export function identityIfMissing(git: Git): Promise<string[]> {
  return git(['var', 'GIT_COMMITTER_IDENT']).then(
    () => [],
    () => ['-c', `user.name=${AHE_IDENTITY.name}`, '-c', `user.email=${AHE_IDENTITY.email}`],
  );
}

export function readBlob(dir: string, object: string, form: 'blob' | '--filters' = 'blob'): Promise<Buffer> {
  return simpleGit({ baseDir: dir, allowEnvironment: USER_VARIABLES }).binaryCatFile([form, object]);
}

/** Many blobs from one process, in the order of their ids. One that the repository lacks is `undefined`. */
export async function readBlobs(dir: string, ids: readonly string[]): Promise<(Buffer | undefined)[]> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_')));
  const options = { cwd: dir, env, encoding: 'buffer', maxBuffer: Number.POSITIVE_INFINITY } as const;
  const reading = promisify(execFile)('git', ['cat-file', '--batch'], options);
  reading.child.stdin?.on('error', () => {}).end(ids.map((id) => `${id}\n`).join(''));
  const { stdout } = await reading.catch((error) => {
    throw new GitFailure(`git failed in ${dir}: ${messageOf(error).trim()}`);
  });
  let at = 0;
  return ids.map(() => {
    const start = stdout.indexOf('\n', at) + 1;
    const size = / blob (\d+)\n/.exec(stdout.toString('latin1', at, start))?.[1];
    at = size ? start + Number(size) + 1 : start;
    return size ? stdout.subarray(start, at - 1) : undefined;
  });
}

export async function gitVersion(): Promise<string> {
  return (await gitIn(process.cwd())(['--version'])).trim();
}
