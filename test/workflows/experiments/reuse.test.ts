import { cpSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Project, taskFiles } from '../../cli/project.js';
import { addRule, loopScript } from '../../cli/scripts.js';
import { IS_THOROUGH } from '../../support/faults.js';

const PRICED = { model: { price: { input: 100, output: 100 } } };

/** The seed is on `main`, and passes `easy-1` but not `needs-a`. */
async function committedProject(config = {}) {
  const project = await Project.create(['easy-1', 'needs-a'], config);
  project.script = loopScript([]);
  project.git('.', 'init', '-b', 'main');
  project.git('.', 'add', 'workspace');
  project.git('.', 'commit', '-m', 'Seed');
  return project;
}

/** Makes the workspace that of `main`, with one more rule. */
function propose(project: Project, rule: string) {
  const seed = project.git('.', 'show', 'main:workspace/systemprompt.md');
  project.write({ 'workspace/systemprompt.md': `${seed}\n${rule}\n` });
}

/** With a run `base` that evaluated `main`, and a change in the workspace. */
async function evaluatedProject(config = {}) {
  const project = await committedProject(config);
  await project.result('eval', '--run', 'base');
  propose(project, 'Be nice.');
  return project;
}

const compare = (project: Project, ...flags: string[]) => project.result('compare', 'main', '.', ...flags);
const plan = (project: Project, ...flags: string[]) => compare(project, '--plan', ...flags);

function resultFiles(project: Project, run: string): string[] {
  const folder = `runs/${run}/trials`;
  return project.files(folder).flatMap((file) => (file.endsWith('/result.json') ? `${folder}/${file}` : []));
}

const trialsIn = (project: Project, run: string) => resultFiles(project, run).map((file) => project.json(file));

function editTrials(project: Project, run: string, edit: (trial) => object | false) {
  for (const file of resultFiles(project, run))
    project.write({ [file]: JSON.stringify({ ...project.json(file), ...edit(project.json(file)) }) });
}

test('a second pull request pays for its own side, and for no follow-up trial of the first', async () => {
  const project = await committedProject({ k: 2, ...PRICED });
  propose(project, 'Know a.');
  const first = await compare(project, '--run', 'first');
  const baseline = first.before.harness;
  expect(first.reused).toBeUndefined();
  expect(trialsIn(project, 'first').some(({ harness, n }) => harness === baseline && n > 2)).toBe(true);
  propose(project, 'Be nice.');
  project.requests.length = 0;

  const planned = await plan(project);
  expect([project.requests, readdirSync(project.path('runs'))]).toEqual([[], ['first']]);
  const second = await compare(project, '--run', 'second');

  expect(planned).toMatchObject({ reused: { a: 4, b: 0 }, rollouts: { a: 0, b: 4, total: 4 }, based_on: ['first'] });
  expect(planned.estimated_usd).toBeCloseTo(first.before.usage.cost_usd);
  expect(second).toMatchObject({ before: first.before, reused: { trials: 4, runs: ['first'] } });
  expect(second.cost.estimate).toBeCloseTo(second.after.usage.cost_usd / first.before.usage.cost_usd - 1);
  const bought = trialsIn(project, 'second').filter(({ reused_from }) => !reused_from);
  expect(bought.filter(({ harness, n }) => harness === baseline && n <= 2)).toEqual([]);
  expect([second.trials, project.requests.length]).toEqual([bought.length, 2 * bought.length]);
  expect(second.usage.cost_usd).toBeCloseTo(bought.reduce((sum, { usage }) => sum + usage.cost_usd, 0));

  rmSync(project.path('runs/first'), { recursive: true });
  const { trajectory } = await project.result('replay', `trace://${baseline}/needs-a/1`, '--run', 'second');
  expect(JSON.stringify(trajectory)).toContain('echo wrong');
  expect(await project.result('report', 'second')).toMatchObject({ traces: 4 + bought.length });
  expect((await plan(project)).reused).toMatchObject({ a: 4, b: 4, runs: ['first', 'second'] });
});

