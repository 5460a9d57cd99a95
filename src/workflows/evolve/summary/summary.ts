// What an evolve run came to, as data for `--json` and the terminal. markdown.ts writes it as a pull request's text.

import path from 'node:path';
import type { Config } from '../../../config/config.js';
import type { BudgetLimits } from '../../../config/schema/schema.js';
import type { Change } from '../../../harness/manifest/manifest.js';
import type { Spending } from '../../../run/budget/spending.js';
import { readSpending } from '../../../run/log/log.js';
import type { Run } from '../../../run/run.js';
import { changesOf, currentHarness, type RunStopReason, verifiedRounds } from '../../../run/state.js';
import { baselineOf } from '../../../run/trials/baseline.js';
import { type HarnessScore, harnessScore } from '../../../run/trials/paired-scores.js';
import type { Baseline, TrialCap } from '../../../support/events.js';
import { cacheHitRate, sumUsage, type Usage } from '../../../support/usage.js';
import { SUMMARY_FILE } from '../../adopt/summary-file.js';
import type { Adoption } from '../../adopt/workspace.js';
import { type VerdictFigures, verdictFiguresOf } from '../../text/verdicts.js';
import { type FinalComparison, readFinalComparison } from '../final-comparison.js';
import { type PredictionRecord, predictionRecord } from './predictions.js';

export interface RunSummary {
  run: string;
  dir: string;
  /** The text of the pull request. */
  summary_file: string;
  model?: string;
  sandbox: string;
  policy?: string;
  goal?: string;
  /** The training tasks. */
  tasks: number;
  held_out: string[];
  /** The tasks that were broken when the run began. */
  left_out?: { task: string; problem: string }[];
  k: number;
  rounds: number;
  stop?: RunStopReason;
  changes: (Pick<
    Change,
    | 'change_id'
    | 'component'
    | 'summary'
    | 'corrects'
    | 'verdict'
    | 'outcome'
    | 'interval'
    | 'is_cut_short'
    | 'result'
    | 'counts'
  > &
    VerdictFigures & {
      iteration: number;
      reason?: string;
    })[];
  /** Of the seed, on the training tasks. */
  baseline?: Baseline;
  /** On the training trials, which also chose the changes. */
  seed?: HarnessScore;
  final?: HarnessScore;
  comparison?: FinalComparison;
  predictions: PredictionRecord;
  usage: Spending['usage'] & { total: Usage };
  /** Of `usage.total`. */
  cache_hit_rate: number | null;
  trials: number;
  minutes: number;
  budget?: BudgetLimits;
  /** In force when there is no budget. */
  cap?: TrialCap;
  adoption: Omit<Adoption, 'diff'>;
}

export async function summarizeRun(
  run: Run,
  { diff: _diff, ...adoption }: Adoption,
  config?: Config,
): Promise<RunSummary> {
  const { inputs, seed, stop, rounds, budget, cap } = run.state;
  const { usage, trials, minutes } = await readSpending(run.dir, config);
  const total = sumUsage(Object.values(usage));
  const changes = rounds.flatMap((round) =>
    changesOf(round).map((change) => {
      const { change_id, component, summary, verdict, outcome, interval, verdict_reason: reason } = change;
      return {
        iteration: round.iteration,
        change_id,
        component,
        summary,
        corrects: change.corrects,
        verdict,
        outcome,
        interval,
        is_cut_short: change.is_cut_short,
        reason,
        result: change.result,
        counts: change.counts,
        ...verdictFiguresOf(change),
      };
    }),
  );
  const first = await run.evaluationOf(seed);
  return {
    run: run.name,
    dir: run.dir,
    summary_file: path.join(run.dir, SUMMARY_FILE),
    model: inputs.model?.name,
    sandbox: inputs.sandbox,
    policy: inputs.policy,
    goal: inputs.goal,
    tasks: Object.keys(inputs.tasks).length,
    held_out: Object.keys(inputs.held_out ?? {}),
    left_out: run.state.left_out,
    k: inputs.k,
    rounds: verifiedRounds(run.state).length,
    stop,
    changes,
    baseline: first && baselineOf(first, inputs),
    seed: first && harnessScore(first),
    final: await scoreFor(run, currentHarness(run.state)),
    comparison: await readFinalComparison(run),
    predictions: predictionRecord(rounds.map(changesOf)),
    usage: { ...usage, total },
    cache_hit_rate: cacheHitRate(total),
    trials,
    minutes,
    budget,
    cap,
    adoption,
  };
}

async function scoreFor(run: Run, harness: string): Promise<HarnessScore | undefined> {
  const trials = await run.evaluationOf(harness);
  return trials && harnessScore(trials);
}
