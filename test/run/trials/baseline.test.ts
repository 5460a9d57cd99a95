import { expect, test } from 'vitest';
import { baselineOf } from '../../../src/run/trials/baseline.js';
import { NO_USAGE } from '../../../src/support/usage.js';
import { describeDetectableEffect } from '../../../src/workflows/text/baseline.js';

/** So many tasks for each pair of statuses. A number is a failure with that reward. */
const trialsOf = (kinds: Record<string, number>) =>
  Object.entries(kinds).flatMap(([pair, tasks]) =>
    Array.from({ length: tasks }, (_, index) =>
      pair.split(' ').map((word) => ({
        task: `${pair} ${index}`,
        status: Number(word) ? 'fail' : word,
        reward: Number(word) || null,
        usage: { ...NO_USAGE, cost_usd: 1 },
      })),
    ).flat(),
  );
const heldOut = (tasks: number) => Object.fromEntries(Array.from({ length: tasks }, (_, index) => [index, '']));
const MIXED = { 'pass pass': 20, 'pass fail': 15, 'fail fail': 25 };

test('an error is neither a pass nor a failure', () => {
  const trials = trialsOf({ 'pass error': 1, 'fail error': 1, 'error error': 1, 'pass fail': 1 });

  expect(baselineOf(trials, { k: 2 })).toMatchObject({
    ...{ always: 1, sometimes: 1, never: 1, unscored: 1 },
    never_passed: ['fail error 0'],
    pass_rate: 0.5,
  });
});

test.each([
  ['sixty mixed tasks', MIXED, {}, /^A comparison on 60 tasks can reliably show a gain of \d+ points or more\.$/],
  [
    'the same with five held out',
    MIXED,
    { held_out: heldOut(5) },
    /^The set is too small.*5 held-out tasks[^.]*\. Add tasks\.$/,
  ],
  ['three tasks', { 'pass fail': 3 }, {}, /^The set is too small/],
  ['tasks that nearly all pass', { 'pass pass': 190, 'fail fail': 10 }, {}, /too easy.*only 5 points/],
  ['less room than can be detected', { 'pass pass': 48, 'fail fail': 12 }, { held_out: heldOut(20) }, /too easy/],
  ['easy tasks, for a lower cost', { 'pass pass': 60 }, { goal: 'cost' }, /a saving of \d+% or more\.$/],
  ['six tasks, for a lower cost', { 'pass pass': 6 }, { goal: 'cost' }, /^A comparison on 6 tasks.*a saving/],
  ['one task, for a lower cost', { 'pass pass': 1 }, { goal: 'cost' }, /too small.*a saving of any size/],
  [
    'ten tasks at 60%',
    { 'pass pass': 4, 'pass fail': 4, 'fail fail': 2 },
    {},
    /^The set is too small.*only 40 points\. Add tasks\.$/,
  ],
  ['partial rewards that are nearly whole', { '0.95 0.95': 60 }, {}, /too easy.*mean reward can rise by only 5 points/],
  ['nothing but errors', { 'error error': 60 }, {}, /^The set is too small/],
])('%s', (_name, kinds, design, words) => {
  expect(describeDetectableEffect(baselineOf(trialsOf(kinds), { k: 2, ...design })).join(' ')).toMatch(words);
});

test('partial rewards that vary need a larger gain than steady ones, though neither ever passes', () => {
  const gainWith = (pair: string) => baselineOf(trialsOf({ [pair]: 60 }), { k: 2 }).smallest_detectable_gain;

  expect(gainWith('0.1 0.9')).toBeGreaterThan(2 * gainWith('0.5 0.5'));
});
