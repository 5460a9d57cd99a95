import { describe, expect, test } from 'vitest';
import { measuredPolicy } from '../../src/verdict/measured/measured.js';
import { judgeTwoHarnesses, SECOND_HARNESS } from '../../src/verdict/two-harnesses.js';

/** A letter is a task: capitals pass with no change, and the rest fail. A digit is a change. */
interface Scene {
  tasks?: string;
  /** Each change's predicted fixes, by id. */
  predicts: Record<string, string>;
  /** The tasks that go the other way once all the changes of a key are in place. */
  flips?: Record<string, string>;
  errs?: Record<string, string>;
  /** The tasks on which a change's trigger fires. One that is not listed has no trigger. */
  fires?: Record<string, string>;
  needs?: Record<string, string>;
  /** The earlier change that one cannot be merged with. */
  conflicts?: Record<string, string>;
  costs?: Record<string, number>;
  /** What a pass and a failure are worth. */
  rewards?: [number, number];
  critical?: string;
  room?: number;
  round?: object;
  isForCost?: boolean;
}

const TASKS = 'stuvwxyzABCDEFGH';

function labFor(scene: Omit<Scene, 'predicts'>) {
  const {
    tasks = TASKS,
    flips = {},
    errs = {},
    fires = {},
    needs = {},
    conflicts = {},
    costs = {},
    rewards = [1, 0],
  } = scene;
  const touches = (effects: Record<string, string>, changes: string[], task: string) =>
    Object.entries(effects).some(
      ([ids, moved]) => [...ids].every((id) => changes.includes(id)) && moved.includes(task),
    );
  const trials = [];
  const trialOf = ({ changes, task }) => {
    const reward = touches(errs, changes, task)
      ? undefined
      : rewards[Number(/[A-Z]/.test(task) === touches(flips, changes, task))];
    const status = reward === undefined ? 'error' : reward === 1 ? 'pass' : 'fail';
    const tokens = changes.reduce((cost, id) => cost * (costs[id] ?? 1), 1000 + 50 * Math.sin(trials.length));
    const fired = new Map(changes.filter((id) => id in fires).map((id) => [id, fires[id].includes(task)]));
    trials.push({ changes, task, status, reward, tokens, usd: null, fired });
    return trials.at(-1);
  };
  for (const task of tasks + tasks) trialOf({ changes: [], task });
  return {
    trials,
    batches: [],
    spent: 0,
    room: scene.room ?? 400,
    compatibleAmong: async (ids) =>
      ids.filter((id) => (!needs[id] || ids.includes(needs[id])) && !ids.includes(conflicts[id])).sort(),
    async roll(batch) {
      if (batch.length > this.room) return undefined;
      this.batches.push(batch);
      this.spent += batch.length;
      this.room -= batch.length;
      return batch.map(trialOf);
    },
  };
}

async function play(scene: Scene, lab = labFor(scene)) {
  const { tasks = TASKS, critical = '', isForCost } = scene;
  const changes = Object.entries(scene.predicts).map(([id, fixes]) => ({
    id,
    expectedFixes: [...fixes],
    atRisk: [],
    isForCost,
  }));
  const terms = { k: 2, rounds: 1, roundsLeft: 0, keep: 'likely', costPercentPerPoint: 10, ...scene.round };
  const ruling = await measuredPolicy.judge(
    { changes, tasks: [...tasks], criticalTasks: [...critical], ...terms },
    lab,
  );
  const outcomes = ruling.judgements.map(({ outcome, confidence }) => confidence ?? outcome);
  return { ...ruling, lab, outcomes };
}

