import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { callTool } from '../../src/demo/scripted-model.js';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { publishedSchemas } from '../../src/workflows/project/schemas.js';
import { Project, taskFiles } from './project.js';
import { loopScript } from './scripts.js';

test('eval scores the workspace, the oracle and nop, the last two with no model', async () => {
  const project = await Project.create(['easy-1', 'needs-a'], { k: 2 });
  project.script = loopScript([]);

  const own = await project.result('eval', '--run', 'own');
  expect(own).toMatchObject({
    score: { passes: 2, trials: 4 },
    problems: [{ task: 'needs-a', trace: expect.stringMatching(/^trace:/) }],
  });
  expect(project.json('runs/own/results.json')).toMatchObject({ passed: ['easy-1'], failed: ['needs-a'] });
  expect(await project.result('eval', '--run', 'own')).toMatchObject({ score: own.score });
  expect(project.requests).toHaveLength(8);

  project.env.LLM_MODEL = undefined;
  expect((await project.ahe('eval', '--agent', 'oracle')).stdout).toContain('2/2 pass');
  expect(await project.result('eval', '--agent', 'nop', '--task', 'easy-*')).toMatchObject({
    passed: [],
    failed: ['easy-1'],
  });
});

test('tasks new makes a task that tasks check accepts, and check exits 1 on a faulty one', async () => {
  const project = await Project.create([]);
  await project.result('tasks', 'new', 'fresh');
  expect((await project.result('tasks', 'check')).tasks).toMatchObject([{ task: 'fresh', status: 'ok' }]);
  expect((await project.ahe('tasks', 'new', 'fresh')).code).toBe(2);

  project.write(taskFiles('silent', { 'tests/test.sh': 'true' }));
  project.write(taskFiles('free', { 'tests/test.sh': 'echo 1 > "$AHE_LOGS/verifier/reward.txt"' }));
  const { code, stdout } = await project.ahe('tasks', 'check');

  expect(code).toBe(1);
  expect(stdout).toMatch(/broken silent[\s\S]*Add this line[\s\S]*trivial free[\s\S]*1 ok, 1 broken, 1 trivial/);
});

test('evolve can skip the check or a broken task', async () => {
  const project = await Project.create(['easy-1'], { iterations: 0 });
  project.script = loopScript([]);
  project.checksTasks = true;
  project.write(taskFiles('bad', { 'solution/solve.sh': 'true' }));

  expect((await project.result('evolve', '--skip-check')).tasks).toBe(2);
  expect((await project.result('evolve', '--exclude-task', 'bad')).tasks).toBe(1);
});

test('doctor passes a sound project, and names every fault of an unsound one', async () => {
  const project = await Project.create(['easy-1']);
  project.script = () => callTool('ping', {});
  expect((await project.result('doctor')).checks).toContainEqual({
    check: 'model',
    status: 'ok',
    detail: expect.stringContaining('calls tools'),
  });

  project.script = () => Promise.reject(new Error('No thanks.'));
  project.write({ 'workspace/systemprompt.md': '' });
  const { code, stdout } = await project.ahe('doctor');

  expect(code).toBe(1);
  expect(stdout).toMatch(/failed +workspace[\s\S]*ok +dataset[\s\S]*failed +model.*No thanks/);
});

test('clean removes what a killed run left, and keeps the run', async () => {
  const project = await Project.create(['easy-1']);
  const { child, ended } = project.start('evolve', '--run', 'r');
  project.script = () => new Promise(() => child.kill('SIGKILL'));
  await ended;
  expect(readdirSync(project.path('tmp'))).not.toEqual([]);

  expect((await project.result('clean', '--sandbox', 'process')).removed.length).toBeGreaterThan(1);

  expect(project.files('tmp')).toEqual([]);
  expect(readdirSync(project.path('runs'))).toEqual(['r']);
});

test("demo gives four changes four verdicts, says that it is scripted, and leaves the user's project alone", async () => {
  const project = await Project.create([]);
  project.write({ 'ahe.yaml': 'not: [valid' });

  const { code, stdout, stderr } = await project.ahe('demo', '--sandbox', 'process', '--json');

  expect(code, stderr).toBe(0);
  const summary = JSON.parse(stdout);
  expect(summary).toMatchObject({
    scripted: true,
    notice: expect.stringMatching(/scripted/),
    policy: 'measured',
    comparison: { conclusion: 'gain', seed: { passes: 6 }, final: { passes: 18 } },
  });
  expect(summary.changes).toMatchObject([
    { verdict: 'keep', confidence: 'proven' },
    { outcome: 'refuted', reason: expect.stringMatching(/Regressed: .*resolve-gateway-limits/) },
    { verdict: 'keep', confidence: 'likely' },
    { verdict: 'revert', fired: { trials: 0 } },
  ]);
  expect(summary.changes.flatMap(({ earlier_verdicts = [] }) => earlier_verdicts)).not.toEqual([]);
  expect(stderr).toContain('Baseline: 6 of 20 trials passed');
  expect(stderr).not.toMatch(/\[\d+\/\d+\]/);
  expect(project.requests).toEqual([]);
  expect(existsSync(project.path('workspace/manifests'))).toBe(false);
});

test('schemas/ is what `npm run generate` would write', () => {
  const stored = readdirSync(assetPath('schemas')).map((file) => [file, readAsset(`schemas/${file}`)]);
  expect(Object.fromEntries(stored)).toEqual(Object.fromEntries(publishedSchemas()));
});
