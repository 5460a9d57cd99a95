import { costOf, scoreOf } from '../../evaluation/store/results.js';
import { linkTo, type TrialResult } from '../../evaluation/store/store.js';
import { bullets, count, oneLine, percent } from '../../support/text/text.js';
import { describeUsage, scaleUsage } from '../../support/usage.js';
import { formatLink } from '../../trace/link.js';
import { markdownDocument } from './markdown.js';

const MAX_TRIALS_LISTED = 20;

/** The overview for a run that is out to lower cost. It needs no model. */
export function renderCostOverview(trials: readonly TrialResult[]): string {
  const { passes, pass_rate, usage } = scoreOf(trials);
  const mean = scaleUsage(usage, 1 / trials.length);
  const lines = trials
    .filter(({ status }) => status !== 'error')
    .sort((a, b) => costOf(b) - costOf(a))
    .slice(0, MAX_TRIALS_LISTED)
    .map(
      (trial) =>
        `${oneLine(trial.task)} (${trial.status}): ${count(trial.steps, 'step')}, ${describeUsage(trial.usage)} ${formatLink(linkTo(trial, 1))}`,
    );
  return markdownDocument([
    '# Overview',
    `The agent passed ${passes} of ${count(trials.length, 'trial')} (${percent(pass_rate)}).`,
    `A mean trial takes ${describeUsage(mean)}: ${mean.input_tokens} tokens in, of which ${mean.cached_tokens} are cached, and ${mean.output_tokens} out.`,
    '## The costliest trials',
    bullets(lines),
  ]);
}
