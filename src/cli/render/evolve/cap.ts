import type { TrialCap } from '../../../support/events.js';
import { count } from '../../../support/text/text.js';

export function describeCap({ trials, reevaluations }: TrialCap): string {
  const spare =
    reevaluations > 0
      ? `, of which ${reevaluations.toLocaleString('en-US')} are for evaluating again after a partial revert`
      : '';
  return `With no budget, the run is capped at ${count(trials, 'trial')}${spare}. --iterations moves the cap, and --budget-usd, --budget-trials or --budget-minutes replaces it. The Evolve Agent's tries are extra, up to evolver.max_tries a round.`;
}
