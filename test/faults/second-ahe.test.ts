import { spawn, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { lockHolder, lockRun } from '../../src/run/lock.js';
import { assetPath } from '../../src/support/assets.js';
import { Project } from '../cli/project.js';
import { folderWith } from '../sandbox/fixtures.js';

/** Tries the lock of each folder that it is told, and keeps those that it gets. */
const RIVAL = `
  import { createInterface } from 'node:readline';
  import { lockRun } from ${JSON.stringify(pathToFileURL(assetPath('dist/run/lock.js')))};
  for await (const dir of createInterface(process.stdin))
    console.log(await lockRun(dir).then(() => 'taken', (error) => error.message));`;

const deadOwner = () => `${spawnSync('true').pid}@${hostname()}`;

test('of processes that find a stale lock at once, one takes it and the others are told which', async () => {
  const rivals = [1, 2, 3, 4].map(() => {
    const child = spawn(process.execPath, ['--input-type=module', '-e', RIVAL], { stdio: ['pipe', 'pipe', 'inherit'] });
    onTestFinished(() => void child.kill());
    return { child, answers: createInterface(child.stdout)[Symbol.asyncIterator]() };
  });
  const dead = deadOwner();

  for (let race = 0; race < 100; race += 1) {
    const dir = folderWith({ [`lock/${dead}`]: '', [`lock.${dead}/${dead}`]: '' });
    for (const { child } of rivals) child.stdin.write(`${dir}\n`);
    const answers = await Promise.all(rivals.map(async ({ answers }) => (await answers.next()).value));

    const winner = rivals[answers.indexOf('taken')]?.child.pid;
    expect(answers.filter((answer) => answer !== 'taken')).toEqual(
      Array(3).fill(expect.stringContaining(`in use by process ${winner}@`)),
    );
    expect(readdirSync(dir)).toEqual(['lock']);
  }
});

test.runIf(process.platform === 'linux')("a lock is stale though another process now has its owner's id", async () => {
  const dir = folderWith({ [`lock/${process.ppid}@${hostname()}@0`]: '' });
  expect(await lockHolder(dir)).toBeUndefined();

  const unlock = await lockRun(dir);
  expect(await lockHolder(dir)).toBe(`${process.pid}@${hostname()}`);

  await unlock();
  expect(readdirSync(dir)).toEqual([]);
});

test("another machine's lock is never taken, and the message says how to clear it", async () => {
  const dir = folderWith({ 'lock/1@elsewhere': '' });

  await expect(lockRun(dir)).rejects.toThrow(/in use by process 1@elsewhere.*delete .*lock\.$/);

  expect(readdirSync(dir, { recursive: true })).toEqual(['lock', 'lock/1@elsewhere']);
});

test('a second ahe exits 2 without a call, and the first goes on to its end', async () => {
  const project = await Project.create(['easy-1'], { iterations: 0 });
  const first = project.start('evolve');
  let second: Awaited<typeof first.ended>;
  project.script = async () => {
    project.script = () => ({ content: 'Done.' });
    second = await project.ahe('evolve');
    return { content: 'Done.' };
  };

  expect(await first.ended).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/\(node:\d+\)/) });

  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`in use by process ${first.child.pid}@`) });
  expect(project.requests).toHaveLength(1);
});
