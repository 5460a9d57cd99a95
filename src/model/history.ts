import { mapStrings } from './json.js';
import type { AssistantMessage, Message, ModelRequest, ModelSettings, ToolCall, ToolMessage } from './model.js';

/** Stands in for empty text, which some servers refuse. */
const EMPTY = '(empty)';
const NO_RESULT = 'This call has no result. It may not have run.';
const NOT_RUN = 'This call was not run: its arguments were cut off or were not a JSON object.';

type Recipient = Pick<ModelSettings, 'name' | 'api'>;

/** Makes any history one that a strict server accepts: each call is followed by exactly one result. */
export function repairRequest(request: ModelRequest, recipient: Recipient): ModelRequest {
  const usedIds = new Set<string>();
  const messages = request.messages.flatMap((message, position): Message[] => {
    if (message.role === 'tool') return [];
    if (message.role === 'user') return [{ role: 'user', content: orPlaceholder(message.content) }];
    const results = resultsAfter(request.messages, position);
    const exchanges = message.toolCalls.map((call) => {
      const id = claimId(call.id, usedIds);
      const result: ToolMessage = { role: 'tool', toolCallId: id, content: takeResult(results, call) };
      return { call: { ...call, id, name: validName(call.name) }, result };
    });
    const calls = exchanges.map(({ call }) => call);
    return [repairTurn(message, calls, recipient), ...exchanges.map(({ result }) => result)];
  });
  // Text cut in the middle of an emoji is not valid Unicode, and servers refuse the whole request.
  return mapStrings({ ...request, messages }, (text) => text.replace(/\p{Surrogate}/gu, '\uFFFD'));
}

function repairTurn({ content, replay }: AssistantMessage, toolCalls: ToolCall[], to: Recipient): AssistantMessage {
  return {
    role: 'assistant',
    content: toolCalls.length > 0 && !content.trim() ? '' : orPlaceholder(content),
    toolCalls,
    ...(replay?.model === to.name && replay.api === to.api && { replay }),
  };
}

function resultsAfter(messages: readonly Message[], position: number): ToolMessage[] {
  const later = messages.slice(position + 1);
  const nextTurn = later.findIndex(({ role }) => role === 'assistant');
  return (nextTurn < 0 ? later : later.slice(0, nextTurn)).filter((message) => message.role === 'tool');
}

function takeResult(results: ToolMessage[], call: ToolCall): string {
  const position = results.findIndex(({ toolCallId }) => toolCallId === call.id);
  const [result] = position < 0 ? [] : results.splice(position, 1);
  if (result) return orPlaceholder(result.content);
  return call.malformedArguments === undefined ? NO_RESULT : NOT_RUN;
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
