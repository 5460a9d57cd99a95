// Where a run stands, from run.json, the lock, the log and results.json. No trial is opened, and nothing is written.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { type Analysis, analysisTotals } from '../../analysis/record.js';
import type { Config } from '../../config/config.js';
import type { BudgetLimits } from '../../config/schema/schema.js';
import { type Results, resultsSchema } from '../../evaluation/store/results.js';
import type { Spending } from '../../run/budget/spending.js';
import { mixturesFile } from '../../run/judging/mixtures.js';
import { lockHolder, lockOwner } from '../../run/lock.js';
import type { BatchScore, ErroredTrial, RunActivity, Stage } from '../../run/log/activity.js';
import { readLog } from '../../run/log/log.js';
import { listRuns, Run } from '../../run/run.js';
import {
  changesOf,
  currentHarness,
  type RoundState,
  type RunState,
  type RunStopReason,
  verifiedRounds,
} from '../../run/state.js';
import { readStored } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import { scrubAll } from '../../support/secrets.js';
import { sumUsage, type Usage } from '../../support/usage.js';
import type { Warn } from '../../support/warning.js';
import { readFindings } from '../../workflows/experiments/prune/findings/file.js';
import { countConclusions } from '../../workflows/experiments/prune/findings/text.js';
import type { ScoreRates } from '../../workflows/text/scores.js';
import { verdictFiguresOf } from '../../workflows/text/verdicts.js';

const ERRORS_LISTED = 5;
const resultsFormat = new Schema<Results>(resultsSchema);

export interface RunOverview {
  run: string;
  kind: RunState['kind'];
  state: 'running' | 'interrupted' | 'finished';
  created_at: string;
  verified_rounds: number;
}

export interface RunStatus extends RunOverview {
  dir: string;
  /** The process that the lock names. An interrupted run has one only if that process was killed. */
  process?: string;
  stop?: RunStopReason;
  agent: string;
  model?: string;
  sandbox: string;
  policy?: string;
  tasks: number;
  held_out: number;
  k: number;
  iterations: number;
  /** Under way, or where the run was interrupted. */
  stage?: Stage;
  /** Of an interrupted run, unless it was by Ctrl-C or a kill. */
  stopped?: RunActivity['stopped'];
  model_trouble?: string;
  rounds: ReturnType<typeof roundStatus>[];
  batches: BatchScore[];
  /** Of `ahe prune`: what it was last asked to remove, and once the parts are measured, how many had each conclusion. */
  pruning?: Awaited<ReturnType<typeof pruningStatus>>;
  /** Of the harness that a finished run ends with, on the training tasks. */
  score?: ScoreRates;
  errors: { trials: number; latest: ErroredTrial[] };
  retries: RunActivity['retries'];
  warnings: string[];
  usage: Spending['usage'] & { total: Usage };
  trials: number;
  /** Those of `trials` that were the Evolve Agent's tries, and the commands that it ran. */
  tries: number;
  commands: number;
  minutes: number;
  budget?: BudgetLimits;
  cap?: RunState['cap'];
  last_activity_at: string;
}

