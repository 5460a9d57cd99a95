import type { FromSchema } from 'json-schema-to-ts';
import { ENDINGS } from '../../agent/loop/ending.js';
import { PERMISSION_MODES } from '../../config/schema/permissions.js';
import { formatVersionSchema } from '../../support/files/files.js';
import { usageSchema } from '../../support/usage.js';

const text = { type: 'string' } as const;
const integer = { type: 'integer' } as const;
const boolean = { type: 'boolean' } as const;
const agent = { type: 'array', items: text, description: 'The path to a sub-agent. Empty for the main one.' } as const;
const call = {
  type: 'object',
  required: ['id', 'name', 'arguments'],
  properties: { id: text, name: text, arguments: { type: 'object' } },
} as const;

/** An object that has all of `properties`. Later versions may add more. */
function message<const Type extends string, const Properties extends object>(type: Type, properties: Properties) {
  const required = ['type', ...Object.keys(properties)] as ('type' | (keyof Properties & string))[];
  return { type: 'object', required, properties: { type: { const: type }, ...properties } } as const;
}

const events = [
  message('start', {
    format_version: formatVersionSchema,
    conversation: text,
    continued: boolean,
    folder: text,
    harness: text,
    model: text,
    sandbox: text,
    permission_mode: { enum: PERMISSION_MODES },
  }),
  message('text', { agent, text }),
  message('reply', { agent, content: text, tool_calls: { type: 'array', items: call } }),
  message('tool_started', { agent, call }),
  message('tool_finished', { agent, call, content: text, is_error: boolean, duration_ms: { type: 'number' } }),
  message('interjection', { agent, from: text, text }),
  message('intervention', { agent, description: text }),
  message('usage', { usage: usageSchema }),
  message('retry', { reason: text, wait_ms: { type: 'number' } }),
  message('permission_request', { id: integer, asker: text, action: text, reason: text }),
  {
    type: 'object',
    required: ['type', 'code', 'message'],
    properties: { type: { const: 'warning' }, code: text, subject: text, message: text },
  },
  message('error', { message: text }),
  message('end', {
    ending: { enum: [...ENDINGS, 'interrupted', 'error'] },
    detail: { type: ['string', 'null'] },
    exit_code: integer,
    conversation: text,
    trace: text,
    steps: { ...integer, description: "The main agent's replies in this command." },
    usage: { ...usageSchema, description: 'Of this command.' },
    cache_hit_rate: { type: ['number', 'null'] },
    total_usage: { ...usageSchema, description: 'Of the whole conversation.' },
  }),
] as const;

export const conversationEventSchema = { title: 'A line that `ahe run --json` prints', oneOf: events } as const;

export const INPUTS = {
  interrupt: message('interrupt', {}),
  permission_response: message('permission_response', { id: integer, answer: { enum: ['once', 'always', 'no'] } }),
} as const;

export const conversationInputSchema = {
  title: 'A line that `ahe run --json` reads',
  oneOf: Object.values(INPUTS),
} as const;

/** One at a time, as a union of objects that all have `type` is what the compiler can narrow. */
type TypeOf<Message> = Message extends (typeof events)[number] | (typeof INPUTS)[keyof typeof INPUTS]
  ? FromSchema<Message>
  : never;

export type ConversationEvent = TypeOf<(typeof events)[number]>;
export type ConversationInput = TypeOf<(typeof INPUTS)[keyof typeof INPUTS]>;
export type ConversationEventOf<Type extends ConversationEvent['type']> = Extract<ConversationEvent, { type: Type }>;
