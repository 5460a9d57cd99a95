import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rm, rmdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../support/errors.js';
import { displayPath, ifPresent, sha256, walk, writeAtomically } from '../support/files/files.js';
import { decodeText } from '../support/text/encoding.js';
import { componentOf, REGISTRATION_FILES } from './components.js';

/** A harness's files: each file by its relative path. Loading, merging and editing all happen on these. */
export type Snapshot = ReadonlyMap<string, Buffer>;

export const MAX_HARNESS_FILES = 5000;
export const MAX_HARNESS_MEGABYTES = 32;
export const INSTALL_ADVICE =
  "A command agent's packages belong in agent.install in ahe.yaml, such as `npm install -g NAME@VERSION`";

const NEVER_HARNESS = /(^|\/)(\.git|\.env(\.[^/]*)?|node_modules|__pycache__|\.DS_Store)(\/|$)|^manifests(\/|$)/i;

/** History, manifests, keys and caches lie in a workspace without being part of its harness. */
export function isHarnessPath(file: string): boolean {
  return !NEVER_HARNESS.test(file);
}

/** A folder with an `ahe.yaml` holds a whole project, of which only the components' usual places are the harness. */
export function isProjectRoot(dir: string): boolean {
  return existsSync(path.join(dir, 'ahe.yaml'));
}

export function isComponentPlace(file: string): boolean {
  return REGISTRATION_FILES.includes(file) || (componentOf(file) ?? componentOf(`${file}/`)) !== undefined;
}

export async function requireFolder(dir: string): Promise<void> {
  if ((await ifPresent(stat(dir)))?.isDirectory()) return;
  throw new InputError(`${displayPath(dir)} is not a folder. Pass --workspace with the folder that holds the harness.`);
}

export async function readSnapshot(dir: string): Promise<Snapshot> {
  const shown = displayPath(dir);
  await requireFolder(dir);
  const files = new Map<string, Buffer>();
  let bytes = 0;
  const isRoot = isProjectRoot(dir);
  for await (const entry of walk(dir, (file) => !isHarnessPath(file) || (isRoot && !isComponentPlace(file)))) {
    const file = path.join(dir, entry.path);
    if (entry.isLink) {
      throw new InputError(`${displayPath(file)} is a symbolic link. Replace it with a copy of what it points to.`);
    }
    bytes += (await stat(file)).size;
    if (files.size === MAX_HARNESS_FILES || bytes > MAX_HARNESS_MEGABYTES * 2 ** 20) {
      throw new InputError(
        `${shown} holds over ${MAX_HARNESS_FILES} files or ${MAX_HARNESS_MEGABYTES} MB. Keep only the harness in the workspace. ${INSTALL_ADVICE}.`,
      );
    }
    files.set(entry.path, await readFile(file));
  }
  return files;
}

/** Turns a folder that holds `from` into one that holds `to`, touching only the files that differ. */
export async function applySnapshot(dir: string, from: Snapshot, to: Snapshot): Promise<void> {
  const changed = changedFiles(from, to);
  for (const file of changed.filter((each) => !to.has(each))) {
    await rm(path.join(dir, file), { force: true });
    await removeEmptyParents(dir, file);
  }
  for (const file of changed) {
    const content = to.get(file);
    if (content) await writeAtomically(path.join(dir, file), content);
  }
}

async function removeEmptyParents(dir: string, file: string): Promise<void> {
  const parent = path.posix.dirname(file);
  if (parent === '.') return;
  await rmdir(path.join(dir, parent)).then(
    () => removeEmptyParents(dir, parent),
    () => {},
  );
}

/** `undefined` is a deletion. */
export function withEdits(files: Snapshot, edits: Iterable<readonly [string, Buffer | undefined]> = []): Snapshot {
  const edited = new Map(files);
  for (const [file, content] of edits) {
    if (content) edited.set(file, content);
    else edited.delete(file);
  }
  return edited;
}

/** For a journal, which is JSON. */
export function snapshotToBase64(files: Snapshot): Record<string, string> {
  return Object.fromEntries([...files].map(([file, content]) => [file, content.toString('base64')]));
}

export function snapshotFromBase64(files: Record<string, string>): Snapshot {
  return new Map(Object.entries(files).map(([file, content]) => [file, Buffer.from(content, 'base64')]));
}

export function harnessId(files: Snapshot): string {
  const hash = createHash('sha256');
  for (const [file, content] of [...files].sort(([a], [b]) => (a < b ? -1 : 1))) {
    hash.update(`${file}\0${sha256(content)}\n`);
  }
  return hash.digest('hex').slice(0, 12);
}

export function changedFiles(before: Snapshot, after: Snapshot): string[] {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((file) => !sameContent(before.get(file), after.get(file))).sort();
}

/** A checkout may have other line ends than its commit. */
export function filesWithChangedText(before: Snapshot, after: Snapshot): string[] {
  return changedFiles(before, after).filter((file) => fileText(before, file) !== fileText(after, file));
}

export function sameContent(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a && b ? a.equals(b) : a === b;
}

export function fileText(files: Snapshot, file: string): string | undefined {
  const content = files.get(file);
  return content && decodeText(content);
}

export function refuseModelKeys(files: Snapshot, secrets: readonly string[], dir: string): void {
  for (const [file, content] of files) {
    const text = decodeText(content);
    if (!secrets.some((secret) => text.includes(secret))) continue;
    throw new InputError(
      `${displayPath(path.join(dir, file))} holds your model key, and a run copies the workspace. ` +
        'Remove the key from that file, and keep it in the environment or in .env.',
    );
  }
}
