import { byTask, costOf, rewardsOf, scoreOf, type TrialsScore } from '../../evaluation/store/results.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import type { IntervalScope } from '../../support/events.js';
import type { Interval } from '../../support/text/intervals.js';
import { totalTokens } from '../../support/usage.js';
import { costInterval, pairedInterval, sum } from '../../verdict/intervals.js';

export type HarnessScore = TrialsScore & { harness: string };

/** Two harnesses on the same tasks, the same number of times. */
export interface PairedScores {
  before: HarnessScore;
  after: HarnessScore;
  /** The change in mean reward. It leaves out errors, which the scores count as failures. */
  intervals: Record<IntervalScope, Interval>;
  /** The relative change in the cost of a trial. */
  cost?: Interval;
}

export function harnessScore(trials: readonly TrialResult[]): HarnessScore {
  return { harness: trials[0]?.harness ?? '', ...scoreOf(trials) };
}

export function pairedScoresOf(before: readonly TrialResult[], after: readonly TrialResult[]): PairedScores {
  const later = byTask(after);
  const rewards = [...byTask(before)].map(([task, own]) => ({
    before: rewardsOf(own),
    after: rewardsOf(later.get(task) ?? []),
  }));
  // A price may have been set between the two, and dollars do not compare with tokens.
  const isPriced = [...before, ...after].every(({ usage }) => usage.cost_usd !== null);
  const measure = isPriced ? costOf : ({ usage }: TrialResult) => totalTokens(usage);
  const laterCosts = meanCosts(after, measure);
  const costs = [...meanCosts(before, measure)].flatMap(([task, cost]) => {
    const laterCost = laterCosts.get(task);
    return laterCost === undefined ? [] : { before: cost, after: laterCost };
  });
  return {
    before: harnessScore(before),
    after: harnessScore(after),
    intervals: {
      these_tasks: pairedInterval(rewards, 'these_tasks'),
      unseen_tasks: pairedInterval(rewards, 'unseen_tasks'),
    },
    cost: costInterval(costs),
  };
}

function meanCosts(trials: readonly TrialResult[], measure: (trial: TrialResult) => number): Map<string, number> {
  const groups = [...byTask(trials.filter(({ status }) => status !== 'error'))];
  return new Map(groups.map(([task, own]) => [task, sum(own.map(measure)) / own.length]));
}
