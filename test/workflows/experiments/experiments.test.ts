import { cpSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readReport } from '../../../src/report/report.js';
import { readRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { Project, taskFiles } from '../../cli/project.js';
import { loopScript, saying } from '../../cli/scripts.js';

async function committedProject(config = {}, tasks = ['easy-1', 'easy-2', 'needs-a', 'needs-b']) {
  const project = await Project.create(tasks, { k: 2, ...config });
  project.script = loopScript([]);
  project.git('.', 'init', '-b', 'main');
  project.git('.', 'add', 'workspace');
  project.git('.', 'commit', '-m', 'Seed');
  return project;
}

function append(project: Project, file: string, text: string) {
  project.write({ [`workspace/${file}`]: `${project.read(`workspace/${file}`)}\n${text}\n` });
}

function addTutor(project: Project, text: string) {
  project.write({ 'workspace/middleware/tutor.ts': saying(text) });
  append(project, 'code_agent.yaml', 'middlewares:\n  - import: middleware.tutor');
}

function rejectRequests(project: Project, isRejected: (text: string) => boolean) {
  const { script } = project;
  project.script = (request) =>
    isRejected(JSON.stringify(request)) ? Promise.reject(new Error('No.')) : script(request);
}

const comparisonsReported = async (dir: string) => (await readReport(await readRunOrAnalysis(dir), [])).run.comparisons;

describe('compare', () => {
  test.each([
    ['Know a.', 0, 'better', ['needs-a']],
    ['Be nice.', 0, 'no_detectable_difference', []],
    ['Break things.', 1, 'worse', ['easy-1', 'easy-2']],
  ])('of a git ref and a folder that adds %j exits %i', async (rule, exitCode, conclusion, tasks) => {
    const project = await committedProject();
    append(project, 'systemprompt.md', rule);

    const { code, stdout } = await project.ahe('compare', 'main', 'workspace', '--json');

    expect(code).toBe(exitCode);
    expect(JSON.parse(stdout)).toMatchObject({ conclusion, differences: tasks.map((task) => ({ task })) });
  });

  test('writes Markdown in which a name stays text', async () => {
    const project = await committedProject({}, ['easy-1', 'easy-2']);
    append(project, 'systemprompt.md', 'Break things.');
    cpSync(project.path('workspace'), project.path('@all|`x'), { recursive: true });

    const { code, stdout } = await project.ahe('compare', 'main', '@all|`x', '--format', 'markdown', '--run', 'r');

    expect(code).toBe(1);
    expect(stdout).toMatch(/^### `@all\\\|'x` against `main`: worse[\s\S]*\| `easy-1` \| (\d)\/\1 \| 0\/\d \|/);
    expect(await comparisonsReported(project.path('runs/r'))).toMatchObject([
      { title: '@all|`x against main', comparison: { conclusion: 'worse' } },
    ]);
  });

  test('spends nothing on the same harness, or on a name that it cannot find', async () => {
    const project = await committedProject();
    expect(await project.result('compare', 'HEAD', 'workspace')).toMatchObject({ conclusion: 'identical' });
    expect(await project.ahe('compare', 'nowhere', 'workspace')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('nowhere is neither a folder nor a git ref'),
    });
    expect(project.requests).toEqual([]);
  });

  test('does not guess between a folder and a ref, and says when a commit lacks the workspace', async () => {
    const project = await committedProject();
    project.write({ 'docs/AGENTS.md': 'Write plainly.' });
    project.git('.', 'branch', 'docs');
    project.git('.', 'rm', '-r', '--cached', 'workspace');
    project.git('.', 'commit', '-m', 'Untrack');

    expect(await project.ahe('compare', 'docs', 'workspace')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Write ./docs for the folder, or docs~0 for the ref.'),
    });
    expect(await project.result('compare', 'docs~0', 'workspace')).toMatchObject({ conclusion: 'identical' });
    expect((await project.ahe('compare', 'main', 'workspace')).stderr).toContain('That commit has no such folder.');
  });

  test('does not open the gate for want of a budget, and goes on with a higher one', async () => {
    const project = await committedProject({}, ['easy-1', 'easy-2']);
    append(project, 'systemprompt.md', 'Break things.');

    expect((await project.ahe('compare', 'main', 'workspace', '--budget-trials', '5')).code).toBe(3);
    expect(await project.ahe('compare', 'main', 'workspace')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Resuming'),
    });
  });

  test('keeps the gate shut when errors on the first harness hide what the second fails', async () => {
    const project = await committedProject({ k: 1, tasks: ['easy-1', 'needs-a'] });
    append(project, 'systemprompt.md', 'Break things.');
    rejectRequests(project, (text) => text.includes('Solve easy-1') && !text.includes('Break things.'));

    expect(await project.ahe('compare', 'main', 'workspace')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('Errors kept easy-1 from being compared'),
    });
  });

  test('names a task that errors hid on both sides, and keeps the gate shut if it is critical', async () => {
    const config = { k: 1, tasks: ['easy-1', 'needs-a'] };
    const project = await committedProject(config);
    append(project, 'systemprompt.md', 'Know a.');
    rejectRequests(project, (text) => text.includes('Solve easy-1'));
    const compare = () => project.ahe('compare', 'main', 'workspace', '--markdown', '--run', 'gate');

    expect(await compare()).toMatchObject({ code: 0, stdout: expect.stringContaining('hid most trials of `easy-1`') });
    project.configure({ ...config, critical_tasks: ['easy-1'] });
    expect((await compare()).code).toBe(3);
    project.configure({ ...config, critical_tasks: ['esy-1'] });
    expect(await compare()).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean easy-1?') });
  });
});

