// Both `ahe.yaml` and a workspace's registration take these two keys.
import type { FromSchema } from 'json-schema-to-ts';
import { described, nameList, nonEmptyText, positiveNumber } from './values.js';

export const PERMISSION_MODES = ['default', 'accept-edits', 'plan', 'bypass'] as const;

export const permissionsSchema = {
  description: 'What the built-in agent may do. `deny` beats `ask`, which beats `allow`, which beats the mode.',
  type: 'object',
  additionalProperties: false,
  properties: {
    mode: {
      enum: PERMISSION_MODES,
      description:
        'What goes ahead without a question in `ahe run`. In `default` mode that is reading. Trials use `bypass` in place of the mode in `ahe.yaml`.',
    },
    allow: described(nameList, 'Rules for what goes ahead without a question, such as `Bash(npm test:*)`.'),
    ask: described(nameList, 'Rules for what needs your approval. In a trial nobody can give it, so the answer is no.'),
    deny: described(nameList, 'Rules for what is always refused, such as `Read(.env)`.'),
  },
} as const;

const hookList = {
  type: 'array',
  items: {
    type: 'object',
    additionalProperties: false,
    required: ['command'],
    properties: {
      command: described(
        nonEmptyText,
        'The bash command, which runs in the sandbox. Exit code 2 blocks, with stderr as the reason.',
      ),
      matcher: described(
        nonEmptyText,
        'For a tool hook, the names of its tools, joined by `|`. By default it runs for every tool.',
      ),
      timeout_sec: described(positiveNumber, 'How long the command may run. The default is 60.'),
    },
  },
} as const;

export const hooksSchema = {
  description: "Commands that run at points in the built-in agent's work, in trials and in `ahe run`.",
  type: 'object',
  additionalProperties: false,
  properties: {
    start: described(hookList, 'Hooks that run as the agent starts. Their output joins the system prompt.'),
    prompt: described(hookList, 'Hooks that run on the prompt. Their output follows it.'),
    before_tool: described(hookList, 'Hooks that run before a tool call, and may block or change it.'),
    after_tool: described(hookList, 'Hooks that run after a tool call, and may withhold or add to its result.'),
    stop: described(hookList, 'Hooks that run when the agent wants to finish, and may keep it working.'),
  },
} as const;

export type PermissionMode = (typeof PERMISSION_MODES)[number];
export type Permissions = FromSchema<typeof permissionsSchema>;
export type CommandHooks = FromSchema<typeof hooksSchema>;
