import { existsSync } from 'node:fs';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { MINED_LIST_FILE } from '../../dataset/dataset.js';
import { ORIGINS } from '../../dataset/task/mined.js';
import {
  FORMAT_VERSION,
  formatVersionSchema,
  readStored,
  sha256,
  writeAtomically,
  writeJson,
} from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import { REJECTION_REASONS, type RejectionReason } from './rejection.js';

const text = { type: 'string' } as const;
const texts = { type: 'array', items: text } as const;
const hash = { type: 'string', pattern: '^[0-9a-f]{40,64}$' } as const;
const commands = { image: text, setup_command: text, test_command: text } as const;

const taskSchema = {
  type: 'object',
  additionalProperties: false,
  required: [
    ...['name', 'origin', 'commit', 'base', 'position', 'image', 'setup_command', 'test_command', 'test_files'],
    ...[
      'hidden_files',
      'deciding_tests',
      'regression_tests',
      'related',
      'instruction',
      'instruction_by',
      'timeout_sec',
    ],
  ],
  properties: {
    name: { type: 'string', pattern: '^[a-z0-9][a-z0-9-]*$' },
    origin: { enum: ORIGINS },
    commit: hash,
    /** The commit whose files the checkout starts from. */
    base: hash,
    position: { type: 'integer' },
    bug: {
      type: 'object',
      additionalProperties: false,
      required: ['path', 'offset', 'from', 'to'],
      properties: { path: text, offset: { type: 'integer' }, from: text, to: text },
    },
    ...commands,
    setup_needs_source: { type: 'boolean' },
    test_files: texts,
    /** Test files that would show the agent where the bug is. */
    hidden_files: texts,
    /** They fail before the fix, and pass after it. */
    deciding_tests: texts,
    regression_tests: texts,
    related: texts,
    instruction: text,
    instruction_by: text,
    timeout_sec: { type: 'integer', minimum: 1 },
  },
} as const;

const listSchema = {
  type: 'object',
  additionalProperties: false,
  required: ['format_version', 'tasks'],
  properties: {
    format_version: formatVersionSchema,
    /** Commits after this one are new. */
    head: hash,
    /** What was detected last, by which a setting in ahe.yaml is known not to be the user's own. */
    detected: { type: 'object', additionalProperties: false, properties: commands },
    tasks: { type: 'array', items: taskSchema },
  },
} as const;

export type MinedTask = FromSchema<typeof taskSchema>;
/** A change that may become a task. */
export type TaskCandidate = Pick<MinedTask, 'name' | 'origin' | 'commit' | 'base' | 'position' | 'bug'>;
type TaskList = FromSchema<typeof listSchema>;
const listFormat = new Schema<TaskList>(listSchema);

export interface Rejected {
  reason: RejectionReason;
  detail?: string;
  /** Under other settings, the candidate is tried again. */
  settings: string;
}

/** Digests of a task's entry and instruction when its folder last agreed with the list. They tell which was edited since. */
export interface WrittenTaskDigests {
  entry: string;
  instruction: string;
}

const stateFormat = new Schema<{ rejected: Record<string, Rejected>; written?: Record<string, WrittenTaskDigests> }>({
  type: 'object',
  required: ['format_version', 'rejected'],
  properties: {
    format_version: formatVersionSchema,
    written: { type: 'object' },
    rejected: {
      type: 'object',
      additionalProperties: {
        type: 'object',
        required: ['reason'],
        properties: { reason: { enum: Object.keys(REJECTION_REASONS) } },
      },
    },
  },
});

/** The folder for all that is neither a task nor the list of them. */
export function stateFolder(out: string): string {
  return path.join(out, '.mining');
}

export function ignoreInGit(folder: string): Promise<void> {
  return writeAtomically(path.join(folder, '.gitignore'), '*\n');
}

/** What mining has found so far. The list is small, and enough to write each task again from the repository. */
export class MiningRecord {
  private constructor(
    readonly out: string,
    readonly list: TaskList,
    readonly rejected: Record<string, Rejected>,
    readonly written: Record<string, WrittenTaskDigests>,
  ) {}

  static async open(out: string): Promise<MiningRecord> {
    const list = await readStored(listFileIn(out), listFormat);
    const stored = await readStored(stateFile(out), stateFormat);
    return new MiningRecord(
      out,
      list ?? { format_version: FORMAT_VERSION, tasks: [] },
      stored?.rejected ?? {},
      stored?.written ?? {},
    );
  }

  noteWritten(task: MinedTask): void {
    this.written[task.name] = digestsOf(task);
  }

  async save(): Promise<void> {
    const { out, list, rejected, written } = this;
    list.tasks.sort(
      (a, b) =>
        ORIGINS.indexOf(a.origin) - ORIGINS.indexOf(b.origin) || b.position - a.position || (a.name < b.name ? -1 : 1),
    );
    await Promise.all([
      (list.tasks.length > 0 || existsSync(listFileIn(out))) && writeJson(listFileIn(out), list),
      writeJson(stateFile(out), { format_version: FORMAT_VERSION, rejected, written }),
    ]);
  }
}

export function listFileIn(out: string): string {
  return path.join(out, MINED_LIST_FILE);
}

export function stateFile(out: string): string {
  return path.join(stateFolder(out), 'state.json');
}

export function digestsOf(task: MinedTask): WrittenTaskDigests {
  return { entry: sha256(JSON.stringify(task)), instruction: sha256(task.instruction.trim()) };
}
