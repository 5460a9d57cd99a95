// Which of a workspace's files git ignores.

import { GitFailure, gitIn, SilentGitFailure } from '../../support/git.js';
import { resolveInTree, treeOnDisk } from '../file-tree.js';
import { literalPathspecs, WorkTree } from './git.js';

/** Those that git ignores, or would if they were made. A tracked file is not ignored, nor one outside a repository. */
export async function ignoredByGit(dir: string, files: readonly string[]): Promise<string[]> {
  if (files.length === 0 || !(await WorkTree.find(dir))) return [];
  const git = gitIn(dir);
  const literal = literalPathspecs(files);
  const tracked = new Set((await git(['ls-files', '-z', '--cached', '--', ...literal])).split('\0'));
  const asked = files.map((file) => `./${file}\0`).join('');
  // It exits with 1, and says nothing, if it ignores none.
  const listing = await git(['check-ignore', '--no-index', '-z', '--stdin'], asked).catch((error) =>
    error instanceof SilentGitFailure ? '' : Promise.reject(error),
  );
  const ignored = new Set(listing.split('\0'));
  return files.filter((file) => ignored.has(`./${file}`) && !tracked.has(file));
}

/** Those that lie, or would lie, where git ignores them, whatever link they are read through. */
export async function ignoredThroughLinks(workspace: string, files: readonly string[]): Promise<string[]> {
  const tree = treeOnDisk(workspace);
  const real = await Promise.all(files.map(async (file) => (await resolveInTree(tree, file)).real));
  // Where git refuses the repository it commits nothing, and adoption says why.
  const ignored = await ignoredByGit(workspace, real).catch((error): string[] => {
    if (error instanceof GitFailure) return [];
    throw error;
  });
  return files.filter((_, index) => ignored.includes(real[index] ?? ''));
}
