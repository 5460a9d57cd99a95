import { closeSync, openSync, readSync } from 'node:fs';
import { type ParseError, parse } from 'jsonc-parser';
import { decodeText } from '../../support/files.js';
import { isRecord } from '../../support/schema.js';
import { isInRows } from './file.js';
import { type Raw, recordOf, recordsOf, stringOf } from './values.js';

/** The first three hold a whole trace in one value. The others take a row for each event. */
export type Format = 'atif' | 'nexau' | 'conversation' | 'atif-v2' | 'claude-code' | 'codex' | 'messages';

const CODEX_ROWS = new Set<unknown>(['session_meta', 'turn_context', 'response_item', 'event_msg']);
const ROLES = new Set<unknown>(['system', 'developer', 'user', 'assistant', 'tool']);
const SPANS = new Set<unknown>(['AGENT', 'SUB_AGENT', 'LLM', 'TOOL']);
const NEXAU_KEYS = ['messages_count', 'generation_count', 'observation_count'];

/** What a file's values are. It also works on the part of them that a file's head holds. */
export function formatOf(values: readonly unknown[]): Format | undefined {
  for (const value of values) {
    const format = isRecord(value) ? formatOfRecord(value) : formatOfList(recordsOf(value));
    if (format) return format;
  }
  return undefined;
}

function formatOfRecord(value: Raw): Format | undefined {
  const version = stringOf(value.schema_version ?? recordOf(value.meta).schema_version) ?? '';
  if (/^ATIF-v?([2-9]|\d\d)/i.test(version) || (value.type === 'meta' && /atif/i.test(JSON.stringify(value)))) {
    return 'atif-v2';
  }
  if (/^ATIF/i.test(version) || recordsOf(value.steps).some((step) => 'step_id' in step && 'source' in step)) {
    return 'atif';
  }
  if (CODEX_ROWS.has(value.type) && isRecord(value.payload)) return 'codex';
  if ((value.type === 'user' || value.type === 'assistant') && isRecord(value.message)) return 'claude-code';
  if (isSpan(value) || NEXAU_KEYS.some((key) => key in value)) return 'nexau';
  const messages = recordsOf(value.messages);
  if (messages.some((message) => 'openai_obs_id' in message)) return 'nexau';
  if (messages.some(isMessage)) return 'conversation';
  return isMessage(value) ? 'messages' : undefined;
}

function formatOfList(items: Raw[]): Format | undefined {
  if (items.some(isSpan)) return 'nexau';
  return items.some(isMessage) ? 'conversation' : undefined;
}

const isMessage = (value: Raw) => ROLES.has(value.role) && ('content' in value || 'tool_calls' in value);
export const isSpan = (value: Raw) => SPANS.has(value.type) && ('inputs' in value || 'children' in value);

export interface Head {
  format?: Format;
  /** The values in the file's head. The last may be cut short. */
  values: unknown[];
  /** It is of no known format, and is no JSON either. */
  isBroken: boolean;
}

/** A long prompt may come before the keys that tell a format, so the head grows until one shows. */
const HEAD_BYTES = [2 ** 10, 2 ** 14, 2 ** 17, 2 ** 20];

export function sniff(file: string): Head {
  const descriptor = openSync(file, 'r');
  try {
    for (const size of HEAD_BYTES) {
      const bytes = Buffer.allocUnsafe(size);
      const length = readSync(descriptor, bytes, 0, size, 0);
      const text = decodeText(bytes.subarray(0, length)).trim();
      const errors: ParseError[] = [];
      const values = (isInRows(text) ? text.split('\n') : [text]).map((part, index) =>
        parseHead(part, index === 0 ? errors : []),
      );
      const format = formatOf(values);
      if (format || length < size) return { format, values, isBroken: !format && errors.length > 0 };
    }
    return { values: [], isBroken: false };
  } finally {
    closeSync(descriptor);
  }
}

/** As much of the first value in a text as is there. */
export function parseHead(text: string, errors: ParseError[] = []): unknown {
  try {
    return parse(text, errors, { allowTrailingComma: true });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
