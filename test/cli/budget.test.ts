import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Project } from './project.js';
import { addRule, loopScript, roleOf } from './scripts.js';

const PRICED = { model: { price: { input: 100, output: 100 } } };

async function twoFixes(config = {}) {
  const project = await Project.create(['easy-1', 'needs-a', 'needs-b'], { policy: 'measured', ...config });
  project.script = loopScript([[addRule('Know a.', 'needs-a')], [addRule('Know b.', 'needs-b')]]);
  return project;
}

test('a trial budget leaves room for the final comparison, lasts over resumes, and can be raised', async () => {
  const project = await twoFixes();

  const first = await project.result('evolve', '--run', 'r', '--budget-trials', '22');
  expect(first).toMatchObject({ stop: 'budget', rounds: 1, comparison: { final: { passes: 2 } } });
  expect(first.trials).toBeLessThanOrEqual(22);
  expect((await project.ahe('evolve', '--run', 'r')).stdout).toContain('with --run r and a higher budget');
  expect((await project.result('evolve', '--run', 'r', '--plan')).rollouts).toMatchObject({ baseline: 0, final: 3 });

  expect(await project.result('evolve', '--run', 'r', '--iterations', '20')).toMatchObject({
    stop: 'budget',
    trials: first.trials,
  });
  expect(await project.result('evolve', '--run', 'r', '--budget-trials', '60')).toMatchObject({
    stop: 'nothing_to_fix',
    rounds: 2,
  });
});

test('a dollar budget counts all three agents', async () => {
  const project = await twoFixes(PRICED);
  const { usage } = await project.result('evolve', '--run', 'whole', '--no-adopt');
  const limit = usage.total.cost_usd * 0.7;
  expect(limit).toBeGreaterThan(usage.agent.cost_usd);

  const summary = await project.result('evolve', '--budget-usd', String(limit));

  expect(summary).toMatchObject({ stop: 'budget', rounds: 1, comparison: { final: { passes: 2 } } });
  expect(summary.usage.total.cost_usd).toBeLessThanOrEqual(limit);
});

test('a time budget stops a run', async () => {
  const project = await twoFixes();
  const { script } = project;
  project.script = (request) => setTimeout(200).then(() => script(request));

  expect((await project.ahe('evolve', '--budget-minutes', '0.002')).stdout).toMatch(
    /after 0 rounds: it reached its budget[\s\S]*not run, as no change was kept/,
  );
});

test('a dollar budget with no price is refused', async () => {
  const project = await twoFixes();
  expect(await project.ahe('evolve', '--budget-usd', '5')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('price'),
  });
  expect(project.requests).toEqual([]);
});

test('--plan spends and writes nothing, and takes its price from an earlier run', async () => {
  const project = await twoFixes(PRICED);

  const plan = await project.result('evolve', '--plan', '--budget-trials', '130');
  expect(plan).toMatchObject({ rounds_affordable: 2, limited_by: 'trials', rollouts: { baseline: 3, final: 6 } });
  expect(await project.result('evolve', '--plan', '--budget-trials', '30')).toMatchObject({
    rollouts: { short_round: 21, total: 30 },
  });
  expect((await project.ahe('evolve', '--plan', '--budget-trials', '2')).stdout).toContain('more than the budget');
  expect((await project.ahe('evolve', '--plan')).stdout).toMatch(
    /Affordable +10 of 10 rounds[\s\S]*Detectable[\s\S]*assumed/,
  );
  expect([project.requests, existsSync(project.path('runs'))]).toEqual([[], false]);

  const { usage } = await project.result('eval', '--run', 'e');
  expect(await project.result('evolve', '--plan')).toMatchObject({
    based_on: 'e',
    per_rollout: { usd: expect.closeTo(usage.cost_usd / 3) },
  });
});

test('changes that the budget cannot try wait for a higher one, and are not paid for again', async () => {
  const project = await twoFixes({ ...PRICED, iterations: 1 });
  const { usage, seed } = await project.result('evolve', '--run', 'whole', '--no-adopt');
  const tooFewTrials = (seed.usage.cost_usd / seed.trials) * 14;
  const limit = usage.debugger.cost_usd + usage.evolver.cost_usd + tooFewTrials;

  const first = await project.result('evolve', '--run', 'r', '--budget-usd', String(limit));
  const second = await project.result('evolve', '--run', 'r', '--budget-usd', '100');

  expect(first).toMatchObject({ stop: 'budget', rounds: 0, trials: 3 });
  expect(second).toMatchObject({ changes: [{ outcome: 'kept' }], usage: { evolver: first.usage.evolver } });
});

test('a budget that is raised in the middle of a round reaches that round', async () => {
  const project = await twoFixes({ iterations: 1 });
  const script = loopScript([[addRule('Know a.', 'needs-a'), addRule('Know b.', 'needs-b')]]);
  const { child, ended } = project.start('evolve', '--budget-trials', '18');
  project.script = (request) => {
    if (roleOf(request) === 'agent' && JSON.stringify(request).includes('Know a.')) child.kill('SIGKILL');
    return script(request);
  };
  await ended;

  expect(await project.result('evolve', '--budget-trials', '60')).toMatchObject({
    changes: [{ outcome: 'kept' }, { outcome: 'kept' }],
  });
});