test('ablate tries each component alone, and left out', async () => {
  const project = await committedProject({}, ['needs-a', 'needs-b']);
  append(project, 'systemprompt.md', 'Be nice.');
  addTutor(project, 'Know a. Know b.');

  const { whole, components, dir } = await project.result('ablate', '--seed', 'main');

  expect(whole.conclusion).toBe('better');
  expect(
    components.map(({ component, alone, left_out }) => [component, alone.conclusion, left_out.conclusion]),
  ).toEqual([
    ['system_rules', 'no_detectable_difference', 'no_detectable_difference'],
    ['middleware', 'better', 'worse'],
  ]);
  const reported = await comparisonsReported(dir);
  expect(reported.map(({ comparison }) => comparison)).toEqual([
    whole,
    ...components.flatMap(({ alone, left_out }) => [alone, left_out]),
  ]);
  expect(reported.at(-1).title).toBe('The harness, with middleware left out');
});

test('transfer compares seed and harness on each model and dataset', async () => {
  const project = await committedProject({}, ['easy-1', 'needs-a']);
  append(project, 'systemprompt.md', 'Know a.');
  project.write(
    Object.fromEntries(Object.entries(taskFiles('needs-z')).map(([file, text]) => [`other/${file}`, text])),
  );
  const { script } = project;
  project.script = (request) => (request.model === 'deaf' ? { content: 'Done.' } : script(request));

  const { results } = await project.result(
    'transfer',
    ...'--model keen --model deaf --dataset tasks --dataset other/tasks'.split(' '),
  );

  expect(results.map(({ model, dataset, conclusion }) => `${model} ${dataset} ${conclusion}`)).toEqual([
    'keen tasks better',
    'keen other/tasks no_detectable_difference',
    'deaf tasks no_detectable_difference',
    'deaf other/tasks no_detectable_difference',
  ]);
  expect(await comparisonsReported(results[0].dir)).toMatchObject([
    { title: expect.stringContaining('keen on tasks'), comparison: { conclusion: 'better' } },
  ]);
});

