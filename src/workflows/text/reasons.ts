// A stored verdict's reason, as it is shown. The report's pages use this too, so it loads nothing of Node's.
// A manifest keeps its reason only as text, which is never rewritten, so this is the one place that reads such text.

import type { Change } from '../../harness/manifest/manifest.js';
import { describeInterval, isBounded } from '../../support/text/intervals.js';
import { escapeRegExp } from '../../support/text/text.js';
import { describeTaskCounts, type TaskFinding } from '../../verdict/task-counts.js';

type Judged = Pick<Change, 'verdict_reason' | 'result' | 'counts'>;

const COST_INTERVAL = /([+-][\d.]+)% \(95% interval ([+-][\d.]+) to ([+-][\d.]+), for these tasks\)/g;
const BLAMES_TASKS = /Regressed: |it may break (?!other tasks)/;
const BY_TASK = 'By task:';

/** Earlier releases wrote a cost interval into the reason however wide it was, and stored text is never rewritten. */
export function withBoundedCosts(reason: string): string {
  return reason.replace(COST_INTERVAL, (written, estimate, low, high) => {
    const interval = { estimate: estimate / 100, low: low / 100, high: high / 100, scope: 'these_tasks' } as const;
    return isBounded(interval) ? written : describeInterval(interval, '%');
  });
}

export function findingOn(task: string, { result = {} }: Judged): TaskFinding | undefined {
  if (result.regressions_observed?.includes(task)) return 'broke';
  if (result.expected_fixes_verified?.includes(task) || result.unexpected_fixes?.includes(task)) return 'fixed';
  return result.false_predictions?.includes(task) ? 'not_fixed' : undefined;
}

/** Those that have a finding or counts. */
export function judgedTasksOf({ result = {}, counts = [] }: Judged): string[] {
  const { regressions_observed: broken, expected_fixes_verified: fixed, unexpected_fixes, false_predictions } = result;
  const found = [broken, fixed, unexpected_fixes, false_predictions].flatMap((tasks) => tasks ?? []);
  return [...new Set([...found, ...counts.map(({ task }) => task)])];
}

/** The trials behind each task that the reason names, as in "a passed 0 of 4 with it and 7 of 7 without". */
export function describeNamedTasks(change: Judged): string | undefined {
  const told = judgedTasksOf(change)
    .filter((task) => isNamedIn(change.verdict_reason ?? '', task))
    .map((task) => {
      const counts = change.counts?.find((each) => each.task === task);
      return `${task} ${describeTaskCounts(counts, findingOn(task, change))}`;
    });
  return told.length > 0 ? told.join('; ') : undefined;
}

/** For where no table of tasks stands beside it. */
export function reasonOf(change: Judged): string | undefined {
  const tasks = describeNamedTasks(change);
  const reason = change.verdict_reason && withBoundedCosts(change.verdict_reason);
  return tasks ? `${reason} ${BY_TASK} ${tasks}.` : reason;
}

/** The same, of a change as JSON output has it, where `reason` is the stored text. */
export function reasonOfJsonChange({
  reason,
  result,
  counts,
}: Pick<Change, 'result' | 'counts'> & { reason?: string }): string {
  return reasonOf({ verdict_reason: reason, result, counts }) ?? '';
}

/** For a commit message, which has the reason and not the counts. */
export function withCountsInReason(change: Change): Change {
  return { ...change, verdict_reason: reasonOf(change) };
}

/** Earlier releases kept no counts with a verdict that they replaced. */
export function earlierReasonOf({ verdict_reason: reason = '' }: Pick<Change, 'verdict_reason'>): string {
  const isUncounted = BLAMES_TASKS.test(reason) && !reason.includes(BY_TASK);
  return `${withBoundedCosts(reason)}${isUncounted ? ' The counts of those tasks at the time were not stored.' : ''}`;
}

/** As a whole word, since one task's name may be a part of another's, and with no counts after it already. */
function isNamedIn(reason: string, task: string): boolean {
  return new RegExp(`(?<!\\S)${escapeRegExp(task)}(?!, \\d+ of \\d+)(?=[.,:;]?(\\s|$))`).test(reason);
}
