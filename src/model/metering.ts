import type { Usage } from '../support/usage.js';
import { imagesOf } from './images.js';
import { memoized } from './memo.js';
import type { Message, ModelRequest, Price, ToolDefinition } from './model.js';
import type { ReplyReader, TokenCounts } from './protocol.js';

const CHARS_PER_TOKEN = 4;
/** Indentation and ruler lines take far fewer tokens than their length suggests. */
const PADDING = /([\s=*#_.-])\1{3,}/g;

/** Servers scale an image down to about this many, however large its file. */
export const TOKENS_PER_IMAGE = 1500;

/** Leaves out replayed reasoning, which servers often do not count. Reads each message only once. */
export const estimateTokens: (message: Message) => number = memoized((message) => {
  const calls = message.role === 'assistant' ? message.toolCalls : [];
  const text = message.content + calls.map((call) => call.name + JSON.stringify(call.arguments)).join('');
  return tokensIn(text) + imagesOf(message).length * TOKENS_PER_IMAGE;
});

const estimateToolTokens = memoized((tool: ToolDefinition) => tokensIn(JSON.stringify(tool)));

export function estimateInputTokens({ system, messages, tools }: ModelRequest): number {
  const parts = [...messages.map(estimateTokens), ...tools.map(estimateToolTokens)];
  return parts.reduce((sum, tokens) => sum + tokens, tokensIn(system));
}

export function tokensIn(text: string): number {
  return Math.ceil(text.replace(PADDING, '$1$1').length / CHARS_PER_TOKEN);
}

/** What one attempt used: the server's counts, with estimates for those that it left out. */
export function usageOf(reader: ReplyReader, estimatedInput: number, price: Price | undefined): Usage {
  const reported = reader.tokens ?? { input: 0, cached: 0, cacheWrite: 0, output: 0 };
  const estimatedOutput = Math.ceil(reader.outputChars / CHARS_PER_TOKEN);
  const input = reported.input || estimatedInput;
  // A count from the middle of a stream that then broke may be out of date.
  const output = reader.stop ? reported.output || estimatedOutput : Math.max(reported.output, estimatedOutput);
  const cached = Math.min(reported.cached, input);
  const cacheWrite = Math.min(reported.cacheWrite, input - cached);
  return {
    input_tokens: input,
    cached_tokens: cached,
    output_tokens: output,
    cost_usd: price ? dollarsFor({ input, cached, cacheWrite, output }, price) : null,
    estimated: input !== reported.input || output !== reported.output,
  };
}

export function dollarsFor({ input, cached, cacheWrite, output }: TokenCounts, price: Price): number {
  const perMillion =
    (input - cached - cacheWrite) * price.input +
    cached * (price.cachedInput ?? price.input) +
    cacheWrite * (price.cacheWrite ?? price.input) +
    output * price.output;
  return perMillion / 1_000_000;
}
