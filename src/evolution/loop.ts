import { loadHarness } from '../agent/code-agent.js';
import { isPassingTrouble, ordersFor } from '../evaluation/evaluator.js';
import { scoreOf } from '../evaluation/results.js';
import type { TrialResult } from '../evaluation/store.js';
import { InfrastructureError, InputError } from '../support/errors.js';
import { scaleUsage } from '../support/usage.js';
import type { Campaign } from './campaign.js';
import { analyzeRound, improveRound } from './round.js';
import { currentHarness, openRound, type Stop } from './state.js';
import { verifyRound } from './verification.js';

const IDLE_ROUNDS = 2;

/** The outer loop. Each stage picks up from what is stored, so running it again is how a run resumes. */
export async function evolveUntilStop(campaign: Campaign): Promise<Stop> {
  const { run, tasks, config, evaluator, emit } = campaign;
  for (;;) {
    const pending = openRound(run.state);
    if (pending) await verifyRound(campaign, pending);

    const iteration = run.state.rounds.length + 1;
    const harness = await loadHarness(await run.harnesses.get(currentHarness(run.state)));
    const orders = ordersFor(campaign.contestantOf(harness), tasks, config.k);
    const trials = await evaluator.run(iteration === 1 ? 'Baseline' : 'Current harness', orders);
    const stop = reasonToStop(campaign, trials);
    if (stop) return stop;
    if (iteration === 1) {
      const baseline = scoreOf(trials).usage;
      emit({ type: 'projection', baseline, remaining: scaleUsage(baseline, run.state.iterations) });
    }

    const start = { iteration, harness, trials };
    const overview = await analyzeRound(campaign, start);
    await improveRound(campaign, start, overview);
  }
}

function reasonToStop({ run, config }: Campaign, trials: readonly TrialResult[]): Stop | undefined {
  const { rounds, iterations, extended_after = 0 } = run.state;
  const { passes, failures, pass_rate } = scoreOf(trials);
  if (passes + failures === 0) {
    throw new InputError(
      `Every trial ended in an error, so there is nothing to learn from. The first: ${trials[0]?.reason}`,
    );
  }
  if (config.target_pass_rate !== undefined && pass_rate >= config.target_pass_rate) return 'target_pass_rate';
  const trouble = trials.find(isPassingTrouble);
  if (failures === 0 && trouble) {
    throw new InfrastructureError(
      `No trial fails, but ${trouble.task} could not be scored: ${trouble.reason}\n` +
        'Run the same command to try it again, or leave it out with --exclude-task.',
    );
  }
  if (failures === 0) return 'nothing_to_fix';
  if (rounds.length >= iterations) return 'iterations';
  const latest = rounds.slice(extended_after).slice(-IDLE_ROUNDS);
  return latest.length === IDLE_ROUNDS && latest.every(({ manifest }) => !manifest) ? 'no_changes' : undefined;
}
