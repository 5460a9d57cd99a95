import path from 'node:path';
import type { Trajectory } from '../atif.js';
import { readAtif } from './atif.js';
import { readClaudeCode } from './claude-code.js';
import { readCodex } from './codex.js';
import { Companions } from './companions.js';
import { formatOf } from './detect.js';
import { type Line, readValues, traceFault } from './file.js';
import { readConversation } from './messages.js';
import { readNexau } from './nexau.js';
import { recordOf, recordsOf } from './values.js';

export const KNOWN_FORMATS = 'ATIF v1, NexAU, OpenAI message lists, and Claude Code and Codex logs';

export interface ReadOptions {
  /** The files that a trace names must be inside this folder. The default is the trace's own. */
  root?: string;
  line?: Line;
}

/** Reads a trace of any known format. A damaged one is a `FileFault`. */
export async function readTrace(file: string, options: ReadOptions = {}): Promise<Trajectory> {
  const trajectory = await readFormat(await readValues(file, options.line), file, options);
  if (trajectory.steps.length === 0) throw traceFault(file, 'it has no steps', undefined, options.line?.number);
  return trajectory;
}

async function readFormat(values: unknown[], file: string, { root, line }: ReadOptions): Promise<Trajectory> {
  const companions = new Companions(root ?? path.dirname(file));
  const format = /\.atif(-e)?\.jsonl$/.test(file) && recordOf(values[0]).type === 'meta' ? 'atif-v2' : formatOf(values);
  if (values.length > 1 && (format === 'atif' || format === 'conversation')) {
    throw traceFault(file, `it holds ${values.length} traces`, 'Run `ahe analyze` on it, and use the link of one.');
  }
  switch (format) {
    case 'atif':
      return readAtif(recordOf(values[0]), file, companions);
    case 'claude-code':
      return readClaudeCode(recordsOf(values), file, companions);
    case 'codex':
      return readCodex(recordsOf(values));
    case 'nexau':
      return readNexau(values);
    case 'conversation':
      return readConversation(values[0]);
    case 'messages':
      return readConversation(values);
    case 'atif-v2':
      throw traceFault(file, 'it is ATIF v2, which ahe does not read', 'Export it as ATIF v1.0 to v1.8.');
    default:
      throw traceFault(file, 'it is not a trace of a known format', `ahe reads ${KNOWN_FORMATS}.`, line?.number);
  }
}
