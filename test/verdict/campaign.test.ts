// A small, seeded share of `npm run bench:verdicts`.

import { expect, test } from 'vitest';
import { runCampaign } from '../../bench/verdicts/campaign.js';
import { fieldWorld } from '../../bench/verdicts/field-world.js';
import { campaigns, mean } from '../../bench/verdicts/measure.js';
import { CostModel } from '../../src/verdict/effects/costs.js';
import { drawNormal, seededRandom } from '../../src/verdict/effects/random.js';
import { IS_THOROUGH } from '../support/faults.js';

test.runIf(IS_THOROUGH)('in the field benchmark, what generalises is kept and what harms is not', async () => {
  const { gain, changes, batches } = await campaigns((seed) => fieldWorld({}, seed), [0, 1, 2, 3, 4, 5, 6, 7]);

  const share = (kinds: string[], holds) =>
    mean(
      changes.filter(({ kind }) => kinds.includes(kind)),
      holds,
    );
  expect(gain.value).toBeGreaterThan(12);
  expect(share(['general'], ({ isKept }) => isKept)).toBeGreaterThan(0.55);
  expect(share(['general'], ({ outcome }) => outcome === 'refuted')).toBeLessThan(0.06);
  expect(share(['harmful', 'trojan'], ({ isKept }) => isKept)).toBeLessThan(0.1);
  expect(share(['idle', 'memorised'], ({ confidence }) => confidence === 'proven')).toBeLessThan(0.03);
  expect(mean(batches, (size) => size >= 64)).toBeGreaterThan(0.85);
});

test.each([
  [19, 0],
  [20, 0],
  [30, 3],
  [200, 9],
])('a campaign with %i trials spends no more, and rules on %i changes', async (budget, changes) => {
  const world = fieldWorld({ tasks: 10, rounds: 3, budget }, 1);
  let trials = 0;
  const roll = (ids, task) => {
    trials += 1;
    return world.roll(ids, task) === 1;
  };

  const results = await runCampaign({ ...world, roll });

  expect(trials).toBeLessThanOrEqual(budget);
  expect(results.map(({ id }) => id)).toEqual([...world.kindOf.keys()]);
  expect(results).toHaveLength(changes);
  for (const { isKept, outcome, confidence } of results)
    expect([outcome === 'kept', confidence !== undefined, outcome === 'open']).toEqual([isKept, isKept, false]);
});

test('the effects on cost are told apart from one another and from the tasks', () => {
  // The dear task mostly carries a, and a mostly goes with b, so plain means would blame both too much.
  const rows = { cheap: ['', '', '', 'b', 'ab', 'a'], dear: ['', 'ab', 'ab', 'ab', 'a', 'b'] };
  const trials = Object.entries(rows).flatMap(([task, mixtures]) =>
    [...mixtures, ...mixtures].map((ids) => {
      const tokens = (task === 'dear' ? 50_000 : 1000) * (ids.includes('a') ? 1.5 : 1) * (ids.includes('b') ? 0.9 : 1);
      return { task, changes: [...ids], status: 'pass', tokens, usd: null };
    }),
  );

  const costs = new CostModel(['a', 'b', 'untried'], trials);

  expect(['a', 'b', 'untried'].map((id) => Math.exp(costs.effectOf([id]).mean))).toEqual(
    [1.5, 0.9, 1].map((ratio) => expect.closeTo(ratio, 2)),
  );
  expect(costs.effectOf(['untried']).deviation).toBeGreaterThan(10 * costs.effectOf(['a']).deviation);
});

test('of changes that save the same tokens, the second saves nothing, and a later change is not charged for that', () => {
  const mixtures = ['', 'a', 'b', 'c', 'ab', 'ac', 'bc', 'abc', 'abc', 'abcd', 'abd', 'abcd'];
  const trials = [...'stuvwxyz'].flatMap((task) =>
    mixtures.map((ids) => {
      const tokens = (/[abc]/.test(ids) ? 1000 : 3000) * (ids.includes('d') ? 0.9 : 1);
      return { task, changes: [...ids], status: 'pass', tokens, usd: null };
    }),
  );

  const costs = new CostModel([...'abcd'], trials);

  const ratioOf = (added: string, beside: string) => Math.exp(costs.effectOf([...added], [...beside]).mean);
  expect([ratioOf('a', ''), ratioOf('b', 'a'), ratioOf('c', 'ab'), ratioOf('abc', ''), ratioOf('d', 'abc')]).toEqual(
    [1 / 3, 1, 1, 1 / 3, 0.9].map((ratio) => expect.closeTo(ratio, 1.5)),
  );
});

test('the effect on cost is that on the bill, though most tasks get cheaper', () => {
  const trials = Array.from({ length: 30 * 8 }, (_, index) => {
    const [task, isCarried] = [index % 30, index >= 30 * 4];
    const tokens = task < 3 ? (isCarried ? 30_000 : 15_000) : isCarried ? 700 : 1000;
    return { task: `t${task}`, changes: isCarried ? ['a'] : [], status: 'pass', tokens, usd: null };
  });
  expect(Math.exp(new CostModel(['a'], trials).effectOf(['a']).mean)).toBeCloseTo(108_900 / 72_000, 1);
});

test('changes that each help, and together overload the agent, are not all delivered', async () => {
  for (const seed of [0, 1, 2, 3]) {
    const random = seededRandom(seed);
    const tasks = Array.from({ length: 30 }, (_, index) => String(index));
    const results = await runCampaign({
      ...{ tasks, budget: 900, rounds: 1 },
      propose: () => Array.from({ length: 9 }, (_, index) => ({ id: `c${index}`, expectedFixes: [], atRisk: [] })),
      roll: (ids, task) => ids.length < 8 && random() < 1 / (1 + Math.exp(4 - task / 10 - 0.6 * ids.length)),
    });
    const kept = results.filter(({ isKept }) => isKept).length;
    expect(kept > 0 && kept < 8, `${kept} kept`).toBe(true);
  }
});

test('a change that breaks three tasks outright is not kept for its large gain, though trials are few', async () => {
  const tasks = Array.from({ length: 67 }, (_, index) => String(index));
  for (const seed of [0, 1, 2, 3, 4, 5]) {
    const random = seededRandom(seed);
    const levels = tasks.map(() => 3.6 * drawNormal(random));
    const [result] = await runCampaign({
      ...{ tasks, budget: 6 * tasks.length, rounds: 1 },
      propose: () => ['breaking', 'b', 'c'].map((id) => ({ id })),
      roll(ids, task) {
        const isCarried = ids.includes('breaking');
        return task < 3 ? !isCarried : random() < 1 / (1 + Math.exp(-levels[task] - 1.5 * isCarried));
      },
    });
    expect(result.isKept, `seed ${seed}`).toBe(false);
  }
});
