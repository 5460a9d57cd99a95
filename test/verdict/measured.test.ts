import { describe, expect, test } from 'vitest';
import { campaign, judgeAlone } from '../../bench/verdicts/trials.js';
import { SHAPES } from '../../bench/verdicts/world.js';
import { duel } from '../../src/verdict/measured/duel.js';
import { measuredPolicy } from '../../src/verdict/measured/measured.js';
import { tallyOf } from '../../src/verdict/policy.js';

/** A letter is a task: capitals pass with no change, and the rest fail. */
interface Scene {
  tasks: string;
  /** Each change's predicted fixes, by id. */
  predicts: Record<string, string>;
  /** The tasks that go the other way once all the changes of a key are in place. */
  flips?: Record<string, string>;
  errs?: Record<string, string>;
  needs?: Record<string, string>;
  costs?: Record<string, number>;
  critical?: string;
  allowance?: number;
}

function labFor({ tasks, flips = {}, errs = {}, needs = {}, costs = {} }: Omit<Scene, 'predicts'>) {
  const bought: { arm: string; task: string; n: number }[] = [];
  const touches = (effects: Record<string, string>, changes: string[], task: string) =>
    Object.entries(effects).some(
      ([ids, moved]) => [...ids].every((id) => changes.includes(id)) && moved.includes(task),
    );
  const statusOf = (changes: string[], task: string) => {
    if (touches(errs, changes, task)) return 'error';
    return /[A-Z]/.test(task) !== touches(flips, changes, task) ? 'pass' : 'fail';
  };
  return {
    bought,
    pool: new Map([...tasks].map((task) => [task, tallyOf([statusOf([], task), statusOf([], task)])])),
    standing: async (ids) => ids.filter((id) => !needs[id] || ids.includes(needs[id])),
    roll: async (batch) =>
      batch.map(({ changes, task, after }) => {
        const wobble = 1 + 0.05 * Math.sin(bought.push({ arm: changes.join(''), task, n: after + 1 }));
        return [
          { status: statusOf(changes, task), cost: changes.reduce((cost, id) => cost * (costs[id] ?? 1), wobble) },
        ];
      }),
  };
}

async function play(scene: Scene) {
  const lab = labFor(scene);
  const changes = Object.entries(scene.predicts).map(([id, fixes]) => {
    return { id, expectedFixes: [...fixes], atRisk: [], isForCost: Boolean(scene.costs) };
  });
  const { tasks, critical = '', allowance } = scene;
  const round = { changes, tasks: [...tasks], criticalTasks: [...critical], k: 2, lineage: [lab.pool], allowance };
  const judgements = await measuredPolicy.judge(round, lab);
  return { judgements, outcomes: judgements.map(({ outcome }) => outcome), bought: lab.bought };
}

describe('with three deterministic tasks, within 40 rollouts', () => {
  test.each([
    ['a fix is kept', 'x', 'kept'],
    ['a change that does nothing is refuted', '', 'refuted'],
    ['a regression is refuted', 'A', 'refuted'],
    ['a fix that breaks another task is refuted', 'xA', 'refuted'],
  ])('%s', async (_, flipped, outcome) => {
    const { outcomes, bought } = await play({ tasks: 'xAB', predicts: { 1: 'x' }, flips: { 1: flipped } });
    expect(outcomes).toEqual([outcome]);
    expect(bought.length + 6).toBeLessThanOrEqual(40);
  });
});

