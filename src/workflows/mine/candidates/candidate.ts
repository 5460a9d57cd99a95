import { isAtOrBelow } from '../../../support/files.js';
import { isChangelog } from '../../../support/project-files.js';
import type { MinedTask } from '../record.js';
import type { Repository } from '../repository.js';
import { type File, only, type Tree, textFile, textOf } from '../tree.js';
import { inject } from './injected.js';
import { undo } from './undone.js';

/** A change that may become a task. */
export type Candidate = Pick<MinedTask, 'name' | 'origin' | 'commit' | 'base' | 'position' | 'bug'>;

/** The project without the fix, and with it. */
export interface Trees {
  before: Tree;
  after: Tree;
}

/** ahe's own files say how each task is solved, and .env holds the model's key. */
const OWN_FILES = ['.ahe', 'ahe.yaml', '.env'];
const OWN_RECORDS = /(^|\/)(mined\.json|manifests\/(\d{8}-\d{6}-[^/]*\.json|folded(-[^/]+)?\.ndjson))$/;
const REGISTRY_SETTINGS = /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|pip\.conf)$/;
const LOGIN = /^.*((_auth\w*|_password)"?\s*[= ]|npmAuth(Token|Ident):|:\/\/[^\s/@]+@).*\n?/gm;

/** A commit's files, less those that no task may hold. */
export async function projectAt(repository: Repository, commit: string): Promise<Tree> {
  const isKept = (path: string) => !OWN_RECORDS.test(path) && !OWN_FILES.some((own) => isAtOrBelow(own, path));
  const tree = await repository.treeOf(commit, isKept);
  const withoutLogin = ([path, file]: [string, File]): [string, File] =>
    REGISTRY_SETTINGS.test(path) && textOf(tree, path)
      ? [path, textFile(textOf(tree, path).replace(LOGIN, ''))]
      : [path, file];
  return new Map([...tree].map(withoutLogin));
}

export async function treesOf(repository: Repository, { origin, commit, base, bug }: Candidate): Promise<Trees> {
  if (origin === 'real') {
    const [before, after] = await Promise.all([projectAt(repository, base), projectAt(repository, commit)]);
    return { before, after };
  }
  // It would describe as done what the task is to do.
  const after = only(await projectAt(repository, base), (path) => !isChangelog(path));
  if (bug) return { before: inject(after, bug), after };
  const [parent, fixed] = await Promise.all([projectAt(repository, `${commit}^`), projectAt(repository, commit)]);
  return { before: undo(after, parent, fixed), after };
}
