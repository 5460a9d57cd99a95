import path from 'node:path';
import { MAX_DOCUMENT_MEGABYTES } from '../../../support/files/document.js';
import { encodeEdited } from '../../../support/text/edited-text.js';
import { decodeText, isText } from '../../../support/text/encoding.js';
import type { FileTree } from '../../file-tree.js';
import { changedFiles, type Snapshot } from '../../snapshot.js';
import type { Manifest } from '../manifest.js';
import { isManifestName, isSettled, parseManifest } from '../read.js';
import {
  type FoldedManifest,
  foldedByPath,
  formatRecordLine,
  isRecordName,
  isSameText,
  isSavedPatch,
  MAIN_RECORD,
  parseRecords,
  RECORDS_GLOB,
  requireUndamagedRecords,
} from './record.js';

export const ATTRIBUTES_FILE = 'manifests/.gitattributes';
/** Has git keep the lines of both sides where two branches have added to a record. */
const MERGE_RULE = `${path.basename(RECORDS_GLOB)} merge=union`;

/** The files that are to change, from the workspace's root. `after` is in the order in which to write them. */
export interface FolderChange {
  before: Snapshot;
  after: Snapshot;
}

export interface SettledFile {
  file: string;
  content: Buffer;
  manifest: Manifest;
}

/** The manifests, records and saved patches of a tree. Links are left out, so that none is folded. */
export async function readManifestFolder(tree: FileTree, isWanted = (_file: string) => true): Promise<Snapshot> {
  const files = new Map<string, Buffer>();
  for (const folder of ['manifests', 'manifests/reverted']) {
    for (const [name, kind] of await tree.list(folder)) {
      const file = `${folder}/${name}`;
      if (kind === 'folder' || !isWanted(file)) continue;
      const isShared = file === ATTRIBUTES_FILE || (folder === 'manifests' && isRecordName(name));
      const isFoldable = kind === 'file' && (isPlainManifest(file) || isSavedPatch(file));
      if (isShared || (isFoldable && (await tree.size(file)) <= MAX_DOCUMENT_MEGABYTES * 2 ** 20))
        files.set(file, await tree.read(file));
    }
  }
  return files;
}

export function isPlainManifest(file: string): boolean {
  return path.posix.dirname(file) === 'manifests' && isManifestName(path.posix.basename(file));
}

/** `manifests/` in memory, where manifests are moved into a record and out of it. Nothing is written. */
export class ManifestFolder {
  readonly #files: Map<string, Buffer>;
  #lines: Pick<FoldedManifest, 'file' | 'record' | 'source'>[];
  readonly #edited = new Set<string>();

  private constructor(
    readonly workspace: string,
    readonly original: Snapshot,
    /** As the folder was read. */
    readonly folded: readonly FoldedManifest[],
  ) {
    this.#files = new Map(original);
    this.#lines = [...folded];
  }

  static async read(tree: FileTree): Promise<ManifestFolder> {
    const files = await readManifestFolder(tree);
    return new ManifestFolder(tree.dir, files, requireUndamagedRecords(parseRecords(tree.dir, files)));
  }

