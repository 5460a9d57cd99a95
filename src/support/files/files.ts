import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { hasCode, InputError, messageOf } from '../errors.js';
import type { Schema } from '../formats/schema.js';
import { decodeFile, decodeText } from '../text/encoding.js';
import { FileFault } from './file-fault.js';

/** The version of every JSON file that a run stores. */
export const FORMAT_VERSION = 1;
export const formatVersionSchema = { type: 'integer', minimum: 1, maximum: FORMAT_VERSION } as const;

export async function ifPresent<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** Reads a file that a person saved. One that is not valid text is refused. */
export async function readTextIfPresent(file: string): Promise<string | undefined> {
  const bytes = await ifPresent(readFile(file)).catch(rethrowWithPath(file));
  return bytes && decodeFile(bytes, displayPath(file));
}

/** Reads what a program printed, whatever bytes it holds. */
export async function readOutputIfPresent(file: string): Promise<string | undefined> {
  const bytes = await ifPresent(readFile(file)).catch(rethrowWithPath(file));
  return bytes && decodeText(bytes);
}

/** For small files that are read by the thousand, where the thread pool costs many times the reading. */
export async function readSmallText(file: string): Promise<string | undefined> {
  const read = async () => decodeFile(readFileSync(file), displayPath(file));
  return ifPresent(read()).catch(rethrowWithPath(file));
}

/** Node leaves the path out of a failed read or write, and the message to the user needs it. */
function rethrowWithPath(file: string) {
  return (error: Error): never => {
    throw Object.assign(error, { path: file });
  };
}

/** Reads a JSON file that ahe wrote earlier. */
export async function readStored<T>(file: string, schema: Schema<T>, read = readTextIfPresent): Promise<T | undefined> {
  const damaged = (cause: string) => new InputError(`${file} is damaged. Restore it.\n${cause}`);
  const text = await read(file).catch((error) => {
    throw error instanceof FileFault ? damaged(error.problem) : error;
  });
  if (text === undefined) return undefined;
  let format: number;
  try {
    const stored = JSON.parse(text);
    format = stored?.format_version;
    if (!(format > FORMAT_VERSION)) return schema.parse(stored, 'its content');
  } catch (error) {
    throw damaged(messageOf(error));
  }
  throw new InputError(
    `${file} was written by a newer ahe: its format is ${format}, and this ahe reads up to ${FORMAT_VERSION}. Upgrade ahe.`,
  );
}

/** A reader sees the old content or the new, never a part of either. */
export async function writeAtomically(file: string, content: string | Buffer): Promise<void> {
  await mkdir(path.dirname(file), { recursive: true });
  await writeFileAtomic(file, content).catch(rethrowWithPath(file));
}

export function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function writeJson(file: string, value: unknown): Promise<void> {
  return writeAtomically(file, toJson(value));
}

export interface TreeEntry {
  /** Relative to the root, with forward slashes. */
  path: string;
  isLink: boolean;
}

/** Files and links below `root` in a stable order. Links are never followed. */
export async function* walk(
  root: string,
  skip: (relative: string) => boolean = () => false,
  below = '',
): AsyncGenerator<TreeEntry> {
  const entries = readdirSync(path.join(root, below), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const relative = path.posix.join(below, entry.name);
    if (skip(relative)) continue;
    if (entry.isDirectory()) yield* walk(root, skip, relative);
    else if (entry.isFile() || entry.isSymbolicLink()) yield { path: relative, isLink: entry.isSymbolicLink() };
  }
}

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

export function isFolder(file: string): boolean {
  return existsSync(`${file}/`);
}

export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== '..' && !path.isAbsolute(relative);
}

/** For a sandbox's absolute paths, which have forward slashes whatever this machine's look like. */
export function isInsidePosix(folder: string, file: string): boolean {
  return path.posix.relative(folder, file).split('/')[0] !== '..';
}

/** The path as the user would type it. */
export function displayPath(file: string): string {
  return pathSeenFrom(process.cwd(), file);
}

/** Relative to `folder` if it lies there, and otherwise whole. */
export function pathSeenFrom(folder: string, file: string): string {
  return isInside(folder, file) ? path.relative(folder, file) || '.' : file;
}

/** The folders that hold a relative path with forward slashes, from the top down. */
export function relativeAncestorsOf(file: string): string[] {
  return [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index));
}

/** For relative paths with forward slashes. The empty path is the root. */
export function isAtOrBelow(place: string, file: string): boolean {
  return (
    file.startsWith(place) && (place === '' || file === place || place.endsWith('/') || file[place.length] === '/')
  );
}

/** The folders that hold an absolute path, the nearest first and the root last. */
export function absoluteAncestorsOf(file: string): string[] {
  const folder = path.dirname(file);
  return folder === file ? [] : [folder, ...absoluteAncestorsOf(folder)];
}
