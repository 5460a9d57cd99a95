import path from 'node:path';
import { asAmount, asId, asObject, asObjects, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { TraceBuilder } from '../builder/builder.js';
import { asTimestamp, contentAsText, millisecondsBetween, type StepMetrics } from '../builder/values.js';
import type { Step, Trajectory } from '../trace.js';
import { statedTotals, usageOfReply } from './claude-code-usage.js';
import type { SessionIdentity, TraceFormat } from './format.js';
import { readReply, splitResults } from './messages.js';

/** Anthropic's ids are unique. A gateway may give the same id to replies of different sessions. */
const ANTHROPIC_ID = /^msg_\w{20,}$/;

/** Qwen Code's rows are alike, but their messages have `parts`. */
const isMessageRow = (row: unknown): row is JsonObject =>
  isRecord(row) && (row.type === 'user' || row.type === 'assistant') && isRecord(row.message) && !row.message.parts;
const isStreamRow = (row: unknown) =>
  isMessageRow(row) && !('sessionId' in row) && !('parentUuid' in row) && 'session_id' in row;

export const claudeCode: TraceFormat = {
  name: 'claude-code',
  title: 'Claude Code',
  recognises: (value) => [value].flat().some((row) => isMessageRow(row) && !isStreamRow(row)),
  read: (values) => readClaudeCode(asObjects(values.flat())),
  sessionOf,
};

/** What `claude --print --verbose` prints: a row on each line for `stream-json`, and a list of them for `json`. */
export const claudeCodeStream: TraceFormat = {
  name: 'claude-code-stream',
  title: 'Claude Code',
  isStream: true,
  recognises: (value) => [value].flat().some(isStreamRow),
  read: (values) => readClaudeCode(asObjects(values.flat())),
  sessionOf: (values) => ({
    id: asString(asObjects(values.flat()).find((row) => row.session_id)?.session_id),
    hasRunningTotals: true,
  }),
};

/** A sub-agent's log is at any depth of `<session>/subagents/`, or in older versions beside the session's. */
function sessionOf(values: unknown[], file: string): SessionIdentity {
  const row = values.flat().find(isMessageRow) ?? {};
  const { name, dir } = path.parse(file);
  const id = asString(row.sessionId);
  const agent = asId(row.agentId) ?? name.replace(/^agent-/, '');
  const folders = dir.split(path.sep);
  const above = folders[folders.lastIndexOf('subagents') - 1];
  if (row.isSidechain && id !== name) return { id: agent, parent: id && !id.startsWith('agent-') ? id : above };
  if (above && name.startsWith('agent-')) return { id: agent, parent: above };
  const forkedFrom = asString(asObject(row.forkedFrom).sessionId);
  // A resumed session opens with the rows of another, and only its file's name has its own id.
  const isResumed = id !== name && /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(name);
  return isResumed ? { id: name, forkedFrom: forkedFrom ?? id } : { id, forkedFrom };
}

/** A session, with the sub-agents that are among its own rows. */
function readClaudeCode(rows: JsonObject[]): Trajectory {
  const threads = splitThreads(rows);
  // A sub-agent's own file has no main thread.
  const [mainKey = ''] = threads.get('')?.some(({ message }) => message) ? [''] : [...threads.keys()].filter(Boolean);
  const main = new Thread(threads.get(mainKey) ?? []);
  threads.delete(mainKey);
  for (const [id, own] of threads) {
    const thread = new Thread(own);
    main.trace.nestSubAgent(thread.finish(), id, main.callThatStarted(id, thread.trace.steps[0]?.message));
  }
  return main.finish(statedTotals(rows));
}

/** The main thread is under the empty key. Early versions name no sub-agent, so its first row stands for it. */
function splitThreads(rows: JsonObject[]): Map<string, JsonObject[]> {
  const threads = new Map<string, JsonObject[]>();
  const threadOfRow = new Map<unknown, string>();
  for (const row of rows) {
    // A resumed session repeats rows.
    if (threadOfRow.has(row.uuid)) continue;
    const key = row.isSidechain
      ? (asId(row.agentId) ?? threadOfRow.get(row.parentUuid) ?? `sub-agent-${threads.size}`)
      : (asId(row.parent_tool_use_id) ?? '');
    if (row.uuid) threadOfRow.set(row.uuid, key || `sub-agent-${threads.size}`);
    if (!row.message && row.subtype !== 'compact_boundary' && row.type !== 'cost-state' && !blockingHookError(row))
      continue;
    if (!threads.has(key)) threads.set(key, []);
    threads.get(key)?.push(row);
  }
  return threads;
}

/** The model is told this, though no message holds it. */
function blockingHookError(row: JsonObject): string | undefined {
  const { type, hookName, blockingError } = asObject(row.attachment);
  if (type !== 'hook_blocking_error') return undefined;
  return `${contentAsText(hookName)} hook: ${contentAsText(asObject(blockingError).blockingError)}`;
}

function replyIdOf({ message, requestId, uuid, timestamp }: JsonObject, metrics?: StepMetrics): string | undefined {
  const id = asString(asObject(message).id) ?? '';
  if (ANTHROPIC_ID.test(id)) return id;
  // Some forks give each row a new uuid, and keep its time.
  const mark = asString(requestId ?? timestamp ?? uuid);
  return mark && `${id} ${mark} ${metrics?.prompt_tokens}`;
}

class Thread {
  readonly trace = new TraceBuilder();
  /** The call that started each sub-agent, by its id. */
  readonly #startedBy = new Map<string, string>();
  readonly #replies = new Map<unknown, Step>();
  readonly #calledAt = new Map<unknown, unknown>();
  readonly #prompts = new Map<string, unknown>();

  constructor(private readonly rows: JsonObject[]) {
    for (const row of rows) {
      const message = asObject(row.message);
      const timestamp = asTimestamp(row.timestamp);
      const objection = blockingHookError(row);
      if (objection) this.trace.addStep('system', objection, timestamp);
      else if (row.subtype === 'compact_boundary') this.trace.addStep('system', 'Conversation compacted', timestamp);
      else if (row.type === 'cost-state') this.#noteCost(row);
      else if (row.type === 'user') this.#readUserRow(row, message, timestamp);
      else if (message.model === '<synthetic>') this.trace.addStep('system', contentAsText(message.content), timestamp);
      else if (row.type === 'assistant') this.#readReplyRow(row, message, timestamp);
    }
  }

  callThatStarted(id: string, prompt: string | undefined): string {
    const callId = this.#startedBy.get(id) ?? [...this.#prompts].find(([, each]) => each === prompt)?.[0] ?? id;
    this.#prompts.delete(callId);
    return callId;
  }

  finish(stated?: StepMetrics): Trajectory {
    const [{ version, sessionId, session_id } = {}] = this.rows;
    const session = asString(sessionId ?? session_id);
    return this.trace.finish({ name: 'claude-code', version: asString(version), session, stated });
  }

  /** One reply spans several rows, each with its usage so far. */
  #readReplyRow(row: JsonObject, message: JsonObject, timestamp?: string): void {
    const step = this.#replies.get(message.id) ?? this.trace.addStep('agent', '', timestamp);
    if (message.id) this.#replies.set(message.id, step);
    const before = step.metrics;
    readReply(this.trace, step, message);
    step.metrics = usageOfReply(row, before);
    step.extra ??= { reply_id: replyIdOf(row, step.metrics) };
    for (const { type, id, input } of asObjects(message.content)) {
      if (type !== 'tool_use' || typeof id !== 'string') continue;
      this.#calledAt.set(id, timestamp);
      const { prompt } = asObject(input);
      if (prompt) this.#prompts.set(id, prompt);
    }
  }

  /** A fork counts on from this cost. */
  #noteCost({ totalCostUSD }: JsonObject): void {
    const extra = this.trace.steps.findLast(({ source }) => source === 'agent')?.extra;
    if (extra) extra.cost_so_far = asAmount(totalCostUSD);
  }

  #readUserRow(row: JsonObject, message: JsonObject, timestamp?: string): void {
    const { results, words } = splitResults(message.content);
    const details = asObject(row.toolUseResult);
    for (const result of results) {
      const id = asId(result.tool_use_id);
      const elapsed = millisecondsBetween(this.#calledAt.get(id), timestamp);
      const duration_ms = asAmount(details.durationMs ?? details.totalDurationMs ?? elapsed);
      this.trace.addResult(id, contentAsText(result.content), { is_error: result.is_error === true, duration_ms });
      const agent = asId(details.agentId);
      if (agent && id && !this.#startedBy.has(agent)) this.#startedBy.set(agent, id);
    }
    if (results.length === 0 || words) this.trace.addStep(row.isCompactSummary ? 'system' : 'user', words, timestamp);
  }
}
