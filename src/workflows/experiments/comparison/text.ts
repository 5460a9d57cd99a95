// The words for a comparison, in the terminal and in the report's pages.

import { count, listSome, oneLine } from '../../../support/text/text.js';
import { scoredCount } from '../../../verdict/policy.js';
import type { TwoHarnessVerdict } from '../../../verdict/two-harnesses.js';
import { formatReward } from '../../text/scores.js';
import type { HarnessComparison } from './comparison.js';
import type { Reuse, SkippedRun } from './reused-trials.js';

export const CONCLUSION_WORDS: Record<TwoHarnessVerdict['conclusion'], string> = {
  better: 'better',
  worse: 'worse',
  mixed: 'better on some tasks and worse on others',
  no_detectable_difference: 'no detectable difference',
};

export const NOT_LOADED = 'not run, as that harness does not load';

/** Why a conclusion may be firm while its interval holds zero. */
export const COMPARISON_NOTE =
  "Scores and intervals are of each task's first k trials. Conclusions and task counts also use the trials added where the result was unclear.";

/** One side of a task that differs: its passes, and both sides' mean reward if either earned partial rewards. */
export function describeSide(
  difference: HarnessComparison['differences'][number],
  side: 'before' | 'after',
  of = '/',
): string {
  const { mean_reward: rewards, [side]: tally } = difference;
  const passes = `${tally.passes}${of}${scoredCount(tally)}`;
  const isPartial = (each: typeof side) =>
    Math.abs((rewards?.[each] ?? 0) * scoredCount(difference[each]) - difference[each].passes) > 1e-9;
  return rewards && (isPartial('before') || isPartial('after'))
    ? `${passes} (mean reward ${formatReward(rewards[side])})`
    : passes;
}

const SIDE_WORDS = { a: 'the baseline', b: 'the challenger' };

const WHY_SKIPPED: Record<SkippedRun['reason'], string> = {
  other_command: 'only `eval` and `compare` store trials that can be reused',
  challenger: 'the harness may have been chosen for how those trials went',
  tasks_dropped: 'tasks have been left out since, perhaps for how those trials went',
  incomplete: 'some of the first trials are missing or damaged',
  other_settings: 'the model, its server or prices, the agent, the limits, the sandbox, a variable or ahe has changed',
};

export function describeReuse(reuse: Reuse, quote: (name: string) => string = String): string {
  const sides = (['a', 'b'] as const)
    .filter((side) => reuse[side] > 0)
    .map((side) => `${count(reuse[side], 'trial')} of ${SIDE_WORDS[side]}`);
  const age = reuse.age_days < 1 ? 'under a day' : count(Math.round(reuse.age_days), 'day');
  const runs = listSome(reuse.runs.map((run) => quote(run)));
  return `${sides.join(' and ')} from ${runs}, the oldest ${age} old (${reuse.oldest_started_at.slice(0, 10)})`;
}

/** A sentence for each side and reason. */
export function describeSkipped(skipped: readonly SkippedRun[], quote: (name: string) => string = oneLine): string[] {
  return Object.entries(SIDE_WORDS).flatMap(([side, harness]) =>
    Object.entries(WHY_SKIPPED).flatMap(([reason, why]) => {
      const runs = skipped.filter((each) => each.side === side && each.reason === reason).map(({ run }) => quote(run));
      return runs.length > 0
        ? `The trials of ${harness} in the ${runs.length === 1 ? 'run' : 'runs'} ${listSome(runs, 3)} are not reused: ${why}.`
        : [];
    }),
  );
}
