import {
  asAmount,
  asObject,
  asObjects,
  asString,
  type JsonObject,
  parseJsonObject,
} from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { type StepResult, withExitCode } from '../builder/builder.js';
import { addMetrics } from '../builder/totals.js';
import { asTimestamp, contentAsText, readMetrics, type StepMetrics } from '../builder/values.js';
import type { Step, Trajectory } from '../trace.js';
import type { TraceFormat } from './format.js';
import { MessageReader } from './messages.js';

const ROWS = new Set<unknown>(['session_meta', 'turn_context', 'response_item', 'event_msg']);
const COUNTS = ['prompt_tokens', 'cached_tokens', 'completion_tokens'] as const;
const HEADER_CHARS = 400;
const REFUSAL =
  /^(apply_patch verification failed|failed to parse function arguments|unsupported call|Script failed\n|(Command|Tool call) blocked by PreToolUse hook)/;

export const codex: TraceFormat = {
  name: 'codex',
  title: 'Codex',
  recognises: (row) =>
    isRecord(row) && ((ROWS.has(row.type) && isRecord(row.payload)) || isLegacyHeader(row.session ?? row)),
  read: (values) => readCodex(rowsOf(values)),
  sessionOf(values) {
    // A fork opens with its own heading, and then that of the session which it copies.
    const [own = {}, copied = {}] = sessionHeaders(rowsOf(values));
    const { subagent } = asObject(own.source);
    const spawner = asObject(asObject(subagent).thread_spawn).parent_thread_id ?? own.parent_thread_id;
    const other = (id: unknown) => (id === own.id ? undefined : asString(id));
    return {
      id: asString(own.id),
      parent: other(spawner ?? (subagent ? own.session_id : undefined)),
      forkedFrom: other(own.forked_from_id ?? copied.id),
      hasLocalIds: true,
    };
  },
};

function isLegacyHeader(value: unknown): boolean {
  const heading = asObject(value);
  return !heading.type && ['id', 'timestamp', 'instructions'].every((key) => key in heading);
}

/** The first versions wrote a heading and then bare items, on a line each or as `{session, items}`. */
function rowsOf(values: unknown[]): JsonObject[] {
  const [first = {}, ...rest] = asObjects(values);
  const { session = first, items = rest } = first;
  if (!isLegacyHeader(session)) return asObjects(values);
  return [
    { type: 'session_meta', payload: session },
    ...asObjects(items).map((payload) => ({ type: 'response_item', payload })),
  ];
}

function sessionHeaders(rows: readonly JsonObject[]): JsonObject[] {
  return rows.filter(({ type }) => type === 'session_meta').map(({ payload }) => asObject(payload));
}

/** A Codex rollout. Its `event_msg` rows repeat the messages, so only their token counts are read. */
function readCodex(rows: readonly JsonObject[]): Trajectory {
  const reader = new MessageReader(readCodexOutput);
  const { steps } = reader.trace;
  const counts: TokenCount[] = [];
  const [meta = {}] = sessionHeaders(rows);
  const ownStart = asAmount(meta.subagent_history_start_ordinal) ?? 0;
  let [inherited, total]: [number, StepMetrics?] = [0];
  for (const row of rows) {
    const payload = asObject(row.payload);
    const timestamp = asTimestamp(row.timestamp);
    const isInherited = typeof row.ordinal === 'number' && row.ordinal < ownStart;
    // A list of tools that has a role, as a message does.
    if (payload.type === 'additional_tools') continue;
    if (row.type === 'turn_context') reader.model = asString(payload.model) ?? reader.model;
    else if (row.type === 'response_item') reader.read(payload, timestamp);
    else if (row.type === 'compacted')
      reader.addMessage('system', contentAsText(payload.message) || 'Context compacted', timestamp);
    else if (payload.type === 'token_count') {
      const count = newCount(asObject(payload.info), total);
      total = count?.total ?? total;
      if (count && !isInherited) counts.push({ ...count, stepsBefore: steps.length });
    }
    if (isInherited) inherited = steps.length;
  }
  for (const step of steps.slice(0, inherited)) step.is_copied_context = true;
  assignCounts(counts, steps);
  return reader.trace.finish({ name: 'codex', version: asString(meta.cli_version), session: asString(meta.id) });
}

