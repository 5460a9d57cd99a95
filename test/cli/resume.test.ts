import { appendFileSync, cpSync, existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { type Script, type ScriptRequest, serveScript } from '../../src/demo/server.js';
import { Project, taskFiles } from './project.js';
import { addRule, loopScript, roleOf } from './scripts.js';

const TASKS = ['easy-1', 'needs-a', 'needs-b'];
const SCRIPT = loopScript([
  [addRule('Be nice.', 'needs-b'), addRule('Know a.', 'needs-a')],
  [addRule('Know b.', 'needs-b')],
]);
const never = new Promise<never>(() => {});

async function create(config = {}) {
  const project = await Project.create(TASKS, { concurrency: 1, iterations: 1, ...config });
  project.script = SCRIPT;
  return project;
}

/** Starts a command and holds it at the first request that `isTime` picks. */
async function runUntil(project: Project, isTime: (request: ScriptRequest) => boolean, args = ['evolve']) {
  const reached = new Promise<void>((resolve) => {
    project.script = ((request) => {
      if (!isTime(request)) return SCRIPT(request);
      project.script = SCRIPT;
      resolve();
      return never;
    }) satisfies Script;
  });
  const running = project.start(...args);
  await Promise.race([reached, running.ended.then(({ stderr }) => Promise.reject(new Error(stderr)))]);
  return running;
}

async function stopAt(
  project: Project,
  signal: NodeJS.Signals,
  isTime: (request: ScriptRequest) => boolean,
  args?: string[],
) {
  const { child, ended } = await runUntil(project, isTime, args);
  child.kill(signal);
  return ended;
}

const mentions = (text: string) => (request: ScriptRequest) => JSON.stringify(request.messages).includes(text);
const inBaseline = mentions('Solve needs-b');
const MOMENTS = {
  'the baseline': inBaseline,
  'the analysis': (request) => roleOf(request) === 'patterns',
  'a round, between two changes': mentions('Recorded ch_001'),
  'the verification': (request) => roleOf(request) === 'agent' && inBaseline(request) && mentions('Be nice.')(request),
};

/** Three evaluations of three two-call trials, two diagnoses, the patterns, and five replies of the evolver. */
const REQUESTS_UNDISTURBED = 18 + 2 + 1 + 5;

test.each(Object.keys(MOMENTS))(
  'after a kill during %s, the same command asks only for what is missing',
  async (moment) => {
    const project = await create();
    await stopAt(project, 'SIGKILL', MOMENTS[moment]);
    const [name] = readdirSync(project.path('runs')).filter((folder) => !folder.startsWith('.'));
    appendFileSync(project.path(`runs/${name}/events.jsonl`), '{"type":"usa');
    project.write({ [`runs/${name}/workspace/.git/index.lock`]: '' });

    const { code, stdout, stderr } = await project.ahe('evolve', '--json');

    expect(code, stderr).toBe(0);
    expect(stderr).toContain(`Resuming run ${name}`);
    const summary = JSON.parse(stdout);
    expect(summary.changes.map(({ verdict }) => verdict)).toEqual(['revert', 'keep']);
    expect(project.requests).toHaveLength(REQUESTS_UNDISTURBED + 1);
    expect(project.subjects(`runs/${name}/workspace`)).toHaveLength(6);
    expect(project.read('workspace/systemprompt.md')).toContain('Know a.');
    const lines = project.read(`runs/${name}/events.jsonl`).split('\n');
    const charged = lines
      .filter((line) => line.includes('"type":"usage"'))
      .map((line) => JSON.parse(line).usage.input_tokens);
    expect(charged).toHaveLength(REQUESTS_UNDISTURBED);
    expect(summary.usage.total.input_tokens).toBe(charged.reduce((sum, tokens) => sum + tokens));
    expect(project.files('tmp')).toEqual([]);
  },
);

test('Ctrl-C exits 130 with no score, no sandbox left and the workspace untouched', async () => {
  const project = await create();
  const before = project.read('workspace/systemprompt.md');

  const { code, stdout, stderr } = await stopAt(project, 'SIGINT', MOMENTS['the verification']);

  expect({ code, stdout }).toEqual({ code: 130, stdout: '' });
  expect(stderr).toContain('run the same command to continue');
  expect(project.files('tmp')).toEqual([]);
  expect(project.read('workspace/systemprompt.md')).toBe(before);
  expect((await project.result('evolve')).final.passes).toBe(2);
  expect(project.requests).toHaveLength(REQUESTS_UNDISTURBED + 1);
});

test('an evaluation resumes too', async () => {
  const project = await create();
  await stopAt(project, 'SIGINT', inBaseline, ['eval']);
  expect(project.files('runs').filter((file) => file.endsWith('results.json'))).toEqual([]);

  expect(await project.result('eval')).toMatchObject({ passed: ['easy-1'], failed: ['needs-a', 'needs-b'] });
  expect(project.requests).toHaveLength(6 + 1);
});

test('a finished run that is named spends nothing, until more iterations are asked for', async () => {
  const project = await create({ iterations: 10 });
  const first = await project.result('evolve', '--run', 'r', '--iterations', '1');
  const model = project.env.LLM_MODEL;
  project.env.LLM_MODEL = undefined;

  const again = await project.result('evolve', '--run', 'r');
  expect({ ...again, adoption: first.adoption }).toEqual(first);
  expect(project.requests).toHaveLength(REQUESTS_UNDISTURBED);

  project.env.LLM_MODEL = model;
  const extended = await project.result('evolve', '--run', 'r', '--iterations', '2');
  expect(extended).toMatchObject({
    rounds: 2,
    seed: first.seed,
    final: { passes: 3 },
    adoption: { changes: ['ch_003'] },
  });
  expect(project.read('workspace/systemprompt.md')).toContain('Know a.\n\nKnow b.');
});

test('a run does not go on with other inputs', async () => {
  const project = await create();
  await stopAt(project, 'SIGINT', inBaseline, ['evolve', '--run', 'r']);
  project.write(taskFiles('easy-1', { 'instruction.md': 'Solve it.' }));
  const spent = project.requests.length;

  const named = await project.ahe('evolve', '--run', 'r', '-k', '2');
  expect(named.code).toBe(2);
  expect(named.stderr).toMatch(/easy-1.*k was 1 and is now 2/);
  expect(project.requests).toHaveLength(spent);

  const unnamed = await project.ahe('evolve', '--iterations', '0');
  expect(unnamed.stderr).toMatch(/unfinished run r is left as it is.*easy-1[\s\S]*Starting a new run/);
});

test('a second ahe is kept out of a run that is in use', async () => {
  const project = await create();
  const { child } = await runUntil(project, inBaseline);

  const { code, stderr } = await project.ahe('evolve');

  expect(code).toBe(2);
  expect(stderr).toContain(`in use by process ${child.pid}@`);
});

test('a change is not judged on errors, unless they outlast a resume', async () => {
  const project = await create();
  project.script = (request) => {
    const isPoisoned =
      roleOf(request) === 'agent' && mentions('Know a.')(request) && mentions('Solve needs-a')(request);
    if (isPoisoned) throw new Error('This request is refused.');
    return SCRIPT(request);
  };

  const first = await project.ahe('evolve', '--run', 'r');
  expect(first.code).toBe(3);
  expect(first.stderr).toContain('ch_002 cannot be judged yet');
  expect(existsSync(project.path('workspace/manifests'))).toBe(false);

  expect((await project.result('evolve', '--run', 'r')).changes[1]).toMatchObject({
    verdict: 'revert',
    reason: expect.stringMatching(/^Unproven/),
  });
});

test('errors cannot hide a regression', async () => {
  const project = await create({ critical_tasks: ['easy-1'] });
  project.script = (request) => {
    if (mentions('Know a.')(request) && mentions('Solve easy-1')(request)) throw new Error('This request is refused.');
    return SCRIPT(request);
  };

  const { code, stderr } = await project.ahe('evolve');

  expect([code, stderr]).toEqual([3, expect.stringContaining('errors left easy-1 unscored')]);
});

test('resuming while the server is still down decides nothing', async () => {
  const project = await create({ model: { retries: 0 } });
  await stopAt(project, 'SIGINT', MOMENTS['the verification']);
  const { OPENAI_BASE_URL } = project.env;
  const closed = await serveScript(SCRIPT);
  closed.close();
  project.env.OPENAI_BASE_URL = closed.baseUrl;

  for (const _ of [1, 2]) expect((await project.ahe('evolve')).code).toBe(3);

  project.env.OPENAI_BASE_URL = OPENAI_BASE_URL;
  expect((await project.result('evolve')).changes.map(({ verdict }) => verdict)).toEqual(['revert', 'keep']);
});

test('an evolver that the server refuses stops the run without using up a round', async () => {
  const project = await create();
  project.script = (request) => (roleOf(request) === 'evolver' ? Promise.reject(new Error('No.')) : SCRIPT(request));
  expect((await project.ahe('evolve')).code).toBe(2);

  project.script = SCRIPT;
  expect(await project.result('evolve')).toMatchObject({ rounds: 1, final: { passes: 2 } });
});

test("another workspace does not take over a run, and a named run does not need the user's", async () => {
  const project = await create();
  await stopAt(project, 'SIGINT', inBaseline, ['evolve', '--run', 'r']);
  cpSync(project.path('workspace'), project.path('other'), { recursive: true });
  project.write({ 'workspace/code_agent.yaml': 'half: [edited' });

  expect((await project.result('evolve', '--workspace', 'other', '--iterations', '0')).run).not.toBe('r');
  expect((await project.result('evolve', '--run', 'r')).adoption.status).toBe('waiting');
});
