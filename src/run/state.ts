// The format of run.json, and what can be read off it.

import type { FromSchema } from 'json-schema-to-ts';
import { budgetSchema } from '../config/schema/schema.js';
import { type Change, manifestSchema, tallySchema } from '../harness/manifest/manifest.js';
import { CONFIDENCES } from '../support/events.js';
import { formatVersionSchema } from '../support/files/files.js';
import { Schema } from '../support/formats/schema.js';
import { POLICY_NAMES } from '../verdict/registry.js';

const RUN_STOP_REASONS = ['iterations', 'target_pass_rate', 'nothing_to_fix', 'no_changes', 'budget'] as const;
export type RunStopReason = (typeof RUN_STOP_REASONS)[number];

/** The model that `ahe demo` scripts. Its server lives only as long as that command. */
export const DEMO_MODEL = 'scripted-demo';

const text = { type: 'string' } as const;
const count = { type: 'integer', minimum: 0 } as const;
const hash = { type: 'string', pattern: '^\\w+$' } as const;
const pool = { type: 'object', additionalProperties: tallySchema } as const;

const inputs = {
  description: 'Whatever a stored trial or verdict depends on. A run continues only while these stay the same.',
  type: 'object',
  required: ['agent', 'tasks', 'sandbox', 'k'],
  properties: {
    agent: text,
    agent_version: text,
    agent_command: text,
    agent_install: { ...text, description: 'With any login in it masked.' },
    layout: {
      description: "Which of the workspace's files are an external agent's harness, and which component each is.",
      type: 'object',
      required: ['profile'],
      properties: {
        profile: { type: 'object', required: ['name', 'registration', 'check'] },
        is_whole: { type: 'boolean' },
        is_assumed: { type: 'boolean' },
      },
    },
    tasks: { type: 'object', additionalProperties: text, description: "Each task's checksum, by name." },
    held_out: { type: 'object', additionalProperties: text, description: 'The same, of the tasks that no agent sees.' },
    model: { type: 'object', required: ['name'], properties: { name: text } },
    limits: { type: 'object' },
    permissions: { type: 'object' },
    hooks: { type: 'object' },
    passed_values: { type: 'array', items: text, description: 'The names under pass_secrets and plain_values.' },
    reward_key: text,
    sandbox: text,
    k: count,
    policy: text,
    policy_like: {
      description: "Only with a caller's own policy: the shipped one that pools trials as it does, and sizes the run.",
      enum: POLICY_NAMES,
    },
    goal: text,
  },
} as const;

const ids = { type: 'array', items: text } as const;
const UNPOOLED = 'Only in rounds that an earlier release judged.';

const judging = {
  description: 'What the `measured` policy was asked.',
  type: 'object',
  required: ['changes', 'mixtures', 'rounds_left', 'keep', 'cost_percent_per_point'],
  properties: {
    changes: { ...ids, description: 'Those that were on trial, of this round and earlier ones.' },
    mixtures: { ...count, description: "How many of the round's mixtures.json had been run." },
    rounds_left: count,
    keep: { enum: CONFIDENCES },
    cost_percent_per_point: { type: 'number' },
  },
} as const;

const { verdict, outcome, confidence, effect, fired } = manifestSchema.properties.changes.items.properties;

const evidence = {
  type: 'object',
  required: ['change_id'],
  properties: {
    change_id: text,
    verdict,
    outcome,
    confidence,
    effect,
    fired,
    has_trigger: { type: 'boolean', description: 'Traces can show it firing. Absent if none was read.' },
    fired_by_task: {
      description: 'As `fired`, for the tasks that the change named or moved.',
      type: 'array',
      items: { type: 'object', required: ['task', ...fired.required], properties: { task: text, ...fired.properties } },
    },
  },
} as const;

const round = {
  type: 'object',
  required: ['iteration', 'base', 'score', 'note'],
  properties: {
    iteration: count,
    base: { ...hash, description: 'The harness that the round starts from.' },
    score: {
      description: 'Of that harness.',
      type: 'object',
      required: ['passes', 'trials'],
      properties: { passes: count, trials: count, mean_reward: { type: 'number' } },
    },
    note: { ...text, description: "The Evolve Agent's closing summary." },
    manifest: manifestSchema,
    critical_tasks: { type: 'array', items: text, description: 'As they were when the round was judged.' },
    judgings: {
      type: 'array',
      items: judging,
      description: 'One for its verification, and one if the run then stopped.',
    },
    evidence: {
      description: 'What was known of each change that the round judged, from all the trials up to its end.',
      type: 'array',
      items: evidence,
    },
    pool: { ...pool, description: UNPOOLED },
    last_pool: { ...pool, description: UNPOOLED },
    allowance: { ...count, description: UNPOOLED },
    trials_before: { ...count, description: UNPOOLED },
    room: { ...count, description: "The trials that a caller's own policy was told that it could count on." },
    funded_batches: { ...count, description: 'The batches that the policy had been given when the budget ran out.' },
    was_blocked: { type: 'boolean', description: 'Errors have already stopped the run once during this verification.' },
    kept: {
      description:
        'The changes, of any round, that this one made final, each with the harness made of it and those before it.',
      type: 'array',
      items: { type: 'object', required: ['change_id', 'harness'], properties: { change_id: text, harness: hash } },
    },
    result: {
      ...hash,
      description:
        'The newest harness that has been run on every task, and may be adopted. Absent until the round is verified.',
    },
    removed_parts: { ...ids, description: 'Of `ahe prune`: the part that each change removes.' },
    open: { ...ids, description: 'The changes whose verdicts later trials may still revise.' },
    working_changes: { ...ids, description: 'As many of those as can be merged.' },
    working: { ...hash, description: '`result` with them, which the next round starts from.' },
  },
} as const;

