import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Project } from '../../cli/project.js';
import { addRule, loopScript, roleOf } from '../../cli/scripts.js';
import { IS_THOROUGH } from '../../support/faults.js';

const PRICED = { model: { price: { input: 100, output: 100 } } };

async function twoFixes(config = {}) {
  const project = await Project.create(['easy-1', 'needs-a', 'needs-b'], { policy: 'measured', ...config });
  project.script = loopScript([[addRule('Know a.', 'needs-a')], [addRule('Know b.', 'needs-b')]]);
  return project;
}

test('a trial budget leaves room for the final comparison, lasts over resumes, and can be raised', async () => {
  const project = await twoFixes();

  // The baseline, one trial of each task with the change, and the final comparison.
  const first = await project.result('evolve', '--run', 'r', '--budget-trials', '12');
  expect(first).toMatchObject({ stop: 'budget', rounds: 1, comparison: { final: { passes: 2 } } });
  expect(first.trials).toBeLessThanOrEqual(12);
  expect((await project.result('evolve', '--run', 'r', '--plan')).rollouts).toMatchObject({ baseline: 0, final: 3 });

  project.requests.length = 0;
  const { stdout } = await project.ahe('evolve', '--run', 'r', '--iterations', '20');
  expect([stdout, project.requests]).toEqual([expect.stringContaining('with --run r and a higher budget'), []]);
  expect(await project.result('evolve', '--run', 'r', '--budget-trials', '60')).toMatchObject({
    stop: 'nothing_to_fix',
    changes: [{ outcome: 'kept' }, { outcome: 'kept' }],
  });
});

test('a dollar budget counts all three agents, and changes that it cannot try wait for a higher one', async () => {
  const project = await twoFixes({ ...PRICED, iterations: 1 });
  const { seed } = await project.result('evolve', '--run', 'whole', '--no-adopt');
  const [firstRound] = project.read('runs/whole/events.jsonl').split('"change_judged"');
  const advice = [...firstRound.matchAll(/"role":"(?:debugger|evolver)".*"cost_usd":([\d.]+)/g)];
  const trial = seed.usage.cost_usd / seed.trials;
  // The baseline, the final comparison with its margin, and not quite a trial of each task.
  const tooLow = advice.reduce((sum, [, cost]) => sum + Number(cost), 13 * trial);
  const limit = tooLow + 16 * trial;

  const first = await project.result('evolve', '--run', 'r', '--budget-usd', String(tooLow));
  project.requests.length = 0;
  const second = await project.result('evolve', '--run', 'r', '--budget-usd', String(limit));

  expect(first).toMatchObject({ stop: 'budget', rounds: 0, trials: 3 });
  expect(second).toMatchObject({ rounds: 1, comparison: { final: { passes: 2 } } });
  expect(second.usage.total.cost_usd).toBeLessThanOrEqual(limit);
  expect(roleOf(project.requests[0]), 'the changes are not paid for again').toBe('agent');
});

test('a time budget stops a run', async () => {
  const project = await twoFixes();
  const { script } = project;
  project.script = (request) => setTimeout(200).then(() => script(request));

  expect(await project.ahe('evolve', '--budget-minutes', '0.002')).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/The budget of .* minutes does not cover/),
  });
});

test('--plan spends and writes nothing, and takes its price from an earlier run', async () => {
  const project = await twoFixes(PRICED);

  const plan = await project.result('evolve', '--plan', '--budget-trials', '16');
  expect(plan).toMatchObject({ limited_by: 'trials', rollouts: { baseline: 3, final: 6, total: 16 } });
  expect(plan.rounds_affordable).toBeLessThan(10);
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

test.runIf(IS_THOROUGH)('a budget that is raised in the middle of a round reaches that round', async () => {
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

test("an assumed trial is priced with the cache, and with the harness's tokens on each call", async () => {
  const project = await twoFixes({ model: { price: { input: 10, cached_input: 1, output: 0 } } });
  const trial = async () => (await project.result('evolve', '--plan')).per_rollout;
  const before = await trial();
  project.write({
    'workspace/systemprompt.md': `${'Be good.'.repeat(5000)}${project.read('workspace/systemprompt.md')}`,
  });

  const after = await trial();

  expect(before.usd).toBeCloseTo(0.3 + 0.27 + (before.assumed.harness_tokens * 29) / 1e6, 6);
  expect(after.assumed.harness_tokens - before.assumed.harness_tokens).toBe(10_000);
  expect(after.usd - before.usd).toBeCloseTo(0.1 + 0.19, 6);
});

test.each(['evolve', 'prune'])('the plan of %s says that one task tells little about others', async (command) => {
  const plan = async (tasks: string[]) => {
    const project = await Project.create(tasks, { policy: 'measured' });
    return (await project.ahe(command, '--plan')).stdout.replace(/\s+/g, ' ');
  };
  expect(await plan(['easy-1'])).toContain('only 1 training task says little about other tasks');
  expect(await plan([1, 2, 3, 4, 5].map((n) => `easy-${n}`))).toMatch(/^(?!.*says little).*Nothing was spent/);
});
