import { budgetUse } from '../../report/status/progress.js';
import type { AnalysisStatus, RunOverview, RunStatus } from '../../report/status/status.js';
import { ROLES } from '../../support/events.js';
import { displayPath } from '../../support/files/files.js';
import { count, oneLine, percent, shellWord } from '../../support/text/text.js';
import { describeUsage, totalTokens } from '../../support/usage.js';
import { describeConclusionCounts, describePruneOutcome } from '../../workflows/experiments/prune/findings/text.js';
import { labelledRow } from '../../workflows/text/labels.js';
import { describeRate } from '../../workflows/text/scores.js';
import { describeStageCount, describeStageTry } from '../../workflows/text/stage.js';
import { describeStop } from '../../workflows/text/stops.js';
import { describeEarlierVerdicts, describeFigures } from '../../workflows/text/verdicts.js';
import { formatDuration, progressBar } from '../terminal/figures.js';
import type { Line, Tone } from '../terminal/terminal.js';
import { verdictLabel } from './verdict.js';

type Report = RunStatus & { continue_with?: string; other_runs: RunOverview[] };

const MAX_LISTED = 5;
const REASON_CHARS = 160;
const DAY_MS = 86_400_000;
const TONES: Record<RunOverview['state'], Tone> = { running: 'green', interrupted: 'yellow', finished: 'bold' };

export function renderStatus(report: Report, now: number): Line[] {
  const { run, kind, state, dir } = report;
  const sections: Line[][] = [
    [
      [
        { text: `Run ${oneLine(run)}`, tone: 'bold' },
        ` (${kind}) is `,
        { text: state, tone: TONES[state] },
        describeState(report),
      ],
    ],
    [
      labelledRow('Setting', describeSetting(report)),
      ...renderStage(report, now),
      labelledRow(
        'Last active',
        `${formatTimeAgo(report.last_activity_at, now)}; begun ${formatTimeAgo(report.created_at, now)}`,
      ),
    ],
    report.pruning?.conclusions ? renderPruning(report.pruning) : renderScores(report),
    [...renderErrors(report), ...renderSpending(report)],
    [...renderNext(report), labelledRow('To browse', `ahe view ${shellWord(displayPath(dir))}`)],
    renderOthers(report.other_runs, now),
  ];
  return sections.filter(({ length }) => length > 0).flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}

export function renderAnalysisStatus({ dir, model, tasks, totals, patterns, damaged }: AnalysisStatus): Line[] {
  const { rollouts: trials, passes, failures, errors, unscored } = totals;
  return [
    [
      { text: displayPath(dir), tone: 'bold' },
      ` is an analysis, by ${model ? oneLine(model) : 'the first pass alone'}.`,
    ],
    '',
    labelledRow('Read', `${count(trials, 'trial')} of ${count(tasks, 'task')}; ${count(damaged, 'damaged file')}`),
    labelledRow('Outcomes', `${passes} passed, ${failures} failed, ${count(errors, 'error')}, ${unscored} unscored`),
    labelledRow('Patterns', String(patterns.length)),
    ...patterns
      .slice(0, MAX_LISTED)
      .map((each) => labelledRow(`  ${count(each.tasks, 'task')}`, oneLine(each.title, REASON_CHARS))),
    labelledRow('To browse', `ahe view ${shellWord(displayPath(dir))}`),
  ];
}

function describeState({ state, process, stop, stopped, kind, cap }: Report): string {
  if (state === 'running') return `, in process ${oneLine(process ?? '')}.`;
  if (state === 'finished') return stop ? `: ${describeStop(stop, cap)}.` : '.';
  if (process) return `: its process ${oneLine(process)} was killed, or its machine went down.`;
  if (stopped) return `. ${oneLine(stopped.message, 2 * REASON_CHARS)}`;
  return `: it was stopped by Ctrl-C${kind === 'evolve' ? '' : ', its budget'} or an error.`;
}

function describeSetting({ agent, model, sandbox, policy, tasks, held_out, k }: Report): string {
  return [
    model ? `model ${oneLine(model)}` : `the ${agent} agent`,
    `${count(tasks, 'task')}${held_out > 0 ? ` and ${held_out} held out` : ''}`,
    `k = ${k}`,
    `${sandbox} sandboxes`,
    ...(policy ? [`${policy} policy`] : []),
  ].join(', ');
}

function renderStage({ state, stage, model_trouble: trouble }: Report, now: number): Line[] {
  const waiting: Line[] = trouble
    ? [[labelledRow('', ''), { text: `The last model call failed: ${oneLine(trouble, REASON_CHARS)}`, tone: 'yellow' }]]
    : [];
  if (!stage) return waiting;
  const { kind, label, done, total = 0, passes, ends_at_ms: endsAt = now, trying } = stage;
  const facts = [
    total > 0 && progressBar(done, total),
    kind === 'improvement' && describeStageCount(stage),
    trying && describeStageTry({ ...trying, task: oneLine(trying.task, 64) }),
    passes !== undefined && done > 0 && `${percent(passes / done)} passing so far`,
    state === 'running' && endsAt > now && `about ${formatDuration(endsAt - now)} left`,
  ];
  const progress = [oneLine(label), ...facts.filter(Boolean)].join(' · ');
  return [labelledRow(state === 'running' ? 'Now' : 'Stopped in', progress), ...waiting];
}

function renderPruning({
  conclusions,
  to_remove: parts = 0,
  outcome = 'measured',
}: NonNullable<Report['pruning']>): Line[] {
  return conclusions
    ? [
        labelledRow('Parts', describeConclusionCounts(conclusions)),
        labelledRow('', describePruneOutcome(outcome, parts)),
      ]
    : [];
}

