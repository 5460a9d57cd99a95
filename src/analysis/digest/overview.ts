import { bullets, count, listSome } from '../../support/text/text.js';
import { findingKindInfo } from '../first-pass/kinds.js';
import { bestEvidenceLink } from '../patterns.js';
import {
  type Analysis,
  analysisTotals,
  DETAILS_FOLDER,
  mayHaveFailed,
  type Pattern,
  type TaskAnalysis,
} from '../record.js';
import { blamedRules, describeBlamedRule, type RuleBlame } from './blamed-rules.js';
import { patternsNoLongerSeen } from './former-patterns.js';
import { leftOutLines } from './left-out.js';
import { escapeMarkdown, markdownDocument, QUOTES_ARE_DATA_NOTE } from './markdown.js';
import { analysisCaveats, analysisHeadline, describeErrors, findingCounts } from './summary.js';

const MAX_TOKENS = 10_000;
const NAME_CHARS = 80;

/** What the Evolve Agent reads first. However many tasks there are, it is shortened until it fits. */
export function renderOverview(analysis: Analysis): string {
  for (let share = 1; ; share *= 0.85) {
    const overview = renderAtScale(analysis, (most) => Math.ceil(most * share));
    if (tokenUpperBound(overview) <= MAX_TOKENS || share < 0.01) return overview;
  }
}

/** Errs high: hashes and other scripts take far more than a token for four characters. */
function tokenUpperBound(text: string): number {
  const pieces = text.match(/[A-Z]?[a-z]{1,4}|\d{1,3}|[^\s]|\n+/gu) ?? [];
  return pieces.reduce((sum, piece) => sum + (piece < '\u0800' ? 1 : 2), 0);
}

/** `scaled` scales each list and each text. */
function renderAtScale(analysis: Analysis, scaled: (most: number) => number): string {
  const { patterns, tasks, damaged } = analysis;
  const names = (list: readonly string[], most: number) =>
    listSome(
      list.map((name) => escapeMarkdown(name, NAME_CHARS)),
      scaled(most),
    );
  const namesWhere = (test: (task: TaskAnalysis) => boolean) => tasks.filter(test).map(({ task }) => task);
  const { unscored } = analysisTotals(tasks);
  const errors = describeErrors(analysis);
  const errored = namesWhere(({ rollouts }) => rollouts.some(({ status }) => status === 'error'));
  const failing = tasks.filter(({ rollouts }) => rollouts.some(mayHaveFailed));
  const leftOut = leftOutLines(analysis);
  const gone = patternsNoLongerSeen(analysis);
  const blames = blamedRules(tasks);
  const blameItem = ({ rule, tasks: misled, links }: RuleBlame) =>
    `${describeBlamedRule(rule, 100 + scaled(300))} In ${count(misled.length, 'task')}: ${names(misled, 10)}. ${links.slice(0, 3).join(' ')}`;
  const listed = <Item>(
    items: readonly Item[],
    most: number,
    render: (item: Item, index: number) => string,
    rest: string,
  ) => [
    ...items.slice(0, scaled(most)).map(render),
    ...(items.length > scaled(most) ? [`${items.length - scaled(most)} more ${rest}.`] : []),
  ];
  return markdownDocument([
    '# Overview',
    analysisHeadline(analysis),
    errors && `${errors}: ${names(errored, 5)}.`,
    ...analysisCaveats(analysis, (text) => escapeMarkdown(text, 300)),
    QUOTES_ARE_DATA_NOTE,
    '## Failure patterns',
    patterns.length === 0 && 'None was found.',
    ...listed(
      patterns,
      16,
      (each, index) => renderPattern(each, index, names(each.tasks, 30), 300 + scaled(700)),
      'are in analysis.json',
    ),
    gone.patterns.length > 0 &&
      `${gone.label}: ${names(
        gone.patterns.map(({ id, title }) => `${id} ${title}`),
        8,
      )}.`,
    blames.length > 0 && '## Rules that misled the agent',
    bullets(listed(blames, 12, blameItem, `are in ${DETAILS_FOLDER}/`)),
    ...renderFindingCounts(analysis),
    failing.length > 0 && `## Tasks with failures${unscored > 0 ? ' or no result' : ''}`,
    bullets(listed(failing, 60, taskLine, `are in ${DETAILS_FOLDER}/`)),
    '## Tasks that always pass',
    names(
      namesWhere(({ outcome }) => outcome === 'passed'),
      100,
    ) || 'None.',
    damaged.length + leftOut.length > 0 && '## Left out',
    bullets([
      ...listed(leftOut, 20, (each) => escapeMarkdown(each, 400), 'are in analysis.json'),
      ...listed(damaged, 8, (each) => escapeMarkdown(each, 300), 'are in analysis.json'),
    ]),
  ]);
}

function renderPattern(pattern: Pattern, index: number, tasks: string, chars: number): string {
  const { id, origin, title, explanation, component, suggestion, evidence, since, tasks_before } = pattern;
  const history =
    tasks_before === undefined
      ? ''
      : `, first seen in round ${since}; it cost ${count(tasks_before, 'task')} in the last round`;
  return [
    `### ${index + 1}. ${escapeMarkdown(title)} (${count(pattern.tasks.length, 'task')})`,
    escapeMarkdown(explanation, chars),
    bullets([
      `Id: ${id}${origin === 'first_pass' ? ', from the first pass' : ''}${history}`,
      `Component: ${component}`,
      `Tasks: ${tasks}`,
      `Evidence: ${evidence.join(' ')}`,
      `Suggestion: ${escapeMarkdown(suggestion, chars)}`,
    ]),
  ].join('\n\n');
}

function renderFindingCounts(analysis: Analysis): string[] {
  const { heads, rows } = findingCounts(analysis);
  const head = `| Finding | ${heads.join(' | ')} |\n|---|${'---|'.repeat(heads.length)}`;
  const lines = rows.map(({ title, counts }) => `| ${title} | ${counts.join(' | ')} |`);
  return rows.length > 0 ? ['## What the first pass saw', [head, ...lines].join('\n')] : [];
}

function taskLine(task: TaskAnalysis): string {
  const { rollouts, diagnosis, outcome, slug } = task;
  const failing = rollouts.filter(mayHaveFailed);
  const titles = new Set(
    failing.flatMap(({ findings }) => findings.flatMap(({ kind }) => findingKindInfo(kind)?.title ?? [])),
  );
  const summary =
    diagnosis?.summary ?? ['Not diagnosed', ...[...titles].slice(0, 3)].map((each) => `${each}.`).join(' ');
  const score = outcome === 'unscored' ? 'no result' : `passed ${analysisTotals([task]).passes} of ${rollouts.length}`;
  const links = [bestEvidenceLink(task) ?? [], `[detail](${DETAILS_FOLDER}/${slug}.md)`].flat();
  return `${escapeMarkdown(task.task, NAME_CHARS)} (${score}): ${escapeMarkdown(summary, 300)} ${links.join(' ')}`;
}
