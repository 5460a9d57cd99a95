import type { Baseline } from '../../../support/events.js';
import { listSome, oneLine } from '../../../support/text/text.js';
import { describeBaselineCounts, describeDetectableEffect } from '../../../workflows/text/baseline.js';
import type { Line } from '../../terminal/terminal.js';

const MAX_TASKS_LISTED = 50;

export function renderBaselineLines(baseline: Baseline): Line[] {
  const never = baseline.never_passed.map((task) => oneLine(task));
  const isWeak = baseline.is_too_small || baseline.is_too_easy;
  return [
    describeBaselineCounts(baseline),
    ...(never.length > 0
      ? [`Review those that never passed, as each may be unfair or just hard: ${listSome(never, MAX_TASKS_LISTED)}.`]
      : []),
    ...describeDetectableEffect(baseline).map((text): Line => (isWeak ? [{ text, tone: 'yellow' }] : text)),
  ];
}
