import type { ResponseStreamEvent } from 'openai/resources/responses/responses';
import {
  asObject,
  asObjects,
  countOrZero,
  type JsonObject,
  stringOrEmpty,
} from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { textOfParts } from '../content-text.js';
import type { ModelToolCall } from '../model.js';
import { ConnectionError, ServerError } from '../transport/errors.js';
import { statedDollars } from '../usage/price.js';
import { type FinishReason, type ReplyStop, readFinishReason, replyStopOf } from './finish-reason.js';
import type { ReplyParts, ReplyReader, SentToolCall, TokenCounts } from './protocol.js';
import { argumentsText } from './tool-calls.js';

/** The call that an item makes, if it makes one. A built-in tool, such as `local_shell`, is named after its type. */
export function toolCallOfItem(item: JsonObject): SentToolCall | undefined {
  const type = stringOrEmpty(item.type);
  if (!type.endsWith('_call') || !(item.call_id || type === 'function_call')) return undefined;
  return {
    id: stringOrEmpty(item.call_id),
    name: stringOrEmpty(item.name ?? (type === 'function_call' ? '' : type.replace(/_call$/, ''))),
    arguments: argumentsText(item.arguments ?? item.input ?? item.action ?? item.operation),
    isFreeform: type === 'custom_tool_call',
  };
}

export function textOfItems(items: JsonObject[]): string {
  return paragraphs(items.filter(({ type }) => type === 'message').map((item) => textOfParts(item.content)));
}

function reasoningOf(items: JsonObject[]): string {
  const thoughts = items.filter(({ type }) => type === 'reasoning');
  const summaryOf = (item: JsonObject) => paragraphs(asObjects(item.summary).map(({ text }) => stringOrEmpty(text)));
  return paragraphs(thoughts.map((item) => textOfParts(item.content) || summaryOf(item)));
}

function paragraphs(texts: string[]): string {
  return texts.filter(Boolean).join('\n\n');
}

/** Assembles a reply of the Responses API. */
export class ResponsesReader implements ReplyReader {
  /** Stays false through hidden reasoning, which may be silent for many minutes. */
  hasBegun = false;
  tokens: TokenCounts | undefined;
  private finishReason: FinishReason | undefined;
  private deltaChars = 0;
  /** For servers whose last event does not repeat the output. */
  private readonly streamed = new Map<unknown, JsonObject>();
  private final: JsonObject[] = [];
  private hasText = false;

  constructor(private readonly onText: (text: string) => void) {}

  get stop(): ReplyStop | undefined {
    if (!this.finishReason) return undefined;
    const parts = this.items().flatMap(({ content }) => asObjects(content));
    const refusal = parts.map((part) => stringOrEmpty(part.refusal)).join('');
    return replyStopOf(this.finishReason, { hasText: this.hasAnswer, hasCalls: this.hasCalls, refusal });
  }

  get hasAnswer(): boolean {
    return this.hasCalls || /\S/.test(textOfItems(this.items()));
  }

  get hasReasoned(): boolean {
    return this.items().some(({ type }) => type === 'reasoning');
  }

  /** A compacted history counts too, as its sender goes on from it. */
  private get hasCalls(): boolean {
    return this.items().some(({ type }) => type && type !== 'message' && type !== 'reasoning');
  }

  get outputChars(): number {
    const items = this.items();
    const calls = items.map((item) => stringOrEmpty(item.name) + argumentsText(item.arguments ?? item.input)).join('');
    return Math.max(this.deltaChars, (textOfItems(items) + reasoningOf(items) + calls).length);
  }

  add(event: JsonObject): void {
    const type = event.type as ResponseStreamEvent['type'] | undefined;
    const delta = stringOrEmpty(event.delta);
    const key = event.output_index ?? event.item_id ?? asObject(event.item).id;
    const item = this.streamed.get(key);
    this.deltaChars += delta.length;
    if (delta) this.hasBegun = true;
    switch (type) {
      case 'response.output_item.added':
      case 'response.output_item.done':
        this.streamed.set(key, asObject(event.item));
        if (asObject(event.item).type !== 'reasoning') this.hasBegun = true;
        break;
      case 'response.output_text.delta':
        this.streamed.set(key, {
          type: 'message',
          role: 'assistant',
          ...item,
          content: textOfParts(item?.content) + delta,
        });
        // Each message item is a paragraph of the reply.
        if (delta) this.onText(this.hasText && !textOfParts(item?.content) ? `\n\n${delta}` : delta);
        this.hasText ||= delta !== '';
        break;
      case 'response.function_call_arguments.delta':
        if (item) item.arguments = stringOrEmpty(item.arguments) + delta;
        break;
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        this.conclude({ status: type.replace('response.', ''), ...asObject(event.response) });
        break;
      default:
        if (Array.isArray(event.output)) this.conclude(event);
    }
  }

  finish(toToolCall: (call: SentToolCall) => ModelToolCall): ReplyParts {
    const toolCalls: ModelToolCall[] = [];
    const items = this.items().map((item) => {
      const sent = toolCallOfItem(item);
      if (!sent) return item;
      const { arguments: input, name, ...rest } = item;
      const call = toToolCall(sent);
      toolCalls.push(call);
      // The name and arguments are filled in again from `toolCalls`.
      return { ...rest, call_id: call.id };
    });
    const needsReplay = items.some((item) => item.type === 'reasoning' || item.phase);
    return {
      content: textOfItems(items),
      toolCalls,
      reasoning: reasoningOf(items),
      replayData: needsReplay ? items : undefined,
    };
  }

  private items(): JsonObject[] {
    return this.final.length > 0 ? this.final : [...this.streamed.values()];
  }

  private conclude(response: JsonObject): void {
    this.hasBegun = true;
    this.final = asObjects(response.output);
    if (isRecord(response.usage)) this.tokens = readTokens(response.usage);
    const status = stringOrEmpty(response.status) || 'completed';
    if (status === 'failed') throw new ServerError(response.error ?? 'the response failed');
    if (status !== 'completed' && status !== 'incomplete') throw new ConnectionError(`the response ended as ${status}`);
    const reason = asObject(response.incomplete_details).reason || (status === 'incomplete' ? 'length' : undefined);
    this.finishReason = readFinishReason(reason, this.hasAnswer);
  }
}

function readTokens(usage: JsonObject): TokenCounts {
  const details = asObject(usage.input_tokens_details);
  return {
    input: countOrZero(usage.input_tokens),
    cached: countOrZero(details.cached_tokens),
    cacheWrite: countOrZero(details.cache_write_tokens),
    output: countOrZero(usage.output_tokens),
    dollars: statedDollars(usage),
  };
}
