// `ahe evolve`: rounds of analysis, changes and verdicts, and then the final harness against the seed.
// loop.ts runs the rounds. round/ analyzes trials, propose/ runs the Evolve Agent, and verify/ judges its changes.

import type { CommandContext } from '../../run/context.js';
import { RunFinder } from '../../run/finder.js';
import { checkOutDatasets } from '../../run/preflight/pinned.js';
import { withBackend } from '../../run/preflight/preflight.js';
import { unsettledChanges, verifiedRounds } from '../../run/state.js';
import type { EvolveContext } from './context.js';
import { runFinalComparison } from './final-comparison.js';
import { finishEvolveRun, isOver, summarizeFinishedRun } from './finish.js';
import { evolveUntilStop } from './loop.js';
import { chooseEvolveRun, readSetup, withEvolveRun } from './open-run.js';
import { fixedTrialsToCome } from './plan/fixed-trials.js';
import { totalTrialsOf, trialPlanOf } from './plan/forecast.js';
import type { EvolveRequest } from './request.js';
import type { RunSummary } from './summary/summary.js';

/** Starts a run, or continues the one that the same command left unfinished. */
export async function evolve(given: CommandContext, request: EvolveRequest): Promise<RunSummary> {
  const runs = new RunFinder(given.config, 'evolve', request.runName);
  const command = await checkOutDatasets(given, runs);
  const required = await runs.required();
  if (required && isOver(required, command.config, request)) return summarizeFinishedRun(required, command, request);
  const setup = await readSetup(command, { request, runs, required });

  return withBackend(command, runs, async (backend) => {
    const chosen = await chooseEvolveRun(command, setup, backend);
    if (isOver(chosen.run, command.config, request)) return summarizeFinishedRun(chosen.run, command, request);
    return withEvolveRun(command, { setup, chosen, backend }, async (context) => {
      await announcePlan(context);
      await context.run.save({ stop: await evolveUntilStop(context) });
      await runFinalComparison(context);
      return finishEvolveRun(context, request);
    });
  });
}

/** Says how many rounds and trials this process expects to run. */
async function announcePlan({ run, tasks, heldOut, config, budget, emit }: EvolveContext): Promise<void> {
  const { k } = config;
  const roundsLeft = Math.max(0, run.state.iterations - verifiedRounds(run.state).length);
  const { baseline, final: reserve } = await fixedTrialsToCome(run);
  // Open changes are settled even if no round is left.
  const rounds = Math.max(roundsLeft, Math.min(1, unsettledChanges(run.state).length));
  const size = { policy: config.policy, tasks: tasks.length, k, rounds };
  const wanted = baseline + totalTrialsOf(trialPlanOf(size, budget.room - baseline - reserve)) + reserve;
  emit({
    type: 'plan',
    tasks: tasks.length,
    held_out: heldOut.length,
    k,
    iterations: roundsLeft,
    rollouts: Math.min(wanted, budget.room),
    cap: run.state.cap,
  });
  if (budget.isMetered && baseline > 0)
    emit({
      type: 'notice',
      message:
        'That is the most that the rounds can use, and the budget may buy far fewer. The baseline will show what one costs.',
    });
}
