import { ROLES } from '../../../support/events.js';
import { displayPath } from '../../../support/files/files.js';
import { describeInterval } from '../../../support/text/intervals.js';
import { count, listSome, oneLine, percent } from '../../../support/text/text.js';
import { cacheHitRate, describeUsage, totalTokens, type Usage } from '../../../support/usage.js';
import type { EvalSummary } from '../../../workflows/eval/eval.js';
import type { FinalComparison } from '../../../workflows/evolve/final-comparison.js';
import { describeAccuracy } from '../../../workflows/evolve/summary/predictions.js';
import type { RunSummary } from '../../../workflows/evolve/summary/summary.js';
import { describeHowToContinue } from '../../../workflows/text/continue-run.js';
import { labelledRow } from '../../../workflows/text/labels.js';
import { reasonOfJsonChange } from '../../../workflows/text/reasons.js';
import { measureOf } from '../../../workflows/text/scores.js';
import { describeStop } from '../../../workflows/text/stops.js';
import { shortenTrialReason } from '../../../workflows/text/trials.js';
import { describeEarlierVerdicts } from '../../../workflows/text/verdicts.js';
import type { Line } from '../../terminal/terminal.js';
import { describeScore, intervalRows } from '../score.js';
import { verdictLabel } from '../verdict.js';
import { renderAdoption } from './adoption.js';
import { renderBaselineLines } from './baseline.js';

const CONCLUSION_LABELS = {
  gain: { text: 'a gain', tone: 'green' },
  loss: { text: 'a loss', tone: 'red' },
  no_detectable_gain: { text: 'no detectable gain', tone: 'yellow' },
  unfinished: { text: 'not compared, as the budget ran out', tone: 'yellow' },
} as const;

/** Beside a finding on cost, where the score only has to hold. */
const scoreLabels = (measure: string) =>
  ({
    gain: { text: `a higher ${measure}`, tone: 'green' },
    loss: { text: `a lower ${measure}`, tone: 'red' },
    no_detectable_gain: `no detectable change in ${measure}`,
  }) as const;

export function renderRunSummary(summary: RunSummary): Line[] {
  const { run, rounds, stop, changes, seed, final, predictions, usage } = summary;
  const isUnchanged = seed?.harness === final?.harness;
  return [
    '',
    [
      { text: `Run ${run}`, tone: 'bold' },
      ` stopped after ${count(rounds, 'round')}${stop ? `: ${describeStop(stop, summary.cap)}` : ''}.`,
    ],
    '',
    ...changes
      .toSorted((a, b) => Number(!a.corrects) - Number(!b.corrects))
      .flatMap((change) => renderChange(change, changes)),
    ...(changes.length > 0 ? [''] : []),
    labelledRow(
      'Training',
      `${count(summary.tasks, 'task')}${isUnchanged ? '' : `. These trials also chose the changes, so they overstate the ${summary.goal === 'cost' ? 'saving' : 'gain'}.`}`,
    ),
    labelledRow('  seed', describeScore(seed)),
    labelledRow('  final', isUnchanged ? 'the seed, as no change was kept' : describeScore(final)),
    ...(summary.comparison ? renderFinalComparison(summary.comparison, summary.goal) : []),
    ...(summary.left_out
      ? [labelledRow('Left out', `${oneLine(listSome(summary.left_out.map(({ task }) => task)))}, as broken`)]
      : []),
    ...(predictions.fixes.predicted > 0
      ? [
          labelledRow(
            'Predicted',
            `fixes: ${describeAccuracy(predictions.fixes)}; regressions: ${describeAccuracy(predictions.regressions)}`,
          ),
        ]
      : []),
    labelledRow('Spent', `${count(summary.trials, 'trial')}, ${describeUsage(usage.total)}`),
    ...ROLES.map((role) => labelledRow(`  ${role}`, describeUsage(usage[role]))),
    ...renderCache(usage.total),
    labelledRow(
      'Model',
      `${summary.model}${usage.total.cost_usd === null ? ' (set model.price in ahe.yaml to see costs)' : ''}`,
    ),
    labelledRow('Files', displayPath(summary.dir)),
    labelledRow('Summary', displayPath(summary.summary_file)),
    '',
    ...(summary.baseline ? ['Before any change:', ...renderBaselineLines(summary.baseline), ''] : []),
    ...renderAdoption(summary.adoption, run, summary.summary_file),
    ...describeHowToContinue(summary),
  ];
}

