import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { TaskChecker } from '../../../src/evaluation/checks/checks.js';
import { trialRequestsFor } from '../../../src/evaluation/evaluation.js';
import { Durations, declaredSeconds } from '../../../src/evaluation/scheduler/durations.js';
import { ImagePrebuilder } from '../../../src/evaluation/scheduler/prebuild-images.js';
import { TrialPriorities } from '../../../src/evaluation/scheduler/priorities.js';
import { fillSlots } from '../../../src/evaluation/scheduler/scheduler.js';
import { nop } from '../../../src/evaluation/solvers.js';
import { linkTo } from '../../../src/evaluation/store/store.js';
import { tasksNamed, taskWith } from '../../dataset/fixtures.js';
import { dockerfile, folderWith, NEVER, ownBackend } from '../../sandbox/fixtures.js';
import { useEvaluation } from '../fixtures.js';

const { open } = useEvaluation('process');
const named = (name: string, toml = '', files = {}) =>
  taskWith({ 'task.toml': `[task]\nname = "${name}"\n${toml}`, ...files });

function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

describe('slots', () => {
  const plan = { concurrency: 2, signal: NEVER, whenReady: async () => {}, priority: (item: number) => item };

  it('take the highest item that is ready, and never more than their number', async () => {
    const late = gate();
    const begun: number[] = [];
    let [busy, most] = [0, 0];
    const whenReady = async (item: number) => item === 9 && late.opened;
    await fillSlots([1, 9, 3, 2, 4], { ...plan, whenReady }, async (item) => {
      begun.push(item);
      most = Math.max(most, ++busy);
      if (item === 1) late.open();
      await new Promise(setImmediate);
      busy -= 1;
    });
    expect([begun, most]).toEqual([[4, 3, 2, 1, 9], 2]);
  });

  it('finish what is under way after a refusal, and wait for nothing else', async () => {
    const done: number[] = [];
    let room = 2;
    const idleSlotWork = vi.fn();
    const whenReady = async (item: number) => item === 9 && gate().opened;
    await fillSlots([1, 2, 3, 9], { ...plan, whenReady, admit: () => room-- > 0, idleSlotWork }, async (item) => {
      await new Promise(setImmediate);
      done.push(item);
    });
    expect(done).toEqual([3, 2]);
    expect(idleSlotWork).not.toHaveBeenCalled();
  });

  it('do spare work only beside the last items, and wait for it', async () => {
    const slowest = gate();
    const log: string[] = [];
    const idleSlotWork = () => async () => {
      log.push('spare');
      slowest.open();
      await new Promise(setImmediate);
      log.push('spare done');
    };
    await fillSlots([1, 2, 3], { ...plan, idleSlotWork }, async (item) => {
      if (item === 3) await slowest.opened;
      log.push(`${item} done`);
    });
    expect(log).toEqual(['2 done', '1 done', 'spare', '3 done', 'spare done']);
  });
});

