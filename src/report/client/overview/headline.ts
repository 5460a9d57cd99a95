// Whether the harness got better, and how sure that is, in words that claim no more than was measured.

import { formatIntervalParts, type Interval } from '../../../support/text/intervals.js';
import type { FinalComparison } from '../../../workflows/evolve/final-comparison.js';
import type { HarnessComparison } from '../../../workflows/experiments/comparison/comparison.js';
import { CONCLUSION_WORDS } from '../../../workflows/experiments/comparison/text.js';
import { confirmationCaveats } from '../../../workflows/experiments/prune/findings/text.js';
import type { PruneFindings } from '../../../workflows/experiments/prune/findings/types.js';
import { formatReward, hasPartialRewards, measureOf } from '../../../workflows/text/scores.js';
import type { RunFacts, ScoreWithInterval } from '../../data.js';
import { type BadgeTone, capitalized, count, describePasses, percent } from '../format.js';

export interface RunHeadline {
  headline: string;
  tone: BadgeTone;
  howSure?: string;
}

const TONES: Record<HarnessComparison['conclusion'], BadgeTone> = {
  better: 'good',
  worse: 'bad',
  mixed: 'warn',
  no_detectable_difference: 'warn',
};

export const conclusionOf = ({ conclusion }: HarnessComparison) => ({
  word: CONCLUSION_WORDS[conclusion],
  tone: TONES[conclusion],
});

/** `score` is of the first harness. */
export function runHeadline(run: RunFacts, score?: ScoreWithInterval): RunHeadline | undefined {
  const { kind, status, progress, findings, comparisons } = run;
  const howSure = kind === 'evolve' ? 'There is no result until the run ends.' : undefined;
  if (status === 'running') return { headline: 'Still running', tone: 'plain', howSure };
  if (status === 'unfinished') {
    const cause = progress?.stopped?.cause;
    const headline = cause ? `Stopped by ${cause === 'budget' ? 'its budget' : 'an error'}` : 'Stopped before the end';
    return { headline, tone: 'warn', howSure };
  }
  if (kind === 'evolve') return evolveHeadline(run);
  if (findings) return pruneHeadline(findings, comparisons?.at(-1)?.comparison);
  if (comparisons)
    return comparisonHeadline(
      kind,
      comparisons.flatMap(({ comparison }) => comparison ?? []),
    );
  return kind === 'eval' && score ? evalHeadline(score) : undefined;
}

function pruneHeadline({ outcome, lean }: PruneFindings, confirmation?: HarnessComparison | null): RunHeadline {
  const parts = lean?.parts ?? 0;
  if (outcome === 'measured' && parts > 0 && !confirmation) {
    const howSure = 'The harness without them has yet to be confirmed in fresh trials.';
    return { headline: `${count(parts, 'part')} may be worth removing`, tone: 'plain', howSure };
  }
  const howSure = confirmation
    ? [
        `The lean harness against the original: ${describeChange(measureOf(confirmation.before, confirmation.after), confirmation.intervals.these_tasks)}.`,
        ...confirmationCaveats(confirmation),
      ].join(' ')
    : undefined;
  if (outcome !== 'removed') return { headline: 'Nothing was removed', tone: 'plain', howSure };
  return { headline: `${count(parts, 'part was', 'parts were')} removed`, tone: 'good', howSure };
}

function comparisonHeadline(kind: RunFacts['kind'], comparisons: HarnessComparison[]): RunHeadline | undefined {
  const [only, ...others] = comparisons;
  if (!only) return undefined;
  if (others.length === 0) {
    const { word, tone } = conclusionOf(only);
    const change = describeChange(measureOf(only.before, only.after), only.intervals.these_tasks);
    const headline =
      kind === 'compare' && only.conclusion !== 'no_detectable_difference'
        ? `The second harness is ${word}`
        : capitalized(word);
    return { headline, tone, howSure: `${capitalized(change)}, on these tasks.` };
  }
  const words = comparisons.map((each) => conclusionOf(each).word);
  const tallies = [...new Set(words)].map((word) => `${word} in ${words.filter((each) => each === word).length}`);
  return { headline: count(words.length, 'comparison'), tone: 'plain', howSure: `${capitalized(tallies.join('; '))}.` };
}

function evalHeadline(score: ScoreWithInterval): RunHeadline {
  const reward = hasPartialRewards(score) ? `, with a mean reward of ${formatReward(score.mean_reward)}` : '';
  return {
    headline: `${percent(score.rate)} of trials passed${reward}`,
    tone: 'plain',
    howSure: `${describePasses(score)}. The 95% interval is ${percent(score.low)} to ${percent(score.high)}.`,
  };
}

function evolveHeadline({ comparison, rounds, kept, goal }: RunFacts): RunHeadline {
  const untested = (howSure: string): RunHeadline => ({ headline: 'Not known to be better', tone: 'warn', howSure });
  if (kept.length === 0 && !comparison?.interval) {
    const hasTried = rounds.some(({ changes }) => changes.length > 0);
    const howSure = hasTried ? 'No change was shown to be worth keeping.' : 'No change was tried.';
    return { headline: 'The harness is unchanged', tone: 'warn', howSure };
  }
  if (comparison?.conclusion === 'unfinished')
    return untested('The budget ran out before the seed and the final harness were compared.');
  if (!comparison?.interval)
    return untested('The only scores are of the trials that chose the changes, and those flatter a gain.');

  const { on, tasks, seed, final, interval, cost } = comparison;
  const score = describeChange(measureOf(seed, final), interval);
  const figures = goal === 'cost' && cost ? `${describeChange('trial cost', cost, '%')} and ${score}` : score;
  const basis =
    on === 'held_out'
      ? `on ${count(tasks, 'held-out task')}, which played no part in choosing the changes.`
      : `in fresh trials of the ${count(tasks, 'training task')}. None was held out, so other tasks are untested.`;
  const [headline, tone] = headlineOf(comparison, goal);
  const doubt = tone === 'warn' ? ' There may be no difference.' : '';
  return { headline, tone, howSure: `${capitalized(figures)}, ${basis}${doubt}` };
}

function headlineOf({ on, conclusion, cost }: FinalComparison, goal?: string): [string, BadgeTone] {
  const gain = (word: string): [string, BadgeTone] => [
    on === 'held_out' ? `The harness got ${word}` : `${capitalized(word)} on the training tasks`,
    'good',
  ];
  if (conclusion === 'loss') return ['The harness got worse', 'bad'];
  if (goal !== 'cost') return conclusion === 'gain' ? gain('better') : ['No gain was shown', 'warn'];
  if (cost && cost.high < 0) return gain('cheaper');
  return cost && cost.low > 0 ? ['The harness costs more', 'bad'] : ['No saving was shown', 'warn'];
}

function describeChange(measure: string, interval: Interval, unit?: '%'): string {
  const { estimate, bounds, doubt } = formatIntervalParts(interval, unit);
  return `${measure} ${estimate} (${doubt ?? `95% interval ${bounds}`})`;
}
