import { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { fetchEnvironment, GitFailure, gitIn, readBlob, readBlobs, SilentGitFailure } from '../../src/support/git.js';
import { folderWith } from '../sandbox/fixtures.js';

const COMMIT = ['-c', 'user.name=a', '-c', 'user.email=a@b', 'commit', '--allow-empty', '-m', 'Start'];

afterEach(() => void vi.unstubAllEnvs());

async function repositoryWithHook(script = '') {
  const dir = folderWith();
  await gitIn(dir)(['init']);
  const hooks = path.join(dir, '.git/hooks');
  mkdirSync(hooks, { recursive: true });
  writeFileSync(path.join(hooks, 'pre-commit'), `#!/bin/sh\n${script}\n`);
  chmodSync(path.join(hooks, 'pre-commit'), 0o755);
  return { dir, settings: [`core.hooksPath=${hooks}`] };
}

test('a GIT_DIR that is meant for another repository is ignored', async () => {
  const { dir } = await repositoryWithHook();
  vi.stubEnv('GIT_DIR', path.join(folderWith(), '.git'));

  for (const env of [undefined, fetchEnvironment()])
    expect(await gitIn(dir, { env })(['rev-parse', '--git-dir'])).toBe('.git\n');
});

test("the user's identity is kept, and a program that a variable names is kept only for fetching", async () => {
  const { dir } = await repositoryWithHook();
  vi.stubEnv('GIT_AUTHOR_NAME', 'author');
  vi.stubEnv('GIT_AUTHOR_EMAIL', 'author@localhost');
  vi.stubEnv('GIT_PAGER', 'my-pager');

  expect(await gitIn(dir)(['var', 'GIT_AUTHOR_IDENT'])).toContain('author <author@localhost>');
  expect(await gitIn(dir)(['var', 'GIT_PAGER'])).not.toContain('my-pager');
  expect(await gitIn(dir, { env: fetchEnvironment() })(['var', 'GIT_PAGER'])).toContain('my-pager');
});

test("a failure has git's own words, or says that it gave none", async () => {
  const git = gitIn((await repositoryWithHook()).dir);

  const failure = await git(['cat-file', '-t', 'nothing']).catch((error) => error);

  expect(failure).toBeInstanceOf(GitFailure);
  expect(failure.stderr).toMatch(/^fatal: .*nothing/);
  await expect(git(['config', '--get', 'no.such'])).rejects.toBeInstanceOf(SilentGitFailure);
});

test('a git that is not installed is named', async () => {
  const dir = folderWith();

  await expect(gitIn(dir, { env: { PATH: dir } })(['--version'])).rejects.toThrow('git is not installed');
});

test('a process that a hook leaves behind is not waited for', async () => {
  const { dir, settings } = await repositoryWithHook('touch held; while [ -e held ]; do sleep 0.1; done &');
  onTestFinished(() => rmSync(path.join(dir, 'held'), { force: true }));

  expect(await gitIn(dir, { settings })(COMMIT)).toContain('Start');
});

test('an abort stops the command, and its reason is thrown', async () => {
  const { dir, settings } = await repositoryWithHook('touch held; while [ -e held ]; do sleep 0.1; done');
  onTestFinished(() => rmSync(path.join(dir, 'held'), { force: true }));
  const controller = new AbortController();
  const committing = gitIn(dir, { settings, signal: controller.signal })(COMMIT);
  await expect.poll(() => existsSync(path.join(dir, 'held')), { timeout: 60_000 }).toBe(true);

  controller.abort(new Error('Stopped by the user'));

  await expect(committing).rejects.toThrow('Stopped by the user');
});

test('blobs come back byte for byte, however large', async () => {
  const { dir } = await repositoryWithHook();
  const content = Buffer.alloc(5 * 2 ** 20, Buffer.from([0, 0xff, 10]));
  const id = (await gitIn(dir)(['hash-object', '-w', '--stdin'], content)).trim();

  const [absent, found] = await readBlobs(dir, ['0'.repeat(id.length), id]);

  expect([absent, found?.equals(content), (await readBlob(dir, id)).equals(content)]).toEqual([undefined, true, true]);
});