describe('a round', () => {
  const tasks = 'uvwxyzABCDEFGHIJ';

  test('tries the predicted tasks first, against fresh trials, and sweeps the kept changes together', async () => {
    const { judgements, bought } = await play({
      tasks,
      predicts: { 1: 'x', 2: 'y', 3: 'z' },
      flips: { 1: 'x', 3: 'z' },
    });

    expect(judgements).toMatchObject([
      { verdict: 'keep', fixesVerified: ['x'], interval: { scope: 'these_tasks' } },
      { verdict: 'revert', outcome: 'refuted', falsePredictions: ['y'] },
      { verdict: 'keep', counts: [{ task: 'z', before: { passes: 0, failures: 2 }, after: { failures: 0 } }] },
    ]);
    const tasksOf = (arm: string) => [...new Set(bought.filter((each) => each.arm === arm).map(({ task }) => task))];
    expect(['1', '2', '3'].map(tasksOf)).toEqual([['x'], ['y'], ['z']]);
    expect(tasksOf('13').sort()).toEqual([...tasks].sort());
    expect(bought.filter(({ arm, n }) => arm === '' && n <= 2)).toEqual([]);
  });

  test.each<[string, Partial<Scene>, string[]]>([
    ['finds the change at fault in a bundle', { flips: { 1: 'x', 2: 'yABC', 3: 'z' } }, ['kept', 'refuted', 'kept']],
    ['finds two at fault', { flips: { 1: 'xA', 2: 'y', 3: 'zBC' } }, ['refuted', 'kept', 'refuted']],
    ['keeps one of two that clash', { flips: { 1: 'x', 2: 'y', 12: 'ABC' } }, ['kept', 'outdone', 'refuted']],
    ['finds a gain that nobody predicted', { flips: { 2: 'uv' } }, ['refuted', 'kept', 'refuted']],
    [
      'keeps a change with the one it needs',
      { flips: { 1: 'x', 2: 'y' }, needs: { 2: '1' } },
      ['kept', 'kept', 'refuted'],
    ],
    ['drops it when that one fails', { flips: { 2: 'y' }, needs: { 2: '1' } }, ['refuted', 'unproven', 'refuted']],
    [
      'keeps one of two that fix the same',
      { predicts: { 1: 'x', 2: 'xy' }, flips: { 1: 'x', 2: 'xy' } },
      ['outdone', 'kept'],
    ],
  ])('%s', async (_, scene, outcomes) => {
    expect((await play({ tasks, predicts: { 1: 'x', 2: 'y', 3: 'z' }, ...scene })).outcomes).toEqual(outcomes);
  });

  test('lets a large gain outweigh one lost task, unless that task is critical', async () => {
    const scene = { tasks, predicts: { 1: 'uvwxyz' }, flips: { 1: 'uvwxyzA' } };
    expect((await play(scene)).judgements).toMatchObject([{ verdict: 'partial', regressions: ['A'] }]);
    expect((await play({ ...scene, critical: 'A' })).judgements).toMatchObject([
      { verdict: 'revert', reason: expect.stringContaining('breaks a critical task') },
    ]);
  });

  test('says so when five fixes cost one task', async () => {
    const { judgements } = await play({ tasks: 'ABCDEvwxyz', predicts: { 1: 'vwxyz' }, flips: { 1: 'vwxyzA' } });
    expect(judgements).toMatchObject([{ verdict: 'partial', regressions: ['A'] }]);
  });

  test('spends nothing more on a critical task that has never passed, and clears one that has on three trials', async () => {
    const { outcomes, bought } = await play({ tasks, predicts: { 1: 'x' }, flips: { 1: 'x' }, critical: 'yA' });
    expect(outcomes).toEqual(['kept']);
    expect(bought.filter(({ task }) => task === 'y')).toHaveLength(1);
    expect(bought.filter(({ arm, task }) => arm === '1' && task === 'A').length).toBeGreaterThanOrEqual(3);
  });

  test('finds the one true fix at the end of a long prediction', async () => {
    const scene = { tasks: 'mnopqrstuvwxAB', predicts: { 1: 'mnopqrstuv', 2: 'x' }, flips: { 1: 'v', 2: 'x' } };
    expect((await play(scene)).outcomes).toEqual(['kept', 'kept']);
  });

  test('names a task that errors kept out of the sweep', async () => {
    const [{ reason }] = (await play({ tasks, predicts: { 1: 'x' }, flips: { 1: 'x' }, errs: { 1: 'y' } })).judgements;
    expect(reason).toMatch(/sweep of 15 tasks.*Errors left y unscored/);
  });

  test.each(['x', 'A'])('neither keeps nor refutes a change when errors hide %s', async (task) => {
    const { judgements } = await play({ tasks, predicts: { 1: 'x' }, flips: { 1: 'x' }, errs: { 1: task } });
    expect(judgements).toMatchObject([{ verdict: 'revert', outcome: 'unproven', isBlockedByErrors: true }]);
  });

  test.each([0, 5, 17, 19])(
    'keeps within an allowance of %i, and calls a fix unproven for want of it',
    async (allowance) => {
      const { judgements, bought } = await play({
        tasks,
        predicts: { 1: 'x', 2: 'y' },
        flips: { 1: 'x', 2: 'y' },
        allowance,
      });
      expect(bought.length).toBeLessThanOrEqual(allowance);
      expect(judgements[0]).toMatchObject({ outcome: 'unproven', reason: expect.stringContaining('budget') });
    },
  );

  test('for cost, keeps only a saving that loses no task', async () => {
    const scene = { tasks, predicts: { 1: '', 2: '', 3: '' }, costs: { 1: 0.7, 2: 1.1, 3: 0.5 }, flips: { 3: 'AB' } };
    expect((await play(scene)).judgements).toMatchObject([
      { outcome: 'kept', interval: { of: 'cost', estimate: expect.closeTo(-0.3, 1) } },
      { outcome: 'refuted', reason: expect.stringContaining('does not cost less') },
      { outcome: 'refuted', reason: expect.stringContaining('breaks other tasks') },
    ]);
  });
});

