import { mapStrings } from '../../support/formats/lenient-json.js';
import type {
  AssistantMessage,
  CompletionRequest,
  ModelMessage,
  ModelSettings,
  ModelTool,
  ModelToolCall,
  ToolMessage,
  UserMessage,
} from '../model.js';
import { memoized } from './memo.js';

/** Stands in for empty text, which some servers refuse. */
export const EMPTY_TEXT = '(empty)';
const NO_RESULT = 'This call has no result. It may not have run.';
const NOT_RUN = 'This call was not run: its arguments were cut off or were not a JSON object.';

type Recipient = Pick<ModelSettings, 'name' | 'api'>;

/**
 * Makes any history one that a strict server accepts: each call is followed by exactly one result.
 * A sound message comes out as the same object every time, so its text is read only once.
 */
export function repairRequest(
  request: CompletionRequest,
  to: Recipient,
  validId = (id: string) => id,
): CompletionRequest {
  const usedIds = new Set<string>();
  const messages: ModelMessage[] = [];
  request.messages.forEach((message, position) => {
    if (message.role === 'user') messages.push(repairPrompt(message));
    if (message.role !== 'assistant') return;
    const isOwn = message.replay?.model === to.name && message.replay.api === to.api;
    const turn = isOwn ? repairTurn(message) : repairOtherModelsTurn(message);
    const results = resultsAfter(request.messages, position);
    const exchanges = turn.toolCalls.map((call) => {
      const [id, result] = [uniqueCallId(validId(call.id), usedIds), takeResult(results, call)];
      return id === call.id ? { call, result } : { call: { ...call, id }, result: { ...result, toolCallId: id } };
    });
    const toolCalls = exchanges.map(({ call }) => call);
    const keepsIds = toolCalls.every((call, index) => call === turn.toolCalls[index]);
    messages.push(keepsIds ? turn : { ...turn, toolCalls }, ...exchanges.map(({ result }) => result));
  });
  return { ...request, system: wellFormed(request.system), messages, tools: request.tools.map(repairTool) };
}

/** Text cut in the middle of an emoji is not valid Unicode, and servers refuse the whole request. */
function wellFormed<T>(value: T): T {
  return mapStrings(value, (text) => text.toWellFormed());
}

const repairTool = memoized<ModelTool, ModelTool>(wellFormed);

const repairPrompt = memoized(
  ({ content }: UserMessage): UserMessage => wellFormed({ role: 'user', content: orPlaceholder(content) }),
);

const repairResult = memoized(
  ({ toolCallId, content, images }: ToolMessage): ToolMessage =>
    wellFormed({ role: 'tool', toolCallId, content: orPlaceholder(content), images }),
);

const repairTurn = memoized(
  ({ content, toolCalls, replay }: AssistantMessage): AssistantMessage =>
    wellFormed({
      role: 'assistant',
      content: toolCalls.length > 0 && !content.trim() ? '' : orPlaceholder(content),
      toolCalls: toolCalls.map((call) => ({ ...call, name: validName(call.name) })),
      replay,
    }),
);

const repairOtherModelsTurn = memoized((turn: AssistantMessage) => repairTurn({ ...turn, replay: undefined }));

function resultsAfter(messages: readonly ModelMessage[], position: number): ToolMessage[] {
  const results: ToolMessage[] = [];
  for (let next = position + 1; ; next++) {
    const message = messages[next];
    if (!message || message.role === 'assistant') return results;
    if (message.role === 'tool') results.push(repairResult(message));
  }
}

function takeResult(results: ToolMessage[], call: ModelToolCall): ToolMessage {
  const position = results.findIndex(({ toolCallId }) => toolCallId === call.id);
  const [result] = position < 0 ? [] : results.splice(position, 1);
  const standIn = call.malformedArguments === undefined ? NO_RESULT : NOT_RUN;
  return result ?? { role: 'tool', toolCallId: call.id, content: standIn };
}

/** Not random, so that a repaired history still matches the server's prompt cache. */
function uniqueCallId(wanted: string, usedIds: Set<string>): string {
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
  return text.trim() ? text : EMPTY_TEXT;
}