function renderScores({ kind, rounds, verified_rounds, iterations, batches, score }: Report): Line[] {
  if (rounds.length === 0) {
    if (score) return [labelledRow('Score', describeRate(score))];
    return batches.map((batch, index) =>
      labelledRow(index === 0 ? 'Scores' : '', `${oneLine(batch.label)}: ${describeRate(batch)}`),
    );
  }
  return [
    labelledRow(
      'Rounds',
      `${verified_rounds} of ${iterations} verified. Scores are on the tasks that also chose the changes.`,
    ),
    ...rounds.flatMap(({ iteration, score: start, is_mixed, changes }): Line[] => [
      labelledRow(
        `  round ${iteration}`,
        `from ${describeRate(start)}${is_mixed ? ' across mixtures' : ''}${changes.length > 0 ? '' : ', with no change'}`,
      ),
      ...changes.flatMap((change) => renderChange(change, changes)),
    ]),
    ...(score && kind === 'evolve' ? [labelledRow('  final', describeRate(score))] : []),
  ];
}

type ChangeStatus = Report['rounds'][number]['changes'][number];

function renderChange(change: ChangeStatus, all: readonly ChangeStatus[]): Line[] {
  const { change_id, outcome, summary, component } = change;
  const why = outcome && outcome !== 'kept' && outcome !== 'open' ? `; ${outcome}` : '';
  const [figures, earlier] = [describeFigures(change), describeEarlierVerdicts(change)];
  const details = [figures.slice(0, 2).join('; '), figures.slice(2).join('; '), earlier && `earlier: ${earlier}`];
  return [
    [
      labelledRow('', ''),
      verdictLabel(change, all),
      `  ${change_id}  ${oneLine(summary ?? '', 100)} `,
      { text: `(${component}${why})`, tone: 'dim' },
    ],
    ...details.flatMap((text): Line[] => (text ? [[{ text: labelledRow('', `  ${text}`), tone: 'dim' }]] : [])),
  ];
}

function renderErrors({ errors, retries, warnings }: Report): Line[] {
  const retried = [
    ...(retries.trials > 0 ? [count(retries.trials, 'trial')] : []),
    ...(retries.model_calls > 0 ? [count(retries.model_calls, 'model call')] : []),
  ];
  const unscored = errors.trials > 0 ? `${count(errors.trials, 'trial')} could not be scored` : 'none';
  return [
    labelledRow('Errors', `${unscored}${retried.length > 0 ? `; retried: ${retried.join(' and ')}` : ''}`),
    ...errors.latest.map(
      ({ task, n, reason = '', trace }): Line => [
        labelledRow('', `${oneLine(task, 64)} #${n}: ${oneLine(reason, REASON_CHARS)}`),
        { text: ` ${trace}`, tone: 'dim' },
      ],
    ),
    ...warnings
      .slice(-MAX_LISTED)
      .map((text): Line => [{ text: labelledRow('Warning', ''), tone: 'yellow' }, oneLine(text, 2 * REASON_CHARS)]),
  ];
}

function renderSpending(report: Report): Line[] {
  const { usage, trials, tries, commands, minutes } = report;
  const { total, ...byRole } = usage;
  const limits = budgetUse({ ...report, usage: byRole }, report).map(({ words }) => words);
  const spenders = ROLES.filter((role) => totalTokens(usage[role]) > 0);
  return [
    labelledRow(
      'Spent',
      `${count(trials, 'trial')}, ${describeUsage(total)}, ${formatDuration(minutes * 60_000)} at work`,
    ),
    ...(spenders.length > 1 ? spenders.map((role) => labelledRow(`  ${role}`, describeUsage(usage[role]))) : []),
    ...(tries + commands > 0
      ? [labelledRow('  tries', `${count(tries, 'trial')} of those, and ${count(commands, 'command')}`)]
      : []),
    labelledRow('Budget', limits.join(', ') || 'no limit'),
  ];
}

function renderNext({ continue_with: command, state }: Report): Line[] {
  if (!command) return [];
  return [
    [labelledRow(state === 'finished' ? 'To extend' : 'To continue', ''), { text: command, tone: 'bold' }],
    [{ text: labelledRow('', 'with any other arguments that it was started with'), tone: 'dim' }],
  ];
}

function renderOthers(others: readonly RunOverview[], now: number): Line[] {
  if (others.length === 0) return [];
  // A run that is spending money is never left out.
  const shown = others.filter(({ state }, index) => index < MAX_LISTED || state === 'running');
  const width = Math.max(...shown.map(({ run }) => oneLine(run).length));
  return [
    'Other runs',
    ...shown.map(
      ({ run, kind, state, verified_rounds: rounds, created_at }): Line => [
        `  ${oneLine(run).padEnd(width)}  ${kind.padEnd('transfer'.length)}  `,
        { text: state.padEnd('interrupted'.length), tone: TONES[state] },
        `  begun ${formatTimeAgo(created_at, now)}${kind === 'evolve' ? `, ${count(rounds, 'round')}` : ''}`,
      ],
    ),
    ...(others.length > shown.length ? [`  and ${others.length - shown.length} more, which --json lists`] : []),
  ];
}

function formatTimeAgo(time: string, now: number): string {
  const elapsedMs = Math.max(0, now - Date.parse(time));
  return `${elapsedMs < 2 * DAY_MS ? formatDuration(elapsedMs) : count(Math.round(elapsedMs / DAY_MS), 'day')} ago`;
}
