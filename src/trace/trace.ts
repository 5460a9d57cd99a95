// The one form that every trace has inside ahe: ATIF. recorder.ts writes it as an agent works, and read/ turns the logs
// of other agents into it.

import type { FromSchema } from 'json-schema-to-ts';
import { Schema } from '../support/formats/schema.js';

const text = { type: 'string' } as const;
const integer = { type: 'integer' } as const;
const number = { type: 'number' } as const;

/** From least to most. What a command did in the sandbox cannot be seen. */
export const MIDDLEWARE_CONDUCTS = ['idle', 'ran_commands', 'acted'] as const;
export type MiddlewareConduct = (typeof MIDDLEWARE_CONDUCTS)[number];

const toolCall = {
  type: 'object',
  additionalProperties: false,
  required: ['tool_call_id', 'function_name', 'arguments'],
  properties: {
    tool_call_id: text,
    function_name: text,
    arguments: { type: 'object' },
    extra: { type: 'object', properties: { malformed_arguments: text } },
  },
} as const;

const observationResult = {
  type: 'object',
  additionalProperties: false,
  required: ['content'],
  properties: {
    source_call_id: text,
    content: text,
    subagent_trajectory_ref: {
      type: 'array',
      items: { type: 'object', required: ['trajectory_id'], properties: { trajectory_id: text } },
    },
    extra: {
      type: 'object',
      properties: {
        is_error: { type: 'boolean' },
        duration_ms: number,
        images: { type: 'array', items: text, description: 'The type and size of each. Their data is not kept.' },
      },
    },
  },
} as const;

const step = {
  type: 'object',
  additionalProperties: false,
  required: ['step_id', 'source', 'message'],
  properties: {
    step_id: integer,
    timestamp: text,
    source: { enum: ['system', 'user', 'agent'] },
    message: text,
    model_name: text,
    reasoning_content: text,
    is_copied_context: { type: 'boolean', description: 'It repeats a step of another trace, and is counted there.' },
    tool_calls: { type: 'array', items: toolCall },
    observation: {
      type: 'object',
      additionalProperties: false,
      required: ['results'],
      properties: { results: { type: 'array', items: observationResult } },
    },
    metrics: {
      type: 'object',
      additionalProperties: false,
      properties: { prompt_tokens: integer, cached_tokens: integer, completion_tokens: integer, cost_usd: number },
    },
    extra: {
      type: 'object',
      properties: {
        middleware: { ...text, description: 'The middleware that wrote this message.' },
        interventions: { type: 'array', items: text, description: 'What middleware did around this step.' },
        reply_id: { ...text, description: "The same in every copy of a session's log that holds this reply." },
        cost_so_far: { ...number, description: 'What the session had cost after this reply, where its log says.' },
      },
    },
  },
} as const;

/** The part of ATIF v1.7, the Agent Trajectory Interchange Format, that ahe writes. */
const trajectorySchema = {
  type: 'object',
  required: ['schema_version', 'agent', 'steps'],
  properties: {
    schema_version: text,
    session_id: text,
    trajectory_id: text,
    agent: {
      type: 'object',
      required: ['name', 'version'],
      properties: { name: text, version: text, model_name: text, tool_definitions: { type: 'array' } },
    },
    steps: { type: 'array', items: step },
    final_metrics: {
      type: 'object',
      description: 'These include the sub-agents.',
      properties: {
        total_prompt_tokens: integer,
        total_cached_tokens: integer,
        total_completion_tokens: integer,
        total_cost_usd: number,
        extra: { type: 'object', properties: { estimated: { type: 'boolean' } } },
      },
    },
    extra: {
      type: 'object',
      properties: {
        ending: text,
        ending_detail: text,
        damaged: { type: 'array', items: text, description: 'What is wrong with the files of its parts.' },
        conduct: {
          type: 'object',
          additionalProperties: { enum: MIDDLEWARE_CONDUCTS },
          description: 'The most that each middleware and hook did, in this agent or a sub-agent.',
        },
      },
    },
  },
} as const;

export type Step = FromSchema<typeof step>;
export type Trajectory = FromSchema<typeof trajectorySchema> & { subagent_trajectories?: Trajectory[] };
export const trajectoryFormat = new Schema<Trajectory>({
  ...trajectorySchema,
  properties: { ...trajectorySchema.properties, subagent_trajectories: { type: 'array', items: { $ref: '#' } } },
});

/** With those of its sub-agents, at any depth. */
export function allSteps({ steps, subagent_trajectories: nested = [] }: Trajectory): Step[] {
  return [...steps, ...nested.flatMap(allSteps)];
}

/** A sub-agent's trace, at any depth. */
export function findSubAgentTrace(
  { subagent_trajectories: nested = [] }: Trajectory,
  id: string,
): Trajectory | undefined {
  return nested.map((each) => (each.trajectory_id === id ? each : findSubAgentTrace(each, id))).find(Boolean);
}
