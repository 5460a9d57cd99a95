import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPart,
  ChatCompletionMessageParam,
  ChatCompletionCreateParamsStreaming as ChatRequest,
} from 'openai/resources/chat/completions';
import { asObject, asObjects, type JsonObject } from '../../support/formats/lenient-json.js';
import { isClaude, servedName } from '../../support/services/model-name.js';
import type { AssistantMessage, CompletionRequest, ModelMessage, ModelSettings, ToolMessage } from '../model.js';
import { dataUrl } from '../request/images.js';
import { memoized } from '../request/memo.js';
import { ChatReader, REASONING_FIELDS } from './chat-reader.js';
import { UNSIGNED_CALL } from './gemini.js';
import { hasBreakpoints, promptCacheKey, WITHOUT_BREAKPOINTS, withChatBreakpoints } from './prompt-cache.js';
import type { ModelProtocol } from './protocol.js';

type AssistantTurn = ChatCompletionAssistantMessageParam;

const REPLAYED_FIELDS = [...REASONING_FIELDS, 'reasoning_details', 'extra_content'];
const UNSIGNED = { google: { thought_signature: UNSIGNED_CALL } };

/** The Chat Completions API. */
export const chat: ModelProtocol<ChatRequest> = {
  title: 'Chat Completions',
  usesOpenAiClient: true,
  pathFor: () => '/chat/completions',
  historyField: 'messages',
  write: writeRequest,
  applySettings,
  workarounds: [
    {
      errorPattern: /stream_options|include_usage/,
      apply: ({ stream_options, ...body }) => body,
      appliesToProxied: true,
    },
    {
      // OpenAI's reasoning models need the newer name, which several other servers silently ignore.
      errorPattern: /use .?max_completion_tokens/i,
      apply: ({ max_tokens, ...body }) => ({
        ...body,
        max_completion_tokens: max_tokens ?? body.max_completion_tokens,
      }),
      appliesToProxied: true,
    },
    {
      errorPattern: /text content blocks must be non-empty|text field .{0,80}is blank/i,
      apply: (body) => mapAssistantTurns(body, (turn) => ({ ...turn, content: turn.content || null })),
    },
    WITHOUT_BREAKPOINTS,
    // The last two are for turns that the harness or another model wrote.
    {
      errorPattern: /missing .?reasoning_content|reasoning_content.{0,40}(passed back|is missing)/i,
      apply: (body) => mapAssistantTurns(body, (turn) => ({ reasoning_content: '', ...turn })),
    },
    { errorPattern: /missing a .?thought_signature/i, apply: (body) => mapAssistantTurns(body, markUnsigned) },
  ],
  newReader: (onText, expectsReason) => new ChatReader(onText, expectsReason),
};

function writeRequest(request: CompletionRequest, settings: ModelSettings): ChatRequest {
  const { system, messages, tools } = request;
  const history = [...(system ? [{ role: 'system' as const, content: system }] : []), ...writeMessages(messages)];
  return {
    model: servedName(settings.name),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, inputSchema }) => ({
        type: 'function',
        function: { name, description, parameters: inputSchema },
      })),
    }),
    stream: true,
    stream_options: { include_usage: true },
    reasoning_effort: settings.reasoningEffort as ChatRequest['reasoning_effort'],
    temperature: settings.temperature,
    max_tokens: settings.maxOutputTokens,
    prompt_cache_key: promptCacheKey(request, settings),
    messages: isClaude(settings.name) ? withChatBreakpoints(history) : history,
  };
}

function applySettings(body: JsonObject, { name, reasoningEffort, maxOutputTokens }: ModelSettings): JsonObject {
  const limitField = 'max_completion_tokens' in body ? 'max_completion_tokens' : 'max_tokens';
  // Other servers' ways to set the effort, which would compete with ours.
  const otherEffortFields = { reasoning: undefined, thinking: undefined };
  return {
    ...body,
    ...(body.stream === true && { stream_options: { ...asObject(body.stream_options), include_usage: true } }),
    ...(reasoningEffort && { ...otherEffortFields, reasoning_effort: reasoningEffort }),
    ...(maxOutputTokens && { max_tokens: undefined, [limitField]: maxOutputTokens }),
    ...(isClaude(name) && !hasBreakpoints(body) && { messages: withChatBreakpoints(asObjects(body.messages)) }),
  };
}

/** A tool message cannot hold images, and nothing may come between a turn's results, so a user message follows them. */
function writeMessages(messages: readonly ModelMessage[]): ChatCompletionMessageParam[] {
  const written: ChatCompletionMessageParam[] = [];
  const images: ChatCompletionContentPart[] = [];
  messages.forEach((message, position) => {
    written.push(writeMessage(message));
    if (message.role === 'tool' && message.images?.length) images.push(...writeImages(message));
    if (images.length > 0 && messages[position + 1]?.role !== 'tool') {
      written.push({ role: 'user', content: images.splice(0) });
    }
  });
  return written;
}

const writeMessage = memoized((message: ModelMessage): ChatCompletionMessageParam => {
  if (message.role === 'assistant') return writeAssistantTurn(message);
  if (message.role === 'user') return { role: 'user', content: message.content };
  return { role: 'tool', tool_call_id: message.toolCallId, content: message.content };
});

const writeImages = memoized(({ toolCallId, images = [] }: ToolMessage): ChatCompletionContentPart[] => [
  { type: 'text', text: `From the result of the call ${toolCallId}:` },
  ...images.map((image) => ({ type: 'image_url' as const, image_url: { url: dataUrl(image) } })),
]);

function writeAssistantTurn({ content, toolCalls, replay }: AssistantMessage): AssistantTurn {
  const data = asObject(replay?.data);
  const fields = Object.entries(asObject(data.fields)).filter(([name]) => REPLAYED_FIELDS.includes(name));
  const signed = asObjects(data.signedCalls);
  const calls = toolCalls.map(({ id, name, arguments: input }, position) => ({
    id,
    type: 'function' as const,
    function: { name, arguments: JSON.stringify(input) },
    // Gemini wants a turn's signature on its first call, even if the harness removed the call that bore it.
    extra_content: (signed.find((call) => call.id === id) ?? (position === 0 ? signed[0] : undefined))?.extra_content,
  }));
  return {
    role: 'assistant',
    // Empty rather than null, which Ollama and LM Studio have refused.
    content,
    ...(calls.length > 0 && { tool_calls: calls }),
    ...Object.fromEntries(fields),
  };
}

function mapAssistantTurns(body: ChatRequest, change: (turn: AssistantTurn) => AssistantTurn): ChatRequest {
  return { ...body, messages: body.messages.map((turn) => (turn.role === 'assistant' ? change(turn) : turn)) };
}

function markUnsigned(turn: AssistantTurn): AssistantTurn {
  const [first, ...others] = turn.tool_calls ?? [];
  if (!first || asObject(first).extra_content) return turn;
  const marked = { ...first, extra_content: UNSIGNED };
  return { ...turn, tool_calls: [marked, ...others] };
}
