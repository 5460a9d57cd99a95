import type {
  ResponseInputItem,
  ResponseCreateParamsStreaming as ResponsesRequest,
} from 'openai/resources/responses/responses';
import type { ReasoningEffort } from 'openai/resources/shared';
import { asObject, asObjects, type JsonObject } from '../../support/formats/lenient-json.js';
import { isClaude, servedName } from '../../support/services/model-name.js';
import { textOfParts } from '../content-text.js';
import type { AssistantMessage, CompletionRequest, ModelMessage, ModelSettings, ModelToolCall } from '../model.js';
import { dataUrl } from '../request/images.js';
import { memoized } from '../request/memo.js';
import { CACHED, hasBreakpoints, promptCacheKey, WITHOUT_BREAKPOINTS } from './prompt-cache.js';
import type { ModelProtocol } from './protocol.js';
import { ResponsesReader, textOfItems } from './responses-reader.js';

/** The Responses API, with nothing stored on the server. */
export const responses: ModelProtocol<ResponsesRequest> = {
  title: 'Responses',
  usesOpenAiClient: true,
  pathFor: () => '/responses',
  historyField: 'input',
  write: writeRequest,
  applySettings,
  workarounds: [
    {
      errorPattern: /encrypted.content.{0,20}not supported|(parameter|field)\W+include\b/i,
      apply: ({ include, ...body }) => body,
      appliesToProxied: true,
    },
    {
      errorPattern: /reasoning.summar/i,
      apply: (body) => ({ ...body, reasoning: body.reasoning && { effort: body.reasoning.effort } }),
    },
    WITHOUT_BREAKPOINTS,
  ],
  newReader: (onText) => new ResponsesReader(onText),
};

function writeRequest(request: CompletionRequest, settings: ModelSettings): ResponsesRequest {
  const { system, messages, tools } = request;
  const effort = settings.reasoningEffort as ReasoningEffort | undefined;
  return {
    model: servedName(settings.name),
    instructions: system || undefined,
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, inputSchema }) => ({
        type: 'function',
        name,
        description,
        parameters: inputSchema,
        // Strict mode would make every optional argument required.
        strict: false,
      })),
    }),
    stream: true,
    store: false,
    include: ['reasoning.encrypted_content'],
    reasoning: effort && { effort, summary: 'auto' },
    temperature: settings.temperature,
    max_output_tokens: settings.maxOutputTokens,
    prompt_cache_key: promptCacheKey(request, settings),
    // Items cannot be marked in this protocol. This has the server mark the end of the prompt.
    ...(isClaude(settings.name) && CACHED),
    input: messages.flatMap(writeMessage),
  };
}

function applySettings(
  body: JsonObject,
  { name, reasoningEffort: effort, maxOutputTokens }: ModelSettings,
): JsonObject {
  return {
    ...body,
    store: false,
    // With nothing stored, reasoning can be sent back only in this form.
    include: [...new Set([body.include ?? [], 'reasoning.encrypted_content'].flat())],
    ...(effort && { reasoning: { ...asObject(body.reasoning), effort } }),
    ...(maxOutputTokens && { max_output_tokens: maxOutputTokens }),
    ...(isClaude(name) && !hasBreakpoints(body) && CACHED),
  };
}

const writeMessage = memoized((message: ModelMessage): ResponseInputItem[] => {
  if (message.role === 'assistant') return replayTurn(message) ?? writePlainTurn(message.content, message.toolCalls);
  if (message.role === 'user') return [{ role: 'user', content: message.content }];
  const { toolCallId, content: text, images = [] } = message;
  const shown = images.map((image) => ({ type: 'input_image' as const, image_url: dataUrl(image) }));
  const output = shown.length > 0 ? [{ type: 'input_text' as const, text }, ...shown] : text;
  return [{ type: 'function_call_output', call_id: toolCallId, output }];
});

/** Has no item ids, so the server expects no reasoning to go with it. */
function writePlainTurn(content: string, toolCalls: ModelToolCall[]): ResponseInputItem[] {
  return [...(content ? [{ role: 'assistant' as const, content }] : []), ...toolCalls.map(writeCall)];
}

function writeCall({ id, name, arguments: input }: ModelToolCall) {
  return { type: 'function_call' as const, call_id: id, name, arguments: JSON.stringify(input) };
}

/** The model's own items in order, carrying the turn's current text and calls. Undefined if they would be refused. */
function replayTurn(turn: AssistantMessage): ResponseInputItem[] | undefined {
  const original = asObjects(turn.replay?.data);
  const current = original.map((item) => updateItem(item, original, turn));
  // A server refuses reasoning that is a bare id, or that lacks the item which followed it.
  const isStranded = (item: JsonObject, position: number) =>
    item.type === 'reasoning' && !((item.encrypted_content || textOfParts(item.content)) && current[position + 1]);
  if (original.some(isStranded)) return undefined;
  const kept = current.filter((item) => item !== undefined);
  const addedText = kept.some(({ type }) => type === 'message') ? '' : turn.content;
  const addedCalls = turn.toolCalls.filter(({ id }) => !kept.some((item) => item.call_id === id));
  return [...writePlainTurn(addedText, []), ...(kept as unknown as ResponseInputItem[]), ...addedCalls.map(writeCall)];
}

/** Undefined when the harness removed what the item held. */
function updateItem(item: JsonObject, original: JsonObject[], turn: AssistantMessage): JsonObject | undefined {
  if (item.type === 'reasoning') return item;
  if (item.type === 'function_call') {
    const call = turn.toolCalls.find(({ id }) => id === item.call_id);
    return call && { ...item, ...writeCall(call) };
  }
  if (item.type !== 'message' || !turn.content) return undefined;
  const isUnchanged = textOfItems(original) === turn.content;
  if (isUnchanged && Array.isArray(item.content)) return item;
  if (!isUnchanged && item !== original.find(({ type }) => type === 'message')) return undefined;
  const text = isUnchanged ? textOfParts(item.content) : turn.content;
  return { ...item, role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] };
}
