import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { loadDataset } from '../../src/dataset/dataset.js';
import { fetchGitDataset } from '../../src/dataset/git-dataset.js';
import { isGitSource, parseGitSource } from '../../src/support/services/dataset-source.js';
import { taskFiles } from '../cli/project.js';
import { folderWith, NEVER } from '../sandbox/fixtures.js';

describe("a dataset's address", () => {
  it.each([
    ['https://host/a.git', 'https://host/a.git', 'HEAD', ''],
    ['git+ssh://git@host:22/a.git#v1', 'ssh://git@host:22/a.git', 'v1', ''],
    ['git@host:a/b.git#feature/x:sets/one/', 'git@host:a/b.git', 'feature/x', 'sets/one'],
    ['file:///a#:tasks', 'file:///a', 'HEAD', 'tasks'],
    ['https://github.com/o/r/tree/main/sets/one', 'https://github.com/o/r', 'main', 'sets/one'],
    [
      'terminal-bench@2.0',
      'https://github.com/laude-institute/terminal-bench-2.git',
      '69671fbaac6d67a7ef0dfec016cc38a64ef7a77c',
      '',
    ],
  ])('%s is read', (given, url, ref, folder) => {
    expect(isGitSource(given)).toBe(true);
    expect(parseGitSource(given)).toEqual({ name: given, url, ref, folder });
  });

  it.each(['tasks', './a@b:c', '/data/x.git', 'ext::sh -c x'])('%s is a folder', (given) => {
    expect(isGitSource(given)).toBe(false);
  });

  it('never shows a login, and cannot hold an option or leave the repository', () => {
    expect(parseGitSource('https://me:secret@host/a.git#v1').name).toBe('https://host/a.git#v1');
    expect(() => parseGitSource('https://host/a#--upload-pack=x')).toThrow('its ref is not the name of a branch');
    expect(() => parseGitSource('https://host/a#v1:x/../../y')).toThrow('outside the repository');
  });
});

describe('a dataset in git', () => {
  function repository(files: Record<string, string>, prepare = (_dir: string) => {}) {
    const dir = folderWith(files);
    prepare(dir);
    const cache = folderWith();
    const settings = path.join(folderWith({ config: '[core]\nautocrlf = true\n' }), 'config');
    vi.stubEnv('XDG_CACHE_HOME', cache).stubEnv('GIT_CONFIG_GLOBAL', settings);
    onTestFinished(() => void vi.unstubAllEnvs());
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], { cwd: dir, stdio: 'pipe' })
        .toString()
        .trim();
    git('init', '-qb', 'main');
    git('config', 'uploadpack.allowFilter', 'true');
    git('add', '.');
    git('commit', '-qm', 'First');
    const onFetch = vi.fn();
    const fetch = (end: string) => fetchGitDataset(parseGitSource(`file://${dir}${end}`), { signal: NEVER, onFetch });
    return { dir, git, fetch, onFetch, cached: () => readdirSync(`${cache}/ahe/datasets`) };
  }

  it("gives one folder of a tag, a branch or a commit, as it was committed whatever the user's settings", async () => {
    const { dir, git, fetch, onFetch } = repository({ ...taskFiles('a'), 'other/big.txt': 'x' });
    git('tag', '-am', 'One', 'v1');
    const first = git('rev-parse', 'HEAD');
    writeFileSync(`${dir}/tasks/a/instruction.md`, 'Later.\n');
    git('commit', '-qam', 'Second');

    const [tagged, twin] = await Promise.all([fetch('#v1:tasks'), fetch(`#${first}:tasks`)]);
    expect(tagged).toEqual({ dir: twin.dir, commit: first });
    expect(readdirSync(`${tagged.dir}/..`)).toEqual(['tasks']);
    expect(readFileSync(`${tagged.dir}/a/tests/test.sh`, 'utf8')).toBe(taskFiles('a')['tasks/a/tests/test.sh']);
    expect(readFileSync(`${(await fetch('#main:tasks')).dir}/a/instruction.md`, 'utf8')).toBe('Later.\n');
    await expect(loadDataset({ dir: (await fetch('')).dir, variables: {} })).rejects.toThrow('as #REF:tasks');

    onFetch.mockClear();
    expect(await fetch(`#${first}:tasks`)).toEqual(tagged);
    expect(onFetch).not.toHaveBeenCalled();
  });

  it('says what is wrong, and keeps nothing', async () => {
    const outside = folderWith({ 'key.txt': 'secret' });
    const { fetch, cached } = repository(taskFiles('a'), (dir) => symlinkSync(outside, `${dir}/tasks/a/steps`));
    await expect(fetch('#v9')).rejects.toThrow('has no v9. Name a branch, a tag, or a commit');
    await expect(fetch(`#${'1'.repeat(40)}`)).rejects.toThrow('has no 1111');
    await expect(fetch('#main:sets')).rejects.toThrow('has no folder sets');
    await expect(fetch('-gone')).rejects.toThrow(/Cannot fetch the dataset file:.*Check the address/);
    await expect(fetch('#main:tasks')).rejects.toThrow('the link tasks/a/steps leads out');
    expect(cached()).toEqual([]);
    expect(existsSync(`${outside}/key.txt`)).toBe(true);
  });

  it('finds a link that leads out behind one that does not', async () => {
    const outside = folderWith({ 'key.txt': 'secret' });
    const { fetch } = repository({ 'shared/deep/a/task.toml': '' }, (dir) => {
      symlinkSync('shared/deep/a', `${dir}/a`);
      symlinkSync('.', `${dir}/shared/deep/a/steps`);
      symlinkSync(outside, `${dir}/shared/deep/a/tests`);
    });
    await expect(fetch('#main')).rejects.toThrow(/the link a\/(steps\/)*tests leads out/);
  });
});

describe('choosing by metadata', () => {
  const described = (name: string, lines: string) => taskFiles(name, { 'task.toml': `[metadata]\n${lines}` });
  const namesWhere = async (where) => {
    const dir = folderWith({
      ...described('a', 'difficulty = "easy"\ntags = ["git", "ci/cd"]'),
      ...described('b', 'difficulty = "Hard"\ntags = ["git"]\nminutes = 30'),
      ...described('c', 'difficulty = "hard"\nverified = true'),
    });
    return (await loadDataset({ dir: `${dir}/tasks`, where, variables: {} })).tasks.map(({ name }) => name).join();
  };

  it.each([
    [{ difficulty: 'hard' }, 'b,c'],
    [{ difficulty: ['easy', 'h*'], tags: 'git' }, 'a,b'],
    [{ tags: 'ci*' }, 'a'],
    [{ minutes: '30' }, 'b'],
    [{ verified: true }, 'c'],
  ])('%j gives %s', async (where, names) => {
    expect(await namesWhere(where)).toBe(names);
  });

  it.each([
    [
      { difficulty: ['easy', 'medium'] },
      'No task has difficulty = "medium" in its [metadata]. The values are Hard, easy',
    ],
    [{ dificulty: 'easy' }, 'Did you mean'],
    [{ difficulty: 'easy', verified: true }, 'No task matches on all of difficulty, verified'],
  ])('%j is refused', async (where, message) => {
    await expect(namesWhere(where)).rejects.toThrow(message);
  });
});
