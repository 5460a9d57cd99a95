// The files before and after a candidate's fix, for a real commit, an undone one or an injected bug.

import { isManifestPath } from '../../../harness/manifest/manifest.js';
import { isAtOrBelow } from '../../../support/files/files.js';
import { isChangelog } from '../../../support/files/project-files.js';
import type { TaskCandidate } from '../record.js';
import { type CommitFiles, filterTree, type TreeFile, textFile, textInTree } from '../repository/commit-files.js';
import type { GitHistory } from '../repository/repository.js';
import { inject } from './injected.js';
import { undo } from './undone.js';

/** The project without the fix, and with it. */
export interface FixTrees {
  before: CommitFiles;
  after: CommitFiles;
}

/** ahe's own files say how each task is solved, and .env holds the model's key. */
const OWN_FILES = ['.ahe', 'ahe.yaml', '.env'];
const TASK_LIST = /(^|\/)mined\.json$/;
const REGISTRY_SETTINGS = /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|pip\.conf)$/;
const LOGIN = /^.*((_auth\w*|_password)"?\s*[= ]|npmAuth(Token|Ident):|:\/\/[^\s/@]+@).*\n?/gm;

/** A commit's files, less those that no task may hold. */
export async function projectAt(repository: GitHistory, commit: string): Promise<CommitFiles> {
  const isKept = (path: string) =>
    !TASK_LIST.test(path) && !isManifestPath(path) && !OWN_FILES.some((own) => isAtOrBelow(own, path));
  const tree = await repository.treeOf(commit, isKept);
  const withoutLogin = ([path, file]: [string, TreeFile]): [string, TreeFile] =>
    REGISTRY_SETTINGS.test(path) && textInTree(tree, path)
      ? [path, textFile(textInTree(tree, path).replace(LOGIN, ''))]
      : [path, file];
  return new Map([...tree].map(withoutLogin));
}

export async function treesOf(repository: GitHistory, { origin, commit, base, bug }: TaskCandidate): Promise<FixTrees> {
  if (origin === 'real') {
    const [before, after] = await Promise.all([projectAt(repository, base), projectAt(repository, commit)]);
    return { before, after };
  }
  // It would describe as done what the task is to do.
  const after = filterTree(await projectAt(repository, base), (path) => !isChangelog(path));
  if (bug) return { before: inject(after, bug), after };
  const [parent, fixed] = await Promise.all([projectAt(repository, `${commit}^`), projectAt(repository, commit)]);
  return { before: undo(after, parent, fixed), after };
}
