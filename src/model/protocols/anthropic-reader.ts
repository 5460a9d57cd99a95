import type { RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages/messages';
import {
  asObject,
  asObjects,
  countOrZero,
  type JsonObject,
  stringOrEmpty,
} from '../../support/formats/lenient-json.js';
import type { ModelToolCall } from '../model.js';
import { statedDollars } from '../usage/price.js';
import { type FinishReason, type ReplyStop, readFinishReason, replyStopOf } from './finish-reason.js';
import type { ReplyParts, ReplyReader, SentToolCall, TokenCounts } from './protocol.js';
import { argumentsText } from './tool-calls.js';

/** The fields of a block that deltas add to. */
const GROWING_FIELDS = ['text', 'thinking', 'signature', 'partial_json'] as const;

export function isThinking({ type }: { type?: unknown }): boolean {
  return type === 'thinking' || type === 'redacted_thinking';
}

/** Assembles a reply of the Messages API. */
export class AnthropicReader implements ReplyReader {
  /** Stays false through hidden thinking, which may be silent for many minutes. */
  hasBegun = false;
  hasBlankReason = false;
  private finishReason: FinishReason | undefined;
  private refusal = '';
  private dollars: number | undefined;
  private readonly counts: Record<string, number> = {};
  private readonly blocks: JsonObject[] = [];
  private readonly byIndex = new Map<unknown, JsonObject>();

  constructor(
    private readonly onText: (text: string) => void,
    private readonly expectsReason = () => false,
  ) {}

  get tokens(): TokenCounts {
    const { input_tokens: uncached = 0, output_tokens: output = 0 } = this.counts;
    const { cache_read_input_tokens: cached = 0, cache_creation_input_tokens: cacheWrite = 0 } = this.counts;
    const { ephemeral_1h_input_tokens: cacheWriteHour } = this.counts;
    return { input: uncached + cached + cacheWrite, cached, cacheWrite, cacheWriteHour, output, dollars: this.dollars };
  }

  get stop(): ReplyStop | undefined {
    if (!this.finishReason) return undefined;
    return replyStopOf(
      this.finishReason,
      { hasText: this.hasAnswer, hasCalls: this.hasCalls, refusal: this.refusal },
      this.expectsReason(),
    );
  }

  get hasFinishReason(): boolean {
    return Boolean(this.finishReason?.text);
  }

  get hasAnswer(): boolean {
    return this.hasCalls || this.blocks.some(({ text }) => /\S/.test(stringOrEmpty(text)));
  }

  get hasReasoned(): boolean {
    return this.blocks.some(isThinking);
  }

  private get hasCalls(): boolean {
    return this.blocks.some(({ type }) => type === 'tool_use');
  }

  get outputChars(): number {
    const texts = this.blocks.flatMap((block) => [block.text, block.thinking, block.name, argumentsOf(block)]);
    return texts.map(stringOrEmpty).join('').length;
  }

  add(event: JsonObject): void {
    switch (event.type as RawMessageStreamEvent['type'] | undefined) {
      case 'message_start':
        // Its output count is a placeholder, and so is any cost.
        this.addCounts({ ...asObject(asObject(event.message).usage), output_tokens: 0 });
        this.dollars = undefined;
        break;
      case 'content_block_start':
        this.byIndex.set(event.index, this.open(asObject(event.content_block)));
        break;
      case 'content_block_delta':
        this.extend(event.index, asObject(event.delta));
        break;
      case 'message_delta':
        this.addCounts(asObject(event.usage));
        if (asObject(event.delta).stop_reason) this.conclude(asObject(event.delta));
        break;
      default:
        if (!Array.isArray(event.content)) break;
        for (const block of asObjects(event.content)) this.open(block);
        this.addCounts(asObject(event.usage));
        this.hasBlankReason = !event.stop_reason && 'stop_reason' in event;
        this.conclude(event);
    }
  }

  finish(toToolCall: (call: SentToolCall) => ModelToolCall): ReplyParts {
    const ofType = (wanted: string) => this.blocks.filter(({ type }) => type === wanted);
    const thoughts = ofType('thinking').map(({ thinking }) => stringOrEmpty(thinking));
    const layout = this.blocks.flatMap(toReplayed);
    return {
      content: ofType('text')
        .map(({ text }) => stringOrEmpty(text))
        .join(''),
      toolCalls: ofType('tool_use').map((block) =>
        toToolCall({ id: stringOrEmpty(block.id), name: stringOrEmpty(block.name), arguments: argumentsOf(block) }),
      ),
      reasoning: thoughts.filter(Boolean).join('\n\n'),
      replayData: layout.some(isThinking) ? layout : undefined,
    };
  }

  private open(sent: JsonObject): JsonObject {
    const block = { ...sent };
    this.blocks.push(block);
    if (!isThinking(block)) this.hasBegun = true;
    if (block.type === 'text') this.onText(stringOrEmpty(block.text));
    return block;
  }

  private extend(index: unknown, delta: JsonObject): void {
    const block = this.byIndex.get(index) ?? this.open({ type: stringOrEmpty(delta.type).replace(/_delta$/, '') });
    this.byIndex.set(index, block);
    for (const field of GROWING_FIELDS) {
      if (typeof delta[field] === 'string') block[field] = stringOrEmpty(block[field]) + delta[field];
    }
    if (delta.thinking) this.hasBegun = true;
    if (block.type === 'text') this.onText(stringOrEmpty(delta.text));
  }

  /** Each count is a running total, and a later event may leave it out. */
  private addCounts(usage: JsonObject): void {
    const counts = Object.entries({ ...usage, ...asObject(usage.cache_creation) });
    for (const [name, value] of counts) if (countOrZero(value) > 0) this.counts[name] = countOrZero(value);
    this.dollars = statedDollars(usage) ?? this.dollars;
  }

  private conclude({ stop_reason, stop_details }: JsonObject): void {
    this.hasBegun = true;
    this.finishReason = readFinishReason(stop_reason, this.hasAnswer);
    if (this.finishReason.means === 'refused') this.refusal = stringOrEmpty(asObject(stop_details).explanation);
    // In plain JSON, a call that was cut off comes with the arguments that it had so far, as if they were whole.
    if (this.finishReason.means === 'length') delete this.blocks.at(-1)?.input;
  }
}

/** A streamed call opens with `{}` for its input, whatever follows. */
function argumentsOf({ partial_json, input }: JsonObject): string {
  return stringOrEmpty(partial_json) || argumentsText(input).replace(/^\{\}$/, '');
}

/** A call keeps only its place, as it is filled in again from `toolCalls`. */
function toReplayed(block: JsonObject): JsonObject[] {
  if (isThinking(block)) return [block];
  if (block.type === 'text') return [{ type: 'text', text: stringOrEmpty(block.text) }];
  return block.type === 'tool_use' ? [{ type: 'tool_use' }] : [];
}