/** The tokens of one model call, and of its session so far. */
interface TokenCount {
  last: StepMetrics;
  total: StepMetrics;
  stepsBefore: number;
}

/** Most versions write a count twice. The total may start from that of another session, or start over. */
function newCount(info: JsonObject, before?: StepMetrics): Omit<TokenCount, 'stepsBefore'> | undefined {
  const last = readMetrics(info.last_token_usage);
  const total = readMetrics(info.total_token_usage) ?? (last && addMetrics(before, last));
  if (!total || COUNTS.every((key) => (total[key] ?? 0) === (before?.[key] ?? 0))) return undefined;
  const growth = COUNTS.map((key) => [key, Math.max(0, (total[key] ?? 0) - (before?.[key] ?? 0))]);
  return { total, last: last ?? Object.fromEntries(growth) };
}

/**
 * Gives each reply its count, which some versions write before the reply and some after. A count with no reply,
 * as of a compaction, gets a step of its own, so that a fork's copy of it can be told from the fork's own calls.
 */
function assignCounts(counts: readonly TokenCount[], steps: Step[]): void {
  const isReply = (step: Step) => step.source === 'agent' && !step.is_copied_context;
  const comesFirst =
    (counts.at(-1)?.stepsBefore ?? 0) <= steps.findLastIndex(isReply) &&
    (counts[0]?.stepsBefore ?? 0) <= steps.findIndex(isReply);
  const stepsWithoutReply = new Map<number, Step[]>();
  for (const [index, { last, total, stepsBefore }] of counts.entries()) {
    const reply = comesFirst
      ? steps.slice(stepsBefore, counts[index + 1]?.stepsBefore).find(isReply)
      : steps.slice(counts[index - 1]?.stepsBefore, stepsBefore).findLast(isReply);
    const step: Step = reply ?? { step_id: 0, source: 'system', message: 'A model call that left no reply' };
    step.metrics = last;
    step.extra = { reply_id: COUNTS.flatMap((key) => [total[key], last[key]]).join(' ') };
    if (!reply) stepsWithoutReply.set(stepsBefore, [...(stepsWithoutReply.get(stepsBefore) ?? []), step]);
  }
  for (const [place, added] of [...stepsWithoutReply].reverse()) steps.splice(place, 0, ...added);
  for (const [index, step] of steps.entries()) step.step_id = index + 1;
}

/** A command's exit code and time are in a JSON wrapper or in lines above its output, by tool and version. */
export function readCodexOutput(output: unknown): Pick<StepResult, 'content' | 'extra'> {
  const content = contentAsText(output);
  const wrapper = /^\{\s*"output"/.test(content) ? parseJsonObject(content) : undefined;
  const { exit_code: code, duration_seconds: seconds } = asObject(wrapper?.metadata);
  if (typeof code === 'number') {
    return { content: withExitCode(contentAsText(wrapper?.output), code), extra: exitDetails(code, seconds) };
  }
  if (REFUSAL.test(content)) return { content, extra: { is_error: true } };
  const header = /^(?:Chunk ID|Exit code|Wall time):.*?^Output:/ms.exec(content.slice(0, HEADER_CHARS));
  if (header?.index !== 0) return { content };
  const exit = /^(?:Exit code:|Process exited with code) (-?\d+)/m.exec(header[0])?.[1];
  return { content, extra: exitDetails(Number(exit ?? 0), /^Wall time: ([\d.]+)/m.exec(header[0])?.[1]) };
}

function exitDetails(code: number, seconds: unknown): StepResult['extra'] {
  const duration = asAmount(seconds);
  return { is_error: code !== 0, duration_ms: duration && Math.round(duration * 1000) };
}
