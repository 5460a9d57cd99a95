import { expect, test } from 'vitest';
import { renderComparisonBlock } from '../../../src/cli/render/experiments/comparison.js';
import { renderComparisonMarkdown } from '../../../src/cli/render/experiments/comparison-markdown.js';
import { rewardOf, scoreOf } from '../../../src/evaluation/store/results.js';
import { pairedScoresOf } from '../../../src/run/trials/paired-scores.js';
import { NO_USAGE } from '../../../src/support/usage.js';

const trial = (status: string, reward: number | null, task = 't') => ({ status, reward, task, usage: NO_USAGE });
const trialsAt = (reward: number) =>
  [...'abcdefabcdef'].map((task) => trial(reward < 1 ? 'fail' : 'pass', reward, task));

function shown(before: number, after: number) {
  const tallyAt = (reward: number) => ({ passes: reward < 1 ? 0 : 2, failures: reward < 1 ? 2 : 0, errors: 0 });
  const comparison = {
    ...pairedScoresOf(trialsAt(before), trialsAt(after)),
    conclusion: 'worse',
    differences: [{ task: 'a', before: tallyAt(before), after: tallyAt(after), mean_reward: { before, after } }],
    obscured: [],
  };
  const report = { ...comparison, a: 'old', b: 'new', model: 'm', trials: 24, tasks: 6, usage: NO_USAGE };
  return {
    text: renderComparisonBlock('new against old', comparison).flat().join('\n'),
    markdown: renderComparisonMarkdown(report).join('\n'),
  };
}

test.each([
  ['pass', 7, 1],
  ['fail', 0.4, 0.4],
  ['fail', -2, 0],
  ['fail', null, 0],
  ['fail', 1.5, 0],
  ['error', 1, undefined],
])('a trial with the status %s and the reward %s counts as %s', (status, reward, counted) => {
  expect(rewardOf(trial(status, reward))).toBe(counted);
});

test('the mean reward counts an error as 0, as pass@1 does', () => {
  const trials = [trial('pass', 1), trial('fail', 0.5), trial('fail', 0.5), trial('error', 1)];
  expect(scoreOf(trials)).toMatchObject({ pass_rate: 0.25, mean_reward: 0.5 });
});

test('a comparison shows rewards that fell while no trial passed', () => {
  const { text, markdown } = shown(0.9, 0.1);
  expect(text).toContain('pass@1 0.0% (0/12 trials, 0 errors), mean reward 0.900');
  expect(text).toMatch(/mean reward -80.0 points \(95% interval -\S+ to -/);
  expect(text).toContain('a: 0/2 (mean reward 0.900) before, 0/2 (mean reward 0.100) after');
  expect(markdown).toContain('| `new` | 0.0% | 0.100 | 0/12 |');
  expect(markdown).toContain('- Mean reward: -80.0 points');
});

test('rewards of 0 and 1 are shown as passes alone', () => {
  const { text, markdown } = shown(1, 0);
  expect(text).toContain('pass rate  -100.0 points');
  expect(text + markdown).not.toMatch(/reward/i);
});
