// The most trials that a run with no budget may spend.

import { MAX_CHANGES_PER_ROUND } from '../../../evolver/change-log.js';
import { trialsCounted } from '../../../run/budget/spending.js';
import { readSpending } from '../../../run/log/log.js';
import { sizingPolicyOf } from '../../../run/policy.js';
import type { Run } from '../../../run/run.js';
import { verifiedRounds } from '../../../run/state.js';
import type { TrialCap } from '../../../support/events.js';
import { leastTrials } from '../../../verdict/measured/trial-budget.js';
import { getPolicy } from '../../../verdict/registry.js';
import { finalTrialsOf } from '../final-comparison.js';
import { fixedTrialsToCome } from './fixed-trials.js';

/** On a few tasks, one added round's share is too little to judge any change, so the round would be wasted. */
const MIN_TRIALS_TO_JUDGE = 16;

type Size = { policy?: string; tasks: number; k: number };

/** What the paper's loop spends, which is `k` trials of each task for the seed and for each round, and `final` more. */
export function newCap(size: Size, iterations: number, final: number): TrialCap {
  return capOf(size, iterations, size.tasks * size.k + final);
}

/** A run keeps its cap over resumes, until its number of rounds changes. Whatever it has spent, each round to come gets its share. */
export async function capFor(run: Run, iterations: number): Promise<TrialCap> {
  const { inputs, rounds, cap: stored, iterations: before } = run.state;
  if (stored && iterations === before) return stored;
  const size = { policy: sizingPolicyOf(inputs), tasks: Object.keys(inputs.tasks).length, k: inputs.k };
  const whole = newCap(size, iterations, finalTrialsOf(inputs));
  const { baseline, final } = await fixedTrialsToCome(run);
  const spent = trialsCounted(await readSpending(run.dir), true);
  // Changes that are still open need trials to settle them, even if no round is to follow.
  const roundsLeft = Math.max(Math.min(1, rounds.length), iterations - verifiedRounds(run.state).length);
  const isSettling = rounds.length > 0 && getPolicy(size.policy).isPooled;
  const fewest = isSettling ? leastTrials(size, iterations) + MIN_TRIALS_TO_JUDGE : 0;
  const lack = Math.max(0, fewest - roundsLeft * size.tasks * size.k);
  const rest = capOf(size, roundsLeft, spent + baseline + final + lack);
  const raised = stored && iterations > before ? [capOf(size, iterations - before, stored.trials)] : [];
  return [whole, rest, ...raised].reduce((largest, cap) => (cap.trials > largest.trials ? cap : largest));
}

function capOf({ policy, tasks, k }: Size, rounds: number, others: number): TrialCap {
  // `spec` evaluates what is left after each revert, and a round that is cut short there loses its good changes.
  const reevaluations = getPolicy(policy).isPooled ? 0 : rounds * (MAX_CHANGES_PER_ROUND - 1) * tasks * k;
  return { trials: others + rounds * tasks * k + reevaluations, reevaluations };
}
