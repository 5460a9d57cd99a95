import { readFileSync, statSync } from 'node:fs';
import { FileFault } from '../../support/files/file-fault.js';
import { decodeText, isUtf16 } from '../../support/text/encoding.js';
import { isJsonLines, type LineRange, parseJsonValues, readByteRange, refuseIfLarge } from '../files/files.js';
import type { StatedResult, TraceFormat } from '../formats/format.js';
import { findTraceFormat } from '../formats/registry.js';
import type { Trajectory } from '../trace.js';
import { readTrace, traceFromValues } from './read.js';
import { unsupportedByName } from './unsupported.js';

const TRACE_FILE = /\.(json|jsonl|ndjson|traj)$/i;
const ROWS_FILE = /\.(jsonl|ndjson)$/i;
const CHUNK_BYTES = 2 ** 20;

/** A trace that has been found in a file, and not yet read. */
export interface ListedTrace {
  /** Its line or place, in a file that holds several. */
  number?: number;
  result: StatedResult;
  read(): Promise<Trajectory>;
}

/** Whether a file that is met in a folder is worth a look. */
export function mayHoldTraces(file: string): boolean {
  return TRACE_FILE.test(file) || unsupportedByName(file) !== undefined;
}

/** The traces in a file that `sniffFile` found to be of this format. The files that they name must be inside `root`. */
export function listTraces(file: string, formatName: string | undefined, root: string): ListedTrace[] {
  const format = findTraceFormat(formatName);
  // A line of UTF-16 cannot be read by its place in bytes, as it has no mark before it.
  const isWide = isUtf16(readByteRange(file, { start: 0, end: 2 }));
  const lines = format?.isWholeInValue && !isWide ? findLineRanges(file) : [];
  if (lines.length > 0) {
    return lines.map((line) => ({
      number: line.number,
      result: statedResult(format, file, line),
      read: () => readTrace(file, { root, line }),
    }));
  }
  if (format?.split || (format?.isWholeInValue && isWide)) return listParts(format, file, root);
  return [{ result: statedResult(format, file), read: () => readTrace(file, { root }) }];
}

/** Nothing, for a trace that is damaged: reading it will say what is wrong. */
function statedResult(format: TraceFormat | undefined, file: string, line?: LineRange): StatedResult {
  if (!format?.resultOf) return {};
  try {
    return format.resultOf(
      parseJsonValues(line ? readByteRange(file, line) : readTraceBytes(file), file, { line })[0],
      file,
    );
  } catch (error) {
    if (error instanceof FileFault) return {};
    throw error;
  }
}

/** The file is parsed once for all its traces, and held only until memory is collected. */
function listParts(format: TraceFormat, file: string, root: string): ListedTrace[] {
  let held: WeakRef<unknown[]> | undefined;
  const parts = () => {
    const values =
      held?.deref() ?? parseJsonValues(readTraceBytes(file), file).flatMap((value) => format.split?.(value) ?? [value]);
    held = new WeakRef(values);
    return values;
  };
  const results = parts().map((part) => format.resultOf?.(part, file) ?? {});
  return results.map((result, index) => ({
    number: format.split || results.length > 1 ? index + 1 : undefined,
    result,
    read: async () => traceFromValues([parts()[index]], file, { root }),
  }));
}

/** The lines of a file that has a value on each. Empty for any other. It is read in chunks, as it may be very large. */
function findLineRanges(file: string): LineRange[] {
  const size = statSync(file).size;
  const lines: LineRange[] = [];
  let [chunk, offset]: [Buffer, number] = [Buffer.alloc(0), 0];
  const load = (start: number) => {
    [chunk, offset] = [readByteRange(file, { start, end: start + CHUNK_BYTES }), start];
  };
  for (let [start, number] = [0, 1]; start < size; number += 1) {
    if (Math.min(start + 64, size) > offset + chunk.length) load(start);
    const [opening = ''] = chunk.toString('utf8', start - offset, start - offset + 64).split('\n', 1);
    if (/^[ \t]+\S/.test(opening)) return [];
    let at = chunk.indexOf('\n', start - offset);
    for (; at < 0 && chunk.length === CHUNK_BYTES; at = chunk.indexOf('\n')) load(offset + CHUNK_BYTES);
    const end = at < 0 ? size : offset + at + 1;
    if (opening.trim()) lines.push({ number, start, end });
    start = end;
  }
  const [first, second] = lines;
  if (!first || !second) return [];
  return ROWS_FILE.test(file) || isJsonLines(decodeText(readByteRange(file, first))) ? lines : [];
}

export function readTraceBytes(file: string): Buffer {
  refuseIfLarge(file, statSync(file).size);
  return readFileSync(file);
}
