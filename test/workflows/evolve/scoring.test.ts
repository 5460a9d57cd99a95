import { expect, test } from 'vitest';
import { callTool } from '../../../src/demo/scripted-model.js';
import { Project, taskFiles } from '../../cli/project.js';

const rewardJson = (json: string) => `#!/bin/bash\necho '${json}' > "$AHE_LOGS/verifier/reward.json"\n`;

test('evolve goes on without a stale task, and remembers it once the task is mended', async () => {
  const project = await Project.create(['a', 'b', 'c', 'stale'], { iterations: 0 });
  project.checksTasks = true;
  project.write({ 'tasks/stale/solution/solve.sh': '#!/bin/bash\nexit 7\n' });

  const first = await project.ahe('evolve', '--run', 'r', '--json');
  expect(first.stderr).toMatch(
    /without 1 broken task of 4:\n- stale: its solution fails \(solve.sh exited with code 7\)/,
  );
  expect(JSON.parse(first.stdout)).toMatchObject({ tasks: 3, trials: 3, left_out: [{ task: 'stale' }] });
  expect(JSON.stringify(project.requests)).not.toContain('Solve stale');

  project.write(taskFiles('stale'));
  const second = await project.ahe('evolve', '--run', 'r');
  expect(second).toMatchObject({ code: 0, stdout: expect.stringMatching(/Left out +stale/) });
});

test('an ambiguous reward is not scored, until reward_key names the value that decides', async () => {
  const project = await Project.create([]);
  project.write(taskFiles('a', { 'tests/test.sh': rewardJson('{"solved": 1, "tests_failed": 0}') }));
  project.script = () => callTool('run_shell_command', { command: 'true' });
  project.configure({ limits: { steps: 1 } });

  const ambiguous = await project.ahe('eval');
  expect(ambiguous).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/ambiguous.*reward_key/) });
  expect(project.requests).toHaveLength(1);

  project.configure({ limits: { steps: 1 }, reward_key: 'solved' });
  expect(await project.result('eval')).toMatchObject({ passed: ['a'] });
});

test('a budget that buys no trial does not finish the run', async () => {
  const project = await Project.create(['a', 'b']);
  expect(await project.ahe('evolve', '--run', 'r', '--budget-trials', '1')).toMatchObject({ code: 3, stdout: '' });
  expect(project.json('runs/r/run.json').status).toBe('unfinished');
});

test('help ends quietly when its reader has gone', async () => {
  const { child, ended } = (await Project.create([])).start('--help');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});
