// The trace formats. To add one, export a `TraceFormat` from a file in this folder and list it in `TRACE_FORMATS`.
// Detection, `ahe analyze`, `ahe replay` and the message on an unknown format follow from that list.

import { asObjects } from '../../support/formats/lenient-json.js';
import { atif } from './atif.js';
import { claudeCode, claudeCodeStream } from './claude-code.js';
import { codex } from './codex.js';
import { codexExec } from './codex-exec.js';
import type { TraceFormat } from './format.js';
import { geminiCheckpoint, geminiSession } from './gemini-cli/gemini-cli.js';
import { geminiStream } from './gemini-cli/stream.js';
import { inspectLog } from './inspect.js';
import { conversation, messageRows } from './messages.js';
import { miniSweAgent } from './mini-swe-agent.js';
import { nexau } from './nexau.js';
import { openCodeExport, openCodeStorage, openCodeStream } from './opencode.js';
import { openHands, openHandsEvents } from './openhands/openhands.js';
import { sweAgent } from './swe-agent.js';

const formatOfItem = (item: unknown) => TRACE_FORMATS.find((each) => each.isWholeInValue && each.recognises(item));

/** A JSON array of whole traces, as a data set is exported. */
const traceList: TraceFormat = {
  name: 'trace-list',
  title: conversation.title,
  recognises: (value) => formatOfItem(asObjects(value)[0]) !== undefined,
  split: asObjects,
  read([value], file, companions) {
    const items = asObjects(value);
    return (formatOfItem(items[0]) ?? conversation).read(items, file, companions);
  },
  resultOf: (item, file) => formatOfItem(item)?.resultOf?.(item, file) ?? {},
};

/**
 * Every format that ahe reads, the more exact before the more general. A value is of the first that recognises it,
 * and of several forms of one trial's work, the first is read.
 */
export const TRACE_FORMATS: readonly TraceFormat[] = [
  atif,
  claudeCode,
  codex,
  openCodeExport,
  openCodeStorage,
  geminiSession,
  miniSweAgent,
  sweAgent,
  openHands,
  openHandsEvents,
  nexau,
  inspectLog,
  claudeCodeStream,
  codexExec,
  openCodeStream,
  geminiStream,
  geminiCheckpoint,
  conversation,
  messageRows,
  traceList,
];

const TITLES = new Intl.ListFormat('en-GB').format(new Set(TRACE_FORMATS.map(({ title }) => title)));
export const SUPPORTED_FORMATS_HINT = `ahe reads ${TITLES}. Convert any other format to such a list, as docs/reference/traces.md shows.`;

export function findTraceFormat(name: string | undefined): TraceFormat | undefined {
  return TRACE_FORMATS.find((format) => format.name === name);
}