export const runSchema = {
  title: 'run.json',
  type: 'object',
  required: ['format_version', 'kind', 'created_at', 'status', 'inputs', 'seed', 'workspace', 'iterations', 'rounds'],
  properties: {
    format_version: formatVersionSchema,
    kind: { enum: ['evolve', 'eval', 'compare', 'ablate', 'transfer', 'measure', 'prune'] },
    created_at: text,
    status: { enum: ['unfinished', 'finished'] },
    inputs,
    left_out: {
      description: 'The tasks that were broken when the run began, and take no part in it.',
      type: 'array',
      items: { type: 'object', required: ['task', 'problem'], properties: { task: text, problem: text } },
    },
    commits: {
      type: 'object',
      additionalProperties: { type: 'string', pattern: '^[0-9a-f]+$' },
      description: 'Of each dataset that is in git, by its address.',
    },
    seed: {
      ...hash,
      description: 'The first harness, the name of an agent that has none, or a hash of the harnesses compared.',
    },
    compared: {
      description: 'The two harnesses of `ahe compare`.',
      type: 'object',
      required: ['a', 'b'],
      properties: { a: hash, b: hash },
    },
    workspace: { ...text, description: "The user's workspace, relative to the run's folder." },
    started_from: {
      description: "Where the user's repository stood when the run began.",
      type: 'object',
      required: ['commit'],
      properties: { commit: hash, branch: text },
    },
    branch: { ...text, description: 'The new branch that is to receive the kept changes, in place of the work tree.' },
    iterations: count,
    configured_iterations: { ...count, description: 'What the config asked for, flags aside.' },
    variants: { ...count, description: 'The rival Evolve Agents in each round.' },
    configured_variants: count,
    keep: { enum: CONFIDENCES, description: 'The least confidence that a change needs to be kept.' },
    configured_keep: { enum: CONFIDENCES },
    budget: budgetSchema,
    configured_budget: budgetSchema,
    cap: {
      description: 'The most trials that an `evolve` or `prune` run may spend while it has no budget.',
      type: 'object',
      required: ['trials', 'reevaluations'],
      properties: { trials: count, reevaluations: count },
    },
    pruning: {
      description: 'Where `ahe prune` stands. Each removal that it has confirmed is a round.',
      type: 'object',
      properties: {
        is_measured: { type: 'boolean', description: 'The parts need no more trials.' },
        measured_with: { ...budgetSchema, description: 'The budget that they had. A higher one buys more.' },
        protect: { ...ids, description: 'As the config had it when the run began, as its sections depend on it.' },
        delivered: { ...hash, description: 'The workspace, as it was read once the parts had been removed from it.' },
        confirmation_k: { ...count, description: 'The first trials of each task and side in the confirmation.' },
        apply: { type: 'boolean', description: 'The latest command had --apply.' },
        remove: { ...ids, description: 'The parts that it named.' },
      },
    },
    is_cost_confirmed: { type: 'boolean', description: 'The user has agreed to its projected cost.' },
    extended_after: { ...count, description: 'The rounds that were done when more were last asked for.' },
    head: { ...hash, description: "The last commit of the run's workspace that this file accounts for." },
    rounds: { type: 'array', items: round },
    stop: { enum: RUN_STOP_REASONS },
  },
} as const;

export type RunState = FromSchema<typeof runSchema>;
export type RunInputs = FromSchema<typeof inputs>;
export type RoundState = FromSchema<typeof round>;
export type RoundEvidence = FromSchema<typeof evidence>;
export type JudgingRecord = FromSchema<typeof judging>;
export const runFormat = new Schema<RunState>(runSchema);

export function verifiedRounds({ rounds }: RunState): RoundState[] {
  return rounds.filter(({ result }) => result !== undefined);
}

/** The round whose changes await their verdicts. */
export function unverifiedRound({ rounds }: RunState): RoundState | undefined {
  return rounds.find(({ result }) => result === undefined);
}

/** The newest harness that holds only changes whose verdicts are final. */
export function currentHarness(state: RunState): string {
  return verifiedRounds(state).at(-1)?.result ?? state.seed;
}

/** The same with the changes that are still on trial. */
export function workingHarness(state: RunState): string {
  return verifiedRounds(state).at(-1)?.working ?? currentHarness(state);
}

export function keptChangesOf(round: RoundState): string[] {
  return (round.kept ?? []).map(({ change_id }) => change_id);
}

export function changesOf(round: RoundState): Change[] {
  return round.manifest?.changes ?? [];
}

/** Those that the budget left unproven. They go back on trial when the run is extended. */
export function cutShortChanges(rounds: readonly RoundState[]): Change[] {
  return rounds.flatMap((round) => (round.judgings ? changesOf(round) : [])).filter(({ is_cut_short }) => is_cut_short);
}

/** Those that await a verdict after the last round. A round that made no change has yet to retry those cut short. */
export function unsettledChanges({ rounds }: RunState): string[] {
  const { judgings, open = [] } = rounds.at(-1) ?? {};
  return [...(judgings ? [] : cutShortChanges(rounds).map(({ change_id }) => change_id)), ...open];
}

export function roundName(iteration: number): string {
  return `iteration_${String(iteration).padStart(3, '0')}`;
}
