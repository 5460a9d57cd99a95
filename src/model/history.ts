import { mapStrings } from './json.js';
import { memoized } from './memo.js';
import type {
  AssistantMessage,
  Message,
  ModelRequest,
  ModelSettings,
  ToolCall,
  ToolDefinition,
  ToolMessage,
  UserMessage,
} from './model.js';

/** Stands in for empty text, which some servers refuse. */
export const EMPTY = '(empty)';
const NO_RESULT = 'This call has no result. It may not have run.';
const NOT_RUN = 'This call was not run: its arguments were cut off or were not a JSON object.';

type Recipient = Pick<ModelSettings, 'name' | 'api'>;

/**
 * Makes any history one that a strict server accepts: each call is followed by exactly one result.
 * A sound message comes out as the same object every time, so its text is read only once.
 */
export function repairRequest(request: ModelRequest, to: Recipient, validId = (id: string) => id): ModelRequest {
  const usedIds = new Set<string>();
  const messages: Message[] = [];
  request.messages.forEach((message, position) => {
    if (message.role === 'user') messages.push(tidyPrompt(message));
    if (message.role !== 'assistant') return;
    const isOwn = message.replay?.model === to.name && message.replay.api === to.api;
    const turn = isOwn ? tidyTurn(message) : tidyForeignTurn(message);
    const results = resultsAfter(request.messages, position);
    const exchanges = turn.toolCalls.map((call) => {
      const [id, result] = [claimId(validId(call.id), usedIds), takeResult(results, call)];
      return id === call.id ? { call, result } : { call: { ...call, id }, result: { ...result, toolCallId: id } };
    });
    const toolCalls = exchanges.map(({ call }) => call);
    const keepsIds = toolCalls.every((call, index) => call === turn.toolCalls[index]);
    messages.push(keepsIds ? turn : { ...turn, toolCalls }, ...exchanges.map(({ result }) => result));
  });
  return { ...request, system: wellFormed(request.system), messages, tools: request.tools.map(tidyTool) };
}

/** Text cut in the middle of an emoji is not valid Unicode, and servers refuse the whole request. */
function wellFormed<T>(value: T): T {
  return mapStrings(value, (text) => text.toWellFormed());
}

const tidyTool = memoized<ToolDefinition, ToolDefinition>(wellFormed);

const tidyPrompt = memoized(
  ({ content }: UserMessage): UserMessage => wellFormed({ role: 'user', content: orPlaceholder(content) }),
);

const tidyResult = memoized(
  ({ toolCallId, content, images }: ToolMessage): ToolMessage =>
    wellFormed({ role: 'tool', toolCallId, content: orPlaceholder(content), images }),
);

const tidyTurn = memoized(
  ({ content, toolCalls, replay }: AssistantMessage): AssistantMessage =>
    wellFormed({
      role: 'assistant',
      content: toolCalls.length > 0 && !content.trim() ? '' : orPlaceholder(content),
      toolCalls: toolCalls.map((call) => ({ ...call, name: validName(call.name) })),
      replay,
    }),
);

const tidyForeignTurn = memoized((turn: AssistantMessage) => tidyTurn({ ...turn, replay: undefined }));

function resultsAfter(messages: readonly Message[], position: number): ToolMessage[] {
  const results: ToolMessage[] = [];
  for (let next = position + 1; ; next++) {
    const message = messages[next];
    if (!message || message.role === 'assistant') return results;
    if (message.role === 'tool') results.push(tidyResult(message));
  }
}

function takeResult(results: ToolMessage[], call: ToolCall): ToolMessage {
  const position = results.findIndex(({ toolCallId }) => toolCallId === call.id);
  const [result] = position < 0 ? [] : results.splice(position, 1);
  const standIn = call.malformedArguments === undefined ? NO_RESULT : NOT_RUN;
  return result ?? { role: 'tool', toolCallId: call.id, content: standIn };
}

/** Not random, so that a repaired history still matches the server's prompt cache. */
function claimId(wanted: string, usedIds: Set<string>): string {
  let id = wanted;
  for (let n = usedIds.size; !id || usedIds.has(id); n++) id = `call_${n}`;
  usedIds.add(id);
  return id;
}

/** A model may invent a name that the server would refuse to read back. */
function validName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
}

function orPlaceholder(text: string): string {
  return text.trim() ? text : EMPTY;
}