/** The figures are left to the reason, which has them in words. */
function renderChange(change: RunSummary['changes'][number], all: RunSummary['changes']): Line[] {
  const { change_id: id, summary = '', component } = change;
  const earlier = describeEarlierVerdicts(change);
  const below = (text: string): Line => [{ text: `${' '.repeat(id.length + 2)}${text}`, tone: 'dim' }];
  return [
    [`${id}  `, verdictLabel(change, all), `  ${oneLine(summary)} (${component})`],
    ...(change.corrects
      ? [`${' '.repeat(id.length + 2)}It changes or removes your lines in ${oneLine(listSome(change.corrects))}.`]
      : []),
    below(oneLine(reasonOfJsonChange(change))),
    ...(earlier ? [below(`Earlier: ${earlier}.`)] : []),
  ];
}

export function renderEval(summary: EvalSummary): Line[] {
  const { run, dir, agent, score, baseline, passed, failed, problems, usage } = summary;
  return [
    ...problems.map(
      ({ task, status, reason, trace }): Line => [
        { text: status.padEnd(7), tone: status === 'error' ? 'yellow' : 'red' },
        `${oneLine(task)}: ${shortenTrialReason(status, reason)} `,
        { text: trace, tone: 'dim' },
      ],
    ),
    '',
    [{ text: `Run ${run}`, tone: 'bold' }, `, with the ${agent} agent.`],
    labelledRow('Tasks', `${passed.length}/${passed.length + failed.length} pass in every trial`),
    labelledRow('Score', describeScore(score)),
    ...(totalTokens(usage) > 0 ? [labelledRow('Spent', describeUsage(usage))] : []),
    ...renderCache(usage),
    labelledRow('Files', displayPath(dir)),
    ...(baseline ? ['', ...renderBaselineLines(baseline)] : []),
  ];
}

function renderCache(usage: Usage): Line[] {
  const rate = cacheHitRate(usage);
  return rate === null ? [] : [labelledRow('Cache hits', `${percent(rate)} of input tokens`)];
}

function renderFinalComparison(comparison: FinalComparison, goal?: string): Line[] {
  const { on, tasks, conclusion, seed, final, interval, cost } = comparison;
  const heading =
    on === 'held_out'
      ? labelledRow('Held out', count(tasks, 'task'))
      : labelledRow('New trials', `on the same ${count(tasks, 'task')}`);
  if (conclusion === 'unfinished') return [[`${heading}: `, CONCLUSION_LABELS.unfinished]];
  if (!interval) return [[`${heading}: not run, as no change was kept, so `, CONCLUSION_LABELS.no_detectable_gain]];
  const finding =
    goal === 'cost'
      ? [costLabel(cost), ', with ', scoreLabels(measureOf(seed, final))[conclusion]]
      : [CONCLUSION_LABELS[conclusion]];
  const details = [
    labelledRow('  seed', describeScore(seed)),
    labelledRow('  final', describeScore(final)),
    ...intervalRows([interval], seed, final),
    ...(cost ? [labelledRow('  cost', describeInterval(cost, '%'))] : []),
  ];
  return [[`${heading}: `, ...finding], ...details];
}

function costLabel(cost: FinalComparison['cost']) {
  if (cost && cost.high < 0) return { text: 'a saving', tone: 'green' } as const;
  if (cost && cost.low > 0) return { text: 'a higher cost', tone: 'red' } as const;
  return { text: 'no detectable saving', tone: 'yellow' } as const;
}
