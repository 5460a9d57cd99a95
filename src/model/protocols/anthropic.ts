import type { BetaThinkingConfigAdaptive } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type {
  ContentBlockParam,
  ImageBlockParam,
  MessageCreateParamsStreaming,
  OutputConfig,
  TextBlockParam,
  ThinkingConfigParam,
  Tool,
  ToolResultBlockParam,
  ToolUseBlockParam,
} from '@anthropic-ai/sdk/resources/messages/messages';
import {
  asObject,
  asObjects,
  countOrZero,
  type JsonObject,
  stringOrEmpty,
} from '../../support/formats/lenient-json.js';
import { asksForLongWindow, servedName } from '../../support/services/model-name.js';
import type {
  AssistantMessage,
  CompletionRequest,
  ModelImage,
  ModelMessage,
  ModelSettings,
  ModelTool,
} from '../model.js';
import { memoized } from '../request/memo.js';
import { EMPTY_TEXT } from '../request/repair.js';
import { AnthropicReader, isThinking } from './anthropic-reader.js';
import { CACHED, HISTORY_BREAKPOINTS } from './prompt-cache.js';
import type { ModelProtocol } from './protocol.js';

type UserBlock = TextBlockParam | ToolResultBlockParam;
type Turn = { role: 'user'; content: UserBlock[] } | { role: 'assistant'; content: ContentBlockParam[] };
type Level = NonNullable<OutputConfig['effort']>;

interface MessagesRequest extends Omit<MessageCreateParamsStreaming, 'thinking'> {
  messages: Turn[];
  thinking?: ThinkingConfigParam | BetaThinkingConfigAdaptive;
  temperature?: number;
}

/** The one that every compatible server knows. Later versions, which the SDK describes, have no `temperature`. */
const API_VERSION = '2023-06-01';
const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const LONG_WINDOW_BETA = 'context-1m-2025-08-07';
/** Thinking counts against the output limit, which the API requires. */
const OUTPUT_TOKENS = { usual: 32_000, deepThinking: 64_000 };
const THINKING_BUDGETS: Record<Level, number> = { low: 2048, medium: 8192, high: 16_000, xhigh: 24_000, max: 32_000 };
const SMALLEST_BUDGET = 1024;

const protocol: ModelProtocol<MessagesRequest> = {
  title: 'Anthropic Messages',
  pathFor: () => '/messages',
  historyField: 'messages',
  keyHeader: 'x-api-key',
  headersFor({ thinking }, { name }) {
    const isBound = asObject(thinking).block_binding !== undefined;
    const betas = [isBound && BINDING_BETA, asksForLongWindow(name) && LONG_WINDOW_BETA].filter(Boolean).join(',');
    return { 'anthropic-version': API_VERSION, ...(betas && { 'anthropic-beta': betas }) };
  },
  validCallId: (id) => id.replace(/[^\w-]/g, '_'),
  write: writeRequest,
  applySettings,
  workarounds: [
    {
      errorPattern:
        /adaptive thinking is not supported|not support the effort parameter|tag .adaptive|output_config: extra/i,
      apply: withThinkingBudget,
      appliesToProxied: true,
    },
    {
      errorPattern: /thinking.type.disabled\W* is not supported/i,
      apply: (body) => (body.thinking?.type === 'disabled' ? { ...body, ...thinkingFor('low') } : body),
      appliesToProxied: true,
    },
    // The rest are for a history that the harness has edited, or that another model wrote part of.
    { errorPattern: /prefix_mismatch_behavior/, apply: withStaleThinkingDropped },
    {
      errorPattern:
        /invalid .?(signature|data).? in .?(redacted_)?thinking|thinking.? blocks.{0,60}cannot be modified/i,
      apply: (body) => ({ ...body, messages: body.messages.map(withoutThinking) }),
      isForOneCall: true,
    },
    {
      errorPattern: /expected .?thinking.? or .?redacted_thinking/i,
      apply: ({ thinking, ...body }) => ({ ...body, messages: body.messages.map(withoutThinking) }),
      isForOneCall: true,
    },
  ],
  newReader: (onText, expectsReason) => new AnthropicReader(onText, expectsReason),
};