test.runIf(IS_THOROUGH)('the age of reused trials is stated in every format', async () => {
  const project = await evaluatedProject();
  const started_at = new Date(Date.now() - 12 * 86_400_000).toISOString();
  editTrials(project, 'base', ({ task }) => task === 'needs-a' && { started_at });
  const age = `the oldest 12 days old (${started_at.slice(0, 10)})`;
  const printed = async (...flags: string[]) => (await project.ahe('compare', 'main', '.', ...flags)).stdout;

  expect(await printed('--plan')).toContain(`2 trials of the baseline from base, ${age}`);
  expect(await printed('--plan', '--markdown')).toContain(`- Reused: 2 trials of the baseline from \`base\`, ${age}`);
  expect(await printed('--run', 'r')).toContain(`2 trials of the baseline from base, ${age}`);
  expect(await printed('--run', 'r', '--markdown')).toContain(`2 trials of the baseline from \`base\`, ${age}`);
  expect((await compare(project, '--run', 'r')).reused).toMatchObject({
    age_days: expect.closeTo(12, 1),
    oldest_started_at: started_at,
  });
});

test.runIf(IS_THOROUGH)(
  'a resumed run keeps its choice, whatever becomes of other runs, and --fresh does not resume it',
  async () => {
    const project = await evaluatedProject();
    const stopped = (...flags: string[]) => project.ahe('compare', 'main', '.', '--budget-trials', '1', ...flags);
    expect(await plan(project, '--budget-trials', '1')).toMatchObject({ is_affordable: false, limited_by: 'trials' });
    expect(await plan(project, '--budget-trials', '2')).toMatchObject({ is_affordable: true, limited_by: 'trials' });
    expect((await stopped('--run', 'reusing')).code).toBe(3);

    expect(await stopped('--run', 'reusing', '--fresh')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--fresh asks for new ones'),
    });
    expect((await stopped('--fresh')).stderr).toContain('The run reusing is left as it is');
    expect(await plan(project)).toMatchObject({ continues: { trials: 0 }, rollouts: { a: 2, b: 2 } });
    const fresh = await compare(project);
    expect(fresh.reused).toBeUndefined();
    expect((await plan(project, '--run', 'next')).reused.runs).toEqual([fresh.run]);

    rmSync(project.path('runs/base'), { recursive: true });
    expect((await compare(project, '--run', 'reusing')).reused).toMatchObject({ a: 2, b: 0, runs: ['base'] });
  },
);

test('a copy that a kill cut short is made again', async () => {
  const project = await evaluatedProject();
  await project.ahe('compare', 'main', '.', '--budget-trials', '1', '--run', 'r');
  cpSync(project.path('runs/r/trials'), project.path('runs/r/trials.partial'), { recursive: true });
  project.write({ 'runs/r/trials.partial/stale/easy-1/1/result.json': '{' });
  rmSync(project.path('runs/r/trials'), { recursive: true });

  expect((await compare(project, '--run', 'r')).reused.trials).toBe(2);
  expect(existsSync(project.path('runs/r/trials/stale'))).toBe(false);
});

test('trials are reused only under the same settings', async () => {
  const project = await committedProject();
  project.write({ 'tasks/easy-1/task.toml': '[environment.env]\nMODE = "${MODE:-plain}"\n' });
  await project.result('eval', '--run', 'base');
  propose(project, 'Be nice.');
  const skippedWith = async (config: object) => {
    project.configure(config);
    const { reused, skipped_runs } = await plan(project);
    return reused ? 'reused' : skipped_runs[0].reason;
  };
  project.env.OPENAI_API_KEY = 'sk-test-another-key-0123456789';

  expect(await skippedWith({ concurrency: 1, budget: { trials: 9 }, model: { retries: 1 } })).toBe('reused');
  for (const config of [
    { model: { name: 'another' } },
    { model: { temperature: 1 } },
    { model: { base_url: `${project.env.OPENAI_BASE_URL}/another` } },
    PRICED,
    { limits: { steps: 5 } },
    { permissions: { deny: ['write'] } },
    { sandbox: 'bubblewrap' },
  ])
    expect(await skippedWith(config), JSON.stringify(config)).toBe('other_settings');
  project.env.MODE = 'strict';
  expect(await skippedWith({})).toBe('other_settings');
  delete project.env.MODE;
  // As the first release stored them, which did not put the harness in place in a checkout.
  editTrials(project, 'base', () => ({ settings_hash: undefined }));
  expect(await skippedWith({})).toBe('other_settings');
});

