import path from 'node:path';
import { asBoolean, asId, asObject, asObjects, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { appendStepText, type StepResult, TraceBuilder } from '../builder/builder.js';
import { asTimestamp, contentAsText, readMetrics } from '../builder/values.js';
import type { Step, Trajectory } from '../trace.js';
import type { TraceFormat } from './format.js';

type OutputReader = (output: unknown) => Pick<StepResult, 'content' | 'extra'>;

const ROLES = new Set<unknown>(['system', 'developer', 'user', 'assistant', 'tool']);
const isMessage = (value: JsonObject) => ROLES.has(value.role) && ('content' in value || 'tool_calls' in value);

/** An OpenAI message list, bare or as `{messages}`. */
export const conversation: TraceFormat = {
  name: 'conversation',
  title: 'OpenAI message lists',
  isWholeInValue: true,
  recognises: (value) => asObjects(asObject(value).messages ?? value).some(isMessage),
  read: ([value]) => readConversation(value),
  ownersOf(file) {
    if (path.basename(file) === 'conversation.json') return [path.join(file, '..', 'trajectory.json')];
    // An OpenHands evaluation keeps each request, with the whole conversation so far, in `llm_completions/<instance>/`.
    const folder = path.join(file, '..', '..');
    return path.basename(folder) === 'llm_completions' ? [path.join(folder, '..', 'output.jsonl')] : [];
  },
};

/** The same, with a message on each line. */
export const messageRows: TraceFormat = {
  name: 'messages',
  title: conversation.title,
  recognises: (row) => isMessage(asObject(row)),
  read: readConversation,
};

function readConversation(value: unknown): Trajectory {
  const { messages = value, system, model, tools, usage } = asObject(value);
  const reader = new MessageReader();
  if (system) reader.trace.addStep('system', contentAsText(system));
  for (const message of asObjects(messages)) reader.read(message, asTimestamp(message.timestamp));
  return reader.trace.finish({ name: 'unknown', model: asString(model), tools, stated: readMetrics(usage) });
}

/** Reads Chat Completions messages, Responses items and Anthropic messages, which other formats wrap. */
export class MessageReader {
  readonly trace = new TraceBuilder();
  model?: string;
  /** The reply that further Responses items belong to. A result or anyone else's message ends it. */
  #reply?: Step;

  constructor(private readonly readOutput: OutputReader = (output) => ({ content: contentAsText(output) })) {}

  /** Returns the agent's step, if the item was a part of one. */
  read(item: JsonObject, timestamp?: string): Step | undefined {
    const type = asString(item.type) ?? '';
    const role = asString(item.role)?.trim().toLowerCase();
    // Whatever its role is called, only the model makes calls.
    if (role === 'assistant' || asObjects(item.tool_calls).length > 0) {
      if (type !== 'message' || item.usage) this.#reply = undefined;
      const step = this.#openReply(timestamp);
      readReply(this.trace, step, item);
      return step;
    }
    if (type === 'reasoning') {
      const step = this.#openReply(timestamp);
      appendStepText(step, 'reasoning_content', contentAsText(item.content) || contentAsText(item.summary));
      return step;
    }
    if (type.endsWith('_call')) {
      const step = this.#openReply(timestamp);
      const given = item.arguments ?? item.action ?? { input: item.input };
      const name = asString(item.name) ?? type.replace(/_call$/, '');
      const call = this.trace.addCall(step, asId(item.call_id ?? item.id), name, given);
      // The provider runs a search itself, and no item answers it.
      if (type === 'web_search_call') this.trace.addResult(call.tool_call_id, contentAsText(item.status));
      return step;
    }
    if (type.endsWith('_call_output')) this.#readResult(item.call_id, item.output, item.is_error);
    else if (role === 'tool' || role === 'function') this.#readResult(item.tool_call_id, item.content, item.is_error);
    else if (role) this.#readMessage(role, item.content, timestamp);
    return undefined;
  }

  /** Adds a step that is not the agent's. */
  addMessage(source: 'system' | 'user', message: string, timestamp?: string): void {
    this.#reply = undefined;
    this.trace.addStep(source, message, timestamp);
  }

  #openReply(timestamp?: string): Step {
    this.#reply ??= Object.assign(this.trace.addStep('agent', '', timestamp), { model_name: this.model });
    return this.#reply;
  }

  #readResult(id: unknown, output: unknown, isError: unknown): void {
    this.#reply = undefined;
    const { content, extra } = this.readOutput(output);
    this.trace.addResult(
      asId(id),
      content,
      extra ?? (isError === undefined ? undefined : { is_error: asBoolean(isError) }),
    );
  }

  #readMessage(role: string, content: unknown, timestamp?: string): void {
    const { results, words } = splitResults(content);
    for (const result of results) this.#readResult(result.tool_use_id, result.content, result.is_error);
    if (results.length === 0 || words) this.addMessage(role === 'user' ? 'user' : 'system', words, timestamp);
  }
}

/** Anthropic puts tool results in a user's message, beside any words. */
export function splitResults(content: unknown): { results: JsonObject[]; words: string } {
  const results = asObjects(content).filter(({ type }) => type === 'tool_result');
  const rest = results.length > 0 ? asObjects(content).filter(({ type }) => type !== 'tool_result') : content;
  return { results, words: contentAsText(rest) };
}

/** Adds an assistant's message to its step. */
export function readReply(trace: TraceBuilder, step: Step, message: JsonObject): void {
  readReplyText(step, message);
  for (const block of asObjects(message.content)) {
    if (block.type === 'tool_use') trace.addCall(step, asId(block.id), asString(block.name), block.input);
  }
  for (const call of asObjects(message.tool_calls ?? [message.function_call])) {
    const { name, arguments: given, input } = asObject(call.function ?? call.custom ?? call);
    trace.addCall(step, asId(call.id), asString(name), given ?? input);
  }
  step.model_name = asString(message.model) ?? step.model_name;
  step.metrics = readMetrics(message.usage) ?? step.metrics;
}

/** Adds what an assistant's message says and thinks, without its calls. */
export function readReplyText(step: Step, { content, refusal, reasoning_content, reasoning }: JsonObject): void {
  appendStepText(step, 'reasoning_content', contentAsText(reasoning_content ?? reasoning));
  for (const part of Array.isArray(content) ? content : [contentAsText(content ?? refusal)]) {
    const type = isRecord(part) ? part.type : 'text';
    if (type === 'tool_use' || type === 'redacted_thinking') continue;
    appendStepText(
      step,
      type === 'thinking' || type === 'reasoning' ? 'reasoning_content' : 'message',
      contentAsText([part]),
    );
  }
}
