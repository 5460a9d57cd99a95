import { scoreOf } from '../../evaluation/store/results.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import { tryLimitsOf } from '../../evolver/trying/limits.js';
import { layoutOfRun } from '../../run/inputs.js';
import { readMixtures } from '../../run/judging/mixtures.js';
import { readSpending } from '../../run/log/log.js';
import type { Run } from '../../run/run.js';
import { type RunStopReason, unsettledChanges, unverifiedRound, workingHarness } from '../../run/state.js';
import { baselineOf } from '../../run/trials/baseline.js';
import { BudgetSpent } from '../../support/errors.js';
import { count } from '../../support/text/text.js';
import { scaleUsage } from '../../support/usage.js';
import { refreshSummaryFile } from '../adopt/summary-file.js';
import type { EvolveContext } from './context.js';
import { finalTrialsToCome } from './final-comparison.js';
import { totalTrialsOf } from './plan/forecast.js';
import { trialsToAnalyze } from './round/analyzed-trials.js';
import { analyzeAndPropose } from './round/round.js';
import { stopReasonOf } from './stopping.js';
import { writeEvolveSummary } from './summary/markdown.js';
import { verifyRound } from './verify/verify.js';

export async function evolveUntilStop(context: EvolveContext): Promise<RunStopReason> {
  try {
    return await runRounds(context);
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
    const { run, emit } = context;
    // With no score, there is no result to finish on.
    if ((await readSpending(run.dir)).trials === 0) throw error;
    emit({ type: 'notice', message: error.message });
    // The Evolve Agent may have been stopped with changes committed that nothing will test.
    if (run.state.head) await run.repository.resetTo(run.state.head);
    await settleOpenChanges(context);
    return 'budget';
  }
}

/** The outer loop. Each stage picks up from what is stored, so running it again is how a run resumes. */
async function runRounds(context: EvolveContext): Promise<RunStopReason> {
  const { run, tasks, config, policy, budget, emit } = context;
  const size = { tasks: tasks.length, k: config.k };
  // The baseline goes ahead of the reserve: a budget too small for both still buys a score.
  if (run.state.rounds.length > 0) budget.reserve = await finalTrialsToCome(run);
  for (;;) {
    const pending = unverifiedRound(run.state);
    if (pending) {
      await verifyRound(context, pending, Math.max(0, run.state.iterations - pending.iteration));
      emit({ type: 'round_finished', iteration: pending.iteration });
    }
    if (await isSettling(run)) await settleOpenChanges(context);

    // A process that is killed has no chance to write it at the end.
    await refreshSummaryFile(run, config, emit, writeEvolveSummary);

    const iteration = run.state.rounds.length + 1;
    const harness = await layoutOfRun(run).load(await run.harnesses.get(workingHarness(run.state)));
    const analyzed = await trialsToAnalyze(context, harness);
    const stop = stopReasonOf(context, analyzed.trials);
    if (iteration === 1) emit({ type: 'baseline', ...baselineOf(analyzed.trials, run.state.inputs) });
    // A goal that was reached with open changes has yet to be reached with those that are kept.
    if (stop && (await settleOpenChanges(context))) continue;
    if (stop) return stop;
    if (iteration === 1) await projectCost(context, analyzed.trials);

    const least = policy.leastTrials(size, iteration);
    budget.require(least);
    const start = { iteration, harness, ...analyzed };
    // The debugger and the Evolve Agent must leave enough to settle what is open.
    budget.openChangesReserve = run.state.rounds.at(-1)?.open ? policy.leastTrials(size, iteration - 1) : 0;
    try {
      await analyzeAndPropose(context, start);
    } finally {
      budget.openChangesReserve = 0;
    }
  }
}

/** Gives each open change its final verdict. Says whether there were any. */
async function settleOpenChanges(context: EvolveContext): Promise<boolean> {
  const last = context.run.state.rounds.at(-1);
  const { length } = unsettledChanges(context.run.state);
  if (!last || length === 0) return false;
  context.emit({ type: 'notice', message: `Settling ${count(length, 'open change')}.` });
  await verifyRound(context, last, 0);
  return true;
}

/** A process was stopped while it settled the open changes. It has paid for trials, which a new round would lose. */
async function isSettling(run: Run): Promise<boolean> {
  const last = run.state.rounds.at(-1);
  if (!last || unsettledChanges(run.state).length === 0) return false;
  return (await readMixtures(run, last.iteration)).length > (last.judgings?.at(-1)?.mixtures ?? 0);
}

async function projectCost(
  { run, tasks, config, policy, budget, emit, confirmCost }: EvolveContext,
  trials: readonly TrialResult[],
) {
  budget.reserve = await finalTrialsToCome(run);
  const baseline = scoreOf(trials).usage;
  const plan = policy.plan({ tasks: tasks.length, k: config.k, rounds: run.state.iterations, room: budget.room });
  emit({
    type: 'projection',
    baseline,
    remaining: scaleUsage(baseline, (totalTrialsOf(plan) + budget.reserve) / trials.length),
    tries: Math.min(plan.rounds * tryLimitsOf(config).max_tries, budget.room - totalTrialsOf(plan)),
  });
  await confirmCost();
}
