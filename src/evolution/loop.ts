import { ordersFor } from '../evaluation/evaluator.js';
import { scoreOf } from '../evaluation/results.js';
import type { TrialResult } from '../evaluation/store.js';
import type { Outline } from '../harness/layout.js';
import { layoutOfRun } from '../run/inputs.js';
import { currentHarness, openRound, type Stop } from '../run/state.js';
import { BudgetSpent } from '../support/errors.js';
import { scaleUsage } from '../support/usage.js';
import { baselineOf } from './baseline.js';
import type { Campaign } from './campaign.js';
import { contestantOf } from './contestant.js';
import { earlyDiagnoses } from './early-diagnoses.js';
import { finalTrialsToCome } from './final-comparison.js';
import { refreshSummaryFile } from './pull-request/summary-file.js';
import { analyzeRound, improveRound } from './round.js';
import { reachedGoal, reasonToStop } from './stopping.js';
import { verifyRound } from './verification.js';

export async function evolveUntilStop(campaign: Campaign): Promise<Stop> {
  try {
    return await runRounds(campaign);
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
    const { run, emit } = campaign;
    emit({ type: 'notice', message: error.message });
    // The Evolve Agent may have been stopped with changes committed that nothing will test.
    if (run.state.head) await run.repository.resetTo(run.state.head);
    return 'budget';
  }
}

/** The outer loop. Each stage picks up from what is stored, so running it again is how a run resumes. */
async function runRounds(campaign: Campaign): Promise<Stop> {
  const { run, tasks, config, policy, budget, emit } = campaign;
  const { least, usual } = policy.rolloutsPerRound(tasks.length, config.k);
  // The baseline goes ahead of the reserve: a budget too small for both still buys a score.
  if (run.state.rounds.length > 0) budget.reserve = await finalTrialsToCome(run);
  for (;;) {
    const pending = openRound(run.state);
    if (pending) {
      await verifyRound(campaign, pending);
      emit({ type: 'round_finished', iteration: pending.iteration });
    }

    // A process that is killed has no chance to write it at the end.
    await refreshSummaryFile(run, config, emit);

    const iteration = run.state.rounds.length + 1;
    const harness = await layoutOfRun(run).load(await run.harnesses.get(currentHarness(run.state)));
    const trials = await trialsToStudy(campaign, harness);
    const stop = reasonToStop(campaign, trials);
    if (iteration === 1) emit({ type: 'baseline', ...baselineOf(trials, run.state.inputs) });
    if (stop) return stop;
    if (iteration === 1) {
      budget.reserve = await finalTrialsToCome(run);
      const baseline = scoreOf(trials).usage;
      const rollouts = usual * run.state.iterations + budget.reserve;
      emit({ type: 'projection', baseline, remaining: scaleUsage(baseline, rollouts / trials.length) });
      await campaign.confirmCost();
    }

    budget.require(least);
    const start = { iteration, harness, trials };
    const overview = await analyzeRound(campaign, start);
    await improveRound(campaign, start, overview);
  }
}

/** A sequential policy has run every task already. More trials are bought only to be sure that the work is done. */
async function trialsToStudy(campaign: Campaign, harness: Outline): Promise<TrialResult[]> {
  const { run, tasks, config, policy, evaluator, model } = campaign;
  const isBaseline = run.state.rounds.length === 0;
  const stored = policy.isSequential && !isBaseline ? await run.firstTrialsOf(harness.id) : undefined;
  if (stored && !reachedGoal(campaign, stored)) return stored;
  const orders = ordersFor(await contestantOf(config, harness.files, model), tasks, config.k);
  const meanwhile = await earlyDiagnoses(campaign, harness);
  return evaluator.run(isBaseline ? 'Baseline' : 'Current harness', orders, { meanwhile });
}
