// Reads the JSON in trace files. They are untrusted, so size and depth are bounded, and damage is a `FileFault`.

import { closeSync, openSync, readSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { hasCode } from '../../support/errors.js';
import { FileFault } from '../../support/files/file-fault.js';
import { displayPath } from '../../support/files/files.js';
import { parseJson } from '../../support/formats/json.js';
import { isTooDeep, MAX_JSON_DEPTH, parseJsonObject } from '../../support/formats/lenient-json.js';
import { decodeText } from '../../support/text/encoding.js';

const MAX_TRACE_MEGABYTES = 128;
export const RESTORE_ADVICE = 'Restore it, or move it out of the folder.';

/** One line of a file that holds a trace on each. `start` and `end` count bytes. */
export interface LineRange {
  number: number;
  start: number;
  end: number;
}

export function traceFault(file: string, problem: string, fix = RESTORE_ADVICE, line?: number): FileFault {
  return new FileFault(displayPath(file), problem, fix, { line });
}

/** A failure of the file system as one trace's fault, so that the other traces go on. */
export function asUnreadableFault(file: string, error: unknown): unknown {
  if (!hasCode(error, 'EACCES', 'EPERM', 'ELOOP', 'EIO', 'EISDIR', 'ENAMETOOLONG')) return error;
  return traceFault(file, `it cannot be read (${(error as { code: string }).code})`, 'Check it and its permissions.');
}

export function refuseIfLarge(file: string, bytes: number): void {
  if (bytes <= MAX_TRACE_MEGABYTES * 2 ** 20) return;
  throw traceFault(file, `it is larger than ${MAX_TRACE_MEGABYTES} MB`, 'Split it, or shorten its tool output.');
}

interface ParseOptions {
  line?: LineRange;
  /** The file is what a program printed, with plain text among its rows. */
  isOutput?: boolean;
  /** Is told of each row that is not JSON. Without it, such a row is the whole file's fault. */
  skipRow?(fault: FileFault): void;
}

/** The one value of a JSON file, or each row of a JSONL file or of a program's output. */
export async function readJsonValues(file: string, reading: ParseOptions = {}): Promise<unknown[]> {
  const { line, isOutput } = reading;
  const bytes = await readBytes(file, line).catch((error) => Promise.reject(asUnreadableFault(file, error)));
  return isOutput
    ? jsonRowsInOutput(decodeText(bytes)).flatMap((row) => parseJsonObject(row) ?? [])
    : parseJsonValues(bytes, file, reading);
}

export function parseJsonValues(bytes: Buffer, file: string, reading: ParseOptions = {}): unknown[] {
  const values = parseValues(decodeText(bytes), file, reading);
  if (isTooDeep(values)) throw traceFault(file, `it is nested more than ${MAX_JSON_DEPTH} deep`, 'Flatten it.');
  return values;
}

/** The size in bytes of a file that should hold a trace. */
export function traceFileSize(file: string): number {
  const info = statIfPresent(file);
  if (!info) throw traceFault(file, 'it does not exist', 'Check the path.');
  if (!info.isFile()) throw traceFault(file, 'it is not a file', 'Name a trace file.');
  return info.size;
}

/** A job has thousands of traces, and a call that waits on the thread pool costs several times the CPU. */
function statIfPresent(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** Fewer, if the file ends before `end`. */
export function readByteRange(file: string, { start, end }: Omit<LineRange, 'number'>): Buffer {
  refuseIfLarge(file, end - start);
  const descriptor = openSync(file, 'r');
  try {
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}

async function readBytes(file: string, line?: LineRange): Promise<Buffer> {
  refuseIfLarge(file, line ? line.end - line.start : traceFileSize(file));
  return line ? readByteRange(file, line) : readFile(file);
}

function parseValues(text: string, file: string, { line, skipRow }: ParseOptions): unknown[] {
  try {
    return [parsePythonJson(text)];
  } catch {
    if (line) throw rowFault(file, line.number);
  }
  const body = text.trim();
  if (!body) throw traceFault(file, 'it is empty');
  if (isJsonLines(body) || (skipRow && jsonRowsInOutput(body).some(parseJsonObject)))
    return parseRows(text, file, skipRow);
  if (/^[{[]/.test(body) && !/[}\]]$/.test(body)) throw traceFault(file, 'its JSON is cut short');
  return [parseJson(text, displayPath(file))];
}

/** Python writes `NaN` and `Infinity` as they are, which JSON does not allow. They are read as null. */
function parsePythonJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!/[:[,]\s*(NaN|-?Infinity)\b/.test(text)) throw error;
    let isInString = false;
    const withNulls = text.replace(/\\.|"|NaN|-?Infinity/g, (token) => {
      if (token === '"') isInString = !isInString;
      return isInString || token === '"' ? token : 'null';
    });
    return JSON.parse(withNulls);
  }
}

/** A program's output has whatever else it printed before and among its rows. */
export function jsonRowsInOutput(text: string): string[] {
  return text.split('\n').filter((line) => line.startsWith('{"'));
}

/** Whether this is JSONL: its first line is a whole value, or is a damaged row with a whole one after it. */
export function isJsonLines(text: string): boolean {
  const [first = '', second] = text.split('\n', 2);
  if (second === undefined) return false;
  if (/^\[.+\]\s*$/s.test(first) || parseJsonObject(first)) return true;
  return first.startsWith('{"') && second.startsWith('{') && parseJsonObject(second) !== undefined;
}

function parseRows(text: string, file: string, skipRow: ParseOptions['skipRow']): unknown[] {
  const lines = text.trimEnd().split('\n');
  const rows: unknown[] = [];
  for (const [index, line] of lines.entries()) {
    try {
      if (line.trim()) rows.push(parsePythonJson(line));
    } catch {
      // An agent that was killed, or is still at work, leaves its last line torn.
      if (index === lines.length - 1) break;
      if (!skipRow) throw rowFault(file, index + 1);
      skipRow(rowFault(file, index + 1));
    }
  }
  return rows;
}

function rowFault(file: string, line: number): FileFault {
  return traceFault(file, 'this line is not valid JSON', 'Fix or delete the line.', line);
}
