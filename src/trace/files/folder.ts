import { readdir, realpath } from 'node:fs/promises';
import path from 'node:path';
import { isInside } from '../../support/files/files.js';
import { asObject, type JsonObject } from '../../support/formats/lenient-json.js';
import { readJsonValues } from './files.js';

const BY_NUMBER = new Intl.Collator('en', { numeric: true });

/**
 * The objects of a trace that is kept as a file for each, with `9.json` before `10.json`. A sandbox may have written
 * the folder, so no link leads out of `root`.
 */
export async function readJsonFolder(dir: string, root: string, wanted = /\.json$/): Promise<JsonObject[]> {
  const entries = await entriesInside(dir, root);
  const names = entries.filter((entry) => entry.isFile() && wanted.test(entry.name)).map(({ name }) => name);
  const records: JsonObject[] = [];
  for (const name of sortByNumber(names)) records.push(asObject((await readJsonValues(path.join(dir, name)))[0]));
  return records;
}

export async function entriesInside(dir: string, root: string) {
  const real = await realpath(dir).catch(() => undefined);
  if (!real || !isInside(await realpath(root), real)) return [];
  return readdir(real, { withFileTypes: true }).catch(() => []);
}

export function sortByNumber(names: readonly string[]): string[] {
  return names.toSorted(BY_NUMBER.compare);
}
