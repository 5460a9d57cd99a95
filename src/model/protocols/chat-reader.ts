import {
  asObject,
  asObjects,
  countOrZero,
  type JsonObject,
  stringOrEmpty,
  tryParseJson,
} from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { textOfParts } from '../content-text.js';
import type { ModelToolCall } from '../model.js';
import { reportsError, ServerError } from '../transport/errors.js';
import { statedDollars } from '../usage/price.js';
import {
  type FinishReason,
  isMoreSpecificReason,
  type ReplyStop,
  readFinishReason,
  replyStopOf,
} from './finish-reason.js';
import type { ReplyParts, ReplyReader, SentToolCall, TokenCounts } from './protocol.js';
import { argumentsText, newCallId } from './tool-calls.js';

/** DeepSeek and llama.cpp use the first; OpenRouter, Ollama and vLLM the second. */
export const REASONING_FIELDS = ['reasoning_content', 'reasoning'] as const;

interface GrowingCall extends SentToolCall {
  index: unknown;
  extraContent?: JsonObject;
  /** Its first piece had no id, and was passed on with this one. */
  givenId?: string;
}

/** Assembles a reply of the Chat Completions API. */
export class ChatReader implements ReplyReader {
  hasBegun = false;
  hasBlankReason = false;
  private finishReason: FinishReason | undefined;
  tokens: TokenCounts | undefined;
  private refusal = '';
  private content = '';
  private thinkingParts = '';
  private readonly calls: GrowingCall[] = [];
  /** For each piece of a call in the last event, the call that it belongs to. */
  private lastPieces: { call: GrowingCall; isFirst: boolean }[] = [];
  private readonly details: JsonObject[] = [];
  private readonly fields: JsonObject = {};

  constructor(
    private readonly onText: (text: string) => void,
    private readonly expectsReason = () => false,
  ) {}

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
    return this.hasCalls || /\S/.test(this.content);
  }

  get hasReasoned(): boolean {
    return this.details.length > 0 || this.reasoning() !== '';
  }

  private get hasCalls(): boolean {
    return this.calls.some((call) => call.name || call.arguments);
  }

  get outputChars(): number {
    const calls = this.calls.reduce((sum, call) => sum + call.name.length + call.arguments.length, 0);
    return this.content.length + this.reasoning().length + calls;
  }

  add(event: JsonObject): void {
    this.lastPieces = [];
    if (isRecord(event.usage)) this.tokens = readTokens(event.usage);
    const [choice] = asObjects(event.choices);
    if (!choice) return;
    if (reportsError(choice)) throw new ServerError(choice);
    this.hasBegun = true;
    const finishReason = finishReasonOf(choice);
    // Some servers put an empty `delta` in a plain reply, or repeat the `message` at the end of a stream.
    const isWhole = isRecord(choice.message) && (!choice.delta || Boolean(finishReason)) && this.outputChars === 0;
    const delta = asObject(isWhole ? choice.message : choice.delta);
    const text = textOfParts(delta.content) + stringOrEmpty(delta.refusal);
    this.content += text;
    this.refusal += stringOrEmpty(delta.refusal);
    this.onText(text);
    this.addReasoning(delta);
    for (const piece of asObjects(delta.tool_calls)) this.addToCall(piece, isWhole);
    this.hasBlankReason = isWhole && !finishReason && 'finish_reason' in choice;
    // A last chunk may say `stop` whatever the one before it said.
    const isSettled = this.finishReason && ['length', 'refused'].includes(this.finishReason.means);
    if ((finishReason || isWhole) && !isSettled) this.finishReason = readFinishReason(finishReason, this.hasAnswer);
  }

  /** A client fails at a call with no id, and joins the pieces of a stream by their index alone. */
  fillIn({ choices }: JsonObject): void {
    const { delta, message } = asObjects(choices)[0] ?? {};
    const streamed = asObjects(asObject(delta).tool_calls);
    const pieces = streamed.length > 0 ? streamed : asObjects(asObject(message).tool_calls);
    this.lastPieces.forEach(({ call, isFirst }, place) => {
      const piece = pieces[place] ?? {};
      if (isFirst && !call.id) call.givenId = newCallId();
      if (call.givenId) piece.id = isFirst ? call.givenId : undefined;
      if (pieces === streamed) piece.index = this.calls.indexOf(call);
    });
  }

  finish(toToolCall: (call: SentToolCall) => ModelToolCall): ReplyParts {
    const calls = this.calls
      .filter((sent) => sent.name || sent.arguments)
      .map((sent) => ({
        call: toToolCall({ ...sent, id: sent.givenId ?? sent.id }),
        extra_content: sent.extraContent,
      }));
    const signedCalls = calls.flatMap(({ call, extra_content }) =>
      extra_content ? [{ id: call.id, extra_content }] : [],
    );
    const fields = { ...this.fields, ...(this.details.length > 0 && { reasoning_details: this.details }) };
    return {
      content: this.content,
      toolCalls: calls.map(({ call }) => call),
      reasoning: this.reasoning(),
      replayData: Object.keys(fields).length > 0 || signedCalls.length > 0 ? { fields, signedCalls } : undefined,
    };
  }

  private reasoning(): string {
    const detailed = this.details.map((detail) => stringOrEmpty(detail.text ?? detail.summary)).join('');
    return (
      stringOrEmpty(this.fields.reasoning_content) ||
      stringOrEmpty(this.fields.reasoning) ||
      detailed ||
      this.thinkingParts
    );
  }

  private addReasoning(delta: JsonObject): void {
    for (const name of REASONING_FIELDS) {
      if (typeof delta[name] === 'string') this.fields[name] = stringOrEmpty(this.fields[name]) + delta[name];
    }
    if (isRecord(delta.extra_content)) this.fields.extra_content = delta.extra_content;
    for (const piece of asObjects(delta.reasoning_details)) addDetail(this.details, piece);
    for (const part of asObjects(delta.content)) this.thinkingParts += textOfParts(part.thinking);
  }

  private addToCall(piece: JsonObject, isWhole: boolean): void {
    const { name, input: freeform, arguments: input = freeform } = asObject(piece.function ?? piece.custom);
    const sent = { id: stringOrEmpty(piece.id), name: stringOrEmpty(name), arguments: argumentsText(input) };
    const index = piece.index ?? undefined;
    const candidates = this.calls.filter((call) => index === undefined || call.index === index);
    let call = candidates.findLast(({ id }) => id && id === sent.id) ?? candidates.at(-1);
    const known = this.calls.length;
    if (!call || isWhole || startsAnotherCall(sent, call, index !== undefined)) {
      call = { index, id: '', name: '', arguments: '' };
      this.calls.push(call);
    }
    this.lastPieces.push({ call, isFirst: this.calls.length > known });
    call.isFreeform ||= isRecord(piece.custom);
    call.id ||= sent.id;
    call.name ||= sent.name;
    call.arguments += sent.arguments;
    if (isRecord(piece.extra_content)) call.extraContent = piece.extra_content;
  }
}