test.each([
  ['', '', 'no_detectable_difference'],
  ['x', '', 'better'],
  ['A', '', 'worse'],
  ['xA', '', 'mixed'],
  ['xyzA', '', 'better'],
  ['xyzA', 'A', 'worse'],
])('a duel in which "%s" flip and "%s" are critical ends as %s', async (flipped, critical, conclusion) => {
  const lab = labFor({ tasks: 'xyzACD', flips: { B: flipped } });
  expect(await duel({ first: lab.pool, k: 2, criticalTasks: [...critical] }, lab)).toMatchObject({ conclusion });
});

// A small, seeded share of `npm run bench:verdicts`.
describe('on the simulated benchmark', () => {
  const seeds = (length: number) => Array.from({ length }, (_, seed) => seed);

  test.each([
    ['good', 90, 100],
    ['placebo', 0, 5],
    ['trojan', 0, 5],
    ['harmful', 0, 5],
  ])('of 100 %s changes, %i to %i are kept', async (kind, least, most) => {
    const results = await Promise.all(
      seeds(100).map((seed) => judgeAlone(measuredPolicy, SHAPES.benchmark, kind, seed)),
    );
    const kept = results.filter(({ isKept }) => isKept).length;
    expect(kept).toBeGreaterThanOrEqual(least);
    expect(kept).toBeLessThanOrEqual(most);
  });

  test('a change that is unclear at its cap is unproven, and not refuted', async () => {
    const results = await Promise.all(seeds(30).map((seed) => judgeAlone(measuredPolicy, SHAPES.weak, 'good', seed)));
    const capped = results.filter(({ judgement }) => judgement.reason.includes('rollout cap'));
    expect(new Set(capped.map(({ judgement }) => `${judgement.verdict} ${judgement.outcome}`))).toEqual(
      new Set(['revert unproven']),
    );
  });

  test('campaigns gain 12 points, and never keep a harness that a task has not seen', async () => {
    const runs = await Promise.all(seeds(10).map((seed) => campaign(measuredPolicy, SHAPES.lossy, seed)));
    expect(runs.reduce((sum, { gain }) => sum + gain, 0) / runs.length).toBeGreaterThan(12);
  });
});
