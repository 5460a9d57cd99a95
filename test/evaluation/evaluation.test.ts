import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadHarness } from '../../src/agent/agent.js';
import { trialRequestsFor } from '../../src/evaluation/evaluation.js';
import { harnessSolver, nop } from '../../src/evaluation/solvers.js';
import { resultsOf, resultsSchema, scoreOf } from '../../src/evaluation/store/results.js';
import { linkTo } from '../../src/evaluation/store/store.js';
import { ModelError } from '../../src/model/model.js';
import { InfrastructureError, InputError } from '../../src/support/errors.js';
import { Schema } from '../../src/support/formats/schema.js';
import { registering, scriptedModel, withMiddleware } from '../agent/fixtures.js';
import { tasksNamed, taskWith } from '../dataset/fixtures.js';
import { answer, serve } from '../model/server.js';
import { dockerfile, ownBackend } from '../sandbox/fixtures.js';
import { agentOn, filesIn, modelPlaying, PING, SOLVE, useEvaluation } from './fixtures.js';

const { open } = useEvaluation('process');

const failWith = (kind: ModelError['kind']) => () => Promise.reject(new ModelError(kind, `it is ${kind}`));
const DOWN = failWith('unavailable');
const solver = () => modelPlaying(() => [SOLVE]);
const statusesOf = (results: { status: string }[]) => results.map(({ status }) => status);

describe('stored trials', () => {
  it('are not run again, whether they passed or failed', async () => {
    const tasks = await tasksNamed('easy', 'hard');
    const model = modelPlaying((task) => (task === 'easy' ? [SOLVE] : []));
    const { run, dir } = open();
    const first = await run(agentOn(model), tasks);
    const resumed = open({ dir });
    expect(await resumed.run(agentOn(model), tasks)).toEqual(first);
    expect(resumed.sandboxes).toEqual([]);

    const more = await resumed.run(agentOn(model), tasks, 2);
    expect(more.map(({ task, n, status }) => `${task} ${n} ${status}`)).toEqual([
      'easy 1 pass',
      'hard 1 fail',
      'easy 2 pass',
      'hard 2 fail',
    ]);
    expect(model.conversations).toHaveLength(4);
    expect(resumed.eventsOf('batch_started')).toMatchObject([{ trials: 4, stored: 2, stored_passes: 1 }]);
  });

  it('are paid for once when a batch asks for one twice', async () => {
    const model = solver();
    const orders = trialRequestsFor(agentOn(model), [await taskWith()], 1);
    const [one, other] = await open({ concurrency: 2 }).evaluator.run('Test', [...orders, ...orders]);
    expect(other).toEqual(one);
    expect(model.conversations).toHaveLength(1);
  });

  it('do not exist until their result does, and are never guessed at when it is damaged', async () => {
    const tasks = [await taskWith()];
    const { run, store, sandboxes } = open();
    const [result] = await run(nop, tasks);
    const file = path.join(store.folderOf(linkTo(result)), 'result.json');
    rmSync(file);
    await run(nop, tasks);
    expect(sandboxes).toHaveLength(2);
    writeFileSync(file, '{"status": "pa');
    await expect(run(nop, tasks)).rejects.toThrow(`${file} is damaged`);
  });

  it('give no score when only some have finished, and the rest run on a resume', async () => {
    const tasks = await tasksNamed('a', 'b', 'c');
    const stop = new AbortController();
    const interrupt = () => {
      stop.abort(new Error('interrupted'));
      return SOLVE;
    };
    const { run, dir, store, eventsOf } = open({ signal: stop.signal });
    const interrupted = modelPlaying((task) => [task === 'b' ? interrupt : SOLVE]);
    await expect(run(agentOn(interrupted), tasks)).rejects.toThrow('interrupted');
    expect(eventsOf('batch_finished')).toEqual([]);
    expect(Object.keys(filesIn(store.dir)).filter((file) => file.endsWith('result.json'))).toHaveLength(1);

    const model = solver();
    expect(statusesOf(await open({ dir }).run(agentOn(model), tasks))).toEqual(['pass', 'pass', 'pass']);
    expect(model.conversations).toEqual(['b', 'c']);
  });

  it('have distinct, safe folders whatever their names, and the true name in every report', async () => {
    const long = 'x'.repeat(300);
    const names = ['org/task', 'org task', 'org-task', 'Org-Task', '..', '任务', '課題', `${long}1`, `${long}2`];
    const { run, store, dir, eventsOf } = open({ concurrency: 3 });
    const trials = await run(nop, await tasksNamed(...names));
    const results = resultsOf(trials, store, dir);
    expect(results.failed).toEqual(names);
    expect(eventsOf('trial_finished').map(({ task }) => task)).toEqual(expect.arrayContaining(names));
    expect(new Set(Object.values(results.traces).map((file) => file.toLowerCase())).size).toBe(names.length);
    for (const [name, file] of Object.entries(results.traces)) {
      expect(file).toMatch(/^trials\/nop\/\w[\w-]{0,63}\/1\/agent\/trajectory\.json$/);
      expect(JSON.parse(readFileSync(path.join(dir, file, '../../result.json'), 'utf8')).task).toBe(name);
    }
  });
});

