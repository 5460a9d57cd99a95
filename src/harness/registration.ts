import type { FromSchema } from 'json-schema-to-ts';
import { Schema } from '../support/schema.js';

const text = { type: 'string', minLength: 1 } as const;
const toolName = { type: 'string', pattern: '^[A-Za-z0-9_-]{1,64}$' } as const;
const params = { type: ['object', 'null'] } as const;

const tool = {
  type: 'object',
  additionalProperties: false,
  required: ['name', 'binding'],
  properties: {
    name: toolName,
    description_path: text,
    yaml_path: { ...text, description: "NexAU's name for description_path." },
    binding: { ...text, description: '`tools.shell:run` is the export `run` of tools/shell.ts.' },
    params,
  },
} as const;

const middleware = {
  type: 'object',
  additionalProperties: false,
  required: ['import'],
  properties: { import: text, params, enabled: { type: 'boolean' } },
} as const;

export const registrationSchema = {
  title: 'code_agent.yaml',
  type: 'object',
  additionalProperties: false,
  properties: {
    type: text,
    name: text,
    description: text,
    system_prompt: { ...text, description: 'The file that holds the system rules.' },
    tools: { type: ['array', 'null'], items: tool },
    middlewares: { type: ['array', 'null'], items: middleware },
    skills: { type: ['array', 'null'] },
    sub_agents: { type: ['array', 'null'] },
  },
} as const;

export const toolDescriptionSchema = {
  title: 'A tool description',
  type: 'object',
  required: ['name', 'description', 'input_schema'],
  properties: { name: toolName, description: text, input_schema: { type: 'object' } },
} as const;

export type Registration = FromSchema<typeof registrationSchema>;
export const registrationFormat = new Schema<Registration>(registrationSchema);
export const toolDescriptionFormat = new Schema<FromSchema<typeof toolDescriptionSchema>>(toolDescriptionSchema);
