// Seed against final, on trials that played no part in any choice. They are stored where no agent can read them.

import type { TrialRequest } from '../../evaluation/scheduler/retries.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import { sizingPolicyOf } from '../../run/policy.js';
import type { Run } from '../../run/run.js';
import { currentHarness, type RunInputs } from '../../run/state.js';
import { type HarnessScore, pairedScoresOf } from '../../run/trials/paired-scores.js';
import { solverOf } from '../../run/trials/solver.js';
import { BudgetSpent } from '../../support/errors.js';
import type { Interval } from '../../support/text/intervals.js';
import { getPolicy } from '../../verdict/registry.js';
import type { EvolveContext } from './context.js';

export interface FinalComparison {
  on: 'held_out' | 'training';
  tasks: number;
  /** `unfinished`: the budget ran out first. With nothing kept, the final harness is the seed and is not run. */
  conclusion: 'gain' | 'loss' | 'no_detectable_gain' | 'unfinished';
  seed?: HarnessScore;
  final?: HarnessScore;
  interval?: Interval;
  cost?: Interval;
}

type ComparisonInputs = Pick<RunInputs, 'tasks' | 'held_out' | 'policy' | 'policy_like' | 'k'>;

/** With nothing held out, `measured` runs the training tasks afresh. `spec` follows the paper, and does not. */
export function finalTasksOf(design: ComparisonInputs): string[] {
  return Object.keys(design.held_out ?? (getPolicy(sizingPolicyOf(design)).isPooled ? design.tasks : {}));
}

export function finalTrialsOf(design: ComparisonInputs): number {
  return 2 * design.k * finalTasksOf(design).length;
}

/** A run that was extended has the seed's half already. */
export async function finalTrialsToCome(run: Run): Promise<number> {
  const stored = await finalTrialsStored(run, run.state.seed);
  return finalTrialsOf(run.state.inputs) - stored.filter(({ status }) => status !== 'error').length;
}

function finalTrialsStored({ finalTrials, state: { inputs } }: Run, harness: string): Promise<TrialResult[]> {
  return finalTrials.trialsOf(harness, finalTasksOf(inputs), inputs.k);
}

export async function runFinalComparison(context: EvolveContext): Promise<void> {
  const { run, heldOut, config, model, budget, finalEvaluator, emit } = context;
  const ids = [run.state.seed, currentHarness(run.state)];
  const names = finalTasksOf(run.state.inputs);
  if (ids[0] === ids[1] || names.length === 0) return;
  const solvers = await Promise.all(ids.map(async (id) => solverOf(config, await run.harnesses.get(id), model)));
  const orders: TrialRequest[] = [];
  // Side by side, so that a model that drifts over the hours favours neither.
  for (let n = 1; n <= config.k; n += 1) {
    for (const task of heldOut.length > 0 ? heldOut : context.tasks)
      orders.push(...solvers.map((solver): TrialRequest => ({ solver, task, n })));
  }
  budget.reserve = 0;
  try {
    await finalEvaluator.run('Seed against final', orders, { isPartial: true });
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
    emit({
      type: 'warning',
      code: 'final_comparison_unfinished',
      message: `The final comparison is unfinished. ${error.message}`,
    });
    await run.save({ stop: 'budget' });
  }
}

export async function readFinalComparison(run: Run): Promise<FinalComparison | undefined> {
  const { inputs, seed } = run.state;
  const names = finalTasksOf(inputs);
  if (names.length === 0) return undefined;
  const design = { on: inputs.held_out ? ('held_out' as const) : ('training' as const), tasks: names.length };
  const final = currentHarness(run.state);
  if (final === seed) return { ...design, conclusion: 'no_detectable_gain' };
  const trials = [await finalTrialsStored(run, seed), await finalTrialsStored(run, final)] as const;
  if (trials.flat().length < finalTrialsOf(inputs)) return { ...design, conclusion: 'unfinished' };
  const { before, after, intervals, cost } = pairedScoresOf(...trials);
  const interval = intervals[inputs.held_out ? 'unseen_tasks' : 'these_tasks'];
  const conclusion = interval.low > 0 ? 'gain' : interval.high < 0 ? 'loss' : 'no_detectable_gain';
  return { ...design, conclusion, seed: before, final: after, interval, cost };
}