export async function readRunStatus(found: Run, config: Config): Promise<RunStatus> {
  // The lock comes before the state, or a run that finishes in between would look interrupted.
  const [holder, owner] = [await lockHolder(found.dir), await lockOwner(found.dir)];
  const run = (await Run.read(found.dir)) ?? found;
  const overview = overviewOf(run, holder);
  const isFinished = overview.state === 'finished';
  const { inputs, stop, iterations, rounds, budget, cap, created_at } = run.state;
  const { spending, activity, lastAt } = readLog(run.dir, config);
  const { usage, trials, minutes, tries = 0, commands = 0 } = spending;
  const errors = Object.values(activity.errors);
  const firstMixed = rounds.findIndex(({ iteration }) => existsSync(mixturesFile(run, iteration)));
  const messages = {
    stopped: overview.state === 'interrupted' ? activity.stopped : undefined,
    model_trouble: isFinished ? undefined : activity.lastModelError,
    errors: { trials: errors.length, latest: errors.slice(-ERRORS_LISTED) },
    warnings: Object.values(activity.warnings),
  };
  return {
    ...overview,
    dir: run.dir,
    process: isFinished ? undefined : (holder ?? owner),
    stop,
    agent: inputs.agent,
    model: inputs.model?.name,
    sandbox: inputs.sandbox,
    policy: inputs.policy,
    tasks: Object.keys(inputs.tasks).length,
    held_out: Object.keys(inputs.held_out ?? {}).length,
    k: inputs.k,
    iterations,
    stage: isFinished ? undefined : activity.stage,
    rounds: rounds.map((round, index) => roundStatus(round, firstMixed >= 0 && index > firstMixed)),
    batches: activity.batches,
    pruning: run.state.pruning && (await pruningStatus(run)),
    score: isFinished ? await finalScore(run) : undefined,
    ...scrubAll(messages, config.secrets),
    retries: activity.retries,
    usage: { ...usage, total: sumUsage(Object.values(usage)) },
    trials,
    tries,
    commands,
    minutes,
    budget,
    cap,
    last_activity_at: lastAt ?? created_at,
  };
}

/** The rest of the runs folder, newest first. */
export async function otherRuns(dir: string, runsDir: string, warn: Warn): Promise<RunOverview[]> {
  const runs = (await listRuns(runsDir, { onDamaged: warn })).filter((run) => run.dir !== dir);
  return Promise.all(runs.map(async (run) => overviewOf(run, await lockHolder(run.dir))));
}

export function analysisStatus(dir: string, { model, patterns, tasks, damaged }: Analysis) {
  return {
    kind: 'analysis' as const,
    dir,
    model,
    tasks: tasks.length,
    totals: analysisTotals(tasks),
    patterns: patterns.map(({ id, title, component, tasks: cost }) => ({ id, title, component, tasks: cost.length })),
    damaged: damaged.length,
  };
}

export type AnalysisStatus = ReturnType<typeof analysisStatus>;

function overviewOf({ name, state }: Run, holder: string | undefined): RunOverview {
  return {
    run: name,
    kind: state.kind,
    state: holder ? 'running' : state.status === 'finished' ? 'finished' : 'interrupted',
    created_at: state.created_at,
    verified_rounds: verifiedRounds(state).length,
  };
}

function roundStatus(round: RoundState, isMixed: boolean) {
  return {
    iteration: round.iteration,
    /** Of the trials that the round studied. */
    score: round.score,
    /** Those trials carried mixtures of changes, so the score is of no one harness. */
    is_mixed: isMixed,
    is_verified: round.result !== undefined,
    changes: changesOf(round).map((change) => {
      const { change_id, component, summary, verdict, outcome, interval } = change;
      return { change_id, component, summary, verdict, outcome, interval, ...verdictFiguresOf(change) };
    }),
  };
}

async function pruningStatus(run: Run) {
  const { branch, pruning: { apply, remove } = {} } = run.state;
  const { parts, lean, outcome } = (await readFindings(run)) ?? {};
  return {
    apply,
    branch,
    remove,
    conclusions: parts && countConclusions(parts),
    to_remove: parts && (lean?.parts ?? 0),
    outcome,
  };
}

async function finalScore({ dir, state }: Run): Promise<RunStatus['score']> {
  const results = await readStored(path.join(dir, 'results.json'), resultsFormat);
  const trials = results?.summary?.trials;
  // A run that was extended may still hold the results of an earlier harness.
  if (!trials || results.harness !== currentHarness(state)) return undefined;
  const passes = Object.values(results.tasks ?? {}).reduce((sum, tally) => sum + tally.passes, 0);
  return { passes, trials, mean_reward: results.summary?.mean_reward };
}
