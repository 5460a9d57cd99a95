// Folding moves settled manifests into one record, a line each, so that manifests/ stays small. This file decides
// when that happens, and which manifests stay as files.

import path from 'node:path';
import { InputError } from '../../../support/errors.js';
import { gitIn } from '../../../support/git.js';
import { type FileTree, treeOnDisk } from '../../file-tree.js';
import type { FileEdits } from '../../git/branches.js';
import { uncommittedFiles, WorkTree } from '../../git/git.js';
import { ignoredByGit } from '../../git/ignored.js';
import { changedFiles, type Snapshot } from '../../snapshot.js';
import { ATTRIBUTES_FILE, type FolderChange, ManifestFolder, type SettledFile } from './folder.js';
import { MAIN_RECORD } from './record.js';

/** Nothing is folded until there are more settled files than this. */
const MAX_SETTLED_FILES = 3;
/** On a branch, up to this many older manifests stay as files, if folding them would force the newest to be folded too. */
const MAX_WAITING_FILES = 5;
/** A little under the 50% at which git takes two files for a rename. */
const RENAME_SIMILARITY = 0.45;

interface FoldContext {
  /** What the command has just written, which people will look for. */
  written: readonly string[];
  /** Manifests, patches and records that must stay as they are. */
  held?: readonly string[];
}

/** Folds what is due in a work tree, and returns the paths of those manifests. */
export async function foldDueManifests(folder: ManifestFolder, { written, held = [] }: FoldContext): Promise<string[]> {
  const due = dueForFolding(folder, written);
  if (!due) return [];
  const inherited = await inheritedFromDefaultBranch(folder.workspace).catch(ignoreGitFailure);
  const alike = takenForRenames(
    due.staying,
    due.older.filter(({ file }) => inherited?.includes(file)),
  );
  const canWait = alike.length > 0 && due.older.length + folder.branchRecords.length <= MAX_WAITING_FILES;
  if (canWait || held.includes(MAIN_RECORD) || held.includes(ATTRIBUTES_FILE))
    return foldInWorkTree(folder, due.own, held, branchRecordName(due.own));
  if (!inherited) return foldInWorkTree(folder, [...due.older, ...due.own], held);
  // As `foldedOnBranch` does, and for its reasons.
  const own = [...due.own, ...alike];
  const older = await foldInWorkTree(folder, due.older, held);
  const record = branchRecordName(own);
  const newer = await foldInWorkTree(folder, own, held, record);
  mergeRecordIfTakenForRename(folder, record);
  return [...older, ...newer];
}

