import path from 'node:path';
import { applyPatch, parsePatch, reversePatch, type StructuredPatch } from 'diff';
import type { Change } from '../harness/manifest.js';
import { filesOf } from '../harness/manifest-file.js';
import type { FileChange, WorkTree } from '../harness/work-tree.js';
import { isAtOrBelow, isInside } from '../support/files.js';
import { Obstacle, readWorkspaceText } from './workspace-text.js';

const MOST_VERSIONS = 20;

export type RevertSource = 'commit' | 'patch' | 'uncommitted' | 'manifest_commit';

/** A file just before and just after a change. A text that is absent is a file that does not exist. */
export interface Versions {
  before?: string;
  after?: string;
}

/** What a change did to one file. A patch may fit in several places in the file's history, the likeliest first. */
export interface FileTarget {
  file: string;
  source: RevertSource;
  /** The same for two changes whose edits to this file cannot be told apart. */
  origin: string;
  candidates: Versions[];
}

export interface Site {
  workspace: string;
  tree?: WorkTree;
}

/** From the commit or patch that a change records, else each file's uncommitted diff, else its manifest's commit. */
export async function findTargets(change: Change, manifestFile: string, site: Site): Promise<FileTarget[]> {
  const { tree } = site;
  const commit = change.commit ? await tree?.resolve(change.commit) : undefined;
  if (tree && commit) return targetsInCommit(change, commit, tree);
  if (change.patch) return targetsInPatch(change, manifestFile, site);
  if (change.commit) throw new Obstacle(`its commit ${change.commit} is not in this repository`);
  if (!tree) throw new Obstacle('it records no patch, and the workspace is not in a git repository');

  const uncommitted = within(change, await tree.changesSince(await tree.resolve('HEAD')));
  const [adding] = isInside(tree.root, manifestFile)
    ? await tree.commitsTouching(path.relative(site.workspace, manifestFile), 'adding')
    : [];
  const committed = adding ? within(change, await tree.changesIn(adding)) : [];
  const targets: FileTarget[] = [];
  for (const file of new Set([...uncommitted, ...committed].map((each) => each.file))) {
    const [isUncommitted, isCommitted] = [uncommitted, committed].map((list) =>
      list.some((each) => each.file === file),
    );
    if (isUncommitted && isCommitted) {
      throw new Obstacle(
        `${file} was changed in its manifest's commit and has uncommitted edits too, and either could be the change`,
      );
    }
    if (adding && isCommitted) targets.push({ ...(await inCommit(file, adding, tree)), source: 'manifest_commit' });
    else {
      const versions = {
        before: await tree.textAt('HEAD', file),
        after: await readWorkspaceText(site.workspace, file),
      };
      targets.push({ file, source: 'uncommitted', origin: 'uncommitted', candidates: [versions] });
    }
  }
  const unfound = filesOf(change).find((named) => !targets.some(({ file }) => isAtOrBelow(named, file)));
  if (unfound) throw new Obstacle(`it records no commit or patch, and git shows no such edit to ${unfound}`);
  return targets;
}

/** An update to a file cannot be the commit or the untracked file that first brought it in whole. */
function within(change: Change, changes: readonly FileChange[]): FileChange[] {
  const named = filesOf(change);
  const isWholeFile = ({ file, kind }: FileChange) =>
    kind === 'create' && file === named[0] && change.subtype !== 'create';
  return changes.filter((each) => named.some((place) => isAtOrBelow(place, each.file)) && !isWholeFile(each));
}

async function targetsInCommit(change: Change, commit: string, tree: WorkTree): Promise<FileTarget[]> {
  const files = (await tree.changesIn(commit)).filter(({ file }) =>
    filesOf(change).some((place) => isAtOrBelow(place, file)),
  );
  if (files.length === 0) throw new Obstacle(`its commit ${change.commit} does not touch ${change.file_path}`);
  return Promise.all(files.map(({ file }) => inCommit(file, commit, tree)));
}

async function inCommit(file: string, commit: string, tree: WorkTree): Promise<FileTarget> {
  const versions = { before: await tree.textAt(`${commit}^`, file), after: await tree.textAt(commit, file) };
  if (Object.values(versions).some((text) => text?.includes('\ufffd'))) throw new Obstacle(`${file} is not UTF-8 text`);
  return { file, source: 'commit', origin: commit, candidates: [versions] };
}

async function targetsInPatch(change: Change, manifestFile: string, site: Site): Promise<FileTarget[]> {
  const targets: FileTarget[] = [];
  for (const patch of parsedPatch(change.patch ?? '')) {
    const name = patch.newFileName === '/dev/null' ? patch.oldFileName : patch.newFileName;
    // A patch made at a repository's root has the workspace's folder before each path.
    const file = filesOf(change)
      .toSorted((a, b) => b.length - a.length)
      .find((each) => `/${name}`.endsWith(`/${each}`));
    if (!file) throw new Obstacle(`its patch touches ${name}, which is not among its files`);
    targets.push({
      file,
      source: 'patch',
      origin: `${manifestFile}#${change.change_id}`,
      candidates: await fitPatch(patch, file, site),
    });
  }
  if (targets.length === 0) throw new Obstacle('its patch is not a unified diff of text');
  return targets;
}

export function parsedPatch(text: string): StructuredPatch[] {
  try {
    return parsePatch(text).filter(({ newFileName }) => newFileName);
  } catch {
    return [];
  }
}

/** Whole versions of the file allow a three-way merge, which copes with later edits where a patch would not. */
async function fitPatch(patch: StructuredPatch, file: string, { workspace, tree }: Site): Promise<Versions[]> {
  const undone = (after: string): Versions[] => {
    const before = applyPatch(after, reversePatch(patch));
    return before === false ? [] : [{ before: patch.oldFileName === '/dev/null' ? undefined : before, after }];
  };
  const done = (before: string): Versions[] => {
    const after = applyPatch(before, patch);
    return after === false ? [] : [{ before, after }];
  };
  if (patch.oldFileName === '/dev/null') return done('').map(({ after }) => ({ after }));
  if (patch.newFileName === '/dev/null') return undone('').map(({ before }) => ({ before }));
  const history: string[] = [];
  for (const commit of ((await tree?.commitsTouching(file)) ?? []).slice(0, MOST_VERSIONS).reverse()) {
    history.push((await tree?.textAt(commit, file)) ?? '');
  }
  const current = (await readWorkspaceText(workspace, file)) ?? '';
  return [...history.flatMap(undone), ...history.filter(Boolean).flatMap(done), ...undone(current)];
}
