import { randomBytes } from 'node:crypto';
import { tryParseJson } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import type { ModelMessage, ModelReply, ModelToolCall } from '../model.js';
import type { SentToolCall } from './protocol.js';

/** Returns a function that parses each call of one reply and gives it an id that the conversation has not used. */
export function toolCallParser(history: readonly ModelMessage[], stop: ModelReply['stop']) {
  const usedIds = new Set<string>();
  const isUsed = (id: string) =>
    usedIds.has(id) ||
    history.some((each) => each.role === 'assistant' && each.toolCalls.some((call) => call.id === id));
  return (sent: SentToolCall): ModelToolCall => {
    const id = sent.id && !isUsed(sent.id) ? sent.id : newCallId();
    usedIds.add(id);
    if (sent.isFreeform) return { id, name: sent.name, arguments: { input: sent.arguments } };
    // Empty text means no arguments, unless the reply was cut off before they began.
    const parsed = !sent.arguments.trim() && stop === 'end' ? {} : tryParseJson(sent.arguments);
    return isRecord(parsed)
      ? { id, name: sent.name, arguments: parsed }
      : { id, name: sent.name, arguments: {}, malformedArguments: sent.arguments };
  };
}

export function newCallId(): string {
  return `call_${randomBytes(12).toString('hex')}`;
}

/** Arguments should be JSON text, but some servers send the object itself. */
export function argumentsText(sent: unknown): string {
  if (sent === undefined || sent === null) return '';
  return typeof sent === 'string' ? sent : JSON.stringify(sent);
}
