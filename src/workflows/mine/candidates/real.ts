import type { TaskCandidate } from '../record.js';
import type { RejectionReason } from '../rejection.js';
import { type CommitFiles, textInTree } from '../repository/commit-files.js';
import { isLockFile, isSource, isTest } from '../repository/path-kinds.js';
import type { Commit } from '../repository/repository.js';

const MAX_SOURCE_FILES = 10;
const NAME_WORDS = 5;
const WORD_CHARS = 15;
const TESTS_IN_SOURCE = /import\.meta\.vitest|#\[cfg\(test\)\]/;

export function sourceFilesWithTests(tree: CommitFiles): Set<string> {
  return new Set([...tree.keys()].filter((path) => isSource(path) && TESTS_IN_SOURCE.test(textInTree(tree, path))));
}

/** Why a commit is not worth running, going by its paths. */
export function reasonToSkip({ paths }: Commit, withTestsInside: ReadonlySet<string>): RejectionReason | undefined {
  const source = paths.filter(isSource);
  if (source.length === 0) return 'no_source_change';
  if (!paths.some(isTest))
    return source.some((path) => withTestsInside.has(path)) ? 'tests_inside_source' : 'no_test_change';
  if (source.length > MAX_SOURCE_FILES) return 'too_large';
  return paths.some(isLockFile) ? 'changes_dependencies' : undefined;
}

export function realCandidate({ hash, parent, position, message }: Commit): TaskCandidate {
  const subject = message.replace(/^Merge pull request.*\n+/, '').split('\n')[0] ?? '';
  const words =
    subject
      .toLowerCase()
      .replace(/#\d+/g, '')
      .match(/[a-z0-9]+/g) ?? [];
  const name = [...words.slice(0, NAME_WORDS).map((word) => word.slice(0, WORD_CHARS)), hash.slice(0, 8)].join('-');
  return { name, origin: 'real', commit: hash, base: parent, position };
}
