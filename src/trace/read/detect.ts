import { type ParseError, parse } from 'jsonc-parser';
import { decodeText } from '../../support/text/encoding.js';
import { isJsonLines, jsonRowsInOutput, readByteRange } from '../files/files.js';
import type { TraceFormat } from '../formats/format.js';
import { TRACE_FORMATS } from '../formats/registry.js';
import {
  type UnsupportedFormat,
  unsupportedByContent,
  unsupportedByName,
  unsupportedByOpening,
} from './unsupported.js';

/** What a CLI prints is copied into such files. */
export const OUTPUT_FILE = /\.(txt|log|out)$/i;

export type TraceFormatName = TraceFormat['name'];

/** What a file's values are. It also works on the part of them that a file's head holds. */
export function detectFormat(values: readonly unknown[]): TraceFormat | undefined {
  for (const value of values) {
    const format = TRACE_FORMATS.find((each) => each.recognises(value));
    if (format) return format;
  }
  return undefined;
}

export interface FileHead {
  format?: TraceFormatName;
  unsupported?: UnsupportedFormat;
  /** The values in the file's head. The last may be cut short. */
  values: unknown[];
  /** It is what a program printed, and may have plain text among its rows. */
  isOutput?: boolean;
  /** It is of no known format, and is no JSON either. */
  isBroken: boolean;
  isEmpty?: boolean;
}

/** A long prompt may come before the keys that tell a format, so the head grows until one shows. */
const HEAD_BYTES = [2 ** 10, 2 ** 14, 2 ** 17, 2 ** 20];

export function sniffFile(file: string): FileHead {
  for (const end of HEAD_BYTES) {
    const bytes = readByteRange(file, { start: 0, end });
    const head = parseFileHead(file, bytes);
    if (head.format || head.unsupported || bytes.length < end) return head;
  }
  return { values: [], isBroken: false };
}

function parseFileHead(file: string, bytes: Buffer): FileHead {
  const plain = unsupportedByName(file) ?? unsupportedByOpening(bytes);
  if (plain) return { unsupported: plain, values: [], isBroken: false };
  const text = decodeText(bytes).trim();
  const errors: ParseError[] = [];
  const values = (isJsonLines(text) ? text.split('\n') : [text]).map((part, index) =>
    parsePartialJson(part, index === 0 ? errors : []),
  );
  const format = detectFormat(values);
  // ATIF v2 would pass for v1.
  const unsupported = format && format.name !== 'atif' ? undefined : unsupportedByContent(values, file);
  if (unsupported) return { unsupported, values, isBroken: false };
  const isNamedAsOutput = OUTPUT_FILE.test(file);
  if (format) {
    const isOutput = format.isStream || (isNamedAsOutput && isJsonLines(text) && !format.isWholeInValue);
    return { format: format.name, values, isOutput, isBroken: false };
  }
  const rows = jsonRowsInOutput(text).map((row) => parsePartialJson(row));
  const printed = detectFormat(rows);
  if (printed && (printed.sessionOf || isNamedAsOutput)) {
    return { format: printed.name, values: rows, isOutput: printed.isStream || isNamedAsOutput, isBroken: false };
  }
  return { values, isBroken: !isNamedAsOutput && errors.length > 0, isEmpty: text === '' };
}

/** As much of the first value in a text as is there. */
export function parsePartialJson(text: string, errors: ParseError[] = []): unknown {
  try {
    return parse(text, errors, { allowTrailingComma: true });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
