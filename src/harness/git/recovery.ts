// What a killed ahe leaves of a git command: the command itself, still running, or the locks that it held.

import { execFile } from 'node:child_process';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { InfrastructureError } from '../../support/errors.js';
import { displayPath, ifPresent, sha256, walk } from '../../support/files/files.js';
import { GIT_SILENCE_LIMIT_MS, type Git } from '../../support/git.js';

/** It means nothing to git, and shows in a list of processes which repository a command of ahe's is writing to. */
const MARKER_SETTING = 'ahe.writing';
const POLL_MS = 100;
/** Where a commit, a tag or a checkout takes locks, besides the top of the git folder. */
const HOLDS_LOCKS = /^(refs|reftable)(\/|$)|^[^/]+\.lock$/;

const markerSetting = (repository: string) => `${MARKER_SETTING}=${sha256(path.resolve(repository)).slice(0, 16)}`;

/** The same git, with a setting that does nothing but let `waitForOrphanedGit` know the command. */
export function withProcessMarker(git: Git, repository: string): Git {
  return (args, input) => git(['-c', markerSetting(repository), ...args], input);
}

/** Waits until no marked command is at work in the repository. */
export async function waitForOrphanedGit(repository: string): Promise<void> {
  const mark = markerSetting(repository);
  for (const deadline = Date.now() + GIT_SILENCE_LIMIT_MS; ; await sleep(POLL_MS)) {
    const orphan = (await commandLines()).find((line) => line.includes(mark));
    if (!orphan) return;
    if (Date.now() < deadline) continue;
    throw new InfrastructureError(
      `A git that an earlier ahe started in ${displayPath(repository)} is still running, ` +
        `as process ${Number.parseInt(orphan, 10)}. Stop it, then run the same command.`,
    );
  }
}

/** With `since`, only those that a command begun then could have taken. Any other is the user's. */
export async function removeLocks(gitDir: string, since?: number): Promise<void> {
  for await (const entry of walk(gitDir, (file) => !HOLDS_LOCKS.test(file))) {
    const file = path.join(gitDir, entry.path);
    const taken = file.endsWith('.lock') ? (await ifPresent(stat(file)))?.mtimeMs : undefined;
    if (taken === undefined) continue;
    if (since === undefined || (taken >= since && taken <= since + GIT_SILENCE_LIMIT_MS))
      await rm(file, { force: true });
  }
}

/** Each begins with its process's id. */
async function commandLines(): Promise<string[]> {
  if (process.platform !== 'linux') {
    const { stdout } = await promisify(execFile)('ps', ['-xww', '-o', 'pid=', '-o', 'command='], {
      maxBuffer: 2 ** 28,
    });
    return stdout.split('\n');
  }
  const lines: string[] = [];
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name)))
    lines.push(`${pid} ${await readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')}`);
  return lines;
}
