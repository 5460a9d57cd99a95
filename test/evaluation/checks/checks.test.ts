import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { InfrastructureError } from '../../../src/support/errors.js';
import { REWARDS, readTask, rewardIf, script, taskWith } from '../../dataset/fixtures.js';
import { dockerfile, folderWith, ownBackend } from '../../sandbox/fixtures.js';
import { useEvaluation } from '../fixtures.js';

const { open } = useEvaluation('process');

describe('a task check', () => {
  it('is ok when the solution passes every time and doing nothing fails', async () => {
    const { check, sandboxes } = open({ repeats: 2 });
    const task = await taskWith({
      'task.toml': 'solution.env.NAME = "done"',
      'solution/solve.sh': script('touch "$NAME"'),
    });
    expect(await check(task)).toMatchObject({ task: 'example', status: 'ok', solution_passes: true });
    expect(sandboxes).toHaveLength(3);
  });

  it('is unproven with no solution to try', async () => {
    const task = await taskWith({ 'solution/solve.sh': undefined });
    expect(await open().check(task)).toMatchObject({ status: 'unproven', solution_passes: false });
  });

  it.each([script('touch done'), undefined])('is trivial when doing nothing passes', async (solution) => {
    const task = await taskWith({ 'tests/test.sh': script(rewardIf('true')), 'solution/solve.sh': solution });
    expect(await open().check(task)).toMatchObject({
      status: 'trivial',
      fix: `Make ${task.dir}/tests/test.sh check the work.`,
    });
  });

  it('is flaky when the solution passes only sometimes', async () => {
    const task = await taskWith({ 'solution/solve.sh': script(`mkdir '${folderWith()}/once' && touch done`) });
    expect(await open({ repeats: 2 }).check(task)).toMatchObject({
      status: 'flaky',
      problem: 'its solution passed only 1 of 2 runs',
      fix: expect.stringContaining('timing or chance'),
      log: 'done is missing',
      solution_passes: false,
    });
  });

  it.each([
    {
      problem: 'its solution fails',
      files: { 'solution/solve.sh': script('true') },
      fix: /Fix .*solve\.sh or the tests/,
      log: 'done is missing',
    },
    {
      problem: 'its solution fails (solve.sh exited with code 3)',
      files: { 'solution/solve.sh': script('echo no compiler >&2; exit 3') },
      fix: /Fix .*solve\.sh/,
      log: 'no compiler',
    },
    {
      problem: 'its solution fails (solve.sh ran out of time)',
      files: { 'task.toml': 'agent.timeout_sec = 0.2', 'solution/solve.sh': script('sleep 600') },
      fix: /Raise agent\.timeout_sec in .*task\.toml/,
    },
    {
      problem: 'the verifier wrote no reward',
      files: { 'tests/test.sh': script('echo ran'), 'solution/solve.sh': undefined },
      fix: /Add this line to .*test\.sh/,
      log: 'ran',
    },
    {
      problem: 'reward.txt holds no finite number: PASS',
      files: { 'tests/test.sh': script(`echo PASS > ${REWARDS}/reward.txt`) },
      fix: /write 1 for a pass and 0 for a failure/,
    },
    {
      problem: 'reward.txt holds no finite number: timed out',
      files: { 'tests/test.sh': script(`echo timed out > ${REWARDS}/reward.txt`) },
      fix: /write 1 for a pass and 0 for a failure/,
    },
    {
      problem: 'the verifier timed out after 0.2 s',
      files: { 'task.toml': 'verifier.timeout_sec = 0.2', 'tests/test.sh': script('sleep 600') },
      fix: /Raise verifier\.timeout_sec in .*task\.toml/,
    },
    {
      problem: 'its environment cannot be built',
      files: { 'environment/Dockerfile': dockerfile('COPY absent.txt .').Dockerfile },
      fix: /Fix .*environment/,
      log: 'absent.txt',
    },
  ])('is broken when $problem: $fix', async ({ files, problem, fix, log }) => {
    expect(await open().check(await taskWith(files))).toMatchObject({
      status: 'broken',
      problem: expect.stringContaining(problem),
      fix: expect.stringMatching(fix),
      solution_passes: false,
      ...(log && { log: expect.stringContaining(log) }),
    });
  });

  it('offers a line that mends a verifier which only sets its exit code', async () => {
    const { fix } = await open().check(await taskWith({ 'tests/test.sh': script('[ -e done ]') }));
    const mended = await taskWith({ 'tests/test.sh': script('[ -e done ]', fix.split('\n')[1]) });
    expect((await open().check(mended)).status).toBe('ok');
  });

  it('does not blame the task for a sandbox that keeps failing', async () => {
    const { backend } = await ownBackend('process');
    await backend.close();
    await expect(open({ backend }).check(await taskWith())).rejects.toThrow(InfrastructureError);
  });
});

describe('the cache of checks', () => {
  it('answers until the task changes, its entry is damaged, or a fresh check is asked for', async () => {
    const task = await taskWith();
    const { check, dir } = open();
    const first = await check(task);
    const sandboxesFor = async (checked = task, isFresh = false) => {
      const later = open({ dir });
      expect(await later.check(checked, isFresh)).toEqual(first);
      return later.sandboxes.length;
    };
    expect(await sandboxesFor()).toBe(0);
    expect(await sandboxesFor(task, true)).toBe(2);
    for (const entry of readdirSync(`${dir}/checks`)) writeFileSync(path.join(dir, 'checks', entry), '{');
    expect(await sandboxesFor()).toBe(2);
    writeFileSync(path.join(task.dir, 'tests', 'data.txt'), 'new');
    expect(await sandboxesFor(await readTask(task.dir))).toBe(2);
  });

  it('does not answer for a broken task, whose cause may have passed', async () => {
    const outside = folderWith({ down: '' });
    const task = await taskWith({ 'solution/solve.sh': script(`[ -e '${outside}/down' ] || touch done`) });
    const { check, dir } = open();
    expect((await check(task)).status).toBe('broken');
    rmSync(`${outside}/down`);
    expect((await open({ dir }).check(task)).status).toBe('ok');
  });
});