describe('failures', () => {
  it('include a harness crash, which costs only its own trial', async () => {
    const crashing = `export default { beforeFinish(_, ctx) { if (ctx.instruction === 'b') throw new Error('boom'); } };`;
    const harness = await loadHarness(withMiddleware({ crashing }));
    const model = solver();
    const results = await open({ concurrency: 3 }).run(harnessSolver(harness, model), await tasksNamed('a', 'b', 'c'));
    expect(statusesOf(results)).toEqual(['pass', 'fail', 'pass']);
    expect(results[1]).toMatchObject({ ending: 'harness_crash', reason: expect.stringMatching(/crashed.*boom/s) });
    expect(model.conversations).toHaveLength(3);
  });

  it('include a full context window, after which the tests still run', async () => {
    const model = modelPlaying((task) => [...(task === 'late' ? [SOLVE] : []), failWith('context_length')]);
    expect(await open().run(agentOn(model), await tasksNamed('early', 'late'))).toMatchObject([
      { status: 'fail', ending: 'context_length', reason: 'it is context_length' },
      { status: 'pass', ending: 'context_length' },
    ]);
  });
});

describe('errors', () => {
  it('include a trial that a fallback answered, which is not retried', async () => {
    const harness = await loadHarness(registering({ middlewares: [{ import: 'ahe:llm-failover' }] }));
    const main = modelPlaying((task) => [task === 'rescued' ? DOWN : SOLVE]);
    const model = { ...main, fallbacks: [{ ...scriptedModel([SOLVE]), name: 'spare' }] };
    const { run, eventsOf } = open();
    expect(await run(harnessSolver(harness, model), await tasksNamed('rescued', 'unaided'))).toMatchObject([
      {
        status: 'error',
        cause: 'fallback',
        reason: 'spare answered in place of the model, so its reward of 1 does not count',
      },
      { status: 'pass' },
    ]);
    expect([main.conversations, eventsOf('trial_retried')]).toEqual([['rescued', 'unaided'], []]);
  });

  it('are retried, and remembered beside the result', async () => {
    const { run, eventsOf } = open();
    const model = modelPlaying((_, earlier) => [earlier < 2 ? DOWN : SOLVE]);
    expect(await run(agentOn(model), [await taskWith()])).toMatchObject([
      { status: 'pass', earlier_errors: ['it is unavailable', 'it is unavailable'] },
    ]);
    expect(eventsOf('trial_retried')).toHaveLength(2);
  });

  it('are shown after three attempts, and stay in the denominator', async () => {
    const { run, store, dir, eventsOf } = open();
    const model = modelPlaying((task, earlier) => [task === 'b' && earlier > 0 ? DOWN : SOLVE]);
    const trials = await run(agentOn(model), await tasksNamed('a', 'b'), 2);
    expect(trials[3]).toMatchObject({ status: 'error', cause: 'provider', reason: 'it is unavailable', reward: null });
    expect(model.conversations).toEqual(['a', 'b', 'a', 'b', 'b', 'b', PING]);
    expect(eventsOf('batch_finished')).toMatchObject([{ trials: 4, passes: 3, errors: 1 }]);
    expect(scoreOf(trials)).toMatchObject({ trials: 4, passes: 3, failures: 0, errors: 1, pass_rate: 0.75 });

    const results = resultsOf(trials, store, dir);
    expect(new Schema(resultsSchema).problems(results)).toEqual([]);
    expect(results).toMatchObject({
      passed: ['a'],
      failed: ['b'],
      summary: { pass_rate: 50, fail_rate: 50, pass_at_1: 75, trials: 4, errors: 1 },
      tasks: { b: { passes: 1, failures: 0, errors: 1 } },
      traces: { b: expect.stringContaining('/b/2/') },
    });
  });

  it('are tried again by a resume, and not by the process that met them', async () => {
    const tasks = [await taskWith()];
    const model = modelPlaying((_, earlier) => [earlier < 3 ? failWith('rejected') : SOLVE]);
    const { run, dir } = open();
    await run(agentOn(model), tasks);
    expect(await run(agentOn(model), tasks)).toMatchObject([{ status: 'error', cause: 'rejected' }]);
    const [result] = await open({ dir }).run(agentOn(model), tasks);
    expect(result).toMatchObject({ status: 'pass', earlier_errors: Array(3).fill('it is rejected') });
  });

  it('are not retried when the environment cannot be built', async () => {
    const task = await taskWith({ 'environment/Dockerfile': dockerfile('RUN echo no-such-thing; false').Dockerfile });
    const { run, eventsOf } = open();
    expect(await run(agentOn(solver()), [task])).toMatchObject([
      { status: 'error', cause: 'build', steps: 0, reason: expect.stringContaining('no-such-thing') },
    ]);
    expect(eventsOf('trial_retried')).toEqual([]);
  });
});

