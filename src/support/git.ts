// The one place that starts git.

import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { hasCode, InputError, messageOf } from './errors.js';
import { DiskFull, ranOutOfSpace } from './files/disk.js';

/** Long enough for a user's commit hook, and short enough that a prompt nobody answers does not hold up a run. */
export const GIT_SILENCE_LIMIT_MS = 120_000;

/** A hook may leave a process behind that holds git's output open, so the output is awaited only this long. */
const OUTPUT_GRACE_MS = 50;

/** These could aim git at another repository, as they do inside a git hook, or name a program for it to start. */
const UNSAFE_VARIABLE = /^(GIT_.*|EDITOR|VISUAL|PAGER|PREFIX|SSH_ASKPASS)$/i;
/** These say who the user is, and where their settings are, which decide the files that git ignores. */
const USER_VARIABLE = /^GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/i;
const REPOSITORY_VARIABLE = /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)$/;

/** Runs git and returns its output. Commit messages and paths go in `input`, where they stay text. */
export type Git = (args: readonly string[], input?: string | Buffer) => Promise<string>;

export interface GitOptions {
  /** All of git's environment. By default it is this process's, without the variables that could misdirect git. */
  env?: NodeJS.ProcessEnv;
  /** Settings for every command, each written as `key=value`. */
  settings?: readonly string[];
  signal?: AbortSignal;
  /** Lifts the limit on silence, for a command that may be downloading. */
  mayBeSilent?: boolean;
}

export class GitFailure extends InputError {
  constructor(
    message: string,
    readonly stderr = '',
  ) {
    super(message);
  }
}

/** Some commands say no by their exit code alone. */
export class SilentGitFailure extends GitFailure {}

export function gitIn(dir: string, options: GitOptions = {}): Git {
  return async (args, input) => String(await runGit(dir, args, input, options));
}

/** For fetching. It keeps the user's ways to log in, such as GIT_SSH_COMMAND, and git never prompts. */
export function fetchEnvironment(): NodeJS.ProcessEnv {
  return { ...environmentWith((name) => !REPOSITORY_VARIABLE.test(name)), GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
}

/** A partial clone or Git LFS may have to download the blob first. */
export function readBlob(dir: string, object: string, form: 'blob' | '--filters' = 'blob'): Promise<Buffer> {
  return runGit(dir, ['cat-file', form, object], undefined, { mayBeSilent: true });
}

/** Many blobs from one process, in the order of their ids. One that the repository lacks is `undefined`. */
export async function readBlobs(dir: string, ids: readonly string[]): Promise<(Buffer | undefined)[]> {
  const output = await runGit(dir, ['cat-file', '--batch'], ids.map((id) => `${id}\n`).join(''), { mayBeSilent: true });
  let at = 0;
  return ids.map(() => {
    const start = output.indexOf('\n', at) + 1;
    const size = / blob (\d+)\n/.exec(output.toString('latin1', at, start))?.[1];
    at = size ? start + Number(size) + 1 : start;
    return size ? output.subarray(start, at - 1) : undefined;
  });
}

export async function gitVersion(): Promise<string> {
  return (await gitIn(process.cwd())(['--version'])).trim();
}

async function runGit(dir: string, args: readonly string[], input: string | Buffer | undefined, options: GitOptions) {
  if (!existsSync(dir)) throw new GitFailure(`${dir} does not exist. Restore it, or check the path.`);
  const { exitCode, stdout, stderr, timedOut } = await spawnGit(dir, args, input, options).catch((error) => {
    options.signal?.throwIfAborted();
    if (hasCode(error, 'ENOENT')) throw new InputError('git is not installed. Install it and try again.');
    throw new GitFailure(`git failed in ${dir}: ${messageOf(error)}`);
  });
  if (timedOut) {
    throw new GitFailure(
      `git was silent for ${GIT_SILENCE_LIMIT_MS / 60_000} minutes in ${dir}, and was stopped. ` +
        'A hook or a prompt for a passphrase may have held it up.',
    );
  }
  if (exitCode === 0) return stdout;
  const cause = `${stdout}${stderr}`.trim();
  if (ranOutOfSpace(cause, dir)) throw new DiskFull(dir);
  if (cause) throw new GitFailure(`git failed in ${dir}: ${cause}`, String(stderr));
  throw new SilentGitFailure(`git failed in ${dir}: it gave no reason. A hook may have refused.`);
}

function spawnGit(
  dir: string,
  args: readonly string[],
  input: string | Buffer | undefined,
  { env = userEnvironment(), settings = [], signal, mayBeSilent }: GitOptions,
): Promise<{ exitCode: number | null; stdout: Buffer; stderr: Buffer; timedOut: boolean }> {
  return new Promise((resolve, reject) => {
    const child = spawn('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], { cwd: dir, env, signal });
    child.on('error', reject);
    if (child.pid === undefined) return;
    let timedOut = false;
    // On SIGINT git removes its locks.
    const stop = () => {
      timedOut = child.kill('SIGINT');
    };
    const silence = mayBeSilent ? undefined : setTimeout(stop, GIT_SILENCE_LIMIT_MS);
    const [stdout = [], stderr = []] = [child.stdout, child.stderr].map((stream) => {
      const chunks: Buffer[] = [];
      stream.on('data', (chunk) => {
        chunks.push(chunk);
        silence?.refresh();
      });
      return chunks;
    });
    const finish = () => {
      for (const stream of [child.stdout, child.stderr]) if (!stream.destroyed) (stream as Socket).unref();
      resolve({ exitCode: child.exitCode, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr), timedOut });
    };
    child.on('exit', () => {
      clearTimeout(silence);
      // On a busy machine the timer can come before the last output is read, which `setImmediate` leaves time for.
      const grace = setTimeout(() => setImmediate(finish), OUTPUT_GRACE_MS);
      child.on('close', () => {
        clearTimeout(grace);
        finish();
      });
    });
    // git may exit without reading its input, and its exit code then says what went wrong.
    child.stdin.on('error', () => {}).end(input);
  });
}

/** Some of git's errors are told apart by their words, so those must be English. */
function userEnvironment(): NodeJS.ProcessEnv {
  return { ...environmentWith((name) => USER_VARIABLE.test(name) || !UNSAFE_VARIABLE.test(name)), LANGUAGE: 'en' };
}

function environmentWith(isKept: (name: string) => boolean): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isKept(name)));
}
