import { rmSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { InfrastructureError } from '../../../src/support/errors.js';
import { rewardIf, script, taskWith } from '../../dataset/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { agentOn, modelPlaying, SOLVE, useEvaluation } from '../fixtures.js';

const { open } = useEvaluation('process');

const WAYS_TO_FAIL = {
  'no reward': 'exit 1',
  'a reward of 0 and a network error': `echo 'curl: (6) Could not resolve host: example.test'; ${rewardIf('false')}; exit`,
  'a reward of 0 and no sign': `${rewardIf('false')}; exit`,
};

/** Checked tasks, of which those in `dependent` have tests that need a service. */
async function setUp(names: string[], whenDown: string, dependent = names, files = {}) {
  const flag = `${folderWith()}/down`;
  const tasks = await Promise.all(
    names.map((name) =>
      taskWith({
        'task.toml': `[task]\nname = "${name}"\n`,
        'instruction.md': name,
        ...files,
        'tests/test.sh': script(
          dependent.includes(name) ? `if [ -e ${flag} ]; then ${whenDown}; fi` : '',
          rewardIf('[ -e done ]'),
        ),
      }),
    ),
  );
  const first = open();
  for (const task of tasks) await first.check(task);
  const model = modelPlaying(() => [SOLVE]);
  const { dir } = first;
  return { tasks, model, dir, first, goDown: () => writeFileSync(flag, ''), comeBack: () => rmSync(flag) };
}

describe('an outage of something that the tests need', () => {
  it.each(Object.entries(WAYS_TO_FAIL))('with %s is not scored, and a resume redoes it', async (_, whenDown) => {
    const { tasks, model, dir, goDown, comeBack } = await setUp(['a', 'b'], whenDown);
    const run = () => open({ dir }).run(agentOn(model), tasks);
    goDown();
    await expect(run()).rejects.toBeInstanceOf(InfrastructureError);
    const stored = await open({ dir }).store.trialsOf(agentOn(model).id, ['a', 'b']);
    expect(new Set(stored.map(({ status, cause }) => `${status} ${cause}`))).toEqual(new Set(['error verifier']));

    const paid = model.conversations.length;
    await expect(run()).rejects.toThrow(/The tests of a do not work now.*\n.*Run the same command/);
    expect(model.conversations).toHaveLength(paid);

    comeBack();
    expect(await run()).toMatchObject([{ status: 'pass' }, { status: 'pass' }]);
  });

  it('that leaves no sign stops a long batch early', async () => {
    const { tasks, model, dir, goDown } = await setUp(['a'], WAYS_TO_FAIL['a reward of 0 and no sign']);
    goDown();
    await expect(open({ dir }).run(agentOn(model), tasks, 30)).rejects.toBeInstanceOf(InfrastructureError);
    expect(model.conversations).toHaveLength(8);
  });

  it('that leaves no sign is found in one task while the others pass', async () => {
    const { tasks, model, dir, first, goDown } = await setUp(['a', 'b'], WAYS_TO_FAIL['a reward of 0 and no sign'], [
      'a',
    ]);
    goDown();
    await expect(first.run(agentOn(model), tasks, 4)).rejects.toThrow('The tests of a');
    expect(first.eventsOf('trial_withdrawn')).toHaveLength(4);
    const stored = await open({ dir }).store.trialsOf(agentOn(model).id, ['a', 'b']);
    expect(stored.map(({ status }) => status)).toEqual([...Array(4).fill('error'), ...Array(4).fill('pass')]);
  });

  it('of one task among several stops every resume for a day, and then costs that task only', async () => {
    const { tasks, model, dir, goDown } = await setUp(['a', 'b', 'c', 'd'], WAYS_TO_FAIL['no reward'], ['a']);
    goDown();
    await expect(open({ dir }).run(agentOn(model), tasks, 2)).rejects.toBeInstanceOf(InfrastructureError);

    await expect(open({ dir }).run(agentOn(model), tasks, 2)).rejects.toThrow('The tests of a');

    const resumed = open({ dir });
    const [error] = await resumed.store.trialsOf(agentOn(model).id, ['a']);
    await resumed.store.saveResult({ ...error, started_at: new Date(Date.now() - 25 * 3600_000).toISOString() });
    const results = await resumed.run(agentOn(model), tasks, 2);
    expect(results.filter(({ status }) => status !== 'pass')).toMatchObject(
      Array(2).fill({ task: 'a', status: 'error', cause: 'verifier' }),
    );
    expect(model.conversations.filter((task) => task === 'a')).toHaveLength(1);
    expect(resumed.eventsOf('warning')).toMatchObject([
      { message: expect.stringMatching(/^a still cannot be scored/) },
    ]);
  });

  it('is found in a task that has no solution', async () => {
    const { tasks, model, first, goDown } = await setUp(['a'], 'exit 1', ['a'], { 'solution/solve.sh': undefined });
    goDown();
    await expect(first.run(agentOn(model), tasks, 3)).rejects.toThrow('The tests of a');
    expect(model.conversations).toHaveLength(1);
  });

  it('is not declared for a solution that has gone stale, and no failure is tried again', async () => {
    const gone = `${folderWith()}/gone`;
    const { tasks, dir, first } = await setUp(['b', 'c', 'd'], '', []);
    const stale = await taskWith({ 'solution/solve.sh': script(`[ -e ${gone} ] && exit 22`, 'touch done') });
    await first.check(stale);
    writeFileSync(gone, '');
    const { run, eventsOf } = open({ dir });
    const model = modelPlaying((task) => (task.length === 1 ? [SOLVE] : []));
    expect((await run(agentOn(model), [...tasks, stale])).at(-1)).toMatchObject({ status: 'fail' });
    expect(eventsOf('warning')).toMatchObject([{ message: expect.stringContaining('example no longer passes') }]);
  });

  it('is no reason to pay again for tests that reward only success', async () => {
    const tests = script('[ -e done ] || exit', rewardIf('true'));
    const task = await taskWith({ 'tests/test.sh': tests, 'solution/solve.sh': undefined });
    const model = modelPlaying((_, earlier) => (earlier > 0 ? [SOLVE] : []));
    const { run, dir } = open();
    await run(agentOn(model), [task]);
    expect(await open({ dir }).run(agentOn(model), [task], 2)).toMatchObject([{ status: 'error' }, { status: 'pass' }]);
    expect(model.conversations).toHaveLength(2);
  });

  it("is not declared for the agent's own failures, whatever their logs say", async () => {
    const tests = script('[ -e done ] || echo "Connection refused"', rewardIf('[ -e done ]'));
    const task = await taskWith({ 'tests/test.sh': tests });
    const { run, check } = open();
    await check(task);
    expect(await run(agentOn(modelPlaying(() => [])), [task], 2)).toMatchObject(Array(2).fill({ status: 'fail' }));
  });
});
