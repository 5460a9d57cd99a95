// How noisy a set of tasks is, from a few trials of each. Plans and the report of a baseline use it.

import { sum } from './intervals.js';
import { scoredCount, type Tally } from './policy.js';

/** The pass rates that a task may have. They crowd at the ends, where most tasks lie. */
const RATES = [0.003, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.997];

/** How likely each of `RATES` is. */
type RateDistribution = readonly number[];

/** Before any trial: about half of all tasks are flaky. It weighs as much as `GUESS_WEIGHT` tasks. */
const FIRST_GUESS = normalized([18, 9, 7, 6, 6.5, 7, 6.5, 6, 7, 9, 18]);
const GUESS_WEIGHT = 10;
const FITTING_STEPS = 40;

function normalized(weights: readonly number[]): RateDistribution {
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** Relative to the rate that fits best, so that no number of trials underflows. */
function likelihoodOf({ passes, failures }: Tally): (rate: number) => number {
  const logOf = (rate: number) => (passes && passes * Math.log(rate)) + (failures && failures * Math.log(1 - rate));
  const best = logOf(passes / (passes + failures));
  return (rate) => Math.max(Math.exp(logOf(rate) - best), 1e-100);
}

function updated(distribution: RateDistribution, tally: Tally): RateDistribution {
  if (scoredCount(tally) === 0) return normalized(distribution);
  const likelihood = likelihoodOf(tally);
  return normalized(RATES.map((rate, index) => (distribution[index] ?? 0) * likelihood(rate)));
}

/** How pass rates are spread over a run's tasks, which is how noisy they are. Fitted by expectation-maximisation. */
export function fitPassRates(tallies: readonly Tally[]): RateDistribution {
  const kinds = new Map<string, { tally: Tally; tasks: number }>();
  for (const tally of tallies.filter(scoredCount)) {
    const key = `${tally.passes}/${tally.failures}`;
    kinds.set(key, { tally, tasks: (kinds.get(key)?.tasks ?? 0) + 1 });
  }
  let prior = FIRST_GUESS;
  for (let step = 0; step < FITTING_STEPS; step += 1) {
    const beliefs = [...kinds.values()].map(({ tally, tasks }) => ({ belief: updated(prior, tally), tasks }));
    prior = normalized(
      FIRST_GUESS.map(
        (guess, index) =>
          guess * GUESS_WEIGHT +
          sum(beliefs.map(({ belief: distribution, tasks }) => tasks * (distribution[index] ?? 0))),
      ),
    );
  }
  return prior;
}

/** The variance of one trial of a task. */
export function trialVariance(distribution: RateDistribution): number {
  return sum(RATES.map((rate, index) => (distribution[index] ?? 0) * rate * (1 - rate)));
}
