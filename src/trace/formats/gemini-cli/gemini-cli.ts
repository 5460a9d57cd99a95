// Gemini CLI's sessions and checkpoints. A session does not record side calls, such as a web search's, so its tokens
// can be fewer than those that the CLI prints.

import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { asCount, asObject, asObjects, asString, type JsonObject } from '../../../support/formats/lenient-json.js';
import { isRecord } from '../../../support/formats/schema.js';
import { appendStepText, TraceBuilder } from '../../builder/builder.js';
import { asTimestamp, contentAsText, millisecondsBetween, type StepMetrics } from '../../builder/values.js';
import type { Step, Trajectory } from '../../trace.js';
import type { TraceFormat } from '../format.js';
import { stampBeforeCalls, startOfCall } from './times.js';

const NAME = 'gemini-cli';
const SHELL = 'run_shell_command';
/** It follows whatever the command printed. The newer versions leave it out when it is 0. */
const EXIT_CODE = /^Exit Code: (-?\d+)$/gm;

/** A recorded session: one JSON object, or in later versions a row for each message and each change to one. */
export const geminiSession: TraceFormat = {
  name: NAME,
  title: 'Gemini CLI',
  recognises(value) {
    const row = asObject(value);
    const isSaid = ({ type }: JsonObject) => type === 'user' || type === 'gemini';
    const messages = asObjects(asObject(row.$set ?? row).messages);
    if (row.sessionId || row.$set) return messages.some(isSaid);
    if ([row, ...messages].some(({ type }) => type === 'gemini')) return 'content' in row || messages.length > 0;
    return isSaid(row) && 'id' in row && 'timestamp' in row && 'content' in row;
  },
  read: (values) => readMessages(latestMessages(asObjects(values)), asString(asObject(values[0]).sessionId)),
  sessionOf([first], file) {
    const { sessionId, kind } = asObject(first);
    if (kind !== 'subagent') return { id: asString(sessionId) };
    // A sub-agent's log is in a folder named after its parent. Before that, it shared its parent's id and folder.
    const folder = path.basename(path.dirname(file));
    if (folder === 'chats') return { id: path.parse(file).name, parent: asString(sessionId) };
    return { id: asString(sessionId), parent: folder };
  },
};

/** The history that `/chat save`, `/chat share` or a checkpoint before an edit wrote. It has no times or tokens. */
export const geminiCheckpoint: TraceFormat = {
  name: 'gemini-cli-checkpoint',
  title: 'Gemini CLI',
  recognises: (value) => turnsIn(value).some(({ role, parts }) => (role === 'user' || role === 'model') && parts),
  read: ([value]) => readMessages(turnsIn(value).map(({ role, parts }) => ({ type: role, content: parts }))),
  // One is written before every edit, and repeats the session up to there.
  ownersOf(file) {
    const chats = path.join(file, '..', '..', 'chats');
    if (path.basename(path.dirname(file)) !== 'checkpoints' || !existsSync(chats)) return [];
    return readdirSync(chats).map((name) => path.join(chats, name));
  },
};

function turnsIn(value: unknown): JsonObject[] {
  const { clientHistory, history } = asObject(value);
  return asObjects(clientHistory ?? history ?? value);
}

/**
 * Every message as it was last recorded. What was rewound was still paid for, so it stays. `$set` and `$patch` show
 * the history as it was later masked or compressed, so they replace nothing.
 */
function latestMessages(rows: JsonObject[]): JsonObject[] {
  const messages = new Map<unknown, JsonObject>();
  for (const row of rows) {
    if (row.$rewindTo) messages.set(row, { content: 'The conversation was rewound to an earlier message.' });
    else if (row.id && row.type) messages.set(row.id, row);
    for (const message of asObjects(asObject(row.$set ?? row).messages)) {
      if (!messages.has(message.id)) messages.set(message.id ?? message, message);
    }
  }
  return [...messages.values()];
}

function readMessages(messages: JsonObject[], session?: string): Trajectory {
  const reader = new SessionReader();
  for (const message of messages) reader.read(message);
  return reader.trace.finish({ name: NAME, session });
}

