import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import { Project, taskFiles } from '../../cli/project.js';
import { loopScript } from '../../cli/scripts.js';

const TEST = `#!/bin/bash
if grep -qx right answer.txt; then echo 0.9; else echo 0.1; fi > "\${AHE_LOGS:-/logs}/verifier/reward.txt"
`;

async function projectOfPartialRewards() {
  const project = await Project.create([], { k: 2 });
  for (const n of [1, 2, 3]) project.write(taskFiles(`easy-${n}`, { 'tests/test.sh': TEST }));
  project.script = loopScript([]);
  return project;
}

it('gives the mean reward in progress, the summary, results.json and status', async () => {
  const project = await projectOfPartialRewards();
  const { stdout, stderr } = await project.ahe('eval', '--run', 'r');
  expect(stdout).toContain('pass@1 0.0% (0/6 trials, 0 errors), mean reward 0.900');
  expect(stderr).toContain('0 errors, mean reward 0.900.');
  expect(project.json('runs/r/results.json').summary).toMatchObject({ pass_at_1: 0, mean_reward: expect.closeTo(0.9) });
  expect((await project.ahe('status', 'r')).stdout).toContain('pass@1 0.0% (0/6 trials), mean reward 0.900');
});

it('is worse, and shows the loss in the interval, when every reward falls from 0.9 to 0.1', async () => {
  const project = await projectOfPartialRewards();
  cpSync(project.path('workspace'), project.path('worse'), { recursive: true });
  project.write({ 'worse/systemprompt.md': 'Break things.\n' });
  const { code, stdout } = await project.ahe('compare', 'workspace', 'worse', '--run', 'r');
  expect([code, project.read('runs/r/comparisons.json')]).toEqual([
    1,
    expect.stringContaining('"conclusion": "worse"'),
  ]);
  expect(stdout).toMatch(/mean reward -80.0 points \(95% interval -\S+ to -\S+ for these tasks\)/);
});
