import { expect, test } from 'vitest';
import { Project, taskFiles } from '../../cli/project.js';

test('a run keeps the commit that it began with, and a new one follows the branch', async () => {
  const project = await Project.create(['easy-1']);
  project.write(taskFiles('easy-2', { 'task.toml': '[metadata]\ndifficulty = "hard"\n' }));
  project.write(taskFiles('easy-3', { 'task.toml': '[metadata]\ndifficulty = "hard"\n' }));
  project.git('.', 'init', '-qb', 'main');
  project.git('.', 'add', 'tasks');
  project.git('.', 'commit', '-qm', 'Three tasks');
  const first = project.git('.', 'rev-parse', 'HEAD');
  const dataset = `file://${project.dir}#main:tasks`;
  project.configure({ dataset, agent: 'oracle' });
  const evaluate = (...more: string[]) => project.ahe('eval', '--where', 'difficulty=hard', '--json', ...more);

  expect((await evaluate('--run', 'r', '--budget-trials', '1')).code).toBe(3);
  project.git('.', 'rm', '-qr', 'tasks/easy-3');
  project.git('.', 'commit', '-qm', 'One fewer');

  const resumed = await evaluate();
  expect(JSON.parse(resumed.stdout)).toMatchObject({ run: 'r', score: { passes: 2, trials: 2 } });
  expect(resumed.stderr).toContain(`is at commit ${first.slice(0, 12)}, as when the run r began`);
  expect(resumed.stderr).not.toContain('Fetching');
  expect(project.json('runs/r/run.json').commits).toEqual({ [dataset]: first });
  expect(JSON.parse((await evaluate()).stdout).score).toMatchObject({ passes: 1, trials: 1 });
});
