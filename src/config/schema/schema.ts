// The JSON Schema of `ahe.yaml`. Its descriptions are also the reference page and an editor's hints.

import type { FromSchema } from 'json-schema-to-ts';
import { SANDBOX_CHOICES } from '../../sandbox/registry.js';
import { POLICY_NAMES, POLICY_SUMMARIES } from '../../verdict/registry.js';
import { CLI_NAMES } from '../agent-clis.js';
import { kubernetesSchema } from './kubernetes.js';
import { modelSchema } from './model.js';
import { hooksSchema, permissionsSchema } from './permissions.js';
import {
  described,
  nameList,
  nonEmptyText,
  nonNegativeInteger,
  positiveInteger,
  positiveNumber,
  seconds,
} from './values.js';

const agent = {
  description: 'The agent that works on the tasks. `agent: NAME` is short for `agent.name`.',
  type: 'object',
  additionalProperties: false,
  properties: {
    name: {
      description:
        "The built-in agent (`ahe`, the default), an agent CLI, or your own `command`. `ahe eval` also takes `oracle`, which runs each task's solution, and `nop`, which does nothing.",
      enum: ['ahe', ...CLI_NAMES, 'command', 'oracle', 'nop'],
    },
    version: described(
      nonEmptyText,
      'The exact version of an agent CLI, such as `1.2.3`. The default is the one that ahe is tested with.',
    ),
    command: described(
      nonEmptyText,
      "The shell command that starts your own agent. The sandbox's shell fills in its variables.",
    ),
    install: described(
      nonEmptyText,
      'A shell command that installs what `agent.command` needs, such as `npm install -g some-cli@1.2.3`. It runs once, and the result is reused.',
    ),
  },
} as const;

export const budgetSchema = {
  description:
    'The most that one run may spend, over all its resumes. Without a budget, `ahe evolve` is capped at `k` trials of each task a round.',
  type: 'object',
  additionalProperties: false,
  properties: {
    usd: described(positiveNumber, 'The limit in dollars. Every model needs a `price`.'),
    trials: described(positiveInteger, 'The limit in trials. One that ends in an error does not count.'),
    minutes: described(positiveNumber, 'The limit in minutes of work.'),
  },
} as const;

const notify = {
  description: "Posts each round's result and the end of a run to a webhook.",
  type: 'object',
  additionalProperties: false,
  properties: {
    webhook: { type: 'string', description: 'The URL to post to. If it is unset or empty, nothing is posted.' },
    format: {
      enum: ['slack', 'feishu', 'json'],
      description: "The format of the posts. By default it follows from the URL's host.",
    },
  },
} as const;

const mine = {
  description:
    "How `ahe tasks mine` installs and tests the project. By default each key is detected. The sandbox fills in the commands' variables.",
  type: 'object',
  additionalProperties: false,
  properties: {
    image: described(nonEmptyText, 'The image that the tasks start from.'),
    setup_command: described(nonEmptyText, "The command that installs the project's dependencies."),
    test_command: described(nonEmptyText, "The command that runs the project's tests."),
  },
} as const;

const roleModel = described(
  modelSchema,
  'The model for this role. It takes the keys of `model`, and inherits those that do not belong to another server or model name.',
);

const debuggerRole = {
  description: 'The debugger, which reads traces and explains failures.',
  type: 'object',
  additionalProperties: false,
  properties: {
    model: roleModel,
    max_steps: described(positiveInteger, 'The most model calls for one diagnosis. The default is 20.'),
    max_tokens: described(
      positiveInteger,
      'The most tokens for one diagnosis, over all its calls. The default is 300,000.',
    ),
  },
} as const;

const evolverRole = {
  description: 'The Evolve Agent, which edits the harness.',
  type: 'object',
  additionalProperties: false,
  properties: {
    model: roleModel,
    max_steps: described(positiveInteger, 'The most model calls in one round. The default is 60.'),
    sees_project: { type: 'boolean', description: 'Whether it may read your repository. The default is `true`.' },
    max_tries: described(
      nonNegativeInteger,
      'How many trials it may run in one round to try its edits. The default is 4, and 0 removes the tool.',
    ),
    max_commands: described(
      nonNegativeInteger,
      'How many commands it may run in a sandbox in one round. The default is 12, and 0 removes the tool.',
    ),
  },
} as const;

const limits = {
  description: 'What the agent may use in one trial.',
  type: 'object',
  additionalProperties: false,
  properties: {
    steps: described(positiveInteger, "The most model calls, including its sub-agents'. The default is 200."),
    seconds: described(
      seconds,
      "The most working time. It can lower a task's own limit, but never raises it. The default is the task's limit, or else 3600.",
    ),
    task_seconds: described(
      seconds,
      "Replaces each task's own `agent.timeout_sec`, whether that is higher or lower. `limits.seconds` still caps it.",
    ),
    tokens: described(
      positiveInteger,
      'The most input and output tokens, checked before each call. By default there is no limit.',
    ),
  },
} as const;

