import type { ModelMessage } from '../../model/model.js';
import type { Message as GuestMessage } from '../api.js';
import { AgentStop } from '../loop/ending.js';
import type { WireMessage } from './channel.js';

const text = { type: 'string' } as const;

export const toolCallSchema = {
  type: 'object',
  required: ['id', 'name', 'arguments'],
  properties: { id: { type: 'string', minLength: 1 }, name: text, arguments: { type: 'object' } },
} as const;

/** The most that the providers take. */
const MAX_IMAGE_CHARS = 5 * 2 ** 20;

export const imagesSchema = {
  type: 'array',
  items: {
    type: 'object',
    required: ['mediaType', 'data'],
    additionalProperties: false,
    properties: {
      mediaType: { enum: ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] },
      // A pattern that loops over megabytes can overflow the stack, so this one looks for a fault.
      data: {
        type: 'string',
        minLength: 1,
        maxLength: MAX_IMAGE_CHARS,
        not: { pattern: '[^A-Za-z0-9+/=]|^=|=[^=]|===' },
      },
    },
  },
} as const;

export const wireMessageSchema = {
  type: ['object', 'integer'],
  required: ['role', 'content'],
  properties: {
    role: { enum: ['user', 'assistant', 'tool'] },
    content: text,
    toolCallId: text,
    images: imagesSchema,
    toolCalls: { type: 'array', items: toolCallSchema },
  },
} as const;

/** The host's side of passing messages by number. A provider's opaque reasoning never enters the isolate. */
export class MessageTable {
  readonly #messages: ModelMessage[] = [];
  readonly #refs = new WeakMap<ModelMessage, number>();

  pack(message: ModelMessage): WireMessage<GuestMessage> {
    const known = this.#refs.get(message);
    if (known !== undefined) return known;
    const ref = this.#messages.push(message) - 1;
    this.#refs.set(message, ref);
    if (message.role !== 'assistant') return { ...message, ref };
    const toolCalls = message.toolCalls.map(({ id, name, arguments: args }) => ({ id, name, arguments: args }));
    return { role: message.role, content: message.content, toolCalls, ref };
  }

  unpack(wire: WireMessage<GuestMessage>): ModelMessage {
    const original = this.#messages[typeof wire === 'number' ? wire : Number(wire.ref)];
    if (typeof wire === 'number') {
      if (original) return original;
      throw new AgentStop('harness_crash', `a middleware gave the number ${wire} where a message belongs`);
    }
    const { content } = wire;
    if (wire.role === 'user') return { role: wire.role, content };
    if (wire.role === 'tool')
      return {
        role: wire.role,
        content,
        toolCallId: wire.toolCallId ?? '',
        ...(wire.images?.length && { images: wire.images }),
      };
    const earlier = original?.role === 'assistant' ? original : undefined;
    const toolCalls = (wire.toolCalls ?? []).map(({ id, name, arguments: args }) => {
      const malformedArguments = earlier?.toolCalls.find((call) => call.id === id)?.malformedArguments;
      return {
        id,
        name,
        arguments: args,
        ...(Object.keys(args).length === 0 && malformedArguments !== undefined && { malformedArguments }),
      };
    });
    return { ...earlier, role: wire.role, content, toolCalls };
  }
}
