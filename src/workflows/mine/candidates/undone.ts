import { diff3Merge } from 'node-diff3';
import { isChangelog } from '../../../support/files/project-files.js';
import type { TaskCandidate } from '../record.js';
import { Rejection } from '../rejection.js';
import { type CommitFiles, changedFilesOf, isSameFile, type TreeFile } from '../repository/commit-files.js';
import { isLockFile, isRules, isSource, isTest } from '../repository/path-kinds.js';
import type { Commit } from '../repository/repository.js';
import { realCandidate } from './real.js';

export function undoneCandidate(commit: Commit, head: string): TaskCandidate {
  const real = realCandidate(commit);
  return { ...real, name: `undone-${real.name}`, origin: 'undone', base: head };
}

/** Takes a commit's changes out of a later tree. The source must revert cleanly; tests and docs do where they can. */
export function undo(head: CommitFiles, parent: CommitFiles, fixed: CommitFiles): CommitFiles {
  const undone = new Map(head);
  const isReverted = (path: string) =>
    isSource(path) || isTest(path) || (/\.(md|rst)$/.test(path) && !isRules(path) && !isChangelog(path));
  for (const path of changedFilesOf(parent, fixed).filter((each) => isReverted(each) && !isLockFile(each))) {
    const [now, then, before] = [head, fixed, parent].map((tree) => tree.get(path));
    const reverted = isSameFile(now, then) ? { file: before } : now && then && before && merge(now, then, before);
    if (reverted?.file) undone.set(path, reverted.file);
    else if (reverted) undone.delete(path);
    else if (isSource(path)) throw new Rejection('cannot_be_undone', path);
  }
  if (!changedFilesOf(undone, head).some(isSource)) throw new Rejection('cannot_be_undone');
  return undone;
}

function merge(now: TreeFile, then: TreeFile, before: TreeFile): { file: TreeFile } | undefined {
  // As Latin-1 every byte is one character, so the file keeps its encoding and line ends.
  const lines = ({ data }: TreeFile) => data.toString('latin1').split('\n');
  const regions = diff3Merge(lines(now), lines(then), lines(before));
  if (regions.some(({ conflict }) => conflict)) return undefined;
  return { file: { mode: now.mode, data: Buffer.from(regions.flatMap(({ ok = [] }) => ok).join('\n'), 'latin1') } };
}
