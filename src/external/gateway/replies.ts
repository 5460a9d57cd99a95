// Replies that the gateway writes itself: for a model that no server runs, and for a server that does not stream as asked.

import { randomUUID } from 'node:crypto';
import { addPart, partsOfReply } from '../../model/protocols/gemini-reader.js';
import { asObject, asObjects, type JsonObject } from '../../support/formats/lenient-json.js';
import type { GatewayApi } from './routes.js';

export function wholeReply(api: GatewayApi, model: string, text: string): JsonObject {
  const id = randomUUID().replaceAll('-', '');
  const now = Math.floor(Date.now() / 1000);
  const role = 'assistant';
  if (api === 'chat') {
    const choices = [{ index: 0, message: { role, content: text }, finish_reason: 'stop' }];
    const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };
    return { id: `chatcmpl-${id}`, object: 'chat.completion', created: now, model, choices, usage };
  }
  if (api === 'gemini') {
    const candidates = [{ index: 0, content: { role: 'model', parts: [{ text }] }, finishReason: 'STOP' }];
    const usageMetadata = { promptTokenCount: 0, candidatesTokenCount: 0, totalTokenCount: 0 };
    return { candidates, usageMetadata, modelVersion: model, responseId: id };
  }
  const usage = { input_tokens: 0, output_tokens: 0 };
  if (api === 'anthropic') {
    const content = [{ type: 'text', text }];
    return {
      id: `msg_${id}`,
      type: 'message',
      role,
      model,
      content,
      stop_reason: 'end_turn',
      stop_sequence: null,
      usage,
    };
  }
  const content = [{ type: 'output_text', text, annotations: [] }];
  return {
    id: `resp_${id}`,
    object: 'response',
    created_at: now,
    model,
    status: 'completed',
    output: [{ id: `msg_${id}`, type: 'message', role, status: 'completed', content }],
    usage: { ...usage, total_tokens: 0 },
  };
}

/** The stream that would have made a whole reply. */
export const EVENTS_OF: Record<GatewayApi, (reply: JsonObject) => JsonObject[]> = {
  chat(reply) {
    const choices = asObjects(reply.choices).map(({ message, ...choice }) => {
      const { tool_calls: calls, ...delta } = asObject(message);
      const tool_calls = asObjects(calls).map((call, index) => ({ index, type: 'function', ...call }));
      const hasCalls = tool_calls.length > 0;
      const finish_reason = choice.finish_reason ?? (hasCalls ? 'tool_calls' : 'stop');
      return {
        index: 0,
        ...choice,
        finish_reason,
        delta: { role: 'assistant', ...delta, ...(hasCalls && { tool_calls }) },
      };
    });
    return [{ ...reply, object: 'chat.completion.chunk', choices }];
  },

  responses(response) {
    const events = [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
      ...asObjects(response.output).flatMap(itemEvents),
      { type: `response.${response.status ?? 'completed'}`, response },
    ];
    return events.map((event, sequence_number) => ({ ...event, sequence_number }));
  },

  anthropic({ content, stop_reason, stop_sequence = null, ...message }) {
    const blocks = asObjects(content);
    const reason = stop_reason ?? (blocks.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn');
    const usage = { input_tokens: 0, output_tokens: 0, ...asObject(message.usage) };
    return [
      { type: 'message_start', message: { ...message, usage, content: [], stop_reason: null, stop_sequence: null } },
      ...blocks.flatMap((block, index) => {
        const [content_block, ...deltas] = blockPieces(block);
        return [
          { type: 'content_block_start', index, content_block },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ];
      }),
      { type: 'message_delta', delta: { stop_reason: reason, stop_sequence }, usage },
      { type: 'message_stop' },
    ];
  },

  gemini: (reply) => [reply],
};

/** The whole reply that a stream makes. */
export function joinedGeminiReply(events: JsonObject[]): JsonObject {
  const reply: JsonObject = Object.assign({}, ...events);
  const candidates = events.flatMap((event) => asObjects(event.candidates));
  const parts: JsonObject[] = [];
  for (const part of events.flatMap(partsOfReply)) addPart(parts, part);
  if (candidates.length > 0)
    reply.candidates = [Object.assign({}, ...candidates, { content: { role: 'model', parts } })];
  return reply;
}

function itemEvents(item: JsonObject, output_index: number): JsonObject[] {
  const isMessage = item.type === 'message';
  const parts = asObjects(isMessage && item.content).flatMap((part, content_index) => {
    const place = { item_id: item.id, output_index, content_index };
    return [
      { type: 'response.content_part.added', ...place, part: { ...part, text: '' } },
      { type: 'response.output_text.delta', ...place, delta: part.text ?? '' },
      { type: 'response.output_text.done', ...place, text: part.text ?? '' },
      { type: 'response.content_part.done', ...place, part },
    ];
  });
  return [
    { type: 'response.output_item.added', output_index, item: isMessage ? { ...item, content: [] } : item },
    ...parts,
    { type: 'response.output_item.done', output_index, item },
  ];
}

/** How a block opens, then its deltas. */
function blockPieces(block: JsonObject): JsonObject[] {
  const { type, text, input = {}, thinking, signature } = block;
  if (type === 'text')
    return [
      { type, text: '' },
      { type: 'text_delta', text },
    ];
  if (type === 'tool_use')
    return [
      { ...block, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(input) },
    ];
  if (type !== 'thinking') return [block];
  return [
    { type, thinking: '', signature: '' },
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  ];
}
