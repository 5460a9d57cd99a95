import type { Score } from '../../evaluation/results.js';
import { count, percent } from '../../support/text.js';
import { describeUsage, scaleUsage, totalTokens } from '../../support/usage.js';

export const row = (label: string, text: string) => `${label.padEnd(13)}${text}`;

export function describeScore(score: Score | undefined): string {
  if (!score) return 'not scored, as some of its trials are missing';
  const { pass_rate, passes, trials, errors, usage } = score;
  const cost = totalTokens(usage) > 0 ? `; a trial takes ${describeTrialCost(score)}` : '';
  return `pass@1 ${percent(pass_rate)} (${passes}/${trials} trials, ${count(errors, 'error')})${cost}`;
}

export function describeTrialCost({ usage, trials }: Score): string {
  return describeUsage(scaleUsage(usage, 1 / trials));
}
