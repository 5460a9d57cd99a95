import type { FromSchema } from 'json-schema-to-ts';
import { CLI_NAMES } from '../agent-clis.js';
import { kubernetesSchema } from './kubernetes.js';
import { modelSchema } from './model.js';
import { hooksSchema, permissionsSchema } from './permissions.js';
import { nameList, nonEmptyText, positiveInteger, seconds } from './values.js';

const role = {
  type: 'object',
  additionalProperties: false,
  properties: { model: modelSchema, max_steps: positiveInteger },
} as const;

const agent = {
  type: 'object',
  additionalProperties: false,
  properties: {
    name: { enum: ['ahe', ...CLI_NAMES, 'command', 'oracle', 'nop'] },
    version: { ...nonEmptyText, description: 'Of an agent CLI: an exact version, such as 1.2.3.' },
    command: { ...nonEmptyText, description: "Run by the sandbox's shell, which is also what fills in its variables." },
    install: {
      ...nonEmptyText,
      description:
        'Installs what the command needs, such as `npm install -g some-cli@1.2.3`. It is run once, and kept.',
    },
  },
} as const;

export const budgetSchema = {
  description: 'The most that one run may spend.',
  type: 'object',
  additionalProperties: false,
  properties: {
    usd: { type: 'number', exclusiveMinimum: 0 },
    trials: positiveInteger,
    minutes: { type: 'number', exclusiveMinimum: 0 },
  },
} as const;

const notify = {
  type: 'object',
  additionalProperties: false,
  properties: {
    webhook: { type: 'string', description: 'The URL that is told of each round and of the end. Empty for none.' },
    format: { enum: ['slack', 'feishu', 'json'], description: "By default, it follows from the URL's host." },
  },
} as const;

const mine = {
  description:
    'How `ahe tasks mine` installs and tests the project. The sandbox fills in the variables of its commands.',
  type: 'object',
  additionalProperties: false,
  properties: { image: nonEmptyText, setup_command: { ...nonEmptyText }, test_command: { ...nonEmptyText } },
} as const;

export const configSchema = {
  title: 'ahe.yaml',
  type: 'object',
  additionalProperties: false,
  properties: {
    extends: nonEmptyText,
    workspace: nonEmptyText,
    dataset: { ...nonEmptyText, description: 'A folder of tasks, a git URL#REF:FOLDER, or terminal-bench@2.0.' },
    runs: nonEmptyText,
    profile: { ...nonEmptyText, description: "The workspace's layout: a profile's name or file." },
    tasks: nameList,
    exclude_tasks: nameList,
    where: {
      description: "Globs on a task's [metadata]. It must match every key, and one of each key's values.",
      type: 'object',
      additionalProperties: { type: ['string', 'boolean', 'array'], items: { type: ['string', 'boolean'] } },
    },
    reward_key: {
      ...nonEmptyText,
      description: "The value in a task's reward.json that decides, where it holds several.",
    },
    mine,
    agent,
    model: modelSchema,
    models: {
      type: 'object',
      additionalProperties: modelSchema,
      description: 'Other models, by name, for `ahe transfer`.',
    },
    debugger: {
      ...role,
      properties: { ...role.properties, max_tokens: { ...positiveInteger, description: 'For each task.' } },
    },
    evolver: {
      ...role,
      properties: {
        ...role.properties,
        sees_project: { type: 'boolean', description: 'Whether it may read your repository, under project/.' },
        max_tries: { type: 'integer', minimum: 0, description: 'The calls of try_change in one round.' },
        max_commands: { type: 'integer', minimum: 0, description: 'The calls of run_in_sandbox in one round.' },
      },
    },
    limits: {
      description: 'For one trial of the code agent.',
      type: 'object',
      additionalProperties: false,
      properties: {
        steps: positiveInteger,
        seconds,
        task_seconds: { ...seconds, description: "In place of each task's own agent.timeout_sec, higher or lower." },
        tokens: positiveInteger,
      },
    },
    permissions: permissionsSchema,
    hooks: hooksSchema,
    pass_secrets: { ...nameList, description: "The harness's secrets that a sandbox gets. Records mask them." },
    plain_values: { ...nameList, description: 'Values in the harness that were taken for secrets, and are none.' },
    sandbox: { enum: ['auto', 'docker', 'kubernetes', 'bubblewrap', 'process'] },
    kubernetes: kubernetesSchema,
    k: { ...positiveInteger, maximum: 1000 },
    concurrency: { ...positiveInteger, maximum: 1000 },
    iterations: { type: 'integer', minimum: 0, maximum: 999 },
    target_pass_rate: { type: 'number', exclusiveMinimum: 0, maximum: 1 },
    policy: { enum: ['measured', 'spec'] },
    goal: { enum: ['pass_rate', 'cost'] },
    keep: { enum: ['likely', 'proven'], description: 'The least confidence that a change needs to be kept.' },
    cost_percent_per_point: {
      description: "The rise in a trial's cost, in percent, that one point of score is worth.",
      type: 'number',
      exclusiveMinimum: 0,
    },
    holdout: {
      description: 'The share of the tasks to hold out, or another dataset.',
      type: ['number', 'string'],
      minimum: 0,
      maximum: 0.9,
      minLength: 1,
    },
    holdout_seed: { type: 'integer', minimum: 0 },
    variants: { ...positiveInteger, maximum: 8 },
    budget: budgetSchema,
    critical_tasks: nameList,
    protect: { ...nameList, description: 'Files and text of the harness that ahe never removes or rewords.' },
    notify,
  },
} as const;

export type ConfigFile = FromSchema<typeof configSchema>;
export type AgentConfig = FromSchema<typeof agent>;
export type ModelConfig = FromSchema<typeof modelSchema>;
export type NotifyConfig = FromSchema<typeof notify>;
export type BudgetLimits = FromSchema<typeof budgetSchema>;
