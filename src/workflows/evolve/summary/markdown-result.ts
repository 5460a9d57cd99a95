// The part of summary.md that says what the run showed, and what it cost.

import type { PublicText } from '../../../run/secrets/public-text.js';
import type { HarnessScore } from '../../../run/trials/paired-scores.js';
import { ROLES, type Role } from '../../../support/events.js';
import type { Interval } from '../../../support/text/intervals.js';
import { bullets, count, percent } from '../../../support/text/text.js';
import { describeUsage } from '../../../support/usage.js';
import { describeTrialCost, renderScores } from '../../adopt/summary-file.js';
import { describeBaselineCounts, describeDetectableEffect } from '../../text/baseline.js';
import { formatReward, hasPartialRewards, measureOf } from '../../text/scores.js';
import type { FinalComparison } from '../final-comparison.js';
import type { RunSummary } from './summary.js';

const MAX_TASKS_LISTED = 20;
const ROLE_WORDS: Record<Role, string> = {
  agent: 'The agent, in trials',
  debugger: 'The debugger',
  evolver: 'The Evolve Agent',
};
const FINDINGS = { gain: 'a gain', loss: 'a loss', no_detectable_gain: 'no detectable gain' };
const FINDINGS_FOR_COST_GOAL = { ...FINDINGS, no_detectable_gain: 'no detectable change' };

export function renderResult(summary: RunSummary, { isFinished, hasKept }: { isFinished: boolean; hasKept: boolean }) {
  const { comparison, held_out: heldOut, left_out: leftOut, seed, final, tasks, goal } = summary;
  const noneHeldOut = '**No tasks were held out**, so this run says nothing about tasks that it has not seen.';
  const training =
    hasKept && seed && final && final.harness !== seed.harness
      ? `While the run worked on its ${count(tasks, 'training task')}, ${describeProgress(seed, final, goal)}`
      : [];
  return [
    '## Result on held-out tasks',
    heldOut.length === 0 ? noneHeldOut : [],
    hasKept
      ? renderComparison(summary, isFinished)
      : `**No change ${isFinished ? 'was kept' : 'has been kept so far'}**, so the harness is as it was and there is nothing to compare.`,
    hasKept && comparison?.on === 'held_out' && summary.baseline?.is_too_small
      ? `**Too few tasks were held out.** With ${count(heldOut.length, 'task')}, even a large ${goal === 'cost' ? 'saving' : 'gain'} or loss would usually go undetected.`
      : [],
    training,
    leftOut
      ? `${count(leftOut.length, 'task')} took no part, as ${leftOut.length === 1 ? 'it was' : 'they were'} broken when the run began.`
      : [],
  ].flat();
}

function describeProgress(seed: HarnessScore, final: HarnessScore, goal?: string): string {
  const caveat = 'Those trials also chose the changes, so they flatter the';
  return goal === 'cost'
    ? `a trial took ${describeTrialCost(seed)} before and ${describeTrialCost(final)} after. ${caveat} saving.`
    : `their pass rate went from ${percent(seed.pass_rate)} to ${percent(final.pass_rate)}${describeRewardChange(seed, final)}. ${caveat} gain.`;
}

function describeRewardChange(seed: HarnessScore, final: HarnessScore): string {
  if (!hasPartialRewards(seed, final)) return '';
  return `, and their mean reward from ${formatReward(seed.mean_reward)} to ${formatReward(final.mean_reward)}`;
}

function renderComparison({ comparison, goal }: RunSummary, isFinished: boolean): string[] {
  if (!comparison) return [];
  const { on, tasks, conclusion, seed, final, interval, cost } = comparison;
  const place =
    on === 'held_out' ? count(tasks, 'held-out task') : `new trials of the ${count(tasks, 'training task')}`;
  if (conclusion === 'unfinished' || !seed || !final || !interval) {
    const cause = isFinished ? 'The budget ran out' : 'The run is unfinished, and this was written';
    return [`**There is no result on ${place}.** ${cause} before the comparison was complete.`];
  }
  const measure = measureOf(seed, final);
  const finding =
    goal === 'cost'
      ? `${describeSaving(cost)}, and ${FINDINGS_FOR_COST_GOAL[conclusion]} in ${measure}`
      : FINDINGS[conclusion];
  return [
    `**On ${place}, the kept changes show ${finding}.**${caveatOf(comparison, goal)}`,
    ...renderScores({ before: seed, after: final, interval, cost }),
  ];
}

function caveatOf({ on, conclusion, cost }: FinalComparison, goal?: string): string {
  const unseen = on === 'held_out' ? ' These tasks played no part in making or choosing the changes.' : '';
  const isUnclear = goal === 'cost' ? !cost || (cost.low <= 0 && cost.high >= 0) : conclusion === 'no_detectable_gain';
  return isUnclear ? `${unseen} The difference ${goal === 'cost' ? 'in cost ' : ''}below could be chance.` : unseen;
}

function describeSaving(cost: Interval | undefined): string {
  return cost && cost.high < 0 ? 'a saving' : cost && cost.low > 0 ? 'a higher cost' : 'no detectable saving';
}

export function renderCost({ usage, trials, minutes }: RunSummary): string[] {
  const unpriced = usage.total.cost_usd === null ? ' No price was set for a model.' : '';
  return [
    '## Cost',
    `The run took ${count(trials, 'trial')} and ${count(Math.ceil(minutes), 'minute')} of work: ${describeUsage(usage.total)}.${unpriced}`,
    bullets(ROLES.map((role) => `${ROLE_WORDS[role]}: ${describeUsage(usage[role])}`)),
  ];
}

export function renderBaselineSection({ baseline }: RunSummary, text: PublicText): string[] {
  if (!baseline) return [];
  const never = baseline.never_passed.slice(0, MAX_TASKS_LISTED).map((task) => text.span(task, 80));
  const more = baseline.never > never.length ? ` and ${baseline.never - never.length} more` : '';
  return [
    '## The training tasks before any change',
    [describeBaselineCounts(baseline), ...describeDetectableEffect(baseline)].join(' '),
    ...(never.length > 0 ? [`Never passed: ${never.join(', ')}${more}.`] : []),
  ];
}