/** The Anthropic Messages API. Its type names nothing from the SDK, which an installed `ahe` does not have. */
export const anthropic: ModelProtocol<object> = protocol;

function writeRequest({ system, messages, tools }: CompletionRequest, settings: ModelSettings): MessagesRequest {
  const effort = settings.reasoningEffort;
  const thinksDeeply = effort === 'xhigh' || effort === 'max';
  const hasSystem = system.trim() !== '';
  return {
    model: servedName(settings.name),
    stream: true,
    max_tokens: settings.maxOutputTokens ?? (thinksDeeply ? OUTPUT_TOKENS.deepThinking : OUTPUT_TOKENS.usual),
    temperature: settings.temperature,
    ...thinkingFor(effort),
    // Tools come first in the prompt, so a breakpoint on the system prompt covers them.
    ...(tools.length > 0 && { tools: hasSystem ? tools.map(writeTool) : withBreakpoint(tools.map(writeTool)) }),
    ...(hasSystem && { system: withBreakpoint([textBlock(system)]) }),
    messages: withRollingBreakpoints(writeTurns(messages)),
  };
}

function applySettings(body: JsonObject, { reasoningEffort, temperature, maxOutputTokens }: ModelSettings): JsonObject {
  const applied: JsonObject = { ...body, max_tokens: maxOutputTokens ?? body.max_tokens };
  const { thinking, output_config } = thinkingFor(reasoningEffort);
  if (thinking) {
    const { effort, ...others } = asObject(body.output_config);
    applied.output_config =
      output_config || Object.keys(others).length > 0 ? { ...others, ...output_config } : undefined;
    // A message may change the effort from there on.
    applied.messages = asObjects(body.messages).map((each) => (each.output_config ? { ...each, output_config } : each));
    // The API refuses thinking beside a forced tool call, and sampling settings beside thinking.
    const isForced = ['any', 'tool'].includes(stringOrEmpty(asObject(body.tool_choice).type));
    if (thinking.type === 'disabled') Object.assign(applied, { thinking, context_management: undefined });
    else if (!isForced && asObject(body.thinking).type !== 'adaptive')
      Object.assign(applied, { thinking, temperature, top_k: undefined, top_p: undefined });
  } else if (maxOutputTokens && countOrZero(asObject(body.thinking).budget_tokens) >= maxOutputTokens) {
    const budget_tokens = Math.max(SMALLEST_BUDGET, Math.floor(maxOutputTokens / 2));
    if (budget_tokens < maxOutputTokens) applied.thinking = { ...asObject(body.thinking), budget_tokens };
    else Object.assign(applied, { thinking: undefined, context_management: undefined });
  }
  return applied;
}

function thinkingFor(effort: string | undefined): Pick<MessagesRequest, 'thinking' | 'output_config'> {
  if (effort === undefined) return {};
  if (effort === 'none') return { thinking: { type: 'disabled' } };
  return {
    thinking: { type: 'adaptive', display: 'summarized' },
    output_config: { effort: effort === 'minimal' ? 'low' : (effort as Level) },
  };
}

/** Models up to Claude 4.5 take a number of tokens in place of an effort. */
function withThinkingBudget(body: MessagesRequest): MessagesRequest {
  const { effort, ...others } = body.output_config ?? {};
  const wanted = effort && THINKING_BUDGETS[effort];
  if (!wanted) return body;
  const budget_tokens = Math.max(SMALLEST_BUDGET, Math.min(wanted, Math.floor(body.max_tokens / 2)));
  const output_config = Object.keys(others).length > 0 ? others : undefined;
  const canThink = body.thinking?.type === 'adaptive' && budget_tokens < body.max_tokens;
  return { ...body, output_config, thinking: canThink ? { type: 'enabled', budget_tokens } : undefined };
}