export const configSchema = {
  title: 'ahe.yaml',
  type: 'object',
  additionalProperties: false,
  properties: {
    extends: described(nonEmptyText, 'Another config file, whose keys apply wherever this file does not set them.'),
    workspace: described(nonEmptyText, 'The folder that holds the harness. The default is `workspace`.'),
    dataset: described(
      nonEmptyText,
      'The tasks: a folder, a git address as `URL#REF:FOLDER`, or `terminal-bench@2.0`. The default is `datasets/starter`.',
    ),
    runs: described(nonEmptyText, 'The folder where runs are kept. The default is `runs`.'),
    profile: described(
      nonEmptyText,
      'The name or file of the profile that says which files are the harness. By default ahe picks the one that fits.',
    ),
    tasks: described(
      nameList,
      'Globs that choose tasks by name or folder. Each must match a task. By default all tasks are used.',
    ),
    exclude_tasks: described(nameList, 'Globs of the tasks to leave out.'),
    where: {
      description:
        "Chooses tasks by globs on their `[metadata]`. A task must match every key, and one of each key's values.",
      type: 'object',
      additionalProperties: { type: ['string', 'boolean', 'array'], items: { type: ['string', 'boolean'] } },
    },
    reward_key: described(nonEmptyText, "Which value is the reward, when a task's `reward.json` holds several."),
    mine,
    agent,
    model: modelSchema,
    models: {
      type: 'object',
      additionalProperties: modelSchema,
      description: 'Other models for `ahe transfer`, by name. Each takes the keys of `model`.',
    },
    debugger: debuggerRole,
    evolver: evolverRole,
    limits,
    permissions: permissionsSchema,
    hooks: hooksSchema,
    pass_secrets: described(
      nameList,
      "The names of the harness's secrets that a sandbox gets. Stored files still mask them. By default it gets none.",
    ),
    plain_values: described(nameList, 'The names of values in the harness that ahe mistook for secrets.'),
    sandbox: {
      description: 'Where trials run. The default, `auto`, takes Docker if it works, and otherwise bubblewrap.',
      enum: SANDBOX_CHOICES,
    },
    kubernetes: kubernetesSchema,
    k: { ...positiveInteger, maximum: 1000, description: 'How many trials each task gets. The default is 2.' },
    concurrency: {
      ...positiveInteger,
      maximum: 1000,
      description: 'How many trials or diagnoses run at once. The default is 4.',
    },
    iterations: {
      ...nonNegativeInteger,
      maximum: 999,
      description: 'How many rounds of changes `ahe evolve` makes. The default is 10.',
    },
    target_pass_rate: {
      ...positiveNumber,
      maximum: 1,
      description:
        'Stops `ahe evolve` once the pass rate reaches this share, such as 0.9. By default there is no target.',
    },
    policy: {
      enum: POLICY_NAMES,
      description: `How changes are judged: ${POLICY_SUMMARIES}. The default is \`measured\`.`,
    },
    goal: {
      enum: ['pass_rate', 'cost'],
      description: 'What `ahe evolve` improves: the pass rate (the default), or the cost of a trial.',
    },
    keep: {
      enum: ['likely', 'proven'],
      description: 'The least confidence that a change needs to be kept. The default is `likely`.',
    },
    cost_percent_per_point: described(
      positiveNumber,
      "The rise in a trial's cost, in percent, that one point of score is worth. The default is 10.",
    ),
    holdout: {
      description:
        'The share of the tasks to hold out for the final comparison, or another dataset to use for it. The default is 0.25 when there are at least 20 tasks.',
      type: ['number', 'string'],
      minimum: 0,
      maximum: 0.9,
      minLength: 1,
    },
    holdout_seed: described(
      nonNegativeInteger,
      'Changes which tasks are held out, among those that were not mined. The default is 0.',
    ),
    variants: {
      ...positiveInteger,
      maximum: 8,
      description: 'How many Evolve Agents propose competing changes in a round. The default is 1.',
    },
    budget: budgetSchema,
    critical_tasks: described(
      nameList,
      'The exact names of tasks that must not get worse. A change that breaks one is reverted.',
    ),
    protect: described(
      nameList,
      "What neither `ahe prune` nor the Evolve Agent may remove or reword: a file, folder or glob, a part's name, or text in a rule or heading.",
    ),
    notify,
  },
} as const;

export type ConfigFile = FromSchema<typeof configSchema>;
export type AgentConfig = FromSchema<typeof agent>;
export type ModelConfig = FromSchema<typeof modelSchema>;
export type NotifyConfig = FromSchema<typeof notify>;
export type BudgetLimits = FromSchema<typeof budgetSchema>;