/** The files in manifests/ where this branch left the default one. Nothing, on the default branch or with none. */
async function inheritedFromDefaultBranch(workspace: string): Promise<string[] | undefined> {
  const tree = await WorkTree.find(workspace);
  if (!tree) return undefined;
  const git = gitIn(workspace);
  const refs = ['refs/remotes/origin/HEAD', 'refs/heads/main', 'refs/heads/master'];
  const listing = await git([
    'for-each-ref',
    '--sort=-refname',
    '--format=%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)',
    ...refs,
  ]);
  const defaults = listing.split('\n').filter(Boolean);
  const current = (await git(['branch', '--show-current'])).trim();
  if (!defaults[0] || defaults.some((ref) => ref.replace(/^refs\/(heads|remotes\/origin)\//, '') === current))
    return undefined;
  return tree.filesAt(await tree.forkPoint(defaults[0]), 'manifests');
}

/** What git ignores goes into no record that it would commit, nor the reverse. */
export async function foldInWorkTree(
  folder: ManifestFolder,
  chosen: readonly SettledFile[],
  held: readonly string[] = [],
  record = MAIN_RECORD,
): Promise<string[]> {
  const others = record === MAIN_RECORD ? folder.branchRecords : [];
  const files = [...others, ...chosen.flatMap(({ file, manifest }) => [file, ...folder.patchesOf(manifest)])];
  const ignored = (await ignoredByGit(folder.workspace, [record, ...files]).catch(ignoreGitFailure)) ?? [];
  const isFree = (file: string) => !held.includes(file) && ignored.includes(file) === ignored.includes(record);
  const free = chosen.filter(({ file }) => isFree(file));
  folder.mergeRecords(others.filter(isFree));
  for (const each of free) folder.fold(each, folder.patchesOf(each.manifest).filter(isFree), record);
  return free.map(({ file }) => file);
}

/** What delivering these manifests to a work tree writes. If that is committed, the user's uncommitted files stay out. */
export async function foldedDelivery(dir: string, manifests: Snapshot, isCommitted: boolean): Promise<FolderChange> {
  const folder = await readFolderWith(treeOnDisk(dir), manifests);
  const written = [...manifests.keys()];
  const uncommitted =
    isCommitted && dueForFolding(folder, written)
      ? await uncommittedFiles(gitIn(dir), ['manifests']).catch(ignoreGitFailure)
      : [];
  await foldDueManifests(folder, { written, held: uncommitted?.filter((file) => !manifests.has(file)) });
  return folder.change();
}

/**
 * The edits that add these manifests to a commit. Two branches from one commit must merge even where `.gitattributes`
 * is not heeded, as on GitHub. So both make the same edit to the main record, and each has a record of its own.
 */
export async function foldedOnBranch(tree: FileTree, manifests: Snapshot): Promise<FileEdits> {
  const folder = await readFolderWith(tree, manifests);
  const due = dueForFolding(folder, [...manifests.keys()]);
  if (due) {
    const own = [...due.own, ...takenForRenames(due.staying, due.older)];
    folder.mergeRecords(folder.branchRecords);
    for (const each of due.older) folder.fold(each, folder.patchesOf(each.manifest));
    const record = branchRecordName(own);
    for (const each of own) folder.fold(each, folder.patchesOf(each.manifest), record);
    mergeRecordIfTakenForRename(folder, record);
  }
  const { before, after } = folder.change();
  return new Map(changedFiles(before, after).map((file) => [file, after.get(file)]));
}

/** A manifest that comes again has revised verdicts, and replaces the one that was folded. */
async function readFolderWith(tree: FileTree, manifests: Snapshot): Promise<ManifestFolder> {
  const folder = await ManifestFolder.read(tree);
  folder.removeLines(folder.folded.filter(({ file }) => manifests.has(file)));
  folder.write(manifests);
  return folder;
}

/** Those just written stay if they are few, and otherwise the newest does. */
function dueForFolding(folder: ManifestFolder, written: readonly string[]) {
  const settled = folder.settled();
  if (settled.length + folder.branchRecords.length <= MAX_SETTLED_FILES) return undefined;
  const own = settled.filter(({ file }) => written.includes(file));
  const isFew = own.length > 0 && own.length <= MAX_SETTLED_FILES;
  const staying = isFew ? own : (own.length > 0 ? own : settled).slice(-1);
  const going = settled.filter((each) => !staying.includes(each));
  return {
    staying,
    own: going.filter((each) => own.includes(each)),
    older: going.filter((each) => !own.includes(each)),
  };
}

function branchRecordName(manifests: readonly SettledFile[]): string {
  return MAIN_RECORD.replace('.', () => `-${path.parse(manifests.at(-1)?.file ?? '').name}.`);
}

/** A new file that git takes for a deleted one, renamed, conflicts with another branch's deletion of that. */
function takenForRenames(added: readonly SettledFile[], deleted: readonly SettledFile[]): SettledFile[] {
  return added.filter(({ content }) => deleted.some((old) => looksRenamed(old.content, content)));
}

function mergeRecordIfTakenForRename(folder: ManifestFolder, record: string): void {
  const { before, after } = folder.change();
  const added = after.get(record);
  if (added && [...before].some(([file, old]) => !after.has(file) && looksRenamed(old, added)))
    folder.mergeRecords([record]);
}

/** As git reckons it: the bytes in shared lines, which it cuts at 64 bytes, over the size of the larger file. */
function looksRenamed(old: Buffer, added: Buffer): boolean {
  const piecesOf = (content: Buffer) => content.toString('latin1').match(/[^\n]{0,63}\n|[^\n]{1,64}/g) ?? [];
  const unmatched = new Map<string, number>();
  for (const piece of piecesOf(old)) unmatched.set(piece, (unmatched.get(piece) ?? 0) + 1);
  let shared = 0;
  for (const piece of piecesOf(added)) {
    const left = unmatched.get(piece) ?? 0;
    if (left > 0) shared += piece.length;
    unmatched.set(piece, left - 1);
  }
  return shared >= RENAME_SIMILARITY * Math.max(old.length, added.length);
}

/** Where git is missing or refuses the repository, it commits nothing either. */
export function ignoreGitFailure(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
}
