// What may be said of a task that a policy calls fixed, broken or not fixed, given the trials behind that.

import { sum } from './intervals.js';
import { type Judgement, NO_TRIALS, scoredCount, type Tally } from './policy.js';

export type TaskCounts = Judgement['counts'][number];
export type TaskFinding = 'fixed' | 'broke' | 'not_fixed';

/** Luck alone may give counts as lopsided this often. It takes 0 of 2 against 3 of 3, as a broken task does. */
const SIGNIFICANCE_LEVEL = 0.1;
/** One failure does not show that a task still fails as it did. */
const LEAST_FAILURES = 2;

const WORDS = {
  fixed: {
    uncounted: 'reported fixed',
    oneSided: 'passed with it',
    unchanged: 'passed without it too',
    unseen: 'judged better',
    few: 'may be fixed',
    partly: 'passes more often',
    clear: 'fixed',
  },
  broke: {
    uncounted: 'reported broken',
    oneSided: 'failed with it',
    unchanged: 'judged worse',
    unseen: 'judged worse',
    few: 'may be broken',
    partly: 'fails more often',
    clear: 'broke',
  },
} as const;

/** `isClear`: the counts alone bear the finding out. A policy may also go by partial rewards, or by other tasks. */
export function describeTaskFinding(finding: TaskFinding, counts?: TaskCounts): { word: string; isClear: boolean } {
  const { before = NO_TRIALS, after = NO_TRIALS } = counts ?? {};
  if (finding === 'not_fixed') return describeUnfixed(before, after);
  const support = finding === 'fixed' ? supportForRise(before, after) : supportForRise(flipped(before), flipped(after));
  return { word: WORDS[finding][support], isClear: support === 'clear' || support === 'partly' };
}

/** Follows a task's name, as in "passed 0 of 4 with it and 7 of 7 without". */
export function describeTaskCounts(counts: TaskCounts | undefined, finding?: TaskFinding): string {
  if (!counts || scoredCount(counts.after) === 0) return 'has no scored trial with it on record';
  const { before, after } = counts;
  const share = (tally: Tally) => `${tally.passes} of ${scoredCount(tally)}`;
  if (!before || scoredCount(before) === 0) return `passed ${share(after)} with it, and has no count without`;
  const doubt = finding && !describeTaskFinding(finding, counts).isClear ? ', which is not conclusive' : '';
  return `passed ${share(after)} with it and ${share(before)} without${doubt}`;
}

const flipped = ({ passes, failures, errors }: Tally): Tally => ({ passes: failures, failures: passes, errors });
const rateOf = (tally: Tally) => tally.passes / scoredCount(tally);

function supportForRise(before: Tally, after: Tally): keyof typeof WORDS.fixed {
  if (scoredCount(after) === 0) return 'uncounted';
  if (scoredCount(before) === 0) return after.failures === 0 ? 'oneSided' : 'unseen';
  if (rateOf(after) <= rateOf(before)) return after.failures === 0 ? 'unchanged' : 'unseen';
  if (chanceOfRiseByLuck(before, after) > SIGNIFICANCE_LEVEL + 1e-9) return 'few';
  return after.failures === 0 ? 'clear' : 'partly';
}

function describeUnfixed(before: Tally, after: Tally) {
  if (after.failures === 0) return { word: `${after.passes > 0 ? 'judged' : 'reported'} not fixed`, isClear: false };
  const isClear = after.failures >= LEAST_FAILURES && (after.passes === 0 || rateOf(after) <= rateOf(before));
  const word = isClear ? 'not fixed' : after.failures === 1 ? 'failed once with it' : 'still fails at times';
  return { word, isClear };
}

/** Fisher's exact test, one-sided: the chance of this many passes with the change, were the trials dealt at random. */
function chanceOfRiseByLuck(before: Tally, after: Tally): number {
  const [passes, failures, dealt] = [
    before.passes + after.passes,
    before.failures + after.failures,
    scoredCount(after),
  ];
  const deals = logBinomialCoefficient(passes + failures, dealt);
  const asHigh = Array.from({ length: Math.min(passes, dealt) - after.passes + 1 }, (_, more) => after.passes + more);
  return sum(
    asHigh.map((won) =>
      Math.exp(logBinomialCoefficient(passes, won) + logBinomialCoefficient(failures, dealt - won) - deals),
    ),
  );
}

/** The logarithm of the number of ways to choose. */
export function logBinomialCoefficient(among: number, chosen: number): number {
  return sum(Array.from({ length: chosen }, (_, index) => Math.log((among - index) / (index + 1))));
}

/** One entry for each of these tasks that has a trial with the change. */
export function taskCountsOf(
  tasks: readonly string[],
  { before, after }: { before?: ReadonlyMap<string, Tally>; after: ReadonlyMap<string, Tally> },
): TaskCounts[] {
  return [...new Set(tasks)].flatMap((task) => {
    const tally = after.get(task);
    return tally ? { task, before: before?.get(task), after: tally } : [];
  });
}
