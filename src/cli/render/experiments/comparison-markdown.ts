import { INTERVAL_SCOPES } from '../../../support/events.js';
import { describeInterval } from '../../../support/text/intervals.js';
import { count, listSome, oneLine, percent } from '../../../support/text/text.js';
import { describeUsage } from '../../../support/usage.js';
import type { CompareReport } from '../../../workflows/experiments/compare/compare.js';
import { COMPARISON_NOTE, describeReuse, describeSide } from '../../../workflows/experiments/comparison/text.js';
import { formatReward, hasPartialRewards } from '../../../workflows/text/scores.js';
import { describeUsagePerTrial } from '../score.js';
import { COMPARISON_LABELS } from './comparison.js';

/** A code span, in which a name can be no link, mention or markup, and cannot end a table's cell. */
export const codeSpan = (text: string) => `\`${oneLine(text).replaceAll('`', "'").replace(/\\*\|/g, '\\|')}\``;
const tableRow = (...cells: (string | number)[]) => `| ${cells.join(' | ')} |`;

/** For a comment on a pull request. */
export function renderComparisonMarkdown(report: CompareReport): string[] {
  const heading = `### ${codeSpan(report.b)} against ${codeSpan(report.a)}: ${COMPARISON_LABELS[report.conclusion].text}`;
  if (report.conclusion === 'identical') return [heading];
  const { before, after, intervals, cost, differences, obscured, reused } = report;
  const isPartial = hasPartialRewards(before, after);
  const heads = [
    'Harness',
    'pass@1',
    ...(isPartial ? ['Mean reward'] : []),
    'Trials passed',
    'Errors',
    'A trial takes',
  ];
  const scores = [[report.a, before] as const, [report.b, after] as const].map(([name, score]) =>
    tableRow(
      codeSpan(name),
      percent(score.pass_rate),
      ...(isPartial ? [formatReward(score.mean_reward)] : []),
      `${score.passes}/${score.trials}`,
      score.errors,
      describeUsagePerTrial(score),
    ),
  );
  const tasks = differences.map((each) =>
    tableRow(codeSpan(each.task), describeSide(each, 'before'), describeSide(each, 'after')),
  );
  return [
    heading,
    '',
    tableRow(...heads),
    `${'|---'.repeat(heads.length)}|`,
    ...scores,
    '',
    ...INTERVAL_SCOPES.map(
      (scope) => `- ${isPartial ? 'Mean reward' : 'Pass rate'}: ${describeInterval(intervals[scope])}`,
    ),
    ...(cost ? [`- Cost: ${describeInterval(cost, '%')}`] : []),
    ...(reused ? [`- Reused: ${describeReuse(reused, codeSpan)}`] : []),
    ...(obscured.length > 0
      ? [`- Errors hid most trials of ${listSome(obscured.map(({ task }) => codeSpan(task)))}`]
      : []),
    ...(tasks.length > 0
      ? ['', tableRow('Task', codeSpan(report.a), codeSpan(report.b)), '|---|---|---|', ...tasks]
      : []),
    '',
    COMPARISON_NOTE,
    '',
    `This run paid for ${count(report.trials, 'trial')} of ${codeSpan(report.model)} on ${count(report.tasks, 'task')}: ${describeUsage(report.usage)}.`,
  ];
}
