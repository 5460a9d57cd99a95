import { INTERVAL_SCOPES, type IntervalScope } from '../../../support/events.js';
import { displayPath } from '../../../support/files/files.js';
import { describeInterval } from '../../../support/text/intervals.js';
import { count, listSome, oneLine } from '../../../support/text/text.js';
import { describeUsage, sumUsage } from '../../../support/usage.js';
import type { CompareReport } from '../../../workflows/experiments/compare/compare.js';
import type { HarnessComparison } from '../../../workflows/experiments/comparison/comparison.js';
import {
  COMPARISON_NOTE,
  CONCLUSION_WORDS,
  describeReuse,
  describeSide,
  NOT_LOADED,
} from '../../../workflows/experiments/comparison/text.js';
import type { ExperimentCost } from '../../../workflows/experiments/experiments.js';
import { labelledRow } from '../../../workflows/text/labels.js';
import type { Line, Tone } from '../../terminal/terminal.js';
import { describeScore, intervalRows } from '../score.js';

export const COMPARISON_LABELS: Record<CompareReport['conclusion'], { text: string; tone: Tone }> = {
  better: { text: CONCLUSION_WORDS.better, tone: 'green' },
  worse: { text: CONCLUSION_WORDS.worse, tone: 'red' },
  mixed: { text: CONCLUSION_WORDS.mixed, tone: 'yellow' },
  no_detectable_difference: { text: CONCLUSION_WORDS.no_detectable_difference, tone: 'bold' },
  identical: { text: 'the same harness, so nothing was run', tone: 'bold' },
};

export function renderComparison(report: CompareReport): Line[] {
  const title = `${report.b} against ${report.a}`;
  if (report.conclusion === 'identical') return [[`${title}: `, COMPARISON_LABELS.identical]];
  return [
    '',
    ...renderComparisonBlock(title, report, INTERVAL_SCOPES),
    COMPARISON_NOTE,
    '',
    ...renderSpendingRows([report]),
  ];
}

export function renderComparisonBlock(
  title: string,
  comparison: HarnessComparison | null,
  scopes: readonly IntervalScope[] = ['these_tasks'],
): Line[] {
  const heading = { text: oneLine(title), tone: 'bold' } as const;
  if (!comparison) return [[heading, `: ${NOT_LOADED}`], ''];
  const { conclusion, before, after, intervals, cost, differences, obscured, reused } = comparison;
  return [
    [heading, ': ', COMPARISON_LABELS[conclusion]],
    labelledRow('  before', describeScore(before)),
    labelledRow('  after', describeScore(after)),
    ...intervalRows(
      scopes.map((scope) => intervals[scope]),
      before,
      after,
    ),
    ...(cost ? [labelledRow('  cost', describeInterval(cost, '%'))] : []),
    ...differences.map(
      (each, index): Line => [
        labelledRow(
          index === 0 ? '  tasks' : '',
          `${oneLine(each.task)}: ${describeSide(each, 'before')} before, ${describeSide(each, 'after')} after`,
        ),
        { text: each.trace ? `  (a failure: ${each.trace})` : '', tone: 'dim' },
      ],
    ),
    ...(obscured.length > 0
      ? [labelledRow('  errors', `hid most trials of ${listSome(obscured.map(({ task }) => oneLine(task)))}`)]
      : []),
    ...(reused ? [labelledRow('  reused', describeReuse(reused))] : []),
    '',
  ];
}

export function renderSpendingRows(costs: readonly ExperimentCost[]): Line[] {
  const trials = costs.reduce((sum, each) => sum + each.trials, 0);
  return [
    labelledRow('Spent', `${count(trials, 'trial')}, ${describeUsage(sumUsage(costs.map(({ usage }) => usage)))}`),
    labelledRow('Files', costs.map(({ dir }) => displayPath(dir)).join(', ')),
  ];
}