/** Servers omit or reuse indexes and ids, and repeat names, so none of them alone marks a new call. */
function startsAnotherCall(piece: SentToolCall, current: SentToolCall, isIndexed: boolean): boolean {
  if (!piece.name || !current.name) return false;
  if (piece.name !== current.name) return true;
  const hasNewId = Boolean(piece.id) && piece.id !== current.id;
  if (hasNewId && !isIndexed) return true;
  return (hasNewId || /^\s*\{/.test(piece.arguments)) && isRecord(tryParseJson(current.arguments));
}

/** OpenRouter streams a signed block of reasoning in pieces, and accepts it back only whole. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const isProse = piece.type === 'reasoning.text' || piece.type === 'reasoning.summary';
  if (!last || !isProse || last.type !== piece.type || last.index !== piece.index || (last.signature && piece.text)) {
    details.push({ ...piece });
    return;
  }
  for (const [key, value] of Object.entries(piece)) {
    if (key === 'text' || key === 'summary') last[key] = stringOrEmpty(last[key]) + stringOrEmpty(value);
    else if (value) last[key] = value;
  }
}

/** OpenRouter and LiteLLM may report as `stop` or `error` what the vendor's own reason shows to be something else. */
function finishReasonOf(choice: JsonObject): unknown {
  const { finish_reason: reason } = choice;
  // Some servers spell out that there is none yet.
  if (!reason || reason === 'null' || reason === 'None') return undefined;
  const native = stringOrEmpty(
    choice.native_finish_reason ?? asObject(choice.provider_specific_fields).native_finish_reason,
  );
  return isMoreSpecificReason(native) ? native : reason;
}

function readTokens(usage: JsonObject): TokenCounts {
  const details = asObject(usage.prompt_tokens_details);
  const prompt = countOrZero(usage.prompt_tokens);
  const cached = countOrZero(details.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cache_read_input_tokens);
  const cacheWrite = countOrZero(
    details.cache_write_tokens ?? details.cache_creation_tokens ?? usage.cache_creation_input_tokens,
  );
  const lifetimes = asObject(details.cache_creation_token_details ?? usage.cache_creation);
  // Gateways to Anthropic may leave cached tokens out of the prompt count.
  const input = prompt > 0 && cached + cacheWrite > prompt ? prompt + cached + cacheWrite : prompt;
  // Gemini and xAI count reasoning in the total only.
  const beyondInput = input > 0 ? countOrZero(usage.total_tokens) - input : 0;
  return {
    input,
    cached,
    cacheWrite,
    cacheWriteHour: countOrZero(lifetimes.ephemeral_1h_input_tokens),
    output: Math.max(countOrZero(usage.completion_tokens), beyondInput),
    dollars: statedDollars(usage),
  };
}
