import type { Score } from '../../evaluation/results.js';
import type { EvalSummary } from '../../evolution/evaluate.js';
import type { Stop } from '../../evolution/state.js';
import type { RunSummary } from '../../evolution/summary.js';
import { ROLES } from '../../support/events.js';
import { displayPath } from '../../support/files.js';
import { count, oneLine, percent } from '../../support/text.js';
import { describeUsage } from '../../support/usage.js';
import type { Line } from '../terminal.js';
import { renderAdoption } from './adoption.js';
import { verdictLabel } from './verdict.js';

const STOPS: Record<Stop, string> = {
  iterations: 'it reached its iteration count',
  target_pass_rate: 'it reached the target pass rate',
  nothing_to_fix: 'no scored trial fails, so there is nothing to fix',
  no_changes: 'two rounds in a row recorded no change',
};

const row = (label: string, text: string) => `${label.padEnd(12)}${text}`;

export function renderRun(summary: RunSummary): Line[] {
  const { run, rounds, stop, changes, seed, final, usage } = summary;
  const isUnchanged = seed?.harness === final?.harness;
  return [
    '',
    [
      { text: `Run ${run}`, tone: 'bold' },
      ` stopped after ${count(rounds, 'round')}${stop ? `: ${STOPS[stop]}` : ''}.`,
    ],
    '',
    ...changes.flatMap(({ change_id, verdict, component, summary: what, reason }): Line[] => [
      [`${change_id}  `, verdictLabel(verdict), `  ${what} (${component})`],
      [{ text: `${' '.repeat(change_id.length + 2)}${oneLine(reason ?? '')}`, tone: 'dim' }],
    ]),
    ...(changes.length > 0 ? [''] : []),
    row('Seed', describeScore(seed)),
    row('Final', isUnchanged ? 'the seed, as no change was kept' : describeScore(final)),
    ...(isUnchanged ? [] : [row('', 'These trials also chose the changes, so the gain may not hold on other tasks.')]),
    row('Spent', describeUsage(usage.total)),
    ...ROLES.map((role) => row(`  ${role}`, describeUsage(usage[role]))),
    row(
      'Model',
      `${summary.model}${usage.total.cost_usd === null ? ' (set model.price in ahe.yaml to see costs)' : ''}`,
    ),
    row('Files', displayPath(summary.dir)),
    '',
    ...renderAdoption(summary.adoption, run),
  ];
}

export function renderEval({ run, dir, agent, score, passed, failed, problems, usage }: EvalSummary): Line[] {
  return [
    ...problems.map(
      ({ task, status, reason, trace }): Line => [
        { text: status.padEnd(7), tone: status === 'error' ? 'yellow' : 'red' },
        `${oneLine(task)}: ${oneLine(reason ?? '', 300)} `,
        { text: trace, tone: 'dim' },
      ],
    ),
    '',
    [{ text: `Run ${run}`, tone: 'bold' }, `, with the ${agent} agent.`],
    row('Tasks', `${passed.length}/${passed.length + failed.length} pass in every trial`),
    row('Score', describeScore(score)),
    ...(agent === 'ahe' ? [row('Spent', describeUsage(usage))] : []),
    row('Files', displayPath(dir)),
  ];
}

function describeScore(score: Score | undefined): string {
  if (!score) return 'not scored, as some of its trials are missing';
  return `pass@1 ${percent(score.pass_rate)} (${score.passes}/${score.trials} trials, ${count(score.errors, 'error')})`;
}
