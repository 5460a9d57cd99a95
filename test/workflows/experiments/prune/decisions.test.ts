import { expect, test } from 'vitest';
import { fitToWidth, wrapText } from '../../../../src/cli/terminal/columns.js';
import type { HarnessComparison } from '../../../../src/workflows/experiments/comparison/comparison.js';
import {
  confirmationK,
  confirmationReserve,
  defaultCap,
} from '../../../../src/workflows/experiments/prune/plan/sizing.js';
import { isInDoubt, isWorse } from '../../../../src/workflows/experiments/prune/removal/confirmation.js';

const SIZE = { parts: 30, tasks: 45, confirming: 15, k: 2 };

test.each([
  [defaultCap(SIZE), false, 76, 2],
  [600, false, 76, 2],
  [200, false, 51, 1],
  [100, false, 0, 1],
  [100, true, 30, 1],
])('of %i trials, when removing is %s, %i are kept back and buy a k of %i', (total, isRemoving, reserve, k) => {
  expect(confirmationReserve(SIZE, total, isRemoving)).toBe(reserve);
  expect(confirmationK(SIZE, reserve)).toBe(k);
});

test.each([
  ['worse', -0.3, false, 'worse'],
  ['mixed', -0.05, false, 'worse'],
  ['mixed', 0, false, 'confirmed'],
  ['no_detectable_difference', -0.15, false, 'confirmed'],
  ['no_detectable_difference', -0.15, true, 'in doubt'],
  ['no_detectable_difference', -0.05, true, 'confirmed'],
])('%s at %f with a standard error of 0.1, cut short: %s, is %s', (conclusion, estimate, is_cut_short, expected) => {
  const these_tasks = { estimate, low: estimate - 0.196, high: estimate + 0.196 };
  const comparison = { conclusion, is_cut_short, intervals: { these_tasks } } as HarnessComparison;
  expect(isWorse(comparison) ? 'worse' : isInDoubt(comparison) ? 'in doubt' : 'confirmed').toBe(expected);
});

test.each([
  ['short', 'short   '],
  ['a longer rule', 'a longe…'],
  ['日本語のコメント', '日本語… '],
  ['\x1b[2Jtwo\nrows', 'two rows'],
])('%j fills eight columns', (text, expected) => {
  expect(fitToWidth(text, 8)).toBe(expected);
});

test('wrapping parts no flag from its value', () => {
  expect(wrapText('Pass --remove rule-a now', 14)).toEqual(['Pass', '--remove rule-a', 'now']);
});
