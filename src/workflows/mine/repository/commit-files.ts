import { buffer } from 'node:stream/consumers';
import { createGzip } from 'node:zlib';
import { createTwoFilesPatch, OMIT_HEADERS } from 'diff';
import { pack } from 'tar-stream';
import { decodeText } from '../../../support/text/encoding.js';

const LINK = '120000';
const EXECUTABLE = '100755';
const MAX_DIFF_MS = 5000;

export interface TreeFile {
  /** As git writes it. */
  mode: string;
  data: Buffer;
}

/** A project's files, by their paths. */
export type CommitFiles = ReadonlyMap<string, TreeFile>;

export function textFile(text: string, mode = '100644'): TreeFile {
  return { mode, data: Buffer.from(text) };
}

/** Empty for a file that is absent, binary or a link. */
export function textInTree(tree: CommitFiles, path: string): string {
  const file = tree.get(path);
  return !file || file.mode === LINK || file.data.includes(0) ? '' : decodeText(file.data);
}

export function filterTree(tree: CommitFiles, isKept: (path: string) => boolean): Map<string, TreeFile> {
  return new Map([...tree].filter(([path]) => isKept(path)));
}

export function isSameFile(one: TreeFile | undefined, other: TreeFile | undefined): boolean {
  return one && other ? one.mode === other.mode && one.data.equals(other.data) : one === other;
}

export function changedFilesOf(before: CommitFiles, after: CommitFiles): string[] {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((path) => !isSameFile(before.get(path), after.get(path))).sort();
}

/** A unified diff of text files, for a person or a model to read. */
export function patchOf(before: CommitFiles, after: CommitFiles, paths: readonly string[], context = 3): string {
  const options = { context, timeout: MAX_DIFF_MS, headerOptions: OMIT_HEADERS };
  const patches = paths.map((path) => {
    const [from, to] = [before.has(path) ? `a/${path}` : '/dev/null', after.has(path) ? `b/${path}` : '/dev/null'];
    const hunks = createTwoFilesPatch(from, to, textInTree(before, path), textInTree(after, path), '', '', options);
    return hunks?.trim() ? `--- ${from}\n+++ ${to}\n${hunks}` : '';
  });
  return patches.join('');
}

/** The same files always give the same bytes, so that a task that is written again keeps its checksum. */
export function archiveOf(tree: CommitFiles): Promise<Buffer> {
  const archive = pack();
  for (const [name, { mode, data }] of [...tree].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const header = { name, mtime: new Date(0), mode: mode === EXECUTABLE ? 0o755 : 0o644 };
    if (mode === LINK) archive.entry({ ...header, type: 'symlink', linkname: data.toString() });
    else archive.entry(header, data);
  }
  archive.finalize();
  return buffer(archive.pipe(createGzip({ level: 1 })));
}
