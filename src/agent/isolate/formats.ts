import { EFFORTS } from '../../model/model.js';
import { Schema } from '../../support/formats/schema.js';
import type { CallChoice, Message, ModelRequest, ToolCall, ToolResult } from '../api.js';
import type { ToHost, WireMessage } from './channel.js';
import { imagesSchema, toolCallSchema, wireMessageSchema } from './messages.js';

export type PackedMessage = WireMessage<Message>;

const text = { type: 'string' } as const;
const names = { type: 'array', items: text } as const;
const wireMessages = { type: 'array', minItems: 1, items: wireMessageSchema } as const;
const effect = <Extra>(extra: object = {}) =>
  new Schema<{ message?: string } & Extra>({
    type: 'object',
    additionalProperties: false,
    properties: { message: text, ...extra },
  });

/** The shape of everything that workspace code hands to ahe. */
export const FORMATS = {
  toHost: new Schema<ToHost>({
    type: 'object',
    required: ['type', 'id'],
    properties: { type: { enum: ['call', 'return', 'throw'] }, id: { type: 'integer' } },
    anyOf: [
      {
        properties: { type: { const: 'call' }, method: { type: 'string' }, args: { type: 'array' } },
        required: ['method', 'args'],
      },
      {
        properties: { type: { const: 'throw' }, message: { type: 'string' }, stack: { type: 'string' } },
        required: ['message', 'stack'],
      },
      { properties: { type: { const: 'return' } } },
    ],
  }),
  attached: new Schema<{
    entry: number;
    kind: string;
    functions: string[];
    exports: string[];
    defaults?: unknown;
    refusal?: string;
  }>({
    type: 'object',
    required: ['entry', 'kind', 'functions', 'exports'],
    properties: { entry: { type: 'integer' }, kind: text, functions: names, exports: names, refusal: text },
  }),
  result: new Schema<ToolResult>({
    type: 'object',
    required: ['content'],
    properties: { content: text, isError: { type: 'boolean' }, images: imagesSchema },
  }),
  call: new Schema<ToolCall>(toolCallSchema),
  reply: new Schema<PackedMessage>(wireMessageSchema),
  /** A part that is left out is unchanged. */
  request: new Schema<{ messages?: PackedMessage[]; tools?: ModelRequest['tools']; choice?: CallChoice }>({
    type: 'object',
    properties: {
      choice: {
        type: 'object',
        additionalProperties: false,
        properties: { effort: { enum: EFFORTS }, fallback: { type: 'integer', minimum: 0 } },
      },
      messages: wireMessages,
      tools: {
        type: 'array',
        items: {
          type: 'object',
          required: ['name', 'description', 'inputSchema'],
          properties: { name: text, description: text, inputSchema: { type: 'object' } },
        },
      },
    },
  }),
  beforeAgent: effect<{ rules?: string }>({ rules: text }),
  beforeModel: effect<{ messages?: PackedMessage[] }>({ messages: wireMessages }),
  afterModel: effect<{ reply?: PackedMessage }>({ reply: wireMessageSchema }),
  beforeFinish: effect(),
};
