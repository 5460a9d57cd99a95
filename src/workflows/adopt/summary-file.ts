// What the summary.md of an evolve run and of a prune run share. It is the text of the pull request.

import path from 'node:path';
import type { Config } from '../../config/config.js';
import type { Run } from '../../run/run.js';
import type { PublicText } from '../../run/secrets/public-text.js';
import type { HarnessScore, PairedScores } from '../../run/trials/paired-scores.js';
import { messageOf } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { displayPath } from '../../support/files/files.js';
import { describeInterval, type Interval } from '../../support/text/intervals.js';
import { bullets, listSome, percent } from '../../support/text/text.js';
import { describeUsage, scaleUsage } from '../../support/usage.js';
import { formatReward, hasPartialRewards, measureOf } from '../text/scores.js';
import type { BranchRecord } from './branch-record.js';

export const SUMMARY_FILE = 'summary.md';

/** GitHub refuses a pull request's text of over 65,536 characters. The rest is room for the author's own words. */
export const MAX_SUMMARY_BYTES = 60_000;

/** A summary that cannot be written must neither stop a run nor hide why it stopped. */
export async function refreshSummaryFile(
  run: Run,
  config: Config,
  emit: Emit,
  write: (run: Run, config: Config) => Promise<void>,
): Promise<void> {
  await write(run, config).catch((error) => {
    const file = displayPath(path.join(run.dir, SUMMARY_FILE));
    emit({
      type: 'warning',
      code: 'file_not_written',
      subject: file,
      message: `${file} was not written; \`ahe report\` tries again. ${messageOf(error)}`,
    });
  });
}

export function renderBranch(
  { name, base, commits, ...files }: BranchRecord,
  kept: readonly string[],
  text: PublicText,
) {
  const list = (names: readonly string[]) => listSome(names.map((each) => text.span(each, 100)));
  const absent = kept.filter((id) => !commits[id]);
  const notes = [
    [files.carried, 'Its first commit holds edits that the run started from, and that had not been committed:'],
    [files.edited, '**The branch is not quite the harness that was measured.** These files differ:'],
    [files.ignored, 'The harness that was measured also has files that git ignores, and the branch does not:'],
    [absent, 'These kept changes have no commit of their own on it:'],
  ] as const;
  return [
    `The branch ${text.span(name)} starts from commit ${base}.`,
    ...notes.flatMap(([names, note]) => (names.length > 0 ? `${note} ${list(names)}.` : [])),
  ];
}

export function renderScores(
  scores: Pick<PairedScores, 'before' | 'after' | 'cost'> & { interval: Interval },
): string[] {
  const { before, after, interval, cost } = scores;
  const [measure, isPartial] = [measureOf(before, after), hasPartialRewards(before, after)];
  return [
    [
      `| Harness | Pass rate |${isPartial ? ' Mean reward |' : ''} Trials passed | Errors | A trial takes |`,
      `|---|---|---|---|---|${isPartial ? '---|' : ''}`,
      scoreRow('Before', before, isPartial),
      scoreRow('After', after, isPartial),
    ].join('\n'),
    bullets([
      `Change in ${measure}: ${describeInterval(interval)}`,
      ...(cost ? [`Change in the cost of a trial: ${describeInterval(cost, '%')}`] : []),
    ]),
  ];
}

function scoreRow(label: string, score: HarnessScore, hasReward: boolean): string {
  const { pass_rate, mean_reward, passes, trials, errors } = score;
  const reward = hasReward ? ` ${formatReward(mean_reward)} |` : '';
  return `| ${label} | ${percent(pass_rate)} |${reward} ${passes} of ${trials} | ${errors} | ${describeTrialCost(score)} |`;
}

export const describeTrialCost = ({ usage, trials }: HarnessScore) => describeUsage(scaleUsage(usage, 1 / trials));
