import { expect, test } from 'vitest';
import { answer, serve, stream } from '../model/server.js';
import { anthropicWire } from '../model/wires.js';
import { Project } from './project.js';

async function projectOnAnthropic(context, reply) {
  const { host } = await serve(context, 'anthropic', [stream(anthropicWire.events(reply))]);
  return Project.create(['easy-1'], { model: { api: 'anthropic', base_url: `http://${host}/v1` } });
}

test('eval and evolve report the cache hit rate', async (context) => {
  const project = await projectOnAnthropic(context, { text: 'Done.' });
  for (const command of [['eval'], ['evolve', '--iterations', '0']]) {
    const args = [...command, '--run', command[0]];
    expect((await project.ahe(...args)).stdout).toMatch(/Cache hits +40\.0% of input tokens/);
    expect((await project.result(...args)).cache_hit_rate).toBe(0.4);
  }
});

test('estimated counts give no cache hit rate', async (context) => {
  const project = await projectOnAnthropic(context, { text: 'Done.', usage: null });
  expect((await project.ahe('eval', '--run', 'r')).stdout).toMatch(/Spent +an estimated.*\nFiles/);
  expect((await project.result('eval', '--run', 'r')).cache_hit_rate).toBeNull();
});

test('doctor calls each fallback, also when the main model fails', async (context) => {
  const { host } = await serve(context, 'chat', [answer(503, 'Down')]);
  const project = await Project.create(['easy-1']);
  const spare = { name: 'spare', base_url: project.env.OPENAI_BASE_URL };
  project.configure({ model: { base_url: `http://${host}/v1`, fallbacks: [spare, 'small'] } });
  expect((await project.ahe('doctor')).stdout).toMatch(
    /failed +model .*\nok +fallback +spare .*\nfailed +fallback .*Down/,
  );
});

test("the budget of ahe run needs each fallback's price", async () => {
  const project = await Project.create([], { model: { price: { input: 1, output: 1 }, fallbacks: ['small'] } });
  const { code, stderr } = await project.ahe('run', 'Go.', '--budget-usd', '1');
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('Set model.fallbacks[0].price') });
});

test("permissions, hooks and the window are a run's inputs, and the permission mode is not", async () => {
  const project = await Project.create(['easy-1']);
  const again = (config) => {
    project.configure(config);
    return project.ahe('eval', '--run', 'r');
  };
  await again({});
  expect((await again({ permissions: { mode: 'plan' } })).stderr).toContain('stored results');
  const { code, stderr } = await again({
    permissions: { deny: ['shell'] },
    hooks: { stop: [{ command: 'true' }] },
    model: { context_tokens: 9000 },
  });
  expect(code).toBe(2);
  for (const change of ['permissions was unset', 'hooks was unset', '"context_tokens":9000'])
    expect(stderr).toContain(change);
});

test("doctor calls an external agent's model in the debugger's protocol too", async (context) => {
  const replies = [stream(anthropicWire.events({ text: 'Done.' })), answer(404, 'Not Found')];
  const { host } = await serve(context, 'anthropic', replies);
  const project = await Project.create(['easy-1'], { agent: 'claude-code', model: { base_url: `http://${host}/v1` } });
  expect((await project.ahe('doctor')).stdout).toMatch(/ok +model .*\nfailed +debugger .*model\.api/);
});

test("doctor names an external agent's version, and does not blame model.api for its protocol", async (context) => {
  const { host } = await serve(context, 'responses', [answer(404, 'Not Found')]);
  const project = await Project.create(['easy-1'], { agent: 'codex', model: { base_url: `http://${host}/v1` } });
  const { stdout } = await project.ahe('doctor');
  expect(stdout).toMatch(/ok +agent +codex \d.*\nfailed +model .*Responses API, which this agent needs/);
  expect(stdout).not.toContain('model.api');
});

test('compare does not take a run for an empty harness of an external agent', async () => {
  const project = await Project.create(['easy-1']);
  await project.ahe('eval', '--run', 'r', '--agent', 'nop', '-k', '1');
  const { code, stderr } = await project.ahe('compare', 'runs/r', 'workspace', '--agent', 'codex');
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('runs/r is a run, not a harness') });
});
