// What an agent CLI needs of a file before it will load it: `cli.loading` in its profile. What is left out is not checked.

import type { FromSchema } from 'json-schema-to-ts';

const text = { type: 'string' } as const;
const list = (description: string) => ({ type: 'array', items: text, description }) as const;
const listsBy = (description: string) =>
  ({ type: 'object', additionalProperties: { type: 'array', items: text }, description }) as const;

const definitionKind = {
  type: 'object',
  additionalProperties: false,
  required: ['dirs', 'files'],
  properties: {
    dirs: list(''),
    files: { ...text, description: 'Such as `*/SKILL.md` or `**/*.md`. The other files there are notes.' },
    component: { enum: ['skills', 'sub_agents'], description: 'By default, skills.' },
    requires: list('It skips or refuses a file without one of these keys.'),
    repairs: {
      enum: ['nothing', 'top-level', 'any', 'by-line'],
      description:
        'Which values it puts in quotes when front matter is not YAML. By default, any. With by-line, it picks out the name and description.',
    },
    exempt_by: list('A file with one of these keys needs none of those.'),
    allows: list('It skips a file with any other key than these.'),
    passes_over: { ...text, description: 'It passes over a file whose name starts with this.' },
    accepts: {
      type: 'object',
      additionalProperties: {
        type: 'object',
        additionalProperties: false,
        required: ['pattern', 'as'],
        properties: { pattern: text, as: text },
      },
      description: 'By key, a pattern for the value (a list or map as JSON), and the same in words.',
    },
    among_notes: { type: 'boolean', description: 'A file that does not try to be one is taken for a note.' },
    skips: {
      type: 'array',
      items: { enum: ['link', 'byte-order-mark'] },
      description: 'It skips a file that is itself a symbolic link, or that starts with a byte order mark.',
    },
    listed: list('The keys sent with each call, and `path`. By default, name and description.'),
    longest_listing: { type: 'integer', description: 'The characters of those that it sends.' },
    unlisted_by: list('A file that sets one of these keys is not sent with each call.'),
  },
} as const;

const hookFacts = {
  type: 'object',
  additionalProperties: false,
  required: ['events', 'tool_events', 'types'],
  properties: {
    events: list(''),
    tool_events: list("The events whose matcher is held against a tool's name."),
    other_keys: list('Keys beside the events that are something else.'),
    types: listsBy('Each type of hook that it runs, with the keys that it needs.'),
    matcher: {
      enum: ['names', 'pattern'],
      description:
        'With `names`, a matcher of plain words is a list of whole names. Any other is a regular expression.',
    },
    tools: list('Every name that a matcher can meet, bar those of MCP tools.'),
    mcp_prefix: text,
    occasions: listsBy("By an event that is not a tool's, every word that its matcher can meet."),
    timeout_in_ms: { type: 'boolean' },
    in_front_matter: { type: 'boolean', description: 'Skills and sub-agents may declare hooks too.' },
  },
} as const;

export const loadingSchema = {
  type: 'object',
  additionalProperties: false,
  properties: {
    definitions: { type: 'array', items: definitionKind, description: 'Its skills, commands and sub-agents.' },
    hooks: hookFacts,
    command_settings: list('Settings such as a status line, each a map with a `command`.'),
    needed_keys: listsBy('By settings file, the keys without which it reads nothing there.'),
    retired_keys: {
      type: 'object',
      additionalProperties: text,
      description: 'The settings that it no longer reads, each with the one in its place.',
    },
    misplaced_files: {
      type: 'object',
      additionalProperties: text,
      description: 'Places where it does not look, each with the place that was probably meant.',
    },
    servers: {
      type: 'object',
      additionalProperties: false,
      required: ['file', 'types'],
      properties: {
        file: { ...text, description: 'The only settings in which it looks for `mcpServers`.' },
        types: listsBy('Each type of server, the default first, with the keys that it needs.'),
      },
    },
    reads_utf16: list('The only files that it can read as UTF-16.'),
    refuses_byte_order_mark: list('The settings that it cannot parse with one.'),
    only_keys: listsBy('By settings file, all the keys that it may have.'),
    plugins: {
      type: 'object',
      additionalProperties: false,
      required: ['manifest'],
      properties: {
        manifest: text,
        marketplace: text,
        root_variables: list("The variables that give a plugin's hooks its folder."),
        requires: list('The keys that a manifest must have.'),
        definitions: {
          type: 'object',
          additionalProperties: definitionKind,
          description: 'By the key of the manifest that can name more of them.',
        },
        settings: {
          type: 'object',
          additionalProperties: text,
          description: 'By the key of the manifest that can name or hold more, the usual file.',
        },
      },
    },
  },
} as const;

export type LoadingFacts = FromSchema<typeof loadingSchema>;
export type DefinitionKind = FromSchema<typeof definitionKind>;
export type HookFacts = FromSchema<typeof hookFacts>;

export type SettingKeys = (string | number)[];

/** Something in a file that keeps the CLI from using it as meant. An audit reports it, and no change may add it. */
export interface LoadFault {
  /** As docs/guides/audit.md lists them. */
  rule: string;
  /** With an error, the CLI fails, or ignores the file or the entry. */
  severity: 'error' | 'warning';
  file: string;
  /** Where it stands in the settings or the front matter. */
  keys?: SettingKeys;
  line?: number;
  problem: string;
  fix: string;
}
