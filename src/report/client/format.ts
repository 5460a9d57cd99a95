import type { Change } from '../../harness/manifest/manifest.js';
import { count, percent } from '../../support/text/text.js';
import { describeVerdict, type VerdictLabel } from '../../workflows/text/verdicts.js';
import type { GridColumn, ScoreWithInterval, TrialCellStatus } from '../data.js';

export { count, percent };

export type BadgeTone = 'good' | 'bad' | 'warn' | 'plain';

export const formatCompact = (amount: number) =>
  amount.toLocaleString('en-US', { notation: 'compact', maximumFractionDigits: 1 });
export const spaced = (name: string) => name.replaceAll('_', ' ');

export const capitalized = (words: string) => words.charAt(0).toUpperCase() + words.slice(1);

export function formatDollarsOrUnknown(cost: number | null): string {
  if (cost === null) return 'Cost unknown';
  return cost > 0 && cost < 0.005
    ? 'Under $0.01'
    : cost.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}

export function formatSeconds(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function describePasses({
  passes,
  trials,
  errors,
}: Pick<ScoreWithInterval, 'passes' | 'trials' | 'errors'>): string {
  return `${passes.toLocaleString('en-US')} of ${count(trials, 'trial')}${errors > 0 ? `, ${count(errors, 'error')}` : ''}`;
}

export const STATUSES: Record<TrialCellStatus, { word: string; sign: string; tone: BadgeTone }> = {
  pass: { word: 'passed', sign: '✓', tone: 'good' },
  fail: { word: 'failed', sign: '✕', tone: 'bad' },
  error: { word: 'error', sign: '!', tone: 'warn' },
  unscored: { word: 'no result', sign: '?', tone: 'plain' },
};

export const NO_RESULT = 'This trial came with no result, and may have passed or failed.';
export const FIRST_PASS_CAVEAT = 'Findings of the first pass come from fixed rules, and need not be why a task failed.';

export const changeTitle = ({ summary, targeted_fix }: Change) => summary ?? targeted_fix;

/** Only a refuted change was shown not to work. */
export function verdictBadge(label: VerdictLabel): { word: string; tone: BadgeTone } {
  const { verdict, outcome } = label;
  const word = describeVerdict(label);
  if (!verdict || outcome === 'open') return { word, tone: 'plain' };
  return { word, tone: verdict === 'keep' ? 'good' : outcome === 'refuted' ? 'bad' : 'warn' };
}

/** A mixture goes by the changes that it carried. */
export function mixtureName(
  { mixtures, leavesOut }: Pick<GridColumn, 'mixtures' | 'leavesOut'>,
  harness = '',
): string | undefined {
  const changes = mixtures?.[harness];
  if (leavesOut) return changes && `without ${changes.join(', ')}`;
  return changes && `with ${changes.join(', ') || 'none of the open changes'}`;
}
