import { describe, expect, test } from 'vitest';
import { describeInterval, isBounded } from '../../../src/support/text/intervals.js';
import { costInterval } from '../../../src/verdict/intervals.js';
import { describeTaskFinding } from '../../../src/verdict/task-counts.js';
import { reasonOf } from '../../../src/workflows/text/reasons.js';

/** From "1/3". */
function tally(share?: string) {
  const [passes, trials] = share?.split('/').map(Number) ?? [];
  return share ? { passes, failures: trials - passes, errors: 0 } : undefined;
}
const counted = (task: string, before?: string, after?: string) => ({
  task,
  before: tally(before),
  after: tally(after),
});

describe('a cost interval', () => {
  const cost = (estimate: number, low: number, high: number) =>
    ({ estimate, low, high, scope: 'these_tasks' }) as const;

  test('from two tasks that disagree keeps its width, and is not printed', () => {
    const interval = costInterval([60, 190].map((after) => ({ before: 100, after })));
    expect(interval.high).toBeCloseTo(924.533, 2);
    expect(isBounded(interval)).toBe(false);
    expect(describeInterval(interval, '%')).toBe('about +25% (too uncertain to bound, for these tasks)');
  });

  test.each([
    [cost(0, -0.68, 2.16), '+0.0% (95% interval -68.0 to +216, '],
    [cost(0, -0.69, 2.2), 'about +0% (too uncertain to bound, '],
    [cost(14.987, 12, 18.5), '+1499% (95% interval +1200 to +1850, '],
    [cost(-0.9, -0.99, -0.2), 'about -90% (lower, but too uncertain to bound, '],
    [cost(5, 0.1, 40), 'about +500% (higher, but too uncertain to bound, '],
    [cost(-1, -1, -1), 'about -100% (lower, but too uncertain to bound, '],
  ])('%o reads %s', (interval, words) => expect(describeInterval(interval, '%')).toBe(`${words}for these tasks)`));

  test('that an earlier release wrote into a reason is reworded only if it is too wide', () => {
    const said = (figures: string) => `Over 2 pairs of trials, cost changed by ${figures}, for these tasks). It stays.`;
    expect(reasonOf({ verdict_reason: said('+31.4% (95% interval -99.8 to +114754.3') })).toBe(
      said('about +31% (too uncertain to bound'),
    );
    const narrow = said('+31.4% (95% interval +0.1 to +172.4');
    expect(reasonOf({ verdict_reason: narrow })).toBe(narrow);
  });
});

test('a score interval stops at 100 points', () => {
  expect(describeInterval({ estimate: 0.5, low: -1.7, high: 2.7, scope: 'these_tasks' })).toBe(
    '+50.0 points (95% interval -100.0 to +100.0, for these tasks)',
  );
});

// By Fisher's test, 0/2 to 2/2 is luck 1 time in 6, 0/2 to 3/3 1 in 10, 1/4 to 4/4 1 in 14, and 2/5 to 4/4 1 in 8.4.
test.each([
  ['fixed', undefined, undefined, 'reported fixed', false],
  ['fixed', undefined, '1/1', 'passed with it', false],
  ['fixed', '0/0', '3/3', 'passed with it', false],
  ['fixed', '2/2', '2/2', 'passed without it too', false],
  ['fixed', '0/5', '0/5', 'judged better', false],
  ['fixed', '0/2', '2/2', 'may be fixed', false],
  ['fixed', '2/5', '4/4', 'may be fixed', false],
  ['fixed', '0/2', '3/3', 'fixed', true],
  ['fixed', '1/4', '4/4', 'fixed', true],
  ['fixed', '0/10', '5/10', 'passes more often', true],
  ['broke', undefined, undefined, 'reported broken', false],
  ['broke', undefined, '0/1', 'failed with it', false],
  ['broke', '2/2', '1/2', 'may be broken', false],
  ['broke', '0/3', '0/3', 'judged worse', false],
  ['broke', '7/7', '0/4', 'broke', true],
  ['broke', '10/10', '5/10', 'fails more often', true],
  ['not_fixed', undefined, undefined, 'reported not fixed', false],
  ['not_fixed', '0/1', '0/1', 'failed once with it', false],
  ['not_fixed', '0/5', '3/5', 'still fails at times', false],
  ['not_fixed', '4/4', '4/4', 'judged not fixed', false],
  ['not_fixed', '0/0', '0/3', 'not fixed', true],
  ['not_fixed', '2/4', '2/4', 'not fixed', true],
] as const)('a task called %s, from %s to %s, reads "%s"', (finding, before, after, word, isClear) => {
  expect(describeTaskFinding(finding, after && counted('a', before, after))).toEqual({ word, isClear });
});

test('a reason is followed by the counts of just the tasks that it names', () => {
  const reason = reasonOf({
    verdict_reason: 'Regressed: build-2, c++, lost. 1 of 1 expected fixes pass: new. On build, 1 of 1 trials passed.',
    result: { regressions_observed: ['build-2', 'c++', 'lost'], expected_fixes_verified: ['new'] },
    counts: [
      counted('build', '1/1', '1/1'),
      counted('build-2', '7/7', '0/4'),
      counted('c++', '1/1', '0/1'),
      counted('new', undefined, '2/2'),
    ],
  });
  expect(reason.split(' By task: ')[1].split('; ')).toEqual([
    'build-2 passed 0 of 4 with it and 7 of 7 without',
    'c++ passed 0 of 1 with it and 1 of 1 without, which is not conclusive',
    'lost has no scored trial with it on record',
    'new passed 2 of 2 with it, and has no count without.',
  ]);
});
