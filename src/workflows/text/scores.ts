// The words for a score, in the terminal, in Markdown and in the report's pages.

import { count, percent } from '../../support/text/text.js';

/** Scores stored before rewards counted have no `mean_reward`. */
export interface ScoreRates {
  passes: number;
  trials: number;
  mean_reward?: number;
}

export const formatReward = (reward: number) => reward.toFixed(3);

/** The mean reward, if it says more than pass@1 does. */
function partialRewardOf({ passes, trials, mean_reward: reward }: ScoreRates): number | undefined {
  return reward === passes / trials ? undefined : reward;
}

export function hasPartialRewards(...scores: (ScoreRates | undefined)[]): boolean {
  return scores.some((score) => score && partialRewardOf(score) !== undefined);
}

/** What an interval between these scores is of. */
export function measureOf(...scores: (ScoreRates | undefined)[]): 'mean reward' | 'pass rate' {
  return hasPartialRewards(...scores) ? 'mean reward' : 'pass rate';
}

/** To follow pass@1. */
export function rewardSuffix(score: ScoreRates): string {
  const reward = partialRewardOf(score);
  return reward === undefined ? '' : `, mean reward ${formatReward(reward)}`;
}

export function describeRate(score: ScoreRates, errors?: number): string {
  const { passes, trials } = score;
  const counts = `${passes}/${trials} trials${errors === undefined ? '' : `, ${count(errors, 'error')}`}`;
  return `pass@1 ${percent(passes / trials)} (${counts})${rewardSuffix(score)}`;
}
