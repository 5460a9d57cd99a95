import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { callTool } from '../../../src/demo/scripted-model.js';
import { ONE_COMMIT } from '../../agent/checkout-task.js';
import { Project, taskFiles } from '../../cli/project.js';
import { loopScript, record } from '../../cli/scripts.js';

const RULE = 'Answer right.';
/** Reads the rules in its folder, as a CLI does. */
const AGENT = { command: `cat CLAUDE.md api/CLAUDE.md | grep -q '${RULE}' && echo right >answer.txt; true` };

/** A repository whose main branch has the rule in a subfolder, and whose work tree has lost it. */
async function pullRequest(toml: string): Promise<Project> {
  const project = await Project.create([], { workspace: '.', agent: AGENT, profile: 'claude-code' });
  const build = `RUN mkdir api && echo '${RULE}' >api/CLAUDE.md && ${ONE_COMMIT}`;
  const task = { 'task.toml': toml, 'environment/Dockerfile': `FROM node:22-bookworm\nWORKDIR /app\n${build}\n` };
  project.write({ ...taskFiles('old', task), 'CLAUDE.md': 'Top.', 'api/CLAUDE.md': RULE, '.gitignore': 'tmp\n' });
  for (const args of [
    ['init', '-b', 'main'],
    ['add', '.'],
    ['commit', '-m', 'Start'],
  ])
    project.git('.', ...args);
  project.write({ 'api/CLAUDE.md': 'Something else.' });
  return project;
}

test('compare sees a rule go from a subfolder, though the checkout still has it', async () => {
  const project = await pullRequest('[metadata]\ncheckout = true\n');
  const { code, stdout, stderr } = await project.ahe('compare', 'main', '.', '--json');
  expect([code, JSON.parse(stdout).conclusion]).toEqual([1, 'worse']);
  expect(stderr).not.toMatch(/checkout/);
});

test('a task whose own rules mask the harness is pointed out before the first trial, unless it says what it is', async () => {
  const project = await pullRequest('');
  const { stderr } = await project.ahe('eval');
  expect(stderr).toMatch(/load api\/CLAUDE.md from the folder of old.*`checkout = true`.*\n(.|\n)*Evaluation/);
  expect((await project.ahe('compare', 'main', '.', '--budget-trials', '2')).stderr).toContain('`checkout = true`');

  project.write({ 'tasks/old/task.toml': '[metadata]\ncheckout = false\n' });
  const declared = await project.ahe('eval');
  expect(declared.stderr).not.toContain('will load');
  expect(declared.stderr).toContain('will not find api/CLAUDE.md in a subfolder');
});

test('evolve starts from an empty harness', async () => {
  const project = await pullRequest('[metadata]\ncheckout = true\n');
  for (const file of ['CLAUDE.md', 'api']) rmSync(project.path(file), { recursive: true });
  const write = callTool('write_file', { path: 'workspace/CLAUDE.md', content: RULE });
  project.script = loopScript([[(link) => [write, record(link, 'system_rules', 'Add rules', ['old'])]]]);

  await project.result('evolve', '--iterations', '1');

  expect(project.read('CLAUDE.md')).toBe(RULE);
});
