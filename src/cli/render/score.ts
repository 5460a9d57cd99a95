import type { TrialsScore } from '../../evaluation/store/results.js';
import { describeInterval, type Interval } from '../../support/text/intervals.js';
import { describeUsage, scaleUsage, totalTokens } from '../../support/usage.js';
import { labelledRow } from '../../workflows/text/labels.js';
import { describeRate, hasPartialRewards } from '../../workflows/text/scores.js';

export function describeScore(score: TrialsScore | undefined): string {
  if (!score) return 'not scored, as some of its trials are missing';
  const cost = totalTokens(score.usage) > 0 ? `; a trial takes ${describeUsagePerTrial(score)}` : '';
  return `${describeRate(score, score.errors)}${cost}`;
}

/** A row for each interval between two scores. "mean reward" is too long for a label. */
export function intervalRows(intervals: readonly Interval[], before?: TrialsScore, after?: TrialsScore): string[] {
  const [label, lead] = hasPartialRewards(before, after) ? ['  change', 'mean reward '] : ['  pass rate', ''];
  return intervals.map((interval, index) =>
    labelledRow(index === 0 ? label : '', `${lead}${describeInterval(interval)}`),
  );
}

export function describeUsagePerTrial({ usage, trials }: TrialsScore): string {
  return describeUsage(scaleUsage(usage, 1 / trials));
}
