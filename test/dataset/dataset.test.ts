import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { loadDataset } from '../../src/dataset/dataset.js';
import { scaffoldTask } from '../../src/dataset/scaffold.js';
import { useEvaluation } from '../evaluation/fixtures.js';
import { folderWith } from '../sandbox/fixtures.js';
import { readTask, taskFiles } from './fixtures.js';

const named = (name: string) => ({ 'task.toml': `task.name = "${name}"` });
const dir = folderWith({
  ...taskFiles('fix-b'),
  ...taskFiles('fix-a'),
  ...taskFiles('folder', named('org/name')),
  ...taskFiles('odd (copy) [1]'),
  ...taskFiles('torn', { 'task.toml': '[' }),
  ...taskFiles('twin', named('fix-a')),
  'README.md': '',
  'notes/plan.md': '',
});
const load = (query = {}) => loadDataset({ dir, variables: {}, ...query });
const namesOf = (tasks: { name: string }[]) => tasks.map(({ name }) => name);

describe('a dataset', () => {
  it('lists its tasks in order, and those that cannot be used with the reason', async () => {
    const { tasks, unusable } = await load();
    expect(namesOf(tasks)).toEqual(['fix-a', 'fix-b', 'org/name', 'odd (copy) [1]']);
    expect(unusable).toEqual([
      { name: 'torn', problem: expect.stringContaining('torn/task.toml:1:') },
      { name: 'fix-a', problem: `${dir}/twin has the same name as ${dir}/fix-a. Rename one in its task.toml.` },
    ]);
  });

  it("may be one task's folder", async () => {
    expect(namesOf((await load({ dir: `${dir}/fix-b` })).tasks)).toEqual(['fix-b']);
  });

  it.each([
    [{ include: ['fix-*'], exclude: ['twin'] }, ['fix-a', 'fix-b']],
    [{ include: ['*name', 'fix-b'] }, ['fix-b', 'org/name']],
    [{ include: ['folder'] }, ['org/name']],
    [{ include: ['odd (copy) [1]'] }, ['odd (copy) [1]']],
    [{ exclude: ['t*', 'o*', 'absent'] }, ['fix-a', 'fix-b']],
  ])('is filtered by name or folder with %j, and ignores faults in the rest', async (query, names) => {
    const { tasks, unusable } = await load(query);
    expect([namesOf(tasks), unusable]).toEqual([names, []]);
  });

  it.each([
    [{ include: ['fix-a', 'fix-bb'] }, 'matches "fix-bb". Did you mean fix-b?'],
    [{ exclude: ['*'] }, 'is excluded. Exclude fewer.'],
    [{ dir: `${dir}/notes` }, 'notes holds no task'],
    [{ dir: folderWith({ 'mined.json': '{}' }) }, 'Run `ahe tasks mine --restore`'],
    [{ dir: `${dir}/absent` }, 'absent is not a folder. Run `ahe tasks mine`, pass --dataset'],
    [{ dir: `${dir}/README.md` }, 'README.md is not a folder'],
  ])('refuses a query that finds nothing: %#', async (query, message) => {
    await expect(load(query)).rejects.toThrow(message);
  });
});

describe('a new task', () => {
  const { open } = useEvaluation('process');

  it('passes its check as it is, and is never written over', async () => {
    const dataset = `${folderWith()}/new/tasks`;
    const task = await readTask(await scaffoldTask(dataset, 'my task'));
    expect(await open().check(task)).toMatchObject({ task: 'my task', status: 'ok' });
    await expect(scaffoldTask(dataset, 'my task')).rejects.toThrow('already exists');
  });

  it.each(['', '../out', 'a/b', '.hidden', 'x'.repeat(65)])('cannot be named %j', async (name) => {
    const dataset = `${folderWith()}/tasks`;
    await expect(scaffoldTask(dataset, name)).rejects.toThrow("cannot name a task's folder");
    expect(existsSync(dataset)).toBe(false);
  });
});
