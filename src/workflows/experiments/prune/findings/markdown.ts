// summary.md of a pruning run, for a reviewer who has neither ahe nor the run's folder.

import type { Config } from '../../../../config/config.js';
import { readSpending } from '../../../../run/log/log.js';
import type { Run } from '../../../../run/run.js';
import { CommittedText } from '../../../../run/secrets/committed-text.js';
import type { PublicText } from '../../../../run/secrets/public-text.js';
import { publicTextOf } from '../../../../run/secrets/public-text.js';
import { changesOf, currentHarness } from '../../../../run/state.js';
import { describeInterval } from '../../../../support/text/intervals.js';
import { bullets, count } from '../../../../support/text/text.js';
import { describeUsage } from '../../../../support/usage.js';
import { readBranchRecords } from '../../../adopt/branch-record.js';
import { MAX_SUMMARY_BYTES, renderBranch, renderScores, SUMMARY_FILE } from '../../../adopt/summary-file.js';
import { describeFired } from '../../../text/verdicts.js';
import { storedConfirmation } from '../removal/confirmation.js';
import { readFindings } from './file.js';
import {
  countConclusions,
  describeConclusion,
  describeConclusionCounts,
  describeConfirmation,
  describeLean,
  describePartKind,
  EFFECTS_NOTE,
  formatPartLocation,
  inShownOrder,
} from './text.js';
import type { LeanConfirmation, PartFinding } from './types.js';

const QUOTE_CHARS = 1500;
const REASON_CHARS = 800;

export async function writePruneSummary(run: Run, config: Config): Promise<void> {
  const findings = await readFindings(run);
  if (!findings) return;
  const { parts, lean } = findings;
  const { inputs, rounds } = run.state;
  const text = await publicTextOf(run, config);
  const { ignored } = await CommittedText.of(run, run.userWorkspace);
  const isPrivate = ({ file, files }: PartFinding) => [file, ...files].some((each) => ignored.includes(each));
  const shown = inShownOrder(parts).filter((part) => !isPrivate(part));
  const [going, staying] = [shown.filter(({ removal }) => removal), shown.filter(({ removal }) => !removal)];
  const isConfirmed = lean?.harness === currentHarness(run.state);
  const branch = isConfirmed ? (await readBranchRecords(run)).at(-1) : undefined;
  const confirmation = lean && (await storedConfirmation(run, lean.harness));
  const { usage, trials } = await readSpending(run.dir, config);
  const changes = rounds.flatMap(changesOf).map(({ change_id }) => change_id);
  const opening = [
    `# Prune the harness: ${lean?.parts ?? 0} of ${count(parts.length, 'part')} ${isConfirmed ? 'removed' : 'could be removed'}`,
    `The ahe run ${text.span(run.name)} measured the harness of the ${text.span(inputs.agent)} agent by leaving parts of it out, ` +
      `on ${count(Object.keys(inputs.tasks).length, 'task')} with the model ${text.span(inputs.model?.name ?? '')}. ` +
      `${describeConclusionCounts(countConclusions(parts))} That took ${count(trials, 'trial')}: ${describeUsage(usage.agent)}.`,
    ...(lean ? [describeLean(lean)] : []),
    ...(branch ? renderBranch(branch, changes, text) : []),
    ...(lean ? renderConfirmation(confirmation, text) : []),
    EFFECTS_NOTE,
    ...(shown.length < parts.length ? ['Parts in files that git ignores are not shown.'] : []),
  ];
  const sections = [
    ...(going.length > 0 ? [`## Parts ${isConfirmed ? 'removed' : 'to remove'}`] : []),
    ...going.map((part) => renderPart(part, text, true)),
    ...(staying.length > 0 ? ['## Parts that stay'] : []),
    ...staying.map((part) => renderPart(part, text, false)),
  ];
  await run.write(SUMMARY_FILE, `${withinLimit(opening, sections).join('\n\n')}\n`);
}

function renderConfirmation(confirmation: LeanConfirmation | undefined, text: PublicText): string[] {
  if (!confirmation) return ['**The lean harness has not been confirmed** against the original.'];
  const { on, intervals, differences } = confirmation;
  const interval = intervals[on === 'held_out' ? 'unseen_tasks' : 'these_tasks'];
  const moved = differences.map(({ task, before, after }) => {
    const [was, is] = [before, after].map(({ passes, failures }) => `${passes} of ${passes + failures}`);
    return `${text.span(task, 80)} passed ${was} trials before, and ${is} after.`;
  });
  return [
    '## Confirmation',
    `**${describeConfirmation(confirmation)}** ${on === 'held_out' ? 'Those tasks played no part in choosing what to remove.' : 'That says nothing of other tasks.'}`,
    ...renderScores({ ...confirmation, interval }),
    ...(moved.length > 0 ? [bullets(moved.slice(0, 20))] : []),
  ];
}

function renderPart(part: PartFinding, text: PublicText, isQuoted: boolean): string {
  const { kind, name, effect, fired, conclusion, reason, removal, protection, tokens_per_call: tokens } = part;
  const note =
    removal === 'named' ? ', and was named with `--remove`' : protection && !removal ? ', and is protected' : '';
  const figures = [
    `Score: ${describeInterval(effect.score)}`,
    effect.cost && `Cost: ${describeInterval(effect.cost, '%')}`,
    [`About ${count(tokens, 'token')} a call`, describeFired(fired ?? undefined)].filter(Boolean).join('; '),
    isQuoted && removal !== 'named' && text.span(reason, REASON_CHARS),
  ];
  return [
    `The ${describePartKind(kind)} ${text.span(name, 100)} in ${text.span(formatPartLocation(part))}: **${describeConclusion(conclusion)}**${note}.`,
    ...(isQuoted && part.text ? [text.block(part.text, QUOTE_CHARS)] : []),
    bullets(figures.filter((figure) => typeof figure === 'string')),
  ].join('\n\n');
}

function withinLimit(opening: readonly string[], sections: readonly string[]): string[] {
  let bytes = Buffer.byteLength(opening.join('\n\n'));
  const fitting = sections.filter((section) => {
    bytes += Buffer.byteLength(section) + 2;
    return bytes < MAX_SUMMARY_BYTES - 100;
  });
  const rest = fitting.length < sections.length ? ["The other parts are in the run's report."] : [];
  return [...opening, ...fitting, ...rest];
}
