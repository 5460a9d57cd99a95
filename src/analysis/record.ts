import type { FromSchema } from 'json-schema-to-ts';
import { COMPONENTS } from '../harness/components.js';
import { formatVersionSchema } from '../support/files/files.js';
import { Schema } from '../support/formats/schema.js';
import { usageSchema } from '../support/usage.js';
import { TRACE_STATUSES } from '../trace/source.js';
import { sumStatedUsage } from '../trace/usage.js';

export const ANALYSIS_FILE = 'analysis.json';
export const DETAILS_FOLDER = 'detail';
/** In the order that tasks are analyzed and listed. A trial that passed is the best evidence about one that failed. */
export const TASK_OUTCOMES = ['mixed', 'failed', 'unscored', 'errored', 'passed'] as const;

const text = { type: 'string' } as const;
const texts = { type: 'array', items: text } as const;
const count = { type: 'integer', minimum: 0 } as const;
const link = { ...text, description: 'A trace:// link.' } as const;
const component = { enum: [...COMPONENTS, 'none'] } as const;

const finding = {
  type: 'object',
  required: ['kind', 'step', 'detail'],
  properties: { kind: text, step: count, detail: text, quote: { ...text, description: 'Occurs in that step.' } },
} as const;

const trialSchema = {
  type: 'object',
  required: ['link', 'status', 'steps', 'usage', 'findings', 'assertions'],
  properties: {
    link,
    status: { enum: TRACE_STATUSES },
    reason: text,
    steps: { ...count, description: '0 if it left no trace that can be read.' },
    copied_steps: { ...count, description: 'Those of its steps that repeat another trace, and are counted there.' },
    usage: usageSchema,
    time: {
      type: 'object',
      required: ['total_sec'],
      properties: { total_sec: { type: 'number' }, tools_sec: { type: 'number' } },
    },
    findings: { type: 'array', items: finding },
    findings_left_out: { ...count, description: 'Those that were cut from the list.' },
    assertions: { ...texts, description: "The failures in the verifier's output." },
  },
} as const;

const blamedRule = {
  type: 'object',
  required: ['file', 'line', 'quote', 'effect'],
  properties: {
    file: {
      ...text,
      description: "In the trial's harness. If that is not known, the link of the step with the prompt.",
    },
    line: count,
    quote: { ...text, description: 'Starts on that line.' },
    effect: { ...text, description: 'What following it did.' },
  },
} as const;

export const taskDiagnosisSchema = {
  type: 'object',
  required: ['summary', 'root_cause', 'component', 'evidence', 'suggestion'],
  properties: {
    summary: text,
    root_cause: text,
    component,
    evidence: {
      type: 'array',
      items: {
        type: 'object',
        required: ['link', 'quote', 'observation'],
        properties: { link, quote: text, observation: text },
      },
    },
    misleading_rules: { type: 'array', items: blamedRule },
    divergence: text,
    suggestion: text,
    dropped_claims: { ...count, description: 'Those that the traces did not bear out.' },
  },
} as const;

const task = {
  type: 'object',
  required: ['task', 'slug', 'outcome', 'rollouts'],
  properties: {
    task: text,
    slug: { ...text, description: 'Its name in links, and in detail/.' },
    outcome: { enum: TASK_OUTCOMES },
    rollouts: { type: 'array', items: trialSchema },
    parting: {
      description: 'Where a failing and a passing trial first differ.',
      type: 'object',
      required: ['failing', 'passing'],
      properties: { failing: link, passing: link },
    },
    diagnosis: taskDiagnosisSchema,
    shortfall: { ...text, description: 'Why the model, though asked, gave no diagnosis.' },
  },
} as const;

const pattern = {
  type: 'object',
  required: ['id', 'origin', 'title', 'explanation', 'component', 'suggestion', 'tasks', 'evidence'],
  properties: {
    id: { ...text, description: 'The same in every round.' },
    origin: { enum: ['model', 'first_pass'] },
    title: text,
    explanation: text,
    component,
    suggestion: text,
    tasks: texts,
    evidence: { type: 'array', items: link },
    since: { ...count, description: 'The round that first had it.' },
    tasks_before: { ...count, description: 'The tasks that it cost in the round before.' },
  },
} as const;

const leftOut = {
  type: 'object',
  description: 'What was passed over, though nothing is wrong with it.',
  required: ['not_traces', 'duplicates', 'missing_trials', 'unsupported'],
  properties: {
    not_traces: { ...count, description: 'JSON files outside trials that hold something else.' },
    duplicates: { ...count, description: 'Logs and trials that hold nothing that another does not.' },
    missing_trials: { ...count, description: 'Trials that a Harbor job counts, and has no folder for.' },
    unsupported: {
      type: 'array',
      description: 'One for each format that ahe knows and does not read.',
      items: { type: 'object', required: ['files', 'message'], properties: { files: count, message: text } },
    },
  },
} as const;

export const analysisSchema = {
  title: ANALYSIS_FILE,
  type: 'object',
  required: ['format_version', 'patterns', 'former_patterns', 'tasks', 'damaged'],
  properties: {
    format_version: formatVersionSchema,
    source: { ...text, description: 'What `ahe analyze` read, relative to this file.' },
    iteration: count,
    model: { ...text, description: 'Absent when only the first pass ran.' },
    patterns: { type: 'array', items: pattern, description: 'The costliest first.' },
    former_patterns: { type: 'array', items: pattern, description: 'Those of earlier rounds that this one lacks.' },
    grouping_shortfall: { ...text, description: 'Why some diagnoses are in no pattern.' },
    tasks: { type: 'array', items: task },
    damaged: { ...texts, description: 'What is wrong with each file that could not be read.' },
    left_out: leftOut,
  },
} as const;

export type Analysis = FromSchema<typeof analysisSchema>;
export const analysisFormat = new Schema<Analysis>(analysisSchema);
export type TaskAnalysis = FromSchema<typeof task>;
export type TrialAnalysis = FromSchema<typeof trialSchema>;
export type TraceFinding = FromSchema<typeof finding>;
export type TaskDiagnosis = FromSchema<typeof taskDiagnosisSchema>;
export type BlamedRule = FromSchema<typeof blamedRule>;
export type SkippedInputs = FromSchema<typeof leftOut>;
export type Pattern = FromSchema<typeof pattern>;

/** A trial that has something to teach: it failed, or nothing says that it passed. */
export function mayHaveFailed({ status }: Pick<TrialAnalysis, 'status'>): boolean {
  return status === 'fail' || status === 'unscored';
}

export function analysisTotals(tasks: readonly TaskAnalysis[]) {
  const trials = tasks.flatMap((each) => each.rollouts);
  const having = (status: string) => trials.filter((each) => each.status === status).length;
  const traces = trials.filter(({ steps }) => steps > 0).length;
  const copied = trials.reduce((sum, { copied_steps = 0 }) => sum + copied_steps, 0);
  return {
    rollouts: trials.length,
    passes: having('pass'),
    failures: having('fail'),
    errors: having('error'),
    unscored: having('unscored'),
    traces,
    untraced: trials.length - traces,
    steps: trials.reduce((sum, { steps }) => sum + steps, 0) - copied,
    copied_steps: copied,
    usage: sumStatedUsage(trials.map(({ usage }) => usage)),
    unpriced: trials.filter(({ usage }) => usage.cost_usd === null).length,
  };
}
