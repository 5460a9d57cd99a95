// Counts or estimates the tokens of each attempt, and works out its cost.

import { asAmount } from '../../support/formats/lenient-json.js';
import { totalTokens, type Usage } from '../../support/usage.js';
import type { CompletionRequest, ModelMessage, ModelTool, Price } from '../model.js';
import type { ReplyReader } from '../protocols/protocol.js';
import { imagesOf } from '../request/images.js';
import { memoized } from '../request/memo.js';
import { dollarsFor, ratesFor } from './price.js';

const CHARS_PER_TOKEN = 4;
/** Indentation, ruler lines and zeros, which are `A` in base64, may take far fewer tokens than their length suggests. */
const PADDING = /([^a-zB-Z1-9])\1{3,}/g;

/** Servers scale an image down to about this many, however large its file. */
export const TOKENS_PER_IMAGE = 1500;

/** Leaves out replayed reasoning, which servers often do not count. Reads each message only once. */
export const estimateMessageTokens: (message: ModelMessage) => number = memoized((message) => {
  const calls = message.role === 'assistant' ? message.toolCalls : [];
  const text = message.content + calls.map((call) => call.name + JSON.stringify(call.arguments)).join('');
  return estimateTextTokens(text) + imagesOf(message).length * TOKENS_PER_IMAGE;
});

const estimateToolTokens = memoized((tool: ModelTool) => estimateTextTokens(JSON.stringify(tool)));

export function estimateInputTokens({ system, messages, tools }: CompletionRequest): number {
  const parts = [...messages.map(estimateMessageTokens), ...tools.map(estimateToolTokens)];
  return parts.reduce((sum, tokens) => sum + tokens, estimateTextTokens(system));
}

export function estimateTextTokens(text: string): number {
  return Math.ceil(text.replace(PADDING, '$1$1').length / CHARS_PER_TOKEN);
}

/** Works out what each attempt at one model used and cost. */
export class UsageMeter {
  /** The sum of the attempts whose cost the server stated. */
  readonly #stated = { dollars: 0, tokens: 0 };

  constructor(private readonly price: Price | undefined) {}

  /** The server's counts, with estimates for those that it left out. */
  usageOf(reader: ReplyReader, estimatedInput: number, headers?: Headers): Usage {
    const reported = reader.tokens ?? { input: 0, cached: 0, cacheWrite: 0, output: 0 };
    const estimatedOutput = Math.ceil(reader.outputChars / CHARS_PER_TOKEN);
    const input = reported.input || estimatedInput;
    // A count from the middle of a stream that then broke may be out of date.
    const output = reader.stop ? reported.output || estimatedOutput : Math.max(reported.output, estimatedOutput);
    const cached = Math.min(reported.cached, input);
    const cacheWrite = Math.min(reported.cacheWrite, input - cached);
    const { price } = this;
    const priced = price && dollarsFor({ ...reported, input, cached, cacheWrite, output }, ratesFor(price, input));
    const stated = reported.dollars || dollarsInHeader(headers, priced);
    const usage = {
      input_tokens: input,
      cached_tokens: cached,
      ...(cacheWrite > 0 && { cache_write_tokens: cacheWrite }),
      output_tokens: output,
      // A proxy states zero for a model whose price it does not know, so a price that is set comes before that.
      cost_usd: stated || (priced ?? reported.dollars ?? null),
      estimated: input !== reported.input || output !== reported.output,
    };
    return price ? usage : this.#withoutPrice(usage);
  }

  /** A reply that breaks off states no cost, which would leave the cost of the whole run unknown. */
  #withoutPrice(usage: Usage): Usage {
    const stated = this.#stated;
    if (usage.cost_usd !== null) {
      stated.dollars += usage.cost_usd;
      stated.tokens += totalTokens(usage);
    } else if (stated.tokens > 0) {
      return { ...usage, cost_usd: (totalTokens(usage) * stated.dollars) / stated.tokens, estimated: true };
    }
    return usage;
  }
}

/** LiteLLM's. A stream's headers are sent before its output exists, so there it is only a lower bound. */
function dollarsInHeader(headers: Headers | undefined, priced = 0): number | undefined {
  const dollars = asAmount(headers?.get('x-litellm-response-cost'));
  return dollars && headers?.get('content-type')?.includes('event-stream') ? Math.max(dollars, priced) : dollars;
}