describe('one change', () => {
  test.each([
    ['fixes tasks that it did not name is proven', 'stuvwx', 'proven'],
    ['fixes only the task that it named is no more than likely', 'x', 'likely'],
    ['does nothing is not kept, though too few trials refute it', '', 'unproven'],
    ['breaks a few tasks is refuted, whatever it gains', 'stuvwxyzABC', 'refuted'],
    ['loses two tasks for its named one is refuted', 'xAB', 'refuted'],
  ])('that %s', async (_, flipped, outcome) => {
    expect((await play({ predicts: { 1: 'x' }, flips: { 1: flipped } })).outcomes).toEqual([outcome]);
  });

  test('gets an effect whose interval holds the truth, and counts', async () => {
    const [{ effect, counts, fixesVerified, falsePredictions, unexpectedFixes }] = (
      await play({ predicts: { 1: 'xy' }, flips: { 1: 'stuvx' }, costs: { 1: 1.2 } })
    ).judgements;

    expect([fixesVerified, falsePredictions, unexpectedFixes]).toEqual([['x'], ['y'], [...'stuv']]);
    expect(counts[0]).toMatchObject({ task: 'x', before: { passes: 0 }, after: { failures: 0 } });
    expect(effect.score.low).toBeGreaterThan(0);
    expect(effect.score.low < 4 / 16 && 4 / 16 < effect.score.high).toBe(true);
    expect(effect.cost.estimate).toBeCloseTo(0.2, 1);
  });

  test('may lose one task for a large gain, unless that task is critical', async () => {
    const scene = { predicts: { 1: 'x' }, flips: { 1: 'stuvwxyzA' } };
    expect((await play(scene)).judgements).toMatchObject([{ verdict: 'partial', outcome: 'kept', regressions: ['A'] }]);
    expect((await play({ ...scene, critical: 'A' })).judgements).toMatchObject([
      { outcome: 'refuted', reason: expect.stringContaining('breaks a critical task') },
    ]);
  });

  test('is judged on partial rewards', async () => {
    const outcomeOf = async (flipped: string) =>
      (await play({ predicts: { 1: '' }, flips: { 1: flipped }, rewards: [0.7, 0.4] })).outcomes;
    expect([await outcomeOf('stuvwxyz'), await outcomeOf('ABCDEFGH')]).toEqual([['proven'], ['refuted']]);
  });

  test.each([24, 32, 40])(
    'is not kept if it wrecks a critical task that never quite passes, in %i trials',
    async (room) => {
      const scene = { predicts: { 1: 'x' }, flips: { 1: 'stuvwxyzA' }, rewards: [0.9, 0.1], critical: 'A', room };
      const { judgements, lab } = await play(scene);
      expect(judgements).toMatchObject([{ verdict: 'revert', reason: expect.stringContaining('critical') }]);
      expect(lab.trials.filter(({ task, changes }) => task === 'A' && changes.length > 0).length).toBeGreaterThan(1);
    },
  );

  test('must repay its cost, at the exchange rate', async () => {
    const scene = { predicts: { 1: 'x' }, flips: { 1: 'wx' }, costs: { 1: 4 } };
    expect((await play(scene)).judgements).toMatchObject([
      { verdict: 'revert', reason: expect.stringContaining('repay') },
    ]);
    expect((await play({ ...scene, round: { costPercentPerPoint: 200 } })).judgements).toMatchObject([
      { verdict: 'keep' },
    ]);
  });

  test('that never fires is not kept, whatever the trials say, and not refuted', async () => {
    const { judgements } = await play({
      predicts: { 1: 'x', 2: 'y' },
      flips: { 1: 'uvx', 2: 'sty' },
      fires: { 1: '', 2: 'sty' },
    });
    expect(judgements).toMatchObject([
      { verdict: 'revert', outcome: 'unproven', fired: { trials: 0 }, reason: expect.stringContaining('never fired') },
      { verdict: 'keep', reason: expect.stringContaining('It fired in') },
    ]);
  });

  test.each([
    ['is still reported so when one trace was cut short', (count) => count === 1, { trials: 0 }],
    ['is not reported so when it may be what cuts them', (count) => count % 3 === 0, undefined],
  ])('that never fires %s', async (_, isCut, fired) => {
    const scene = { predicts: { 1: 'x' }, fires: { 1: '' } };
    const lab = labFor(scene);
    const roll = lab.roll.bind(lab);
    let count = 0;
    lab.roll = async (batch) => {
      const trials = await roll(batch);
      for (const trial of trials?.filter(({ changes }) => changes.length > 0) ?? [])
        if (isCut(++count)) Object.assign(trial, { isTraceCut: true, fired: new Map([['1', undefined]]) });
      return trials;
    };
    expect((await play(scene, lab)).judgements).toMatchObject([{ fired }]);
  });

  test.each(['x', 'A'])('is neither kept nor refuted when errors hide %s', async (task) => {
    const { judgements } = await play({ predicts: { 1: 'x' }, flips: { 1: 'vwx' }, errs: { 1: task } });
    expect(judgements).toMatchObject([{ verdict: 'revert', outcome: 'unproven', isBlockedByErrors: true }]);
  });

  test('is kept though errors hide a task that never passed', async () => {
    expect((await play({ predicts: { 1: 'x' }, flips: { 1: 'stuvwx' }, errs: { 1: 'y' } })).outcomes).toEqual([
      'proven',
    ]);
  });
});

