import type { RefutedChanges } from '../../../evolver/refuted-changes.js';
import type { Change } from '../../../harness/manifest/manifest.js';
import { changesOf, cutShortChanges, type RoundState, type RunState, roundName } from '../../../run/state.js';
import { renderPrompt } from '../../../support/assets.js';
import { bullets, count, listSome, oneLine, percent } from '../../../support/text/text.js';
import { describeTaskCounts } from '../../../verdict/task-counts.js';
import { describeNamedTasks, withBoundedCosts } from '../../text/reasons.js';
import { describeEarlierVerdicts, describeFigures, describeVerdict, verdictWord } from '../../text/verdicts.js';
import { describeAccuracy, predictionRecord } from '../summary/predictions.js';
import type { AnalyzedTrials } from './start.js';

const FIELD_CHARS = 600;
/** A real model's closing note takes about 1,000, and ends with its advice for the next round. */
export const NOTE_CHARS = 2000;
const LINE_CHARS = 300;
const BRIEF_CHARS = { recent: 18_000, older: 6000, open: 12_000 };

/** What has been tried and how it went. */
export function renderHistory({ rounds }: RunState): string {
  const blocks = rounds.length > 0 ? rounds.flatMap(renderRound) : ['No change has been tried yet.'];
  return `${['# History', ...blocks].join('\n\n')}\n`;
}

/** The history within a fixed size, for a prompt: the last two rounds whole, and older changes a line each. */
export function renderBriefHistory(
  { rounds }: RunState,
  refuted: RefutedChanges,
  untried: AnalyzedTrials['untried'],
): string {
  if (rounds.length === 0) return 'No change has been tried yet.';
  const recent = newestThatFit(rounds.slice(-2), (round) => renderRound(round).join('\n\n'), BRIEF_CHARS.recent);
  const older = rounds.slice(0, rounds.length - recent.length).flatMap(changesOf);
  const isOpen = ({ change_id }: Change) => rounds.at(-1)?.open?.includes(change_id);
  const open = [...cutShortChanges(rounds), ...rounds.flatMap(changesOf).filter(isOpen)];
  const openLines = newestThatFit(
    open,
    (change) => describeOpenChange(change, rounds.at(-1), untried),
    BRIEF_CHARS.open,
  );
  const lines = newestThatFit(older, briefLine, BRIEF_CHARS.older);
  const oldest = older.slice(0, older.length - lines.length);
  const exhausted = [...refuted.exhaustedTasksByComponent].map(
    ([component, tasks]) => `${component}: ${listSome(tasks, 30)}`,
  );
  const { fixes, regressions } = predictionRecord(rounds.map(changesOf));
  return [
    ...(fixes.predicted + regressions.predicted + regressions.observed > 0
      ? [`Your predictions so far. Fixes: ${describeAccuracy(fixes)}. Regressions: ${describeAccuracy(regressions)}.`]
      : []),
    ...(exhausted.length > 0
      ? [
          '## Dead ends',
          'Two rounds have failed to fix these tasks through these components. Use another.',
          bullets(exhausted),
        ]
      : []),
    ...(open.length > 0 ? ['## Open changes', renderPrompt('evolver/open-changes'), bullets(openLines)] : []),
    ...(older.length > 0 ? ['## Earlier changes'] : []),
    ...(oldest.length > 0 ? [`Only in history.md: ${tallyByComponent(oldest)}.`] : []),
    ...(lines.length > 0 ? [bullets(lines)] : []),
    ...recent,
  ].join('\n\n');
}

function newestThatFit<T>(items: readonly T[], render: (item: T) => string, room: number): string[] {
  const texts: string[] = [];
  let left = room;
  for (const text of items.map(render).reverse()) {
    left -= text.length;
    if (left < 0) break;
    texts.unshift(text);
  }
  return texts;
}

function describeOpenChange(change: Change, last: RoundState | undefined, untried: AnalyzedTrials['untried']): string {
  const { change_id: id, component, summary = '' } = change;
  const tasks = untried.get(id) ?? [];
  const broken = (change.counts ?? []).filter(
    ({ before, after }) => before && before.passes > before.failures && after.failures > after.passes,
  );
  const notes = [
    describeVerdict(change),
    ...describeFigures(change),
    ...(broken.length > 0
      ? [`it may break ${listSome(broken.map((each) => `${each.task} (${describeTaskCounts(each)})`))}`]
      : []),
    ...(last?.working_changes?.includes(id) ? [] : ['tried, though it is not in the workspace']),
    ...(tasks.length > 0 ? [`the analysed failures of ${listSome(tasks)} ran without it`] : []),
  ];
  return oneLine(`${id} (${component}), ${oneLine(summary, 100)}: ${notes.join('; ')}`, FIELD_CHARS);
}

function briefLine({ change_id, component, summary, outcome, fired, predicted_impact }: Change): string {
  const status = fired?.trials === 0 ? `${outcome}, as its trigger never fired` : outcome;
  const aim = listSome(predicted_impact.expected_fixes, 3);
  return oneLine(`${change_id} (${component}), ${status}: ${summary}${aim && ` (for ${aim})`}`, LINE_CHARS);
}

function tallyByComponent(changes: readonly Change[]): string {
  const tallies = [...new Set(changes.map(({ component }) => component))].map((component) => {
    const own = changes.filter((change) => change.component === component);
    const kept = own.filter(({ outcome }) => outcome === 'kept').length;
    return `${count(own.length, 'change')} to ${component} (${kept} kept)`;
  });
  return tallies.join(', ');
}

function renderRound(round: RoundState): string[] {
  const { iteration, base, score, note } = round;
  const changes = changesOf(round);
  return [
    `## ${roundName(iteration)}`,
    `Started from harness ${base}. Of the trials that it studied, ${score.passes} of ${score.trials} passed (${percent(score.passes / score.trials)}).`,
    ...(note ? [`The Evolve Agent's note: ${oneLine(note, NOTE_CHARS)}`] : []),
    ...(changes.length > 0 ? changes.flatMap(renderChange) : ['No change was recorded.']),
  ];
}

function renderChange(change: Change): string[] {
  const { expected_fixes: fixes, at_risk_regressions: risks } = change.predicted_impact;
  const [earlier, tasks] = [describeEarlierVerdicts(change), describeNamedTasks(change)];
  const facts = [
    `Verdict: ${change.verdict ? `${verdictWord(change)}. ${withBoundedCosts(change.verdict_reason ?? '')}` : 'pending'}`,
    ...(tasks ? [`By task: ${tasks}`] : []),
    ...(earlier ? [`Earlier: ${earlier}`] : []),
    `Files: ${change.files?.join(', ')}`,
    `Root cause: ${change.root_cause}`,
    `Fix: ${change.targeted_fix}`,
    `Expected fixes: ${fixes.join(', ') || 'none'}`,
    `At risk: ${risks.join(', ') || 'none'}`,
    ...(change.failed_trials?.length ? [`Failures with it: ${change.failed_trials.join(' ')}`] : []),
  ];
  return [
    `### ${change.change_id} (${change.component}): ${change.summary}`,
    bullets(facts.map((fact) => oneLine(fact, FIELD_CHARS))),
  ];
}