  get branchRecords(): string[] {
    return [...new Set(this.#lines.map(({ record }) => record))].filter((record) => record !== MAIN_RECORD);
  }

  /** The plain files that may be folded, oldest first. */
  settled(): SettledFile[] {
    const timeOf = ({ timestamp, verification }: Manifest) =>
      Date.parse(timestamp || (verification.completed_at ?? '')) || 0;
    return [...this.#files]
      .flatMap(([file, content]) => {
        const manifest = isPlainManifest(file) && parseManifest(file, content).manifest;
        return manifest && isSettled(manifest) ? { file, content, manifest } : [];
      })
      .sort(
        (a, b) =>
          timeOf(a.manifest) - timeOf(b.manifest) ||
          a.manifest.iteration - b.manifest.iteration ||
          (a.file < b.file ? -1 : 1),
      );
  }

  patchesOf({ changes }: Manifest): string[] {
    const isThere = (file: string) => isSavedPatch(file) && this.#files.has(file);
    return changes.flatMap(({ discarded_patch: file }) => (file && isThere(file) ? file : []));
  }

  write(files: Snapshot): void {
    for (const [file, content] of files) this.#files.set(file, content);
  }

  fold({ file, content, manifest }: SettledFile, patchFiles: readonly string[], record = MAIN_RECORD): void {
    // A file that was copied out of the record, or that a merge brought back, is there already.
    const copies = this.folded.filter((each) => each.file === file && isSameText(each.content, content));
    const patches = new Map(copies.flatMap((copy) => [...copy.patches]));
    for (const patch of patchFiles) {
      const saved = this.#files.get(patch);
      if (!saved || !isText(saved) || !Buffer.from(saved.toString()).equals(saved)) continue;
      patches.set(patch, saved);
      this.#files.delete(patch);
    }
    const source = formatRecordLine(file, content, manifest, patches);
    this.removeLines(copies.filter((copy) => copy.source !== source));
    this.#add({ file, record, source });
    this.#files.delete(file);
  }

  /** Gives those of these paths that are folded their files back, with their patches. */
  unfold(files: readonly string[]): void {
    for (const [file, { content, patches, file: name }] of foldedByPath(this.folded, this.original)) {
      if (!files.includes(file)) continue;
      this.write(new Map([...[...patches].filter(([patch]) => !this.#files.has(patch)), [file, content]]));
      this.removeLines(this.folded.filter((each) => each.file === name && isSameText(each.content, content)));
    }
  }

  removeLines(entries: readonly Pick<FoldedManifest, 'source'>[]): void {
    const isGone = ({ source }: Pick<FoldedManifest, 'source'>) => entries.some((each) => each.source === source);
    for (const { record } of this.#lines.filter(isGone)) this.#edited.add(record);
    this.#lines = this.#lines.filter((line) => !isGone(line));
  }

  /** Moves the lines of these records to the main one. */
  mergeRecords(records: readonly string[]): void {
    const lines = this.#lines.filter(({ record }) => records.includes(record));
    this.#lines = this.#lines.filter((line) => !lines.includes(line));
    for (const line of lines) {
      this.#edited.add(line.record);
      this.#add({ ...line, record: MAIN_RECORD });
    }
  }

  change(): FolderChange {
    const files = new Map(this.#files);
    for (const record of this.#edited) {
      const lines = new Set(this.#lines.filter((line) => line.record === record).map(({ source }) => `${source}\n`));
      if (lines.size > 0) files.set(record, this.#encoded(record, [...lines].join('')));
      else files.delete(record);
    }
    const rules = decodeText(files.get(ATTRIBUTES_FILE) ?? Buffer.alloc(0));
    if (files.has(MAIN_RECORD) && !this.original.has(MAIN_RECORD) && !rules.includes(MERGE_RULE))
      files.set(ATTRIBUTES_FILE, this.#encoded(ATTRIBUTES_FILE, `${rules.replace(/[^\n]$/, '$&\n')}${MERGE_RULE}\n`));
    // A manifest that leaves a record has its file before the record loses it.
    const changed = changedFiles(this.original, files).sort((a, b) => +isRecordName(a) - +isRecordName(b));
    const only = (all: Snapshot): Snapshot =>
      new Map(changed.flatMap((file) => (all.has(file) ? [[file, all.get(file) as Buffer] as const] : [])));
    return { before: only(this.original), after: only(files) };
  }

  #add(line: Pick<FoldedManifest, 'file' | 'record' | 'source'>): void {
    if (this.#lines.some(({ source }) => source === line.source)) return;
    this.#lines.push(line);
    this.#edited.add(line.record);
  }

  #encoded(file: string, text: string): Buffer {
    const was = this.original.get(file);
    return was ? encodeEdited(text, was) : Buffer.from(text);
  }
}
