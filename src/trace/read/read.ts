// Reads a trace file: tells its format from its first bytes, and hands its values to that format in ../formats/.

import path from 'node:path';
import { FileFault } from '../../support/files/file-fault.js';
import { displayPath } from '../../support/files/files.js';
import { withDamage } from '../builder/builder.js';
import { CompanionFiles } from '../files/companions.js';
import {
  asUnreadableFault,
  type LineRange,
  RESTORE_ADVICE,
  readJsonValues,
  traceFault,
  traceFileSize,
} from '../files/files.js';
import { findTraceFormat, SUPPORTED_FORMATS_HINT } from '../formats/registry.js';
import type { Trajectory } from '../trace.js';
import { detectFormat, type FileHead, sniffFile } from './detect.js';
import { unsupportedFault } from './unsupported.js';

/** The file is of a known format, and holds no steps. */
export class EmptyTraceFault extends FileFault {
  constructor(file: string, line?: number) {
    super(displayPath(file), 'it has no steps', RESTORE_ADVICE, { line });
  }
}

export interface ReadTraceOptions {
  /** The files that a trace names must be inside this folder. The default is the trace's own. */
  root?: string;
  line?: LineRange;
}

/** Reads a trace of any known format. A damaged one is a `FileFault`. */
export async function readTrace(file: string, options: ReadTraceOptions = {}): Promise<Trajectory> {
  const head = options.line ? undefined : readFileHead(file);
  if (head?.unsupported) throw unsupportedFault(file, head.unsupported);
  // A CLI that crashes leaves a row torn, and writes on after it when the session is resumed.
  const skipped: FileFault[] = [];
  const skipRow = findTraceFormat(head?.format)?.sessionOf && ((fault: FileFault) => skipped.push(fault));
  const values = await readJsonValues(file, { line: options.line, isOutput: head?.isOutput, skipRow });
  const trace = await traceFromValues(values, file, options);
  return withDamage(
    trace,
    skipped.map(({ message }) => `${message} The rest of the log was read.`),
  );
}

/** The one trace that these values of a file hold. */
export async function traceFromValues(
  values: unknown[],
  file: string,
  { root, line }: ReadTraceOptions,
): Promise<Trajectory> {
  const format = detectFormat(values);
  if (!format) throw traceFault(file, 'it is not a trace of a known format', SUPPORTED_FORMATS_HINT, line?.number);
  const traces = format.isWholeInValue ? values : (format.split?.(values[0]) ?? []);
  if (traces.length > 1) {
    throw traceFault(file, `it holds ${traces.length} traces`, 'Run `ahe analyze` on it, and use the link of one.');
  }
  const trajectory = await format.read(values, file, new CompanionFiles(root ?? path.dirname(file)));
  if (trajectory.steps.length === 0) throw new EmptyTraceFault(file, line?.number);
  return trajectory;
}

function readFileHead(file: string): FileHead {
  try {
    traceFileSize(file);
    return sniffFile(file);
  } catch (error) {
    throw asUnreadableFault(file, error);
  }
}
