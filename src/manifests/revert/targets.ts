import path from 'node:path';
import { parsePatch, reversePatch, type StructuredPatch } from 'diff';
import type { FileChange, WorkTree } from '../../harness/git/git.js';
import { commitAddingManifest } from '../../harness/manifest/folding/history.js';
import type { Change } from '../../harness/manifest/manifest.js';
import { filesOfChange } from '../../harness/manifest/read.js';
import { isHarnessPath } from '../../harness/snapshot.js';
import { isAtOrBelow, isInside } from '../../support/files/files.js';
import { gitIn } from '../../support/git.js';
import { withLineEndsOf } from '../../support/text/edited-text.js';
import { isText } from '../../support/text/encoding.js';
import { applyPatchToFile, RevertBlocked, readCommittedFile, readWorkspaceFile } from './workspace-text.js';

const MAX_VERSIONS = 20;
const NOTHING = Buffer.alloc(0);

type RevertSource = 'commit' | 'patch' | 'uncommitted' | 'manifest_commit';

/** A file just before and just after a change. A version that is absent is a file that does not exist. */
export interface FileVersions {
  before?: Buffer;
  after?: Buffer;
}

/** What a change did to one file. A patch may fit in several places in the file's history, the likeliest first. */
export interface FileTarget {
  file: string;
  source: RevertSource;
  /** The same for two changes whose edits to this file cannot be told apart. */
  origin: string;
  candidates: FileVersions[];
}

export interface RevertContext {
  workspace: string;
  tree?: WorkTree;
}

/** From the commit or patch that a change records, else each file's uncommitted diff, else its manifest's commit. */
export async function findTargets(change: Change, manifestFile: string, context: RevertContext): Promise<FileTarget[]> {
  const { tree } = context;
  const commit = change.commit ? await tree?.resolve(change.commit) : undefined;
  if (tree && commit) return targetsInCommit(change, commit, tree);
  if (change.patch) return targetsInPatch(change, manifestFile, context);
  if (change.commit) throw new RevertBlocked(`its commit ${change.commit} is not in this repository`);
  if (!tree) throw new RevertBlocked('it records no patch, and the workspace is not in a git repository');

  const head = await tree.resolve('HEAD');
  const uncommitted = await ownEdits(change, await tree.changesSince(head), head, tree);
  const adding = await commitAdding(manifestFile, context);
  const committed = adding ? await ownEditsIn(adding, change, tree) : [];
  const targets: FileTarget[] = [];
  for (const file of new Set([...uncommitted, ...committed].map((each) => each.file))) {
    const [isUncommitted, isCommitted] = [uncommitted, committed].map((list) =>
      list.some((each) => each.file === file),
    );
    if (isUncommitted && isCommitted) {
      throw new RevertBlocked(
        `${file} was changed in its manifest's commit and has uncommitted edits too, and either could be the change`,
      );
    }
    if (adding && isCommitted) targets.push({ ...(await inCommit(file, adding, tree)), source: 'manifest_commit' });
    else {
      const versions = await uncommittedVersions(file, context.workspace, tree);
      targets.push({ file, source: 'uncommitted', origin: 'uncommitted', candidates: [versions] });
    }
  }
  const unfound = filesOfChange(change).find((named) => !targets.some(({ file }) => isAtOrBelow(named, file)));
  if (unfound) throw new RevertBlocked(`it records no commit or patch, and git shows no such edit to ${unfound}`);
  return targets;
}

async function uncommittedVersions(file: string, workspace: string, tree: WorkTree): Promise<FileVersions> {
  const after = await readWorkspaceFile(workspace, file);
  return {
    before: await withCheckoutLineEnds(after, await readCommittedFile(tree, 'HEAD', file), workspace, file),
    after,
  };
}

/** Where git converts line ends, a commit does not say which the file had, so it is taken to have had today's. */
export async function withCheckoutLineEnds(
  today: Buffer | undefined,
  committed: Buffer | undefined,
  workspace: string,
  file: string,
) {
  if (!today || !committed || [today, committed].some((content) => content.includes(0))) return committed;
  if (!today.includes('\r\n') && !committed.includes('\r\n')) return committed;
  const hashOf = (text: string) => gitIn(workspace)(['hash-object', '--stdin', `--path=${file}`], text);
  if ((await hashOf('a\r\n')) !== (await hashOf('a\n'))) return committed;
  return withLineEndsOf(today, committed);
}

export async function commitAdding(
  manifestFile: string,
  { workspace, tree }: RevertContext,
): Promise<string | undefined> {
  if (!tree || !isInside(tree.root, manifestFile)) return undefined;
  return commitAddingManifest(workspace, tree, path.relative(workspace, manifestFile));
}

export async function ownEditsIn(commit: string, change: Change, tree: WorkTree): Promise<FileChange[]> {
  if (await tree.isShallowBoundary(commit)) {
    throw new RevertBlocked(
      `this shallow clone lacks what came before ${commit.slice(0, 7)} (run \`git fetch --unshallow\`)`,
    );
  }
  return ownEdits(change, await tree.changesIn(commit), await tree.resolve(`${commit}^`), tree);
}

