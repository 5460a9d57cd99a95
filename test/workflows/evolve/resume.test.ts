import { cpSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { type ScriptRequest, serveScript } from '../../../src/demo/scripted-model.js';
import { Project } from '../../cli/project.js';
import { addRule, loopScript, roleOf } from '../../cli/scripts.js';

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

/** Presses Ctrl-C at the first request that `isTime` picks. */
function interrupt(project: Project, isTime: (request: ScriptRequest) => boolean, args = ['evolve']) {
  const { child, ended } = project.start(...args);
  project.script = (request) => {
    if (!isTime(request)) return SCRIPT(request);
    project.script = SCRIPT;
    child.kill('SIGINT');
    return never;
  };
  return ended;
}

const mentions = (text: string) => (request: ScriptRequest) => JSON.stringify(request.messages).includes(text);
const inBaseline = mentions('Solve needs-b');
const inVerification = (request) => roleOf(request) === 'agent' && inBaseline(request) && mentions('Be nice.')(request);

/** Three evaluations of three two-call trials, two diagnoses, the patterns, and five replies of the evolver. */
const REQUESTS_UNDISTURBED = 18 + 2 + 1 + 5;

test('Ctrl-C exits 130 with no score, no sandbox left and the workspace untouched', async () => {
  const project = await create();
  const before = project.read('workspace/systemprompt.md');

  const { code, stdout, stderr } = await interrupt(project, inVerification);

  expect({ code, stdout }).toEqual({ code: 130, stdout: '' });
  expect(stderr).toContain('run the same command to continue');
  expect(project.files('tmp')).toEqual([]);
  expect(project.read('workspace/systemprompt.md')).toBe(before);
  expect((await project.result('evolve')).final.passes).toBe(2);
  expect(project.requests).toHaveLength(REQUESTS_UNDISTURBED + 1);
});

test('an evaluation resumes too', async () => {
  const project = await create();
  await interrupt(project, inBaseline, ['eval']);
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
  await interrupt(project, inVerification);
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
  await interrupt(project, inBaseline, ['evolve', '--run', 'r']);
  cpSync(project.path('workspace'), project.path('other'), { recursive: true });
  project.write({ 'workspace/code_agent.yaml': 'half: [edited' });

  expect((await project.result('evolve', '--workspace', 'other', '--iterations', '0')).run).not.toBe('r');
  expect((await project.result('evolve', '--run', 'r')).adoption.status).toBe('waiting');
});
