import { describe, expect, test } from 'vitest';
import { textsOf } from '../../src/demo/scripted-model.js';
import {
  evolve,
  InfrastructureError,
  InputError,
  meanReward,
  measuredPolicy,
  runTrials,
  specPolicy,
  verifyRun,
} from '../../src/library/index.js';
import { DEPENDS_ON_REVERTED } from '../../src/verdict/policy.js';
import { readPolicy } from '../../src/workflows/evolve/own-policy/own-policy.js';
import { Project } from '../cli/project.js';
import { addRule, loopScript, roleOf } from '../cli/scripts.js';
import { RULES } from '../manifests/fixtures.js';
import { IS_THOROUGH } from '../support/faults.js';
import { inProject } from './fixtures.js';

const ROUND = {
  changes: [
    { id: 'A', expectedFixes: ['a'], atRisk: [] },
    { id: 'B', expectedFixes: ['b'], atRisk: [] },
    { id: 'cheat', expectedFixes: [], atRisk: [], closed: 'dropped' },
  ],
  ...{ tasks: ['a', 'b'], criticalTasks: [], k: 1, rounds: 1, roundsLeft: 0, keep: 'likely', costPercentPerPoint: 10 },
};

/** A fixes the task a. B does nothing, and cannot stand without A. */
function labWith(room = 100) {
  const lab = {
    trials: [],
    spent: 0,
    room,
    busy: 0,
    compatibleAmong: async (changes) => (changes.includes('A') ? ['A', 'B'].filter((id) => changes.includes(id)) : []),
    async roll(batch) {
      expect(++lab.busy).toBe(1);
      await Promise.resolve();
      lab.busy -= 1;
      if (lab.trials.length + batch.length > room) return undefined;
      const trials = batch.map((order) => {
        const reward = Number(order.task === 'a' && order.changes.includes('A'));
        return { ...order, status: reward ? 'pass' : 'fail', reward, tokens: 1, usd: null, result: {} };
      });
      lab.spent = lab.trials.push(...trials);
      return trials;
    },
  };
  return lab;
}

const judged = (judge, lab = labWith(), more = {}) =>
  readPolicy({ name: 'mine', judge, ...more }).own.judge(ROUND, lab);
const keep = (id: string, more = {}) => ({ id, verdict: 'keep', reason: 'It helps.', ...more });
const open = (id: string) => keep(id, { verdict: 'partial', outcome: 'open' });
const rolling = (order) => (_round, lab) => lab.roll([order]);

describe('a wrong policy is refused', () => {
  test.each([
    [{ judge() {} }, 'name is missing'],
    [{ name: 'mine' }, 'judge is missing'],
    [{ name: 'mine', judge: true }, 'judge must be a function'],
    [{ name: 'two\nlines', judge() {} }, 'one line'],
    [{ ...specPolicy, judge() {} }, 'Give yours another name'],
    ['mine', 'No policy is named mine'],
    [() => [], 'pass the function as { name, judge }'],
  ])('%j', (policy, message) => {
    expect(() => readPolicy(policy)).toThrow(message);
  });

  const endless = async (_round, lab) => {
    for (;;) await lab.roll([{ changes: [], task: 'a' }]);
  };
  const careless = async (round, lab) => (await lab.roll(Array(9).fill({ changes: [], task: round.tasks[0] }))).length;
  const effect = { score: { estimate: Number.NaN } };
  test.each([
    ['must return a list', () => {}],
    ['gave no verdict on B', () => [keep('A')]],
    ['judged C, which is not on trial', () => [keep('A'), keep('B'), keep('C')]],
    ['judged cheat, which is not on trial', () => [keep('A'), keep('B'), keep('cheat')]],
    ['judged A twice', () => [keep('A'), keep('B'), keep('A')]],
    ['verdict must be one of', () => [keep('A'), keep('B', { verdict: 'accept' })]],
    ['reason is blank', () => [keep('A'), keep('B', { reason: ' ' })]],
    ['That verdict takes kept', () => [keep('A'), keep('B', { outcome: 'refuted' })]],
    ['estimate must be number', () => [keep('A'), keep('B', { effect })]],
    ['only a policy with isPooled', () => [keep('A'), open('B')]],
    ['named unseen, which is not a training task', () => [keep('A'), keep('B', { regressions: ['unseen'] })]],
    ['unseen, which is not a training task', rolling({ changes: [], task: 'unseen' })],
    ['the change cheat, which is not on trial', rolling({ changes: ['cheat'], task: 'a' })],
    ['changes must be array', rolling({ changes: 'A', task: 'a' })],
    ['n must be >= 1', rolling({ changes: [], task: 'a', n: 0 })],
    ['goes on calling lab.roll', endless],
    ['the budget has run out', careless],
  ])('%s', async (message, judge) => {
    const error = await judged(judge, labWith(3)).catch((thrown) => thrown);

    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain('The policy "mine"');
    expect(error.message).toContain(message);
  });

  test('open changes after the last round', async () => {
    await expect(judged(() => [keep('A'), open('B')], labWith(), { isPooled: true })).rejects.toThrow(
      'roundsLeft was 0',
    );
  });
});

