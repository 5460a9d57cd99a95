import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfig } from '../../../src/config/config.js';
import { modelSettings } from '../../../src/config/models/models.js';
import { limitsLeft } from '../../../src/evaluation/trial/limits.js';
import { harnessId, readSnapshot } from '../../../src/harness/snapshot.js';
import { evolve, InputError, init, validate } from '../../../src/library/index.js';
import { readTasks } from '../../../src/run/preflight/tasks.js';
import { assetPath, readAsset } from '../../../src/support/assets.js';
import { taskFiles } from '../../cli/project.js';
import { folderWith } from '../../sandbox/fixtures.js';

const configIn = (cwd: string, flags = {}) => loadConfig({ cwd, flags, env: { OPENAI_API_KEY: 'sk-test-unused' } });

test("the paper preset writes the paper's set-up, and its plan is the guide's arithmetic", async () => {
  const dir = folderWith(Object.assign({}, ...Array.from({ length: 89 }, (_, n) => taskFiles(`task-${n}`))));

  const { workspace, created } = await init({ dir, preset: 'paper' });

  expect(harnessId(await readSnapshot(workspace))).toBe(harnessId(await readSnapshot(assetPath('workspace'))));
  expect(created).toContain('paper-preset.md');
  expect(await validate({ dir })).toMatchObject({ ok: true });
  const config = await configIn(dir);
  expect(config).toMatchObject({
    dataset: 'terminal-bench@2.0',
    evolver: { sees_project: false, max_tries: 0, max_commands: 0 },
  });
  expect(modelSettings(config, 'agent')).toMatchObject({ name: 'gpt-5.4', reasoningEffort: 'high' });
  expect(modelSettings(config, 'evolver')).toMatchObject({ reasoningEffort: 'xhigh', maxOutputTokens: 32_000 });
  expect(await evolve({ dir, config: { dataset: 'tasks' }, plan: true })).toMatchObject({
    ...{ policy: 'spec', tasks: 89, held_out: 0, k: 2, iterations: 10 },
    rollouts: { baseline: 178, per_round: 178, final: 0, total: 1958 },
    cap: { trials: 7298 },
  });
  expect(readFileSync(`${dir}/paper-preset.md`, 'utf8')).toMatch(/1,958.*7,298/s);
});

test("it gives the agent an hour in place of a task's own limit, in a sandbox that lasts", async () => {
  const dir = folderWith(taskFiles('short', { 'task.toml': '[agent]\ntimeout_sec = 900\n' }));
  const taskIn = async () => (await readTasks(await configIn(dir, { dataset: `${dir}/tasks` }))).tasks[0];
  const before = await taskIn();

  await init({ dir, preset: 'paper' });

  const task = await taskIn();
  expect(limitsLeft((await configIn(dir)).limits, task.agent.timeoutMs, [])).toMatchObject({
    steps: 300,
    seconds: 3600,
  });
  expect(task.environment.lifetimeMs - before.environment.lifetimeMs).toBe(2_700_000);
});

test('it completes a project that it had begun', async () => {
  const dir = folderWith();
  await init({ dir, preset: 'paper' });
  for (const file of ['ahe.yaml', 'workspace/systemprompt.md']) rmSync(`${dir}/${file}`);

  expect((await init({ dir, preset: 'paper' })).created).toEqual(['workspace/systemprompt.md', 'ahe.yaml']);
});

test('a later init does not take the name of its dataset for a folder to fill', async () => {
  const dir = folderWith();
  await init({ dir, preset: 'paper' });

  expect((await init({ dir })).created).toEqual([]);
});

test.each([
  [{}, { preset: 'papr' }, 'The presets are: paper'],
  [{}, { agent: 'codex' }, 'not --agent codex'],
  [{}, { profile: 'hermes' }, 'not --profile hermes'],
  [{ 'ahe.yaml': 'k: 3\n' }, {}, 'ahe.yaml exists'],
  [{ 'CLAUDE.md': 'Mine.' }, {}, 'CLAUDE.md is part of a harness'],
  [
    { 'workspace/systemprompt.md': `${readAsset('workspace/systemprompt.md')}More.\n` },
    {},
    'other files than the minimal seed',
  ],
  [{ 'workspace/MEMORY.md': 'Mine.' }, {}, 'other files than the minimal seed'],
])('it writes nothing in %j with %j', async (files, options, message) => {
  const dir = folderWith(files);
  const before = readdirSync(dir, { recursive: true });

  const error = await init({ dir, preset: 'paper', ...options }).catch((thrown) => thrown);

  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(message);
  expect(readdirSync(dir, { recursive: true })).toEqual(before);
});