test('only the trials of new and edited tasks, and those that a higher k adds, are bought', async () => {
  const project = await evaluatedProject();
  project.write({ ...taskFiles('easy-2'), 'tasks/easy-1/instruction.md': 'Solve easy-1, please.' });

  expect(await plan(project, '-k', '2')).toMatchObject({ reused: { a: 1 }, rollouts: { a: 5, b: 6 } });
});

describe('no trial is taken for its outcome:', () => {
  test('not those of a harness that was proposed or merged on their strength', async () => {
    const project = await committedProject();
    propose(project, 'Be nice.');
    await project.result('eval', '--run', 'tried');
    expect(await plan(project)).toMatchObject({
      rollouts: { total: 4 },
      skipped_runs: [{ run: 'tried', side: 'b', reason: 'challenger' }],
    });
    rmSync(project.path('runs/tried'), { recursive: true });

    await compare(project, '--run', 'gate');
    project.git('.', 'commit', '-am', 'Merge');
    propose(project, 'Be kind.');
    expect(await plan(project)).toMatchObject({
      rollouts: { total: 4 },
      skipped_runs: [{ run: 'gate', side: 'a', reason: 'challenger' }],
    });
  });

  test('not those by which evolve kept a change', async () => {
    const project = await committedProject();
    project.script = loopScript([[addRule('Know a.', 'needs-a')]]);
    await project.result('evolve', '--iterations', '1');

    expect(await plan(project)).toMatchObject({
      rollouts: { total: 4 },
      skipped_runs: ['a', 'b'].map((side) => ({ side, reason: 'other_command' })),
    });
  });

  test('not a second try at the tasks that failed, nor the first try once only they are compared', async () => {
    const project = await committedProject();
    await project.result('eval', '--run', 'base');
    await project.result('eval', '--run', 'again', '--task', 'needs-a', '-k', '2');
    propose(project, 'Be nice.');

    expect((await plan(project, '-k', '2')).reused).toMatchObject({ trials: 2, runs: ['base'] });
    expect(await plan(project, '--task', 'easy-1')).toMatchObject({
      rollouts: { total: 2 },
      skipped_runs: [{ run: 'base', reason: 'tasks_dropped' }],
    });
  });

  test('not the part of a run that was cut short or damaged', async () => {
    const project = await evaluatedProject();
    const [file] = resultFiles(project, 'base');
    const whole = project.read(file);
    const skipped = { rollouts: { total: 4 }, skipped_runs: [{ run: 'base', reason: 'incomplete' }] };

    rmSync(project.path(file));
    expect(await plan(project)).toMatchObject(skipped);
    project.write({ [file]: '{' });
    expect(await plan(project)).toMatchObject(skipped);
    project.write({ [file]: whole });
    rmSync(project.path(file.replace('result.json', 'agent')), { recursive: true });
    expect(await plan(project)).toMatchObject(skipped);
  });

  test('the newest run is taken whether it did better or worse, and its errors are bought again', async () => {
    const project = await committedProject();
    for (const run of ['older', 'newer']) await project.result('eval', '--run', run);
    propose(project, 'Be nice.');

    for (const status of ['pass', 'fail']) {
      editTrials(project, 'newer', () => ({ status }));
      expect((await plan(project)).reused).toMatchObject({ trials: 2, runs: ['newer'] });
    }
    editTrials(project, 'newer', ({ task }) => task === 'easy-1' && { status: 'error', cause: 'provider' });
    expect(await compare(project)).toMatchObject({
      before: { passes: 1, errors: 0 },
      reused: { trials: 1, runs: ['newer'] },
    });
  });
});