describe('the order', () => {
  it('rests on what a task declares, up to its time limit', async () => {
    const tasks = await Promise.all([
      named('a', '[metadata]\nestimated_duration_sec = 90\nexpert_time_estimate_min = 30'),
      named('b', '[metadata]\nexpert_time_estimate_min = 30'),
      named('c', '[metadata]\nexpert_time_estimate_min = 30\n[agent]\ntimeout_sec = 600'),
      named('d', '[metadata]\nestimated_duration_sec = "long"'),
    ]);
    expect(tasks.map(declaredSeconds)).toEqual([90, 1800, 600, 3600]);
  });

  it('puts a first trial of every unknown task ahead, then follows the trials that finish', () => {
    const durations = new Durations();
    const [a, b] = [{ name: 'a' }, { name: 'b' }];
    const entries = [1, 2].flatMap((n) => [a, b].map((task) => ({ task, n })));
    const timetable = new TrialPriorities(entries, durations, (task) => (task === a ? 10 : 20));
    const order = () =>
      entries.toSorted((x, y) => timetable.priority(y) - timetable.priority(x)).map(({ task, n }) => task.name + n);
    expect(order().slice(0, 2)).toEqual(['b1', 'a1']);

    durations.note({ task: 'a', status: 'fail', duration_sec: 300 });
    durations.note({ task: 'b', status: 'pass', duration_sec: 100 });
    durations.note({ task: 'b', status: 'error', duration_sec: 9000 });
    for (const entry of entries.slice(0, 2)) timetable.finish(entry);
    expect(order().slice(2)).toEqual(['a2', 'b2']);
    expect([timetable.secondsLeft(1), timetable.secondsLeft(2)]).toEqual([400, 300]);
  });

  it("is longest first by another harness's stored trials, and the results come as they were asked for", async () => {
    const tasks = await tasksNamed('short', 'middling', 'long');
    const earlier = open();
    for (const [index, trial] of (await earlier.run(nop, tasks)).entries()) {
      const { result: file } = earlier.store.filesOf(linkTo(trial));
      writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), duration_sec: 100 * index }));
    }
    const { backend } = await ownBackend('process');
    const start = vi.spyOn(backend, 'start');

    const results = await open({ backend, concurrency: 2, pastTrials: earlier.store }).run({ ...nop, id: 'b' }, tasks);
    expect(start.mock.calls.map(([{ name }]) => name).at(-1)).toBe('short');
    expect(results.map(({ task }) => task)).toEqual(['short', 'middling', 'long']);
  });
});

describe('a slow build', () => {
  /** The first task's image is there only once `release` is called. */
  async function slowAndQuick() {
    const { Dockerfile } = dockerfile('RUN true');
    const tasks = [await named('slow', '', { 'environment/Dockerfile': Dockerfile }), await named('quick')];
    const { backend } = await ownBackend('process');
    const built = gate();
    for (const method of ['prepare', 'start']) {
      const real = backend[method].bind(backend);
      backend[method] = async (environment, ...rest) => {
        if (environment.name === 'slow') await built.opened;
        return real(environment, ...rest);
      };
    }
    return { tasks, backend, release: built.open };
  }

  it('keeps no other trial from the only slot', async () => {
    const { tasks, backend, release } = await slowAndQuick();
    const { evaluator, eventsOf } = open({ backend });
    const releasing = { ...nop, solve: async (work) => release() ?? nop.solve(work) };
    await evaluator.run('Test', trialRequestsFor(releasing, tasks, 1));
    expect(eventsOf('trial_finished')).toMatchObject([{ task: 'quick' }, { task: 'slow', status: 'fail' }]);
  });

  it('keeps no other check from it, and a stored check builds nothing', async () => {
    const { tasks, backend, release } = await slowAndQuick();
    const emit = ({ type }) => type === 'task_checked' && release();
    const setting = { backend, emit, secrets: [], repeats: 1, cacheDir: folderWith() };
    const checkAll = () => new TaskChecker(setting).checkAll(tasks, { concurrency: 1, signal: NEVER });
    const checks = await checkAll();
    expect(checks.map(({ task, status }) => `${task} ${status}`)).toEqual(['slow ok', 'quick ok']);

    const prepare = vi.spyOn(backend, 'prepare');
    expect(await checkAll()).toEqual(checks);
    expect(prepare).not.toHaveBeenCalled();
  });

  it('is one of four at most, and an image that is there does not queue behind them', async () => {
    const end = gate();
    const building: string[] = [];
    const prepare = async ({ contextHash }, _signal, enqueue) => {
      if (contextHash !== 'there') await enqueue(() => building.push(contextHash) && end.opened);
    };
    const images = new ImagePrebuilder({ prepare }, 2);
    const ready = [...'aabcdef', 'there'].map((contextHash) =>
      images.whenReady({ environment: { contextHash }, verifier: {} }, undefined, NEVER),
    );
    await ready.at(-1);
    await new Promise(setImmediate);
    expect(building).toEqual([...'abcd']);
    end.open();
    await Promise.all(ready);
    expect(building).toEqual([...'abcdef']);
  });
});