describe('several changes', () => {
  const kept = expect.stringMatching(/proven|likely/);
  const dropped = expect.stringMatching(/refuted|unproven|outdone/);

  test.each<[string, Partial<Scene>, unknown[]]>([
    ['the one at fault goes', { flips: { 1: 'sx', 2: 'yABC', 3: 'tz' } }, [kept, 'refuted', kept]],
    ['a gain that nobody predicted is found', { flips: { 2: 'stuv' } }, [dropped, 'proven', dropped]],
    ['one is kept with the idle one that it needs', { flips: { 2: 'stuy' }, needs: { 2: '1' } }, [kept, kept, dropped]],
    [
      'one goes with the harmful one that it needs',
      { flips: { 1: 'ABCD', 2: 'sty' }, needs: { 2: '1' } },
      ['refuted', 'unproven', dropped],
    ],
    [
      'of two that cannot be merged, the better stays',
      { flips: { 1: 'x', 2: 'stuy' }, conflicts: { 2: '1' } },
      ['outdone', 'proven', dropped],
    ],
    [
      'of two that cannot be merged and fix the same tasks, the weaker is outdone',
      { flips: { 1: 'stx', 2: 'stuvx' }, conflicts: { 2: '1' }, room: 80 },
      ['outdone', kept, dropped],
    ],
    [
      'with --keep proven, a likely one goes',
      { flips: { 1: 'x', 2: 'stuvy' }, round: { keep: 'proven' } },
      ['unproven', 'proven', dropped],
    ],
  ])('%s', async (_, scene, outcomes) => {
    expect((await play({ predicts: { 1: 'x', 2: 'y', 3: 'z' }, ...scene })).outcomes).toEqual(outcomes);
  });

  test('of two that break tasks only together, one is kept and neither is refuted', async () => {
    const { outcomes } = await play({ predicts: { 1: 'x', 2: 'y' }, flips: { 1: 'stuvx', 2: 'wyz', 12: 'ABCD' } });
    expect(outcomes).toEqual([kept, 'outdone']);
  });

  test('of several that fix the same tasks, one is kept', async () => {
    const { outcomes } = await play({
      predicts: { 1: 'x', 2: 'x', 3: 'x' },
      flips: { 1: 'stuvx', 2: 'stuvx', 3: 'stuvx' },
    });
    expect(outcomes.toSorted()).toEqual(['outdone', 'outdone', 'proven']);
  });

  test('a harmful one is kept with the one that mends it', async () => {
    const lab = labFor({ flips: { 1: 'stuvwABC' }, needs: { 2: '1' } });
    const roll = lab.roll.bind(lab);
    lab.roll = async (batch) => {
      const trials = await roll(batch);
      for (const trial of trials ?? [])
        if (trial.changes.includes('2') && 'ABC'.includes(trial.task))
          Object.assign(trial, { status: 'pass', reward: 1 });
      return trials;
    };
    const { judgements } = await play({ predicts: { 1: 's', 2: 'A' } }, lab);
    expect(judgements).toMatchObject([{ verdict: 'keep', regressions: [] }, { verdict: 'keep' }]);
  });

  test('are not blamed for a harness that fell short because of one that has been reverted', async () => {
    const lab = labFor({ flips: { 1: 'stu', 2: 'xyz' } });
    for (const task of TASKS) lab.trials.push({ changes: [...'123'], task, status: 'fail', reward: 0, tokens: 1000 });
    const changes = [...'123'].map((id) => ({ id, expectedFixes: [], atRisk: [], closed: id === '3' && 'dropped' }));

    const { outcomes } = await play({ predicts: {}, round: { changes } }, lab);

    expect(outcomes).toEqual([kept, kept]);
  });

  test('are not held back by a task that has stopped being scorable with any harness', async () => {
    const scene = { predicts: { 1: 'x', 2: 'y' }, flips: { 1: 'stuvwx' }, errs: {} };
    const lab = labFor(scene);
    scene.errs[''] = 'A';
    expect(await play(scene, lab)).toMatchObject({ outcomes: ['proven', dropped], unscored: ['A'] });
  });

  test('share their trials, and the kept ones are run together on every task', async () => {
    const { lab, isFinal } = await play({ predicts: { 1: 'x', 2: 'y', 3: 'z' }, flips: { 1: 'sx', 3: 'tz' } });

    const [first] = lab.batches;
    for (const id of '123') expect(first.filter(({ changes }) => changes.includes(id))).toHaveLength(first.length / 2);
    const delivered = lab.trials.filter(({ changes }) => changes.join('') === '13');
    expect([isFinal, new Set(delivered.map(({ task }) => task))]).toEqual([true, new Set(TASKS)]);
  });

  test.each([0, 10, 16, 24, 40])(
    'with room for %i trials, keep only a harness that was run on every task',
    async (room) => {
      const { judgements, lab } = await play({ predicts: { 1: 'x', 2: 'y' }, flips: { 1: 'stuvx' }, room });

      const ids = judgements.filter(({ verdict }) => verdict !== 'revert').map(({ id }) => id);
      const run = new Set(lab.trials.filter(({ changes }) => `${changes}` === `${ids}`).map(({ task }) => task));
      expect([run.size, ids.includes('1')]).toEqual([TASKS.length, room >= TASKS.length]);
      expect(judgements.filter(({ outcome }) => outcome === 'refuted')).toEqual([]);
    },
  );

  test('stay open while rounds are left, and later trials revise the verdict', async () => {
    const scene = { predicts: { 1: 'x', 2: 'y' }, flips: { 1: 'stuvx' }, room: 120 };
    const first = await play({ ...scene, round: { rounds: 5, roundsLeft: 4 } });
    first.lab.spent = 0;
    const last = await play({ ...scene, round: { rounds: 5 } }, first.lab);

    expect([first.isFinal, first.outcomes[1]]).toEqual([false, 'open']);
    expect([last.isFinal, last.outcomes]).toEqual([true, ['proven', dropped]]);
  });

  test('get the same verdicts from the stored trials, with no more to be had', async () => {
    const scene = { predicts: { 1: 'x', 2: 'y', 3: 'z' }, flips: { 1: 'sx', 3: 'zA' }, room: 90 };
    const { judgements, lab } = await play(scene);
    expect((await play(scene, { ...lab, room: 0 })).judgements).toEqual(judgements);
  });

  test('for cost, are kept only for a saving that loses no task', async () => {
    const scene = {
      predicts: { 1: '', 2: '', 3: '' },
      costs: { 1: 0.7, 2: 1.1, 3: 0.5 },
      flips: { 3: 'ABC' },
      isForCost: true,
    };
    expect((await play(scene)).judgements).toMatchObject([
      { outcome: 'kept', effect: { cost: { estimate: expect.closeTo(-0.3, 1) } } },
      { outcome: 'refuted', reason: expect.stringContaining('does not cost less') },
      { outcome: 'refuted', reason: expect.stringContaining('breaks other tasks') },
    ]);
  });
});

test.each([
  ['', '', 'no_detectable_difference', [1, 0]],
  ['x', '', 'better', [1, 0]],
  ['C', '', 'worse', [1, 0]],
  ['xC', '', 'mixed', [1, 0]],
  ['xyzC', '', 'better', [1, 0]],
  ['xyzC', 'C', 'worse', [1, 0]],
  ['CDE', '', 'worse', [0.9, 0.1]],
])(
  'a comparison in which "%s" flip and "%s" are critical ends as %s',
  async (flipped, critical, conclusion, rewards) => {
    const tasks = [...'xyzCDE'];
    const lab = labFor({ tasks: tasks.join(''), flips: { [SECOND_HARNESS]: flipped }, rewards });
    await lab.roll([...tasks, ...tasks].map((task) => ({ changes: [SECOND_HARNESS], task })));
    expect(await judgeTwoHarnesses({ tasks, criticalTasks: [...critical], first: [...lab.trials] }, lab)).toMatchObject(
      {
        conclusion,
      },
    );
  },
);
