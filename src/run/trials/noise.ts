// How much one harness's trials of the same task vary.

import { byTask, costOf, rewardsOf, talliesOf } from '../../evaluation/store/results.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import { average, sum } from '../../verdict/intervals.js';
import { fitPassRates, trialVariance } from '../../verdict/pass-rates.js';

/** An assumed variance weighs as much as this many measured trials. */
const ASSUMED_TRIALS = 5;
const ASSUMED_COST_VARIANCE = 0.4 ** 2;

/** The variance of a trial's reward. */
export function scoreNoiseOf(trials: readonly TrialResult[]): number {
  const isPartial = rewardsOf(trials).some((reward) => reward > 0 && reward < 1);
  if (!isPartial) return trialVariance(fitPassRates([...talliesOf(trials).values()]));
  return varianceWithin([...byTask(trials).values()].map(rewardsOf), trialVariance(fitPassRates([])));
}

/** The variance of the log of a trial's cost. */
export function costNoiseOf(trials: readonly TrialResult[]): number {
  const priced = byTask(trials.filter((trial) => trial.status !== 'error' && costOf(trial) > 0));
  const logs = [...priced.values()].map((own) => own.map((trial) => Math.log(costOf(trial))));
  return varianceWithin(logs, ASSUMED_COST_VARIANCE);
}

function varianceWithin(groups: readonly number[][], assumed: number): number {
  let [squares, degrees] = [assumed * ASSUMED_TRIALS, ASSUMED_TRIALS];
  for (const values of groups.filter(({ length }) => length > 1)) {
    const mean = average(values);
    squares += sum(values.map((value) => (value - mean) ** 2));
    degrees += values.length - 1;
  }
  return squares / degrees;
}
