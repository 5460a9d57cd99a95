import { expect, test } from 'vitest';
import { describeAdvice } from '../../../../src/cli/render/evolve/advice.js';
import { trialsAffordable } from '../../../../src/run/budget/budget.js';
import { smallestKeptEffect } from '../../../../src/verdict/power.js';
import { adviceOn } from '../../../../src/workflows/evolve/plan/advice.js';
import { detectableWith, trialPlanOf } from '../../../../src/workflows/evolve/plan/forecast.js';

const USUAL = {
  policy: 'measured',
  goal: 'pass_rate',
  keep: 'likely',
  tasks: 45,
  heldOut: 15,
  rounds: 10,
  usd: 300,
  price: 1,
};

function planWith(changes = {}, circumstances = {}) {
  const { usd, price, ...size } = { ...USUAL, ...changes };
  const noise = { pass_rate: 0.12, cost: 0.16 };
  const design = { ...size, k: 2, baseline: 2 * size.tasks, final: 4 * size.heldOut, noise };
  const each = { usd: price, minutes: 1, trials: 1 };
  const room = trialsAffordable({ usd }, each, design.final).usd - design.baseline;
  const advice = adviceOn({ design, each, limits: { usd }, left: { usd }, roundsDone: 0, ...circumstances });
  const byKind = Object.fromEntries(advice.map((one) => [one.kind, one]));
  return { ...trialPlanOf(design, room), detectable: detectableWith(design, room), advice: byKind };
}

test('the error of an effect has a part that trials shrink and a part that only tasks do', () => {
  const { likely, proven } = smallestKeptEffect({ trials: 400, tasks: 25, noise: 0.0225 });
  expect([likely, proven]).toEqual([expect.closeTo(0.04, 5), expect.closeTo(0.0725, 5)]);
  expect(smallestKeptEffect({ trials: 1e12, tasks: 4, noise: 0.25 }).likely).toBeCloseTo(0.08, 5);
});

test('each piece of advice, once taken, gives what it promised', () => {
  const now = planWith();
  const { more_tasks: more, larger_budget: larger, cheaper_model: cheaper, fewer_rounds: fewer } = now.advice;
  const near = ({ likely, comparison }) => ({ likely: expect.closeTo(likely, 3), comparison });

  const withTasks = planWith({ tasks: more.tasks, heldOut: more.held_out, ...more.budget });
  expect(withTasks.detectable).toMatchObject(near(more.detectable));
  expect(withTasks.detectable.comparison).toBeLessThanOrEqual(0.2);
  expect(Math.round((60 + more.add) * more.holdout)).toBe(more.held_out);
  for (const taken of [planWith(larger.budget), planWith({ price: cheaper.usd_per_trial })]) {
    expect(taken).toMatchObject({ rounds: 10, detectable: near(larger.detectable) });
    expect(taken.detectable.likely).toBeLessThan(now.detectable.likely / 1.2);
    expect(taken.advice.larger_budget).toBeUndefined();
  }
  expect(planWith({ rounds: fewer.iterations }).perRound).toBe(fewer.per_round);
  expect(fewer.per_round).toBeGreaterThan(now.perRound);
  expect(planWith({ goal: 'cost' }).detectable).toEqual(now.advice.cost_goal.detectable);
});

test('a model that is far too dear is told the price that would fit', () => {
  const { usd_per_trial: price } = planWith({ price: 50 }).advice.cheaper_model;
  expect(price).toBeLessThan(1);
  expect(planWith({ price }).rounds).toBe(10);
});

test('with --keep proven, the advice is sized and worded for a proof', () => {
  const { larger_budget: larger } = planWith({ keep: 'proven' }).advice;
  expect(larger.budget.usd).toBeGreaterThan(planWith().advice.larger_budget.budget.usd);
  expect(describeAdvice(larger, { goal: 'pass_rate', keep: 'proven' })).toContain(
    `keeps a change with a gain of ${Math.round(larger.detectable.proven * 100)} points`,
  );
});

test('advice that would not help is not given', () => {
  const kinds = (...args) => Object.keys(planWith(...args).advice);

  expect(kinds({ heldOut: 80, usd: 3000 })).toEqual([]);
  expect(kinds({ tasks: 4, heldOut: 2, usd: 3000 }), 'no sum makes up for tasks').toEqual(['more_tasks']);
  expect(kinds({ usd: 20 })).toEqual(['more_tasks', 'larger_budget', 'cheaper_model']);
  expect(kinds({ goal: 'cost' })).not.toContain('cost_goal');
  expect(kinds({ policy: 'spec' })).not.toContain('cost_goal');
  expect(kinds({}, { hasBegun: true })).toEqual(['larger_budget', 'fewer_rounds']);
});

test('`tasks mine` is named only for mined tasks, and --holdout only for a share that it takes', () => {
  const words = (...args) => describeAdvice(planWith(...args).advice.more_tasks, { goal: 'pass_rate', keep: 'likely' });

  expect(words({}, { isMined: true })).toMatch(/ahe tasks mine --count \d+.*--holdout 0\.\d+ --budget-usd \d+/);
  expect(words({}, { holdout: 'folder' })).not.toMatch(/mine|--holdout/);
  expect(planWith({ policy: 'spec', tasks: 3, heldOut: 0 }).advice.more_tasks.holdout).toBeLessThanOrEqual(0.75);
});