/**
 * The part of a diff from `parent` that can be a change's doing. Undoing a file's arrival deletes it, so an arrival
 * counts only if the change accounts for it: an update is not the commit that imported or renamed its file.
 */
async function ownEdits(
  change: Change,
  diff: readonly FileChange[],
  parent: string | undefined,
  tree: WorkTree,
): Promise<FileChange[]> {
  const named = filesOfChange(change);
  const [main = ''] = named;
  const edits = diff.filter(({ file }) => named.some((place) => isAtOrBelow(place, file)));
  const isMain = ({ file }: FileChange) => isAtOrBelow(main, file);
  if (!parent) return change.subtype === 'create' ? edits.filter(isMain) : [];
  const namesOldPlace = edits.some(({ kind }) => kind === 'delete');
  if (change.subtype === 'create' || namesOldPlace || (await tree.filesAt(parent, main)).length > 0) return edits;
  return edits.filter((edit) => !isMain(edit));
}

async function targetsInCommit(change: Change, commit: string, tree: WorkTree): Promise<FileTarget[]> {
  const own = new Set((await ownEditsIn(commit, change, tree)).map(({ file }) => file));
  const arrival = (await tree.changesIn(commit)).find(
    ({ file }) => !own.has(file) && filesOfChange(change).some((place) => isAtOrBelow(place, file)),
  );
  if (arrival) {
    throw new RevertBlocked(
      `its commit ${change.commit} brings in all of ${arrival.file}, which it does not claim to create`,
    );
  }
  if (own.size === 0) throw new RevertBlocked(`its commit ${change.commit} does not touch ${change.file_path}`);
  return Promise.all([...own].map((file) => inCommit(file, commit, tree)));
}

async function inCommit(file: string, commit: string, tree: WorkTree): Promise<FileTarget> {
  const before = await readCommittedFile(tree, `${commit}^`, file);
  const versions = { before, after: await readCommittedFile(tree, commit, file) };
  return { file, source: 'commit', origin: commit, candidates: [versions] };
}

async function targetsInPatch(change: Change, manifestFile: string, context: RevertContext): Promise<FileTarget[]> {
  const targets: FileTarget[] = [];
  for (const patch of parsedPatch(change.patch ?? '')) {
    const file = patchedFile(patch, change);
    if (!file) throw new RevertBlocked(`its patch touches ${patchedPath(patch)}, which is not among its files`);
    targets.push({
      file,
      source: 'patch',
      origin: `${manifestFile}#${change.change_id}`,
      candidates: await versionsFittingPatch(patch, file, context),
    });
  }
  if (targets.length === 0) throw new RevertBlocked('its patch is not a unified diff of text');
  return targets;
}

function patchedPath({ oldFileName = '', newFileName = '' }: StructuredPatch): string {
  return newFileName === '/dev/null' ? oldFileName : newFileName;
}

/** Which of a change's files a patch is to. One made at a repository's root has the workspace's folder in its paths. */
export function patchedFile(patch: StructuredPatch, change: Change): string | undefined {
  const name = path.posix.normalize(`/${patchedPath(patch)}`);
  const places = filesOfChange(change).toSorted((a, b) => b.length - a.length);
  const inFolders = places.flatMap((place) => {
    const start = name.indexOf(path.posix.join('/', place, '/'));
    return start < 0 || /^\.\/?$/.test(place) ? [] : name.slice(start + 1);
  });
  return places.find((place) => name.endsWith(`/${place}`)) ?? inFolders.find(isHarnessPath);
}

export function parsedPatch(text: string): StructuredPatch[] {
  try {
    return parsePatch(text).filter(({ newFileName }) => newFileName);
  } catch {
    return [];
  }
}

/** Whole versions of the file allow a three-way merge, which copes with later edits where a patch would not. */
async function versionsFittingPatch(
  patch: StructuredPatch,
  file: string,
  { workspace, tree }: RevertContext,
): Promise<FileVersions[]> {
  const history: Buffer[] = [];
  for (const commit of ((await tree?.commitsTouching(file)) ?? []).slice(0, MAX_VERSIONS).reverse()) {
    history.push((await tree?.fileAt(commit, file)) ?? NOTHING);
  }
  const current = (await readWorkspaceFile(workspace, file)) ?? NOTHING;
  const latest = [...history, current].findLast(({ length }) => length > 0);
  const others = [current, ...history.toReversed()];
  const undone = (after: Buffer): FileVersions[] => {
    const before = applyPatchToFile(after, reversePatch(patch), {
      file,
      others,
      like: after.length > 0 ? after : latest,
    });
    return before ? [{ before: patch.oldFileName === '/dev/null' ? undefined : before, after }] : [];
  };
  const done = (before: Buffer): FileVersions[] => {
    const after = applyPatchToFile(before, patch, { file, others, like: before.length > 0 ? before : latest });
    return after ? [{ before, after }] : [];
  };
  if (patch.oldFileName === '/dev/null') return done(NOTHING).map(({ after }) => ({ after }));
  if (patch.newFileName === '/dev/null') return undone(NOTHING).map(({ before }) => ({ before }));
  const texts = history.filter(isText);
  return [...texts.flatMap(undone), ...texts.filter(({ length }) => length > 0).flatMap(done), ...undone(current)];
}
