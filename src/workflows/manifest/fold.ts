// Folding in a workspace: on request, and as a part of what a verification writes.

import path from 'node:path';
import { treeOnDisk } from '../../harness/file-tree.js';
import { WorkTree } from '../../harness/git/git.js';
import { ignoredByGit } from '../../harness/git/ignored.js';
import { ATTRIBUTES_FILE, type FolderChange, ManifestFolder } from '../../harness/manifest/folding/folder.js';
import { foldDueManifests, foldInWorkTree, ignoreGitFailure } from '../../harness/manifest/folding/folding.js';
import { foldedByPath, isRecordName, MAIN_RECORD } from '../../harness/manifest/folding/record.js';
import type { ManifestFile } from '../../harness/manifest/read.js';
import { requireFolder, type Snapshot } from '../../harness/snapshot.js';
import { type JournalWrites, VerificationJournal } from '../../manifests/journal.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isAtOrBelow } from '../../support/files/files.js';
import { didYouMean } from '../../support/text/text.js';

export interface FoldOptions {
  workspace: string;
  /** Writes nothing. */
  dryRun?: boolean;
}

/** Paths are from the workspace's root. */
export interface FoldReport {
  record: string;
  /** Those that were moved into it, or out of it. */
  manifests: string[];
}

/** Folds every manifest that is settled, however few there are. */
export function foldManifests(options: FoldOptions): Promise<FoldReport> {
  return changeFolder(options, (folder) => foldInWorkTree(folder, folder.settled()));
}

/** With no `names`, all that are folded. */
export function unfoldManifests({ names = [], ...options }: FoldOptions & { names?: readonly string[] }) {
  return changeFolder(options, async (folder) => {
    const folded = [...foldedByPath(folder.folded, folder.original).keys()];
    const named = names.map((name) =>
      resolveManifestName(name, [...folded, ...folder.original.keys()], folder.workspace),
    );
    const chosen = folded.filter((file) => names.length === 0 || named.includes(file));
    folder.unfold(chosen);
    return chosen;
  });
}

async function changeFolder(options: FoldOptions, move: (folder: ManifestFolder) => Promise<string[]>) {
  const workspace = path.resolve(options.workspace);
  await requireFolder(workspace);
  const journal = options.dryRun ? undefined : await VerificationJournal.of(workspace);
  await journal?.recover();
  const folder = await ManifestFolder.read(treeOnDisk(workspace));
  const report: FoldReport = { record: MAIN_RECORD, manifests: await move(folder) };
  const change = folder.change();
  await journal?.write({ ...change, executables: [], staged: await filesToStage(workspace, change) }, 'fold', report);
  return report;
}

/** A verification's writes, with what is due folded. What it `judged` comes out of the record, and what was `named` stays out. */
export async function withFolding(
  workspace: string,
  writes: JournalWrites,
  judged: readonly ManifestFile[],
  named: readonly string[],
): Promise<{ writes: JournalWrites; folded: string[] }> {
  const relative = (file: string) => path.relative(workspace, file);
  const unfolded = judged.flatMap(({ file, folded }) => (folded ? relative(file) : []));
  const folder = await ManifestFolder.read(treeOnDisk(workspace));
  // A link, which the folder does not read, is written through and never folded.
  const isInFolder = (file: string) =>
    isAtOrBelow('manifests', file) &&
    (folder.original.has(file) || !writes.before.has(file) || unfolded.includes(file));
  const part = (files: Snapshot, inFolder: boolean) => [...files].filter(([file]) => isInFolder(file) === inFolder);
  folder.unfold(unfolded);
  folder.write(new Map(part(writes.after, true)));
  const written = judged.map(({ file }) => relative(file));
  // The report points at each patch that was just saved, which may be the only copy of the user's edit.
  const reverting = folder
    .settled()
    .filter(({ manifest }) => folder.patchesOf(manifest).some((patch) => writes.after.has(patch)))
    .map(({ file }) => file);
  const held = [...named.map(relative), ...reverting].filter((file) => written.includes(file));
  const folded = await foldDueManifests(folder, { written, held });
  const change = folder.change();
  return {
    folded,
    writes: {
      before: new Map([...part(writes.before, false), ...change.before]),
      after: new Map([...part(writes.after, false), ...change.after]),
      executables: writes.executables,
      staged: [...writes.staged, ...(await filesToStage(workspace, change))],
    },
  };
}

/** Where committed files are replaced by new ones, `git commit --all` would take the deletions and leave those out. */
async function filesToStage(workspace: string, { before, after }: FolderChange): Promise<string[]> {
  const sizeOf = (files: Snapshot, file: string) => files.get(file)?.length ?? 0;
  const isUnfolding = [...before.keys()].some(
    (file) => isRecordName(file) && sizeOf(after, file) < sizeOf(before, file),
  );
  const created = [...after.keys()].filter(
    (file) => !before.has(file) && (isUnfolding || isRecordName(file) || file === ATTRIBUTES_FILE),
  );
  const tree = created.length > 0 && (await WorkTree.find(workspace).catch(ignoreGitFailure));
  const head = tree && (await tree.resolve('HEAD'));
  if (!tree || !head || !(await tree.filesAt(head, 'manifests')).some((file) => before.has(file))) return [];
  const ignored = await ignoredByGit(workspace, created);
  return created.filter((file) => !ignored.includes(file));
}

/** Which of a workspace's `files` a person means by a path or a file name, with or without its `.json`. */
export function resolveManifestName(name: string, files: readonly string[], workspace: string): string {
  const wanted = path.basename(name);
  const found = files.find((file) => [wanted, `${wanted}.json`].includes(path.basename(file)));
  if (found) return found;
  const names = files.map((file) => path.basename(file));
  const hint = didYouMean(wanted, names) ?? '`ahe manifest show` lists them.';
  throw new InputError(`${displayPath(path.join(workspace, 'manifests'))}/ holds no manifest ${wanted}. ${hint}`);
}
