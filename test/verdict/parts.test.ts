import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../src/verdict/effects/random.js';
import { measureParts } from '../../src/verdict/parts/parts.js';
import { planParts } from '../../src/verdict/parts/plan.js';
import type { PartToMeasure } from '../../src/verdict/parts/types.js';
import type { Lab, Order, Trial } from '../../src/verdict/policy.js';

type Has = (id: string) => boolean;

interface World {
  parts: PartToMeasure[];
  /** Nothing, for a trial that ends in an error. */
  reward(has: Has, task: number): number | boolean | undefined;
  tasks?: number;
  budget?: number;
  criticalTasks?: string[];
  largestBatch?: number;
  fires?: string[];
  /** Parts that the harness does not load without. */
  required?: string[];
  calls?(has: Has): number;
}

const part = (id: string, tokensPerCall = 10, more: Partial<PartToMeasure> = {}): PartToMeasure => ({
  ...{ id, tokensPerCall, isRemovable: true, canFire: false },
  ...more,
});
const section = (id: string, rules: PartToMeasure[]) =>
  part(
    id,
    rules.reduce((total, rule) => total + rule.tokensPerCall, 0),
    { rules },
  );

function labIn(world: World, stored: readonly Trial[] = []) {
  const { parts, budget = 120, largestBatch, fires = [], required = [] } = world;
  const tasks = Array.from({ length: world.tasks ?? 6 }, (_, index) => `t${index}`);
  const leaves = parts.flatMap((each) => each.rules ?? each);
  const run = ({ changes, task }: Order): Trial => {
    const absent = [
      ...changes,
      ...parts.flatMap(({ id, rules = [] }) => (changes.includes(id) ? rules.map((rule) => rule.id) : [])),
    ];
    const has = (id: string) => !absent.includes(id);
    const result = world.reward(has, tasks.indexOf(task));
    if (result === undefined) return { changes, task, status: 'error', tokens: 0, usd: null };
    const present = leaves.filter(({ id }) => has(id));
    const calls = world.calls?.(has) ?? 3;
    const tokens = calls * present.reduce((total, each) => total + each.tokensPerCall, 1000);
    const fired = new Map(present.filter(({ canFire }) => canFire).map(({ id }) => [id, fires.includes(id)]));
    const reward = Number(result);
    return { changes, task, status: reward < 1 ? 'fail' : 'pass', reward, calls, tokens, usd: null, fired };
  };
  const trials = stored.length > 0 ? [...stored] : tasks.map((task) => run({ changes: [], task }));
  const batches: number[] = [];
  const lab: Lab = {
    ...{ trials, largestBatch, spent: 0 },
    get room() {
      return budget - trials.length;
    },
    compatibleAmong: async (ids) => ids.filter((id) => !required.includes(id)),
    async roll(batch) {
      batches.push(batch.length);
      trials.push(...batch.map(run));
      return trials.slice(-batch.length);
    },
  };
  return { lab, batches, request: { parts, tasks, criticalTasks: world.criticalTasks ?? [], costPercentPerPoint: 10 } };
}

async function measure(world: World, stored?: readonly Trial[]) {
  const { lab, batches, request } = labIn(world, stored);
  const result = await measureParts(request, lab);
  expect(lab.room).toBeGreaterThanOrEqual(0);
  return { result, batches, trials: lab.trials, byId: Object.fromEntries(result.parts.map((row) => [row.id, row])) };
}

const PLAIN: World = {
  parts: [part('good', 300), part('bad'), part('dead', 800), part('small')],
  reward: (has, task) => (task % 3 === 0 ? has('good') : task !== 1 || !has('bad')),
};

