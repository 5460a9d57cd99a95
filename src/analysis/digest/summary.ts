// What is said of an analysis as a whole, in the Markdown and in the report alike.

import { count, percent } from '../../support/text/text.js';
import { FINDING_KINDS } from '../first-pass/kinds.js';
import { type Analysis, analysisTotals } from '../record.js';

const COLUMNS = { fail: 'that failed', unscored: 'with no result', pass: 'that passed' };

export function analysisHeadline({ tasks }: Analysis): string {
  const { rollouts, passes, unscored } = analysisTotals(tasks);
  const scored = rollouts - unscored;
  const harnesses = new Set(tasks.flatMap((task) => task.rollouts.map(({ link }) => link.split('/')[2])));
  const [first = ''] = harnesses;
  const subject = harnesses.size === 1 && /^[0-9a-f]{8,}$/.test(first) ? `Harness ${first}` : 'The agent';
  const tallies = tasks.map((task) => analysisTotals([task])).filter((each) => each.rollouts > each.unscored);
  // A run spends more trials on the tasks that it is unsure of, which would pull a pooled rate away from its score.
  const byTask = tallies.reduce((sum, each) => sum + each.passes / (each.rollouts - each.unscored), 0) / tallies.length;
  const [pooled, even] = [percent(passes / scored), percent(byTask)];
  const areTraced = tasks.every((task) => task.rollouts.every((each) => each.status !== 'unscored' || each.steps > 0));
  const rate = pooled === even ? pooled : `${pooled}, or ${even} with every task counted alike`;
  return [
    scored > 0 && `${subject} passed ${passes} of ${count(scored, 'trial')} (${rate}).`,
    unscored > 0 &&
      `${count(unscored, areTraced ? 'trace' : 'trial')} came with no result, and may have passed or failed.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** A sentence without its full stop, so that the tasks may be named after it. Nothing, if no trial ended in an error. */
export function describeErrors({ tasks }: Analysis): string | undefined {
  const { errors } = analysisTotals(tasks);
  return errors > 0 ? `${count(errors, 'trial')} ended in errors, which say nothing of the harness` : undefined;
}

/** `quoted` makes safe what is not our own text. */
export function analysisCaveats(
  { model, tasks, grouping_shortfall }: Analysis,
  quoted = (text: string) => text,
): string[] {
  const undiagnosed = tasks.filter(({ shortfall }) => shortfall).length;
  return [
    !model && 'No model was asked. These findings come from fixed rules, and need not be why a task failed.',
    undiagnosed > 0 && `The debugger gave no diagnosis of ${count(undiagnosed, 'task')}, where the first pass stands.`,
    grouping_shortfall && `The debugger did not group every diagnosis: ${quoted(grouping_shortfall)}.`,
  ].flatMap((each) => each || []);
}

/** How many trials of each outcome had each finding. A habit that passing trials have as often is not what loses tasks. */
export function findingCounts({ tasks }: Analysis): { heads: string[]; rows: { title: string; counts: number[] }[] } {
  const traced = tasks.flatMap(({ rollouts }) => rollouts).filter(({ steps }) => steps > 0);
  const columns = Object.entries(COLUMNS)
    .map(([status, words]) => ({ words, members: traced.filter((each) => each.status === status) }))
    .filter(({ members }) => members.length > 0);
  const rows = Object.entries(FINDING_KINDS).flatMap(([id, { title }]) => {
    const counts = columns.map(
      ({ members }) => members.filter(({ findings }) => findings.some(({ kind }) => kind === id)).length,
    );
    return counts.some(Boolean) ? { title, counts } : [];
  });
  return { heads: columns.map(({ words, members }) => `Of ${count(members.length, 'trial')} ${words}`), rows };
}
