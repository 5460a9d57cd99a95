import type { FromSchema } from 'json-schema-to-ts';
import { hooksSchema, permissionsSchema } from '../../config/schema/permissions.js';
import { FileFault } from '../../support/files/file-fault.js';
import { Schema, schemaFault } from '../../support/formats/schema.js';

const text = { type: 'string', minLength: 1 } as const;
const toolName = { type: 'string', pattern: '^[A-Za-z0-9_-]{1,64}$' } as const;
const seconds = { type: 'number', exclusiveMinimum: 0, maximum: 86_400 } as const;
const params = { type: ['object', 'null'] } as const;

const tool = {
  type: 'object',
  additionalProperties: false,
  required: ['name', 'binding'],
  properties: {
    name: toolName,
    description_path: text,
    yaml_path: { ...text, description: "NexAU's name for description_path." },
    binding: {
      ...text,
      description: '`tools.shell:run` is the export `run` of tools/shell.ts; `ahe:read` is a stock tool.',
    },
    params,
    timeout_sec: { ...seconds, description: 'For a .py or .sh tool.' },
  },
} as const;

const middleware = {
  type: 'object',
  additionalProperties: false,
  required: ['import'],
  properties: { import: text, params, enabled: { type: 'boolean' } },
} as const;

const subAgent = {
  type: 'object',
  additionalProperties: false,
  required: ['name'],
  properties: {
    name: toolName,
    config: { ...text, description: 'By default, config.yaml or agent.yaml in sub_agents/<name>.' },
    config_path: { ...text, description: "NexAU's name for config." },
  },
} as const;

const mcpServer = {
  type: 'object',
  additionalProperties: false,
  required: ['name', 'command'],
  properties: {
    name: toolName,
    command: { ...text, description: 'A program in the sandbox that speaks MCP on stdin and stdout.' },
    args: { type: 'array', items: { type: 'string' } },
    env: { type: 'object', propertyNames: { pattern: '^[A-Za-z_]\\w*$' }, additionalProperties: { type: 'string' } },
    timeout_sec: seconds,
    tools: { type: 'array', items: text, description: "Offers only these of the server's tools." },
  },
} as const;

const agent = {
  type: text,
  name: text,
  description: text,
  system_prompt: { ...text, description: 'The file that holds the system rules, or the rules themselves.' },
  tools: { type: ['array', 'null'], items: tool },
  mcp_servers: { type: ['array', 'null'], items: mcpServer },
  middlewares: { type: ['array', 'null'], items: middleware },
  skills: { type: ['array', 'null'], items: text },
  sub_agents: { type: ['array', 'null'], items: subAgent },
  permissions: permissionsSchema,
  hooks: hooksSchema,
} as const;

export const registrationSchema = {
  title: 'code_agent.yaml',
  type: 'object',
  additionalProperties: false,
  properties: {
    ...agent,
    max_depth: { type: 'integer', minimum: 1, maximum: 4, description: 'How many levels of sub-agents may run.' },
  },
} as const;

export const subAgentSchema = {
  title: "A sub-agent's config.yaml",
  type: 'object',
  additionalProperties: false,
  required: ['description'],
  properties: { ...agent, max_steps: { type: 'integer', minimum: 1 }, timeout_sec: seconds },
} as const;

export const toolDescriptionSchema = {
  title: 'A tool description',
  type: 'object',
  required: ['name', 'description', 'input_schema'],
  properties: {
    name: toolName,
    description: text,
    input_schema: { type: 'object' },
    read_only: { type: 'boolean', description: 'It changes nothing, so its calls may run at the same time.' },
  },
} as const;

export type Registration = FromSchema<typeof registrationSchema>;
export type ToolEntry = FromSchema<typeof tool>;
export type McpServer = FromSchema<typeof mcpServer>;
export const subAgentFormat = new Schema<FromSchema<typeof subAgentSchema>>(subAgentSchema);
export const registrationFormat = new Schema<Registration>(registrationSchema);
export const toolDescriptionFormat = new Schema<FromSchema<typeof toolDescriptionSchema>>(toolDescriptionSchema);

/** It would load as a harness with no tools, which is never what a failed save meant. `{}` says so on purpose. */
export function emptyRegistrationFault(file: string): FileFault {
  const fix = 'Restore its settings, or delete it to have each component found by its folder.';
  return new FileFault(file, 'it is empty, so it registers nothing', fix);
}

/** Why a tool's `input_schema` cannot be offered to a model, if it cannot. */
export function inputSchemaFault(schema: Record<string, unknown>): string | undefined {
  const fault = schema.type === 'object' ? schemaFault(schema) : 'it must have "type: object"';
  return fault && `input_schema is not a usable JSON Schema: ${fault}`;
}