it('a task that a part harms is named with its counts', async () => {
  const { byId } = await measure({
    parts: [part('bad'), part('idle')],
    reward: (has, task) => task > 1 || !has('bad'),
  });
  expect(byId.bad?.reason).toMatch(/It harms t0 \(passed 0 of \d+ with it and (\d+) of \1 without\), t1 \(/);
});

describe('measureParts', () => {
  it.each([
    { tasks: 3, budget: 40 },
    { tasks: 12, budget: 100 },
  ])('tells what helps, harms and only costs, in $budget trials of $tasks tasks', async (size) => {
    const { result, byId } = await measure({ ...PLAIN, ...size });
    expect(result.parts.map(({ id, conclusion, removal }) => [id, conclusion, removal])).toEqual([
      ['good', 'helps', undefined],
      ['bad', 'harms', 'harms'],
      ['dead', 'no_detectable_effect', 'saves'],
      ['small', 'no_detectable_effect', undefined],
    ]);
    expect(byId.good?.score?.estimate).toBeCloseTo(0.3, 1);
    expect(byId.dead?.cost?.low).toBeGreaterThan(0.3);
    expect(result.lean?.cost?.high).toBeLessThan(0);
  });

  it('removes short rules for what they save together under one heading', async () => {
    const under = (heading: string, length: number) =>
      Array.from({ length }, (_, at) => part(`${heading}${at}`, 40, { heading }));
    const parts = [...under('many', 4), ...under('few', 2)];
    const { result } = await measure({ parts, tasks: 3, budget: 60, reward: () => true });
    expect(result.removed).toEqual(['many0', 'many1', 'many2', 'many3']);
  });

  it('removes nothing on the word of tasks that always fail', async () => {
    const { result, byId } = await measure({ parts: [part('dead', 800)], tasks: 3, budget: 24, reward: () => false });
    expect([result.removed, byId.dead?.reason]).toEqual([[], expect.stringContaining('no trial scored anything')]);
  });

  const dead = part('dead', 800);
  it.each<[string, World, string[]]>([
    [
      'dead weight, when every task always passes',
      { parts: [dead, part('small')], reward: () => true, budget: 40 },
      ['dead'],
    ],
    [
      'no part that helps as many tasks as it harms',
      { parts: [part('mixed', 500), dead], reward: (has, task) => task > 3 || has('mixed') === task < 2 },
      ['dead'],
    ],
    [
      'what harms, beside two essential parts',
      {
        parts: [part('a', 300), part('b', 300), part('bad'), part('c'), dead],
        reward: (has, task) => has('a') && has('b') && (task > 1 || !has('bad')),
      },
      ['bad', 'dead'],
    ],
    [
      'no part whose help is hidden by one that ruins every task',
      { ...PLAIN, reward: (has, task) => !has('bad') && (task > 1 || has('good')) },
      ['bad', 'dead'],
    ],
    [
      'just the wrong rule of a good section',
      {
        parts: [
          section(
            'rules',
            ['good', 'bad', 'c', 'd', 'e'].map((id) => part(id, 20)),
          ),
        ],
        reward: (has, task) => (task < 2 ? has('good') : task > 3 || !has('bad')),
      },
      ['bad'],
    ],
    [
      'an idle section whole',
      { parts: [section('rules', [part('a', 40), part('b', 40)])], reward: () => true, budget: 40 },
      ['rules'],
    ],
    [
      'the idle rules around a prohibition',
      {
        parts: [section('rules', [part('a', 40), part('never', 200, { isRemovable: false }), part('b', 40)])],
        reward: () => true,
        budget: 60,
      },
      ['a', 'b'],
    ],
    [
      'no protected part, even if it harms',
      { ...PLAIN, parts: PLAIN.parts.map((each) => ({ ...each, isRemovable: false })), budget: 60 },
      [],
    ],
    [
      'no harmful part that a critical task needs',
      { parts: [part('mixed'), dead], reward: (has, task) => has('mixed') === (task === 0), criticalTasks: ['t0'] },
      ['dead'],
    ],
    [
      'a short rule that doubles the calls',
      { parts: [part('slow'), part('small')], reward: () => true, calls: (has) => (has('slow') ? 6 : 3), budget: 60 },
      ['slow'],
    ],
    [
      'no part without which trials end in errors',
      { parts: [part('a', 500), dead], reward: (has, task) => (has('a') || task > 2 ? true : undefined) },
      ['dead'],
    ],
    [
      'what lowers a partial reward',
      { ...PLAIN, reward: (has) => 0.5 + 0.25 * (Number(has('good')) - Number(has('bad'))) },
      ['bad', 'dead'],
    ],
  ])('removes %s', async (_, world, removed) => {
    expect((await measure(world)).result.removed).toEqual(removed);
  });

  it('never removes both of two parts that do the same job', async () => {
    const reward = (has: Has, task: number) => task > 1 || has('one') || has('other');
    const { removed } = (await measure({ parts: [part('one', 500), part('other', 400), dead], reward })).result;
    expect(removed).toContain('dead');
    expect(removed.length).toBeLessThan(3);
  });

  it('keeps a part that never fired, and one that the harness does not load without', async () => {
    const parts = [part('guard', 500, { canFire: true }), part('skill', 500, { canFire: true }), part('base', 500)];
    const { result, byId } = await measure({
      parts,
      reward: () => true,
      fires: ['skill'],
      required: ['base'],
      budget: 60,
    });
    expect(result.removed).toEqual(['skill']);
    expect(byId.guard).toMatchObject({ conclusion: 'not_exercised', fired: { trials: 0 } });
    expect(byId.base).toMatchObject({ score: undefined, reason: expect.stringContaining('could not be measured') });
  });

  it('stops early, having run the lean harness, in batches no larger than allowed', async () => {
    const { trials, batches, result } = await measure({ ...PLAIN, budget: 1000, largestBatch: 20 });
    expect(trials.length).toBeLessThan(250);
    expect(Math.max(...batches)).toBe(20);
    expect(result.isCutShort).toBe(false);
    const lean = trials.filter(({ changes }) => String(changes) === String(result.removed));
    expect(new Set(lean.map(({ task }) => task)).size).toBe(6);
  });

  it('takes the same path when resumed, and gives the same result with no room', async () => {
    const world = { ...PLAIN, budget: 50 };
    const { trials, batches, result } = await measure(world);
    const resumed = await measure(world, trials.slice(0, 6 + (batches[0] ?? 0)));
    expect(resumed.trials).toEqual(trials);
    expect((await measure({ ...world, budget: trials.length }, trials)).result).toEqual(result);
  });

  it('finds a large effect among flaky tasks and errors', async () => {
    const random = seededRandom(1);
    const reward = (has: Has) => (random() < 0.1 ? undefined : random() < (has('good') ? 0.7 : 0.3));
    const { byId } = await measure({ ...PLAIN, reward, tasks: 10, budget: 200 });
    expect(byId.good).toMatchObject({ conclusion: 'helps', removal: undefined });
  });

  it.each([6, 7, 9])('removes nothing on %i trials of 6 tasks', async (budget) => {
    expect((await measure({ ...PLAIN, budget })).result).toMatchObject({ removed: [], isCutShort: true });
  });

  it('ends when every trial is an error', async () => {
    const { result, trials } = await measure({ ...PLAIN, reward: () => undefined, budget: Number.POSITIVE_INFINITY });
    expect(result.removed).toEqual([]);
    expect(trials.length).toBeLessThan(100);
  });
});

describe('planParts', () => {
  const planWith = (room: number) => planParts({ parts: 30, tasks: 60, room });

  it('is bounded with no budget, and finds less with a small one', () => {
    expect(planWith(Number.POSITIVE_INFINITY)).toEqual(planWith(600));
    expect(planWith(300).smallestEffect).toBeGreaterThan(planWith(600).smallestEffect ?? 1);
  });

  it('promises nothing under the least trials', () => {
    expect(planWith(100)).toEqual({ trials: 100, leastTrials: 150 });
  });
});