test('orders are numbered, completed and run a batch at a time, and the policy gets copies', async () => {
  const lab = labWith();

  const ruling = await judged(async (round, view) => {
    const orders = [[], ['B'], ['B']].map((changes) => [{ changes, task: 'a' }]);
    for (const trial of (await Promise.all(orders.map(view.roll))).flat()) trial.changes.push('edited');
    expect(view.trials[0]).not.toHaveProperty('result');
    round.tasks.push('unseen');
    return round.changes.map(({ id }) => keep(id)).reverse();
  }, lab);

  expect(lab.trials.map(({ changes, n }) => `${changes} ${n}`)).toEqual([' 1', ' 1', 'A,B 1', 'A,B 2']);
  expect(ROUND.tasks).toEqual(['a', 'b']);
  expect(ruling).toMatchObject({
    isFinal: true,
    judgements: [{ id: 'A', outcome: 'kept', fixesVerified: ['a'] }, { id: 'B' }],
  });
});

test('the baseline is there unasked, and a trial that is asked for again is counted once', async () => {
  const seen: number[][] = [];
  const look = (lab) => seen.push([lab.trials.length, lab.spent, lab.room]);

  const { judgements } = await judged(({ changes, tasks }, lab) => {
    look(lab);
    return changes.map(async ({ id }) => {
      for (const each of [[], ['A']]) expect(await runTrials(lab, { changes: each, tasks })).toHaveLength(2);
      look(lab);
      return keep(id);
    });
  });

  expect(seen.map(String)).toEqual(['2,0,100', '4,2,98', '4,2,98']);
  expect(judgements[0].counts).toMatchObject([{ task: 'a', before: { failures: 1 }, after: { passes: 1 } }]);
});

test('trials that a policy does not await leave no rejection behind', async () => {
  const hasty = ({ changes, tasks }, lab) => {
    for (const { id } of changes) void runTrials(lab, { changes: [id], tasks });
    return [];
  };

  await expect(judged(hasty)).rejects.toThrow('gave no verdict on A, B');
});

test.each([
  ['runTrials(): tasks is missing', (_round, lab) => runTrials(lab, { changes: [] })],
  ['k must be >= 1', ({ tasks }, lab) => runTrials(lab, { changes: [], tasks, k: 0 })],
  ['Await the call', ({ tasks }, lab) => meanReward(runTrials(lab, { changes: [], tasks }))],
])('a helper that is called wrongly says: %s', async (message, judge) => {
  await expect(judged(judge)).rejects.toThrow(message);
});

test('a kept change goes with a reverted one that it needs', async () => {
  const { judgements } = await judged(() => [keep('A', { verdict: 'revert' }), keep('B')]);

  expect(judgements).toMatchObject([{ outcome: 'unproven' }, { verdict: 'revert', reason: DEPENDS_ON_REVERTED }]);
});

test('when the budget runs out under runTrials, the changes are unproven', async () => {
  const { judgements } = await judged(({ tasks }, lab) => runTrials(lab, { changes: ['A'], tasks }), labWith(1));

  expect(judgements).toMatchObject(Array(2).fill({ verdict: 'revert', outcome: 'unproven', isCutShort: true }));
});

test('an outage stops the run, even if the policy catches it', async () => {
  const outage = new InfrastructureError('The server is down.');
  const lab = { ...labWith(), roll: () => Promise.reject(outage) };
  const forgiving = (_round, view) => view.roll([{ changes: [], task: 'a' }]).catch(() => [keep('A'), keep('B')]);

  await expect(judged(forgiving, lab)).rejects.toBe(outage);
});

test('a shipped policy is taken as itself, and judges the same when it is wrapped', async () => {
  expect([specPolicy, measuredPolicy].map(readPolicy)).toEqual([{ like: 'spec' }, { like: 'measured' }]);
  expect(await judged(specPolicy.judge)).toEqual(await specPolicy.judge(ROUND, labWith()));
});

