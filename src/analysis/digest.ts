import { byTask, scoreOf } from '../evaluation/results.js';
import { linkTo, type TrialResult } from '../evaluation/store.js';
import { bullets, count, listSome, oneLine, percent } from '../support/text.js';
import { findLinks, formatLink } from '../trace/link.js';
import type { TaskFindings } from './diagnosis.js';
import type { Pattern, Patterns } from './patterns.js';

const MOST_LINKS_PER_PATTERN = 4;
const MOST_TASK_LINES = 60;

export function renderDetail({ task, trials, answer, shortfall, parting }: TaskFindings): string {
  const rollouts = trials.map(
    (trial) => `${formatLink(linkTo(trial))}: ${trial.status}${trial.reason ? ` (${oneLine(trial.reason)})` : ''}`,
  );
  const divergence = parting && [
    '## Where the rollouts part',
    `The failing rollout first acts differently at ${formatLink(parting.failing)}, the passing one at ${formatLink(parting.passing)}.`,
    answer?.divergence,
  ];
  const diagnosis = answer
    ? [
        oneLine(answer.summary),
        '## Root cause',
        answer.root_cause,
        `Component at fault: ${answer.component}`,
        '## Evidence',
        bullets(
          answer.evidence.map(
            ({ link, observation }) => `${findLinks(link).map(formatLink).join(' ')}: ${oneLine(observation)}`,
          ),
        ),
        '## Suggestion',
        answer.suggestion,
      ]
    : [`The debugger gave no diagnosis: ${shortfall}.`];
  return document([`# ${oneLine(task.name)}`, ...diagnosis, ...(divergence ?? []), '## Rollouts', bullets(rollouts)]);
}

export function renderOverview(
  trials: readonly TrialResult[],
  findings: readonly TaskFindings[],
  { answer, shortfall }: Patterns,
): string {
  const { passes, errors, pass_rate } = scoreOf(trials);
  const tasksWhere = (test: (own: TrialResult[]) => boolean) =>
    [...byTask(trials)].filter(([, own]) => test(own)).map(([task]) => task);
  const passing = tasksWhere((own) => own.every(({ status }) => status === 'pass'));
  const errored = tasksWhere((own) => own.some(({ status }) => status === 'error'));
  const ranked = answer?.patterns
    .map((pattern) => ({ ...pattern, tasks: [...new Set(pattern.tasks)] }))
    .toSorted((a, b) => b.tasks.length - a.tasks.length);
  const unlisted = findings.length - MOST_TASK_LINES;
  return document([
    '# Overview',
    `Harness ${trials[0]?.harness} passed ${passes} of ${count(trials.length, 'trial')} (${percent(pass_rate)}).`,
    errors > 0 && `${count(errors, 'trial')} ended in errors, which say nothing of the harness: ${listSome(errored)}.`,
    '## Failure patterns',
    ...(ranked?.flatMap((pattern, index) => renderPattern(pattern, index, findings)) ?? [
      `The debugger found no patterns: ${shortfall}.`,
    ]),
    '## Tasks with failures',
    bullets(findings.slice(0, MOST_TASK_LINES).map(taskLine)),
    unlisted > 0 && `${count(unlisted, 'more task')} in detail/.`,
    '## Tasks that always pass',
    listSome(passing, 100) || 'None.',
  ]);
}

function renderPattern(
  { title, explanation, component, tasks, suggestion }: Pattern,
  index: number,
  findings: readonly TaskFindings[],
): string[] {
  const links = findings
    .filter(({ task }) => tasks.includes(task.name))
    .slice(0, MOST_LINKS_PER_PATTERN)
    .map(evidenceOf);
  return [
    `### ${index + 1}. ${oneLine(title)} (${count(tasks.length, 'task')})`,
    explanation,
    bullets([
      `Component: ${component}`,
      `Tasks: ${listSome(tasks, 30)}`,
      `Evidence: ${links.join(' ')}`,
      `Suggestion: ${oneLine(suggestion)}`,
    ]),
  ];
}

function taskLine(findings: TaskFindings): string {
  const { task, trials, answer } = findings;
  const summary = oneLine(answer?.summary ?? 'Not diagnosed.');
  return `${oneLine(task.name)} (passed ${scoreOf(trials).passes} of ${trials.length}): ${summary} ${evidenceOf(findings)} [detail](detail/${task.slug}.md)`;
}

/** The first step cited in a failing rollout. */
function evidenceOf({ answer, trials, task, lastStep }: TaskFindings): string {
  const cited = answer?.evidence.flatMap(({ link }) => findLinks(link));
  const failing = cited?.find(
    (link) => link.step && link.task === task.slug && trials.some(({ n, status }) => n === link.n && status === 'fail'),
  );
  return formatLink(failing ?? lastStep);
}

function document(blocks: readonly (string | false | undefined)[]): string {
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