test('transfer holds all its comparisons to one budget, and pays for each once', async () => {
  const project = await committedProject({ k: 1, tasks: ['needs-a'] });
  append(project, 'systemprompt.md', 'Know a.');
  const [{ trials }] = (await project.result('transfer', '--model', 'one')).results;
  const paid = project.requests.length;
  const both = ['transfer', '--model', 'one', '--model', 'two'];

  expect(await project.ahe(...both, '--budget-trials', `${trials}`)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('which all 2 comparisons share, ran out at two on tasks'),
  });
  expect((await project.ahe(...both, '--budget-usd', '5')).stderr).toContain('Set models.one.price');
  expect(project.requests).toHaveLength(paid);
  expect((await project.ahe('transfer', '--model', 'three')).code).toBe(0);
});

test('transfer finds a task that the sandbox refuses before it pays for another dataset', async () => {
  const project = await committedProject();
  append(project, 'systemprompt.md', 'Know a.');
  cpSync(project.path('tasks'), project.path('other'), { recursive: true });
  project.write({ 'other/easy-1/tests/test.sh': '#!/bin/bash\ncat /app/answer.txt\n' });

  expect((await project.ahe('transfer', '--dataset', 'tasks', '--dataset', 'other')).stderr).toContain('hard-codes');
  expect(project.requests).toEqual([]);
});

describe('verify-manifest --measure', () => {
  /** Returns the manifest's path. */
  async function draft(project: Project, fix: string) {
    const evidence = ['--failure-evidence', 'It fails.', '--root-cause', 'A gap.', '--targeted-fix', 'Fill it.'];
    await project.result('manifest', 'new', '--summary', `Fix ${fix}`, ...evidence, '--expected-fixes', fix);
    return `workspace/manifests/${project.files('workspace/manifests').at(-1)}`;
  }

  function editChange(project: Project, file: string, edit: object) {
    const manifest = project.json(file);
    project.write({ [file]: JSON.stringify({ ...manifest, changes: [{ ...manifest.changes[0], ...edit }] }) });
  }

  test('judges changes made by hand, and --apply reverts the refuted one, for the price of one run', async () => {
    const project = await committedProject();
    const commit = async (fix: string) => {
      await draft(project, fix);
      project.git('.', 'add', 'workspace');
      project.git('.', 'commit', '-m', `Fix ${fix}`);
    };
    addTutor(project, 'Know b. Break things.');
    await commit('needs-b');
    append(project, 'systemprompt.md', 'Know a.');
    await commit('needs-a');
    await project.ahe('verify-manifest', '--measure', '--dry-run');
    const paid = project.requests.length;

    const { code, stdout, stderr } = await project.ahe('verify-manifest', '--measure');
    await project.ahe('verify-manifest', '--measure', '--apply');

    expect(code, stderr).toBe(1);
    expect(stdout).toMatch(/revert[\s\S]*Regressed: easy-1, easy-2[\s\S]*keep[\s\S]*to help/);
    expect(project.read('workspace/code_agent.yaml')).not.toContain('tutor');
    expect(project.read('workspace/systemprompt.md')).toContain('Know a.');
    expect(project.requests).toHaveLength(paid);
  });

  test("spends nothing on a change whose edits are mixed with another's", async () => {
    const project = await committedProject();
    append(project, 'systemprompt.md', 'Be nice.');
    const placebo = await draft(project, 'needs-a');
    append(project, 'systemprompt.md', 'Know a.');
    await draft(project, 'needs-a');

    editChange(project, placebo, { patch: undefined });
    expect((await project.ahe('verify-manifest', '--measure', placebo)).stderr).toContain('cannot be told from');
    expect(project.requests).toEqual([]);
  });

  test('does not write over a manifest that was edited meanwhile', async () => {
    const project = await committedProject({ k: 1, tasks: ['needs-a'] });
    append(project, 'systemprompt.md', 'Know a.');
    const file = await draft(project, 'needs-a');
    const { script } = project;
    project.script = (request) => {
      editChange(project, file, { summary: 'Reworded' });
      return script(request);
    };

    expect(await project.ahe('verify-manifest', '--measure')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was edited or removed while it was measured'),
    });
    expect(project.json(file).changes[0].summary).toBe('Reworded');
  });
});