test('a run under an own policy resumes only with it, and the CLI can read and deliver it', async () => {
  const project = await Project.create(['needs-a']);
  project.script = loopScript([[addRule('Know a.', 'needs-a'), addRule('Be calm.', 'needs-a')]]);
  project.git('.', 'init', '-q');
  project.git('.', 'add', 'workspace');
  project.git('.', 'commit', '-qm', 'Seed');
  const rooms: number[] = [];
  let isBroken = true;
  const policy = {
    name: 'best-alone',
    description: 'A change stays if every task passes with it alone.',
    async judge({ changes, tasks }, lab) {
      rooms.push(lab.room);
      const scores = await Promise.all(
        changes.map(({ id }) => runTrials(lab, { changes: [id], tasks }).then(meanReward)),
      );
      if (isBroken) return [];
      return changes.map(({ id }, at) => ({
        id,
        verdict: scores[at] === 1 ? 'keep' : 'revert',
        reason: `${scores[at]}.`,
      }));
    },
  };
  const options = { ...inProject(project, { iterations: 1, budget: { trials: 9 } }), skipCheck: true, adopt: false };

  await expect(evolve({ ...options, policy, run: 'r' })).rejects.toThrow('gave no verdict on ch_001, ch_002');
  const paid = project.requests.length;
  const refusal = 'The run r is judged by the policy "best-alone"';
  expect(await project.ahe('evolve')).toMatchObject({ code: 2, stderr: expect.stringContaining(refusal) });
  await expect(evolve({ ...options, run: 'r', plan: true })).rejects.toThrow(refusal);
  await expect(evolve({ ...options, run: 'r', policy: { ...policy, name: 'other' } })).rejects.toThrow(refusal);
  isBroken = false;
  const summary = await evolve({ ...options, policy });

  expect(summary).toMatchObject({
    run: 'r',
    policy: 'best-alone',
    changes: [{ verdict: 'keep' }, { verdict: 'revert' }],
  });
  expect(project.requests).toHaveLength(paid);
  const told = project.requests.filter((request) => roleOf(request) === 'evolver')[0];
  expect([...textsOf(told, 'system'), ...textsOf(told, 'user')].join()).toContain(policy.description);
  expect(await verifyRun(summary.dir, { policy })).toMatchObject({ agrees: true });
  expect(rooms).toEqual([8, 8, 8]);
  await expect(verifyRun(summary.dir)).rejects.toThrow('call verifyRun(dir, { policy })');
  expect(project.json('runs/r/iteration_001/manifest.json').verification.policy).toBe('best-alone');

  expect(await project.ahe('evolve', '--run', 'r', '--branch', 'ahe')).toMatchObject({ code: 0 });
  expect(project.git('.', 'show', `ahe:${RULES}`)).toContain('Know a.');
  expect(project.files('runs/r')).toContain('report.html');
  if (!IS_THOROUGH) return;
  expect(await project.result('status')).toMatchObject({ policy: 'best-alone', state: 'finished' });
  expect(await project.ahe('report')).toMatchObject({ code: 0 });
  await project.result('adopt');
  expect(project.read(RULES)).toContain('Know a.');
  expect(await project.ahe('validate')).toMatchObject({ code: 0 });
  expect(await project.ahe('verify-manifest')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('no pending'),
  });
});

test.runIf(IS_THOROUGH)('the measured policy gives the same verdicts when it is wrapped', async () => {
  const verdictsUnder = async (policy) => {
    const project = await Project.create(['needs-a', 'needs-b', 'easy-1', 'easy-2']);
    project.script = loopScript([
      [addRule('Know a.', 'needs-a'), addRule('Break things.', 'needs-b')],
      [addRule('Know b.', 'needs-b')],
    ]);
    const config = { iterations: 2, holdout: 0, budget: { trials: 70 } };
    const summary = await evolve({ ...inProject(project, config), skipCheck: true, policy });
    expect(await verifyRun(summary.dir, { policy })).toMatchObject({ agrees: true });
    return [summary.comparison?.on, ...summary.changes.map(({ verdict }) => verdict)];
  };

  expect(await verdictsUnder(measuredPolicy)).toEqual(['training', 'keep', 'revert', 'keep']);
  expect(await verdictsUnder({ ...measuredPolicy, name: 'wrapped' })).toEqual(['training', 'keep', 'revert', 'keep']);
});
