import { readFile, stat } from 'node:fs/promises';
import { decodeFile } from '../text/encoding.js';
import { FileFault } from './file-fault.js';
import { displayPath, ifPresent } from './files.js';

export const MAX_NESTING_DEPTH = 64;
export const MAX_DOCUMENT_MEGABYTES = 8;

/** Reads a manifest, results file or profile. One that is too large is refused unread. */
export async function readDocument(file: string): Promise<string> {
  const info = await ifPresent(stat(file));
  const fault = (problem: string, fix: string) => new FileFault(displayPath(file), problem, fix);
  if (!info) throw fault('it does not exist', 'Check the path.');
  if (info.isDirectory()) throw fault('it is a folder', 'Name a file.');
  if (info.size > MAX_DOCUMENT_MEGABYTES * 2 ** 20) {
    throw fault(`it is larger than ${MAX_DOCUMENT_MEGABYTES} MB`, 'Split it, or leave out what is not needed.');
  }
  return decodeFile(await readFile(file), displayPath(file));
}