/** Newer models bind thinking to all that came before it. This has the server drop only what an edit has unbound. */
function withStaleThinkingDropped(body: MessagesRequest): MessagesRequest {
  const { thinking = { type: 'adaptive' } } = body;
  if (thinking.type !== 'adaptive') return body;
  return { ...body, thinking: { ...thinking, block_binding: { prefix_mismatch_behavior: 'drop_block' } } };
}

function withoutThinking(turn: Turn): Turn {
  return turn.role === 'user' ? turn : { ...turn, content: turn.content.filter((block) => !isThinking(block)) };
}

function writeTool({ name, description, inputSchema }: ModelTool): Tool {
  // The API refuses these three at the top of a schema.
  const { oneOf, anyOf, allOf, ...schema } = inputSchema;
  return { name, description, input_schema: { ...schema, type: 'object' } };
}

/** Turns alternate, and the user has the first and the last. */
function writeTurns(messages: readonly ModelMessage[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const [turn, last] = [writeMessage(message), turns.at(-1)];
    if (turn.role === 'assistant' && last?.role !== 'user') turns.push(emptyPrompt(), turn);
    else if (turn.role === 'assistant' || last?.role !== 'user') turns.push(turn);
    else turns[turns.length - 1] = { role: 'user', content: [...last.content, ...turn.content] };
  }
  return turns.at(-1)?.role === 'user' ? turns : [...turns, emptyPrompt()];
}

const writeMessage = memoized((message: ModelMessage): Turn => {
  if (message.role === 'assistant') return { role: 'assistant', content: writeAssistantBlocks(message) };
  if (message.role === 'user') return { role: 'user', content: [textBlock(message.content)] };
  const { toolCallId, content: text, images = [] } = message;
  const content = images.length > 0 ? [textBlock(text), ...images.map(imageBlock)] : text;
  return { role: 'user', content: [{ type: 'tool_result', tool_use_id: toolCallId, content }] };
});

/** The model's own blocks in their order, carrying the turn's current text and calls. */
function writeAssistantBlocks({ content, toolCalls, replay }: AssistantMessage): ContentBlockParam[] {
  const original = asObjects(replay?.data);
  const calls = toolCalls.map(
    ({ id, name, arguments: input }): ToolUseBlockParam => ({ type: 'tool_use', id, name, input }),
  );
  const keepsText = original.map(({ text }) => stringOrEmpty(text)).join('') === content;
  const blocks = original.flatMap((block): ContentBlockParam[] => {
    if (isThinking(block)) return [block as unknown as ContentBlockParam];
    if (block.type === 'tool_use') return calls.splice(0, 1);
    return keepsText && stringOrEmpty(block.text).trim() ? [textBlock(stringOrEmpty(block.text))] : [];
  });
  blocks.push(...calls);
  if (!keepsText && content) {
    const firstCall = blocks.findIndex(({ type }) => type === 'tool_use');
    blocks.splice(firstCall < 0 ? blocks.length : firstCall, 0, textBlock(content));
  }
  // A turn may not end in thinking.
  return blocks.slice(0, blocks.findLastIndex((block) => !isThinking(block)) + 1);
}

/**
 * Marks the end of the last few user turns. The server looks for a cached prefix only 20 blocks back from a mark,
 * which one step of parallel calls can exceed, so the places where earlier requests ended are marked again.
 */
function withRollingBreakpoints(turns: Turn[]): Turn[] {
  const firstMarked = turns.length - 2 * HISTORY_BREAKPOINTS;
  return turns.map((turn, position) =>
    turn.role === 'user' && position >= firstMarked ? { ...turn, content: withBreakpoint(turn.content) } : turn,
  );
}

function withBreakpoint<Block extends UserBlock | Tool>(blocks: Block[]): Block[] {
  return blocks.map((block, position) => (position === blocks.length - 1 ? { ...block, ...CACHED } : block));
}

function emptyPrompt(): Turn {
  return { role: 'user', content: [textBlock(EMPTY_TEXT)] };
}

function textBlock(text: string): TextBlockParam {
  return { type: 'text', text };
}

function imageBlock({ mediaType, data }: ModelImage): ImageBlockParam {
  return { type: 'image', source: { type: 'base64', media_type: mediaType, data } };
}
