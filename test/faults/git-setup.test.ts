import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Delivery } from '../../src/harness/delivery/delivery.js';
import { planDelivery } from '../../src/harness/delivery/plan.js';
import { RunRepository } from '../../src/harness/git/run-repository.js';
import { GIT_SILENCE_LIMIT_MS } from '../../src/support/git.js';
import { snapshotOf } from '../harness/fixtures.js';
import { folderWith } from '../sandbox/fixtures.js';

const BEFORE = { 'rules.md': 'Old.\n' };
const AFTER = { 'rules.md': 'New.\n', 'tool.ts': '// New.\n' };
const ALL_COMMITS = ['Manifests', 'Change', 'Start'];
const IDENTITY = { 'user.name': 'test', 'user.email': 'test@localhost' };

afterEach(() => void vi.unstubAllEnvs());

/** A user with a repository of one commit, these global settings, and these shell scripts as hooks and programs. */
function user(settings: Record<string, string> = IDENTITY, scripts: Record<string, string> = {}) {
  const [home, dir] = [folderWith(), folderWith(BEFORE)];
  const journal = path.join(home, 'journal.json');
  for (const name of Object.keys(process.env).filter((each) => /^(GIT_|EMAIL$|XDG_CONFIG_HOME$)/.test(each)))
    vi.stubEnv(name, undefined);
  vi.stubEnv('HOME', home);
  const git = (...args: string[]) => execFileSync('git', args, { cwd: dir, encoding: 'utf8', stdio: 'pipe' }).trim();
  git('init');
  git('add', '.');
  git('-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '-m', 'Start');
  for (const [key, value] of Object.entries({ ...settings, 'core.hooksPath': '~' }))
    git('config', '--global', key, value.replace('~', home));
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(path.join(home, name), `#!/bin/sh\n${script}\n`);
    chmodSync(path.join(home, name), 0o755);
  }
  const base = snapshotOf(BEFORE);
  const plan = planDelivery({ base, steps: [{ message: 'Change', files: snapshotOf(AFTER) }] }, base);
  const manifests = { message: 'Manifests', files: snapshotOf({ 'manifests/1.json': '{}' }) };
  const read = (file: string) => readFileSync(path.join(dir, file), 'utf8');
  return {
    ...{ home, dir, journal, git, read },
    deliver: async () => (await Delivery.prepare(dir, journal, plan, manifests)).complete(),
    subjects: () => git('log', '--format=%s').split('\n'),
    expectFiles: () =>
      expect(['rules.md', 'tool.ts', 'manifests/1.json'].map(read)).toEqual([...Object.values(AFTER), '{}']),
  };
}

const SIGNING = { ...IDENTITY, 'commit.gpgsign': 'true', 'gpg.program': '~/gpg' };
const REFUSE = 'echo not today >&2; exit 1';

describe("in the user's repository", () => {
  test.each([
    ['test <test@localhost>', IDENTITY],
    ['ahe <ahe@localhost>', { 'user.useConfigOnly': 'true' }],
  ])('commits are by %s with the settings %j', async (author, settings) => {
    const { deliver, git } = user(settings);

    expect(await deliver()).toEqual({ commits: 2, obstacle: undefined, ignored: [] });

    expect(git('log', '-1', '--format=%an <%ae>')).toBe(author);
  });

  test('hooks run, and commits are signed', async () => {
    const { deliver, git } = user(SIGNING, {
      'commit-msg': 'printf "\\nHooked: yes\\n" >> "$1"',
      gpg: 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signature',
    });

    await deliver();

    expect(git('cat-file', 'commit', 'HEAD~')).toMatch(/gpgsig signature\n\nChange\n\nHooked: yes/);
  });

  test.each([
    ['a hook that refuses', IDENTITY, { 'pre-commit': REFUSE }, 'not today'],
    ['a hook that refuses without a word', IDENTITY, { 'commit-msg': 'exit 1' }, 'A hook may have refused'],
    ['a key that cannot sign', SIGNING, { gpg: REFUSE }, 'failed to sign'],
  ])('%s leaves all the work there, uncommitted', async (_, settings, scripts, cause) => {
    const { deliver, subjects, expectFiles } = user(settings, scripts);

    expect(await deliver()).toMatchObject({ commits: 0, obstacle: expect.stringContaining(cause) });

    expect(subjects()).toEqual(['Start']);
    expectFiles();
  });

  test('a prompt that nobody answers is given up', async () => {
    const { deliver, home, dir, expectFiles } = user(SIGNING, {
      gpg: 'touch ~/asked; while [ -e ~/asked ]; do sleep 0.1; done',
    });
    const timers = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => {
      timers.mockRestore();
      rmSync(path.join(home, 'asked'), { force: true });
    });
    const receipt = deliver();
    await expect.poll(() => existsSync(path.join(home, 'asked')), { timeout: 60_000 }).toBe(true);

    timers.mock.calls.findLast(([, ms]) => ms === GIT_SILENCE_LIMIT_MS)[0]();

    expect((await receipt).obstacle).toMatch(/silent for 2 minutes.*passphrase/);
    expectFiles();
    expect(existsSync(path.join(dir, '.git/index.lock'))).toBe(false);
  });
});

describe('an adoption that stopped between two files', () => {
  /** A folder in the place of its second file stops it there. */
  async function halfDone() {
    const own = user();
    execFileSync('mkdir', ['-p', path.join(own.dir, 'tool.ts/in-the-way')]);
    await expect(own.deliver()).rejects.toThrow('EISDIR');
    rmSync(path.join(own.dir, 'tool.ts'), { recursive: true });
    expect(own.read('rules.md')).toBe(AFTER['rules.md']);
    return own;
  }

  test('is completed', async () => {
    const { dir, journal, subjects, expectFiles, git } = await halfDone();

    await (await Delivery.recover(dir, journal)).complete();

    expect([subjects(), git('status', '--porcelain')]).toEqual([ALL_COMMITS, '']);
    expectFiles();
  });

  test('overwrites no edit that was made since', async () => {
    const { dir, journal, read } = await halfDone();
    writeFileSync(path.join(dir, 'rules.md'), 'Mine.\n');

    expect(await Delivery.recover(dir, journal)).toBeUndefined();

    expect(read('rules.md')).toBe('Mine.\n');
  });

  test("removes no lock that the user's own git took", async () => {
    const { dir, journal, expectFiles } = await halfDone();
    const lock = path.join(dir, '.git/index.lock');
    writeFileSync(lock, '');
    utimesSync(journal, 1000, 1000);

    const { obstacle } = await (await Delivery.recover(dir, journal)).complete();

    expect([obstacle, existsSync(lock)]).toEqual([expect.stringContaining('index.lock'), true]);
    expectFiles();
  });
});

test("no hook, signing key or identity of the user's reaches the run's repository", async () => {
  const { home, git } = user({ ...SIGNING, 'tag.gpgsign': 'true' }, { 'pre-commit': REFUSE, gpg: REFUSE });
  const repository = new RunRepository(path.join(home, 'run'));

  await repository.create(snapshotOf(BEFORE));
  await repository.commit(snapshotOf(AFTER), 'Change');
  await repository.tag('round');

  expect(git('-C', repository.dir, 'log', '--format=%an: %s', 'round')).toBe('ahe: Change\nahe: Seed the harness');
});
