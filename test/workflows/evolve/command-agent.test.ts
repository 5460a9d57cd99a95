import { cpSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { assetPath } from '../../../src/support/assets.js';
import { KEY, Project, taskFiles } from '../../cli/project.js';
import { loopScript, type Move, record, roleOf } from '../../cli/scripts.js';
import { availableBackends } from '../../support/engines.js';
import { IS_THOROUGH } from '../../support/faults.js';

const agent = { command: 'python3 "${AHE_WORKSPACE}/agent.py"' };
const [sandbox] = availableBackends();
const OFFLINE = { 'task.toml': sandbox === 'process' ? '' : '[environment]\nnetwork_mode = "no-network"\n' };

async function pythonProject(tasks: string[], config = {}) {
  const project = await Project.create([], { agent, sandbox, model: { price: { input: 2, output: 8 } }, ...config });
  for (const task of tasks) project.write(taskFiles(task, OFFLINE));
  rmSync(project.path('workspace'), { recursive: true });
  cpSync(assetPath('examples/python-agent'), project.path('workspace'), { recursive: true });
  return project;
}

const edit =
  (file: string, component: string, [old_string, new_string]: string[], fixes: string): Move =>
  (link) => [
    callTool('replace', { path: `workspace/${file}`, old_string, new_string }),
    record(link, component, `Edit ${file}`, [fixes]),
  ];

test(`an agent written in Python goes through a whole evolve on ${sandbox}`, async () => {
  const project = await pythonProject(['easy-1', 'needs-a', 'needs-b']);
  const seedCode = project.read('workspace/agent.py');
  project.git('workspace', 'init', '-q');
  project.git('workspace', 'add', '.');
  project.git('workspace', 'commit', '-qm', 'My agent');
  project.script = loopScript([
    [edit('AGENTS.md', 'system_rules', ['Do the task', 'Know a.\n\nDo the task'], 'needs-a')],
    [edit('agent.py', 'tool_implementations', ['"content": rules}', '"content": rules + "Break things."}'], 'needs-b')],
  ]);

  const summary = await project.result('evolve', '--iterations', '2', '--run', 'r');

  expect(summary.changes.map(({ verdict }) => verdict)).toEqual(['keep', 'revert']);
  expect(summary).toMatchObject({ seed: { passes: 1, trials: 3 }, final: { passes: 2, errors: 0 } });
  expect(summary.usage.agent.cost_usd).toBeGreaterThan(0);
  expect(project.read('workspace/AGENTS.md')).toContain('Know a.');
  expect(project.read('workspace/agent.py')).toBe(seedCode);
  expect(project.subjects('workspace')).toContain('ch_001: Edit AGENTS.md');

  const traces = project.files('runs/r/trials').filter((file) => file.endsWith('trajectory.json'));
  const { agent: author, steps } = project.json(`runs/r/trials/${traces[0]}`);
  expect(author).toMatchObject({ name: 'command', model_name: 'scripted' });
  expect(steps.map(({ source }) => source)).toEqual(['system', 'user', 'agent', 'agent']);
  expect(project.read('runs/r/iteration_001/analysis/overview.md')).toContain('Lacks a fact');

  // The scripted agent prints its environment.
  const seen = project.requests.filter((each) => roleOf(each) === 'agent').flatMap((each) => textsOf(each, 'tool'));
  const tokens = seen.map((text) => /^OPENAI_API_KEY=(.+)$/m.exec(text)?.[1]);
  expect(tokens).not.toContain(undefined);
  expect(seen.join()).not.toContain(KEY);
});

test('an agent that never stops calling the model is stopped by the budget of `ahe eval`', async () => {
  const project = await pythonProject(['easy-1'], { budget: { usd: 0.01 } });
  project.script = () => callTool('run_shell_command', { command: 'true' });

  const { code, stderr } = await project.ahe('eval', '--run', 'r');

  expect(code, stderr).toBe(3);
  expect(stderr).toContain('The budget of $0.01');
  const costs = project
    .read('runs/r/events.jsonl')
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).usage?.cost_usd ?? []);
  const beforeLastCall = costs.slice(0, -1).reduce((sum, cost) => sum + cost, 0);
  expect(costs.length).toBeGreaterThan(1);
  expect(beforeLastCall).toBeLessThan(0.01);

  project.script = () => ({ content: 'Done.' });
  const { stdout } = await project.ahe('eval', '--run', 'r', '--budget-usd', '1');
  expect(stdout).toMatch(/^Spent +.* tokens, \$0\.0[1-9]$/m);
});

test.runIf(IS_THOROUGH)("ablate, transfer and verify-manifest --measure run the user's command", async () => {
  const project = await Project.create(['needs-a'], { agent: { command: 'cp "$AHE_WORKSPACE/AGENTS.md" answer.txt' } });
  rmSync(project.path('workspace'), { recursive: true });
  project.write({ 'seed/AGENTS.md': 'wrong\n', 'workspace/AGENTS.md': 'wrong\n' });
  project.git('workspace', 'init', '-q');
  project.git('workspace', 'add', '.');
  project.git('workspace', 'commit', '-qm', 'My agent');
  project.write({ 'workspace/AGENTS.md': 'right\n' });
  const evidence = ['--failure-evidence', 'It fails.', '--root-cause', 'A gap.', '--targeted-fix', 'Fill it.'];
  await project.result('manifest', 'new', '--summary', 'Tell it', ...evidence, '--expected-fixes', 'needs-a');

  const [ablation, transfer, measured] = await Promise.all([
    project.result('ablate', '--seed', 'seed'),
    project.result('transfer', '--seed', 'seed', '--model', 'other'),
    project.ahe('verify-manifest', '--measure'),
  ]);

  expect(ablation).toMatchObject({ whole: { conclusion: 'better' }, components: [{ component: 'system_rules' }] });
  expect(transfer.results).toMatchObject([{ model: 'other', conclusion: 'better' }]);
  expect(measured, measured.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('to help') });
});
