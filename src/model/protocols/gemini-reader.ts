import {
  asObject,
  asObjects,
  countOrZero,
  type JsonObject,
  stringOrEmpty,
} from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import type { ModelToolCall } from '../model.js';
import { statedDollars } from '../usage/price.js';
import { type FinishReason, type ReplyStop, readFinishReason, replyStopOf } from './finish-reason.js';
import type { ReplyParts, ReplyReader, SentToolCall, TokenCounts } from './protocol.js';
import { argumentsText } from './tool-calls.js';

/** Reasons whose words would mean nothing, or something else, in the other protocols. */
const OWN_REASONS = new Map<unknown, FinishReason['means']>([
  ['LANGUAGE', 'refused'],
  ['CONTINUATION', 'length'],
]);

/** The parts of a reply, or of one event of a stream. */
export function partsOfReply({ candidates }: JsonObject): JsonObject[] {
  return asObjects(asObject(asObjects(candidates)[0]?.content).parts);
}

/** A signature belongs to its own part, so only unsigned pieces of text are joined. */
export function addPart(parts: JsonObject[], part: JsonObject): void {
  const last = parts.at(-1);
  if (last && isPlainText(last) && isPlainText(part) && !last.thought === !part.thought)
    last.text = stringOrEmpty(last.text) + stringOrEmpty(part.text);
  else parts.push({ ...part });
}

/** Assembles a reply of the Gemini API, whose stream is a series of whole replies that each hold the next parts. */
export class GeminiReader implements ReplyReader {
  hasBegun = false;
  private finishReason: FinishReason | undefined;
  private refusal = '';
  private dollars: number | undefined;
  private readonly counts: Record<string, number> = {};
  private readonly parts: JsonObject[] = [];

  constructor(private readonly onText: (text: string) => void) {}

  get tokens(): TokenCounts {
    const { promptTokenCount = 0, toolUsePromptTokenCount = 0, cachedContentTokenCount: cached = 0 } = this.counts;
    const { candidatesTokenCount = 0, thoughtsTokenCount = 0, totalTokenCount = 0 } = this.counts;
    const input = promptTokenCount + toolUsePromptTokenCount;
    // A proxy may count thoughts in the total only.
    const output = Math.max(candidatesTokenCount + thoughtsTokenCount, input > 0 ? totalTokenCount - input : 0);
    return { input, cached, cacheWrite: 0, output, dollars: this.dollars };
  }

  get stop(): ReplyStop | undefined {
    const { finishReason, hasAnswer: hasText, refusal } = this;
    return finishReason && replyStopOf(finishReason, { hasText, hasCalls: this.calls.length > 0, refusal });
  }

  get hasAnswer(): boolean {
    return this.calls.length > 0 || /\S/.test(this.textOf('answer'));
  }

  get hasReasoned(): boolean {
    return this.parts.some(({ thought }) => thought);
  }

  get outputChars(): number {
    const calls = this.calls.map((call) => call.name + call.arguments);
    return [this.textOf('answer'), this.textOf('thought'), ...calls].join('').length;
  }

  private get calls(): SentToolCall[] {
    return this.parts
      .map(({ functionCall }) => functionCall)
      .filter(isRecord)
      .map(({ id, name, args }) => ({
        id: stringOrEmpty(id),
        name: stringOrEmpty(name),
        arguments: argumentsText(args),
      }));
  }

  add(event: JsonObject): void {
    // Each count is a running total, and a later event may leave it out.
    const usage = asObject(event.usageMetadata);
    for (const [name, value] of Object.entries(usage))
      if (countOrZero(value) > 0) this.counts[name] = countOrZero(value);
    this.dollars = statedDollars(usage) ?? this.dollars;
    for (const part of partsOfReply(event)) {
      this.hasBegun = true;
      addPart(this.parts, part);
      if (!part.thought) this.onText(stringOrEmpty(part.text));
    }

    const { blockReason, blockReasonMessage } = asObject(event.promptFeedback);
    const { finishReason, finishMessage } = asObjects(event.candidates)[0] ?? {};
    if (isGiven(blockReason)) {
      this.finishReason = { means: 'refused', text: stringOrEmpty(blockReason) };
      this.refusal = `the prompt was blocked: ${stringOrEmpty(blockReasonMessage) || stringOrEmpty(blockReason)}`;
    } else if (isGiven(finishReason) && !this.isSettled) {
      const means = OWN_REASONS.get(finishReason);
      this.finishReason = means
        ? { means, text: stringOrEmpty(finishReason) }
        : readFinishReason(finishReason, this.hasAnswer);
      if (this.finishReason.means === 'refused') this.refusal = stringOrEmpty(finishMessage);
    }
    this.hasBegun ||= this.finishReason !== undefined;
  }

  finish(toToolCall: (call: SentToolCall) => ModelToolCall): ReplyParts {
    const layout = this.parts.flatMap(toReplayed);
    return {
      content: this.textOf('answer'),
      toolCalls: this.calls.map(toToolCall),
      reasoning: this.textOf('thought'),
      replayData: layout.some(({ thoughtSignature }) => thoughtSignature) ? layout : undefined,
    };
  }

  /** A last event may say `STOP` whatever the one before it said. */
  private get isSettled(): boolean {
    return this.finishReason?.means === 'length' || this.finishReason?.means === 'refused';
  }

  private textOf(kind: 'answer' | 'thought'): string {
    return this.parts
      .map(({ text, thought }) => ((thought ? 'thought' : 'answer') === kind ? stringOrEmpty(text) : ''))
      .join('');
  }
}

/** Some servers spell out that there is no reason yet. */
function isGiven(reason: unknown): boolean {
  return Boolean(reason) && !stringOrEmpty(reason).endsWith('_UNSPECIFIED');
}

function isPlainText({ text, thoughtSignature, functionCall }: JsonObject): boolean {
  return typeof text === 'string' && !thoughtSignature && !functionCall;
}

/** A call keeps only its place, as it is filled in again from `toolCalls`. A thought is only a summary, unless signed. */
function toReplayed({ text, thought, functionCall, thoughtSignature: sent }: JsonObject): JsonObject[] {
  const signed = stringOrEmpty(sent) ? { thoughtSignature: sent } : undefined;
  if (isRecord(functionCall)) return [{ functionCall: {}, ...signed }];
  if (thought) return signed ? [{ text: stringOrEmpty(text), thought: true, ...signed }] : [];
  return signed || stringOrEmpty(text) ? [{ text: stringOrEmpty(text), ...signed }] : [];
}
