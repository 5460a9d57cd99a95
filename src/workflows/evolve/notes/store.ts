import { existsSync } from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { maskSecrets } from '../../../evolver/mask.js';
import type { UserNote } from '../../../evolver/notes.js';
import type { OpenRun } from '../../../run/open/open.js';
import { analysisDirOf } from '../../../run/trials/analysis-input.js';
import { FORMAT_VERSION, formatVersionSchema, readStored, writeJson } from '../../../support/files/files.js';
import { Schema } from '../../../support/formats/schema.js';

const NOTES_FILE = 'notes.json';

interface NotesVersion {
  from_iteration: number;
  notes: readonly UserNote[];
}

const note = {
  type: 'object',
  required: ['file', 'text', 'is_detail'],
  properties: { file: { type: 'string' }, text: { type: 'string' }, is_detail: { type: 'boolean' } },
};
const version = {
  type: 'object',
  required: ['from_iteration', 'notes'],
  properties: { from_iteration: { type: 'integer' }, notes: { type: 'array', items: note } },
};
const notesFormat = new Schema<{ versions: NotesVersion[] }>({
  type: 'object',
  required: ['format_version', 'versions'],
  properties: { format_version: formatVersionSchema, versions: { type: 'array', items: version } },
});

/**
 * Copies the notes into the run, and gives those of each round. A round whose Evolve Agent may have begun keeps the
 * notes that it had, as with others its replies would be paid for again.
 */
export async function storeNotes({ run, config, emit }: OpenRun, read: readonly UserNote[]) {
  // A run that is resumed knows its harness's secrets only once it is open.
  const given = read.map((each) => ({ ...each, text: maskSecrets(each.file, each.text, config) }));
  const file = path.join(run.dir, NOTES_FILE);
  let versions = (await readStored(file, notesFormat))?.versions ?? [];
  if (given.length > 0 && !isDeepStrictEqual(versions.at(-1)?.notes, given)) {
    const next = run.state.rounds.length + 1;
    const hasBegun = existsSync(path.join(analysisDirOf(run, next), 'overview.md'));
    const from = hasBegun ? next + 1 : next;
    versions = [
      ...versions.filter(({ from_iteration }) => from_iteration < from),
      { from_iteration: from, notes: given },
    ];
    await writeJson(file, { format_version: FORMAT_VERSION, versions });
    if (from > 1) emit({ type: 'notice', message: `The Evolve Agent gets these notes from round ${from} on.` });
  }
  return (iteration: number) => versions.findLast(({ from_iteration }) => from_iteration <= iteration)?.notes ?? [];
}
