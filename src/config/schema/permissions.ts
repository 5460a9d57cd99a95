import type { FromSchema } from 'json-schema-to-ts';

// Both `ahe.yaml` and a workspace's registration take these two keys.

export const PERMISSION_MODES = ['default', 'accept-edits', 'plan', 'bypass'] as const;

const text = { type: 'string', minLength: 1 } as const;
const rules = { type: 'array', items: text } as const;

export const permissionsSchema = {
  type: 'object',
  additionalProperties: false,
  properties: { mode: { enum: PERMISSION_MODES }, allow: rules, ask: rules, deny: rules },
} as const;

const hooks = {
  type: 'array',
  items: {
    type: 'object',
    additionalProperties: false,
    required: ['command'],
    properties: { command: text, matcher: text, timeout_sec: { type: 'number', exclusiveMinimum: 0 } },
  },
} as const;

export const hooksSchema = {
  type: 'object',
  additionalProperties: false,
  properties: { start: hooks, prompt: hooks, before_tool: hooks, after_tool: hooks, stop: hooks },
} as const;

export type PermissionMode = (typeof PERMISSION_MODES)[number];
export type Permissions = FromSchema<typeof permissionsSchema>;
export type CommandHooks = FromSchema<typeof hooksSchema>;
