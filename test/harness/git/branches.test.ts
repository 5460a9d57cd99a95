import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Branches } from '../../../src/harness/git/branches.js';

async function repository(files: Record<string, string>, prepare = (_dir: string) => {}) {
  const dir = mkdtempSync(path.join(tmpdir(), 'ahe-branches-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd: dir, env: { PATH: process.env.PATH }, encoding: 'utf8', stdio: 'pipe' });
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
    writeFileSync(path.join(dir, file), text, { mode: file.endsWith('.py') ? 0o755 : 0o644 });
  }
  prepare(dir);
  git('init', '--initial-branch=main');
  git('config', 'user.name', 'test');
  git('config', 'user.email', 'test@localhost');
  git('config', 'commit.gpgsign', 'false');
  git('add', '.');
  git('commit', '-m', 'Start');
  const branches = await Branches.of(dir);
  const commit = (edits: Record<string, string | undefined>) =>
    branches.commit(
      'HEAD',
      new Map(Object.entries(edits).map(([file, text]) => [file, text === undefined ? text : Buffer.from(text)])),
      'Edit',
    );
  return { git, branches, commit };
}

test('a commit changes just the files that it is given, with the modes that adopting would give them', async () => {
  const { git, commit } = await repository({ 'a/old.md': 'x', 'hook.py': 'x', 'é "q"\t.md': 'x', file: 'x' }, (dir) =>
    symlinkSync('hook.py', path.join(dir, 'link')),
  );

  const hash = await commit({
    ...{ 'a/old.md': undefined, file: undefined },
    ...{ 'hook.py': 'y', 'b/ü/new.sh': 'y', 'file/--empty.md': '' },
  });

  const raw = git('-c', 'core.quotepath=false', 'diff', '--raw', '--no-renames', 'HEAD', hash);
  expect(
    raw
      .replace(/:\d+ (\d+) \w+ \w+ /g, '$1 ')
      .trim()
      .split('\n'),
  ).toEqual([
    '000000 D\ta/old.md',
    '100755 A\tb/ü/new.sh',
    '000000 D\tfile',
    '100644 A\tfile/--empty.md',
    '100755 M\thook.py',
  ]);
  expect(git('ls-tree', '--name-only', hash).split('\n')).not.toContain('a');
  git('fsck', '--strict');
  expect(await commit({ 'hook.py': 'x' })).toBeUndefined();
});

test('line ends are committed as `git add` would commit them', async () => {
  const { git, commit } = await repository({ 'crlf.md': 'a\r\n', 'lf.md': 'a\n' });
  git('config', 'core.autocrlf', 'true');

  const hash = await commit({ 'crlf.md': 'b\r\n', 'lf.md': 'b\r\n' });

  expect([git('show', `${hash}:crlf.md`), git('show', `${hash}:lf.md`)]).toEqual(['b\r\n', 'b\n']);
});

test('a link, a file or a folder that is in the way is never replaced', async () => {
  const { commit } = await repository({ 'src/app.js': 'x', file: 'x' }, (dir) =>
    symlinkSync('src', path.join(dir, 'link')),
  );

  for (const file of ['link/a.json', 'link', 'file/a.json', 'src'])
    await expect(commit({ [file]: 'y' }), file).rejects.toThrow('would replace');
});

test('commits are signed if the user signs, and a branch never overwrites another', async () => {
  const { git, branches, commit } = await repository({ 'a.md': 'x' });
  await expect(branches.move('main', await commit({ 'a.md': 'y' }))).rejects.toThrow('already exists');

  git('config', 'commit.gpgsign', 'true');
  git('config', 'gpg.format', 'openpgp');
  git('config', 'gpg.program', 'false');
  const signing = await Branches.of(branches.tree.root);
  await expect(signing.commit('HEAD', new Map([['a.md', Buffer.from('y')]]), 'Edit')).rejects.toThrow(/sign/);
});

test('names that git refuses, or would take for something else, are refused', async () => {
  const { branches } = await repository({ 'a.md': 'x' });

  for (const name of ['', '-f', 'HEAD', '@', '@{-1}', 'a b', 'a.lock', 'a/', 'refs/heads/a', 'x'.repeat(251)])
    await expect(branches.requireValidName(name), name).rejects.toThrow('cannot name a git branch');
  await branches.requireValidName('ahe/é-1.2');
});