/** A call and its result may each be recorded twice: in a reply's `toolCalls`, and among the parts of a message. */
class SessionReader {
  readonly trace = new TraceBuilder();
  readonly #called = new Set<unknown>();
  readonly #answered = new Set<unknown>();

  read(message: JsonObject): void {
    const parts = partsOf(message.content);
    const timestamp = asTimestamp(message.timestamp);
    if (message.type === 'gemini' || message.type === 'model') {
      this.#reply(message, parts, timestamp);
      return;
    }
    const responses = asObjects(parts.map(({ functionResponse }) => functionResponse));
    for (const response of responses) {
      const isAsked = response.id === undefined || this.#called.has(response.id);
      if (!this.#answered.has(response.id)) this.#answer(isAsked ? asString(response.id) : undefined, response);
    }
    const words = responses.length > 0 ? partsText(parts.filter(({ text }) => text)) : partsText(parts);
    // Early versions mark each round of results with a message of this kind.
    if (!words || words.startsWith('[Function Response: ')) return;
    this.trace.addStep(message.type === 'user' ? 'user' : 'system', words, timestamp);
  }

  #reply(message: JsonObject, parts: JsonObject[], timestamp?: string): void {
    const calls = asObjects(message.toolCalls ?? parts.map(({ functionCall }) => functionCall));
    const isRepeat = calls.length > 0 && calls.every(({ id }) => this.#called.has(id));
    if (isRepeat && !message.tokens && !message.toolCalls) return;
    const step = this.trace.addStep('agent', partsText(parts.filter(({ thought }) => !thought)), timestamp);
    step.model_name = asString(message.model);
    step.metrics = readTokens(message.tokens);
    if (message.id) step.extra = { reply_id: `${message.id} ${timestamp}` };
    appendStepText(step, 'reasoning_content', partsText(parts.filter(({ thought }) => thought)));
    for (const { subject, description } of asObjects(message.thoughts)) {
      appendStepText(step, 'reasoning_content', [subject, description].filter(Boolean).join(': '));
    }
    for (const call of calls) this.#call(step, call);
  }

  #call(step: Step, call: JsonObject): void {
    const added = this.trace.addCall(step, asString(call.id), asString(call.name), call.args);
    stampBeforeCalls(step);
    if (call.id) this.#called.add(call.id);
    const isFailed = call.status === 'error' || call.status === 'cancelled';
    if (!call.result && !isFailed) return;
    const parts = partsOf(call.result);
    const responses = asObjects(parts.map(({ functionResponse }) => functionResponse));
    const own = responses.find((each) => each.id === call.id) ?? responses[0];
    const output = partsText(parts) || contentAsText(call.resultDisplay);
    const elapsed = millisecondsBetween(startOfCall(added, step), call.timestamp);
    this.#answer(added.tool_call_id, own ?? { name: call.name, response: { output } }, isFailed, elapsed);
  }

  #answer(id: string | undefined, { name, response }: JsonObject, isFailed = false, duration_ms?: number): void {
    const { output, error, content: words } = asObject(response);
    const content = contentAsText(error ?? output ?? words ?? response);
    const code = name === SHELL ? [...content.matchAll(EXIT_CODE)].at(-1)?.[1] : undefined;
    this.trace.addResult(id, content, { is_error: isFailed || Boolean(error) || Number(code ?? 0) !== 0, duration_ms });
    if (id) this.#answered.add(id);
  }
}

function partsOf(content: unknown): JsonObject[] {
  return asObjects([content].flat().map((part) => (typeof part === 'string' ? { text: part } : part)));
}

function partsText(parts: JsonObject[]): string {
  const mediaOf = ({ inlineData, fileData }: JsonObject) => asString(asObject(inlineData ?? fileData).mimeType);
  return parts.flatMap((part) => asString(part.text) ?? (mediaOf(part) ? `[${mediaOf(part)}]` : [])).join('\n');
}

/** The input includes the cache. Thoughts and what the provider's own tools read are counted apart. */
function readTokens(tokens: unknown): StepMetrics | undefined {
  if (!isRecord(tokens)) return undefined;
  const count = (key: string) => asCount(tokens[key]) ?? 0;
  return {
    prompt_tokens: count('input') + count('tool'),
    cached_tokens: count('cached'),
    completion_tokens: count('output') + count('thoughts'),
  };
}