describe('an outage', () => {
  it('stops the batch after three tasks, and a resume scores them all', async () => {
    const tasks = await tasksNamed('a', 'b', 'c', 'd', 'e');
    const { run, dir, eventsOf } = open();
    const failing = modelPlaying((task) => [task === 'a' ? SOLVE : DOWN]);
    const failure = await run(agentOn(failing), tasks).catch((error) => error);
    expect(failure).toBeInstanceOf(InfrastructureError);
    expect(failure.message).toMatch(/model server: it is unavailable\n.*Run the same command/);
    expect(failing.conversations).not.toContain('e');
    expect(eventsOf('batch_finished')).toEqual([]);

    const model = solver();
    expect(scoreOf(await open({ dir }).run(agentOn(model), tasks))).toMatchObject({ passes: 5, errors: 0 });
    expect(model.conversations).toEqual(['b', 'c', 'd', 'e']);
  });

  it('stops a batch of any size in which nothing else happened, on a resume too', async () => {
    const { backend } = await ownBackend('process');
    await backend.close();
    const tasks = [await taskWith()];
    const first = open({ backend });
    for (const { run } of [first, open({ backend, dir: first.dir })]) {
      const failure = await run(nop, tasks).catch((error) => error);
      expect(failure).toBeInstanceOf(InfrastructureError);
      expect(failure.message).toContain('from the sandbox');
    }
  });

  it('that begins at the last task stops the batch too, whatever other errors came first', async () => {
    const { run, sandboxes } = open();
    const die = () =>
      sandboxes
        .at(-1)
        .stop()
        .then(() => SOLVE);
    const model = modelPlaying((task) => [{ a: die, b: SOLVE }[task] ?? DOWN]);
    await expect(run(agentOn(model), await tasksNamed('a', 'b', 'c'))).rejects.toThrow('from the model server');
  });

  it('of the sandbox stops a resume that has only errors left to try', async () => {
    const tasks = await tasksNamed('a', 'b');
    const { run, dir } = open();
    await run(nop, tasks.slice(0, 1));
    const { backend } = await ownBackend('process');
    await backend.close();
    for (const resume of [open({ backend, dir }), open({ backend, dir })])
      await expect(resume.run(nop, tasks)).rejects.toThrow('from the sandbox');
  });

  it('is not declared for errors with scored trials between them', async () => {
    const model = modelPlaying((task) => (['c', PING].includes(task) ? [] : [DOWN]));
    const results = await open().run(agentOn(model), await tasksNamed('a', 'b', 'c', 'd'));
    expect(statusesOf(results)).toEqual(['error', 'error', 'fail', 'error']);
  });

  it('is not declared for tasks that have never been scored, though a later batch runs them in a row', async () => {
    const model = modelPlaying((task) => (['b', 'd', PING].includes(task) ? [] : [DOWN]));
    const tasks = await tasksNamed('a', 'b', 'c', 'd', 'e');
    const { run } = open();
    await run(agentOn(model), tasks);

    const results = await run(
      { ...agentOn(model), id: 'other' },
      [0, 2, 4, 1].map((index) => tasks[index]),
    );

    expect(statusesOf(results)).toEqual(['error', 'error', 'error', 'fail']);
  });

  it.for([
    [401, 'invalid_api_key', InputError, 'refused the API key'],
    [429, 'insufficient_quota', InfrastructureError, 'no quota left'],
  ])('of HTTP %i %s stops at once, with nothing scored', async ([status, code, kind, cause], context) => {
    const { model, requests } = await serve(context, 'chat', [answer(status, { error: { code, message: 'No.' } })]);
    const { run, store, eventsOf } = open();
    const failure = await run(agentOn(model), await tasksNamed('a', 'b'), 2).catch((error) => error);
    expect(failure).toBeInstanceOf(kind);
    expect(failure.message).toContain(cause);
    expect(requests).toHaveLength(1);
    expect(eventsOf('trial_finished')).toEqual([]);
    expect(existsSync(store.dir)).toBe(false);
  });
});
