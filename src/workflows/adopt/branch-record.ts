import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import type { Run } from '../../run/run.js';
import { FORMAT_VERSION, formatVersionSchema, readStored, writeJson } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';

const text = { type: 'string' } as const;
const hash = { type: 'string', pattern: '^[0-9a-f]+$' } as const;
const files = { type: 'array', items: text } as const;

const branchSchema = {
  type: 'object',
  required: ['name', 'base', 'first_commit', 'commits', 'edited', 'ignored', 'carried'],
  properties: {
    name: text,
    base: hash,
    first_commit: { ...hash, description: 'Tells the branch from a later one of the same name.' },
    commits: { type: 'object', additionalProperties: hash, description: 'By the id of the change.' },
    edited: files,
    ignored: files,
    carried: files,
  },
} as const;

const recordsSchema = {
  type: 'object',
  required: ['format_version', 'branches'],
  properties: { format_version: formatVersionSchema, branches: { type: 'array', items: branchSchema } },
} as const;

/** A branch that a run made. It is not in `run.json`, which `ahe adopt` may not write while the run goes on. */
export type BranchRecord = FromSchema<typeof branchSchema>;
const recordsFormat = new Schema<FromSchema<typeof recordsSchema>>(recordsSchema);

const fileOf = (run: Run) => path.join(run.dir, 'branches.json');

/** The one that was written to last comes last. */
export async function readBranchRecords(run: Run): Promise<BranchRecord[]> {
  return (await readStored(fileOf(run), recordsFormat))?.branches ?? [];
}

/** The record goes first, so that a process killed just after it has moved the branch still knows it for its own. */
export async function recordBranch(run: Run, record: BranchRecord, moveBranch: () => Promise<void>): Promise<void> {
  const save = (branches: BranchRecord[]) => writeJson(fileOf(run), { format_version: FORMAT_VERSION, branches });
  const before = await readBranchRecords(run);
  await save([...before.filter(({ name }) => name !== record.name), record]);
  try {
    await moveBranch();
  } catch (error) {
    await save(before);
    throw error;
  }
}

/** For when the changes that they received are no longer the run's, which may then add nothing to them. */
export function forgetBranches(run: Run): Promise<void> {
  return rm(fileOf(run), { force: true });
}
