// Which repository the Evolve Agent is shown, which folder of it, and at which commit.

import { realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import type { Split } from '../../dataset/split.js';
import type { Task } from '../../dataset/task/task.js';
import { displayPath, relativeAncestorsOf } from '../../support/files/files.js';
import { type Git, GitFailure, gitIn } from '../../support/git.js';

export interface Revision {
  /** The top of the work tree. */
  repository: string;
  /** The project's folder in it, which is empty for the top. */
  folder: string;
  commit: string;
  /** It is from before some tasks' commits, and not HEAD. */
  isEarlier: boolean;
}

interface RepositoryLocation {
  repository: string;
  /** From the top to the folder that was asked about, with a slash after it. */
  prefix: string;
  isShallow: boolean;
  git: Git;
}

/**
 * The newest revision from before the commits of the tasks that the final comparison runs. `dirs` may lie in the
 * project, the likeliest first. With no repository there is neither a revision nor a problem.
 */
export async function chooseRevision(
  dirs: readonly string[],
  { training, heldOut }: Split,
): Promise<{ revision?: Revision; problem?: string }> {
  const unseen = heldOut.length > 0 ? heldOut : training.filter(({ mined }) => mined?.origin === 'real');
  const fixed = unseen.flatMap(({ mined }) => (mined && mined.origin !== 'injected' ? [mined.commit] : []));
  const places = (await Promise.all(dirs.map(locateRepository))).filter((place) => place !== undefined);
  for (const place of places) {
    const commit = await (fixed.length > 0 ? commitBefore(fixed, place.git) : headOf(place.git));
    if (!commit) continue;
    const folder = await minedFolder(place, [...training, ...heldOut]);
    return { revision: { repository: place.repository, folder, commit, isEarlier: fixed.length > 0 } };
  }
  const [first] = places;
  return { problem: first && fixed.length > 0 ? describeMissingCommits(first) : undefined };
}

async function locateRepository(dir: string): Promise<RepositoryLocation | undefined> {
  const answer = await unlessFailed(
    gitIn(dir)(['rev-parse', '--is-shallow-repository', '--show-toplevel', '--show-prefix']),
  );
  const [shallow, repository, prefix = ''] = answer?.split('\n') ?? [];
  // A repository of someone's home folder holds their settings, and is not the project of a folder somewhere in it.
  if (!repository || (prefix && repository === (await realpath(homedir()).catch(() => '')))) return undefined;
  return { repository, prefix, isShallow: shallow === 'true', git: gitIn(repository) };
}

async function headOf(git: Git): Promise<string | undefined> {
  return (await unlessFailed(git(['rev-parse', '--verify', 'HEAD^{commit}'])))?.trim();
}

/** An ancestor of each one's first parent. That holds none of them, nor the branch that a merge brought in. */
async function commitBefore(commits: readonly (string | undefined)[], git: Git): Promise<string | undefined> {
  if (commits.includes(undefined)) return undefined;
  const parents = [...new Set(commits)].map((commit) => `${commit}^`);
  return (await unlessFailed(git(['merge-base', '--octopus', ...parents])))?.trim();
}

/** Tasks may have been mined from one package of a repository, and their paths then start there. */
async function minedFolder({ prefix, git }: RepositoryLocation, tasks: readonly Task[]): Promise<string> {
  const fixes = tasks.flatMap(
    ({ mined }) => mined?.fixedFiles.slice(0, 1).map((file) => ({ file, commit: mined.commit })) ?? [],
  );
  if (!prefix || fixes.length === 0) return '';
  let best = { folder: '', found: 0 };
  for (const folder of [...relativeAncestorsOf(prefix).reverse(), '']) {
    const objects = fixes.map(({ commit, file }) => `${commit}:${path.posix.join(folder, file)}\n`);
    const found = (await git(['cat-file', '--batch-check'], objects.join(''))).match(/ blob \d+$/gm)?.length ?? 0;
    if (found > best.found) best = { folder, found };
  }
  return best.folder;
}

function describeMissingCommits({ repository, isShallow }: RepositoryLocation): string {
  const shown = repository === process.cwd() ? 'this repository' : displayPath(repository);
  return isShallow
    ? `${shown} is a shallow clone, and lacks the commits from before the mined tasks' fixes. ` +
        'Run `git fetch --unshallow` before the next run.'
    : `${shown} lacks commits that the tasks were mined from, so no revision is known to be from before their fixes. ` +
        'Fetch those commits, or run `ahe tasks mine` again, before the next run.';
}

function unlessFailed(running: Promise<string>): Promise<string | undefined> {
  return running.catch((error) => (error instanceof GitFailure ? undefined : Promise.reject(error)));
}
