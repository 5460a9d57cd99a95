import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Project } from '../../cli/project.js';

/** A user's repository, whose harness in `folder` is committed, and which has no ahe.yaml yet. */
async function repository(folder: string, harness: Record<string, string>) {
  const project = await Project.create(['easy-1']);
  for (const file of ['workspace', 'ahe.yaml']) rmSync(project.path(file), { recursive: true });
  const files = Object.entries({ ...harness, 'src/app.js': 'one\n' });
  project.write(Object.fromEntries(files.map(([file, text]) => [`${folder}/${file}`, text])));
  project.git('.', 'init', '-b', 'main');
  project.git('.', 'add', '.');
  project.git('.', 'commit', '-m', 'My project');
  return project;
}

test.each([
  ['with no ahe.yaml', '.', undefined, ['--agent', 'codex']],
  ['whose ahe.yaml names no workspace', '.', 'agent: codex', []],
  ['of the built-in agent, whose ahe.yaml is not committed yet', '.', 'workspace: .', []],
  ['in a subfolder, from the top', 'apps/shop', 'agent: codex\nworkspace: .', ['--config', 'apps/shop/ahe.yaml']],
])('`compare main .` sees the harness, and only that, of a project %s', async (_, folder, config, flags) => {
  const project = await repository(folder, { 'AGENTS.md': 'Be brief.\n' });
  if (config) project.write({ [`${folder}/ahe.yaml`]: config });
  const plan = () =>
    project.result('compare', 'main', '.', '--plan', '--dataset', 'tasks', '--sandbox', 'process', ...flags);

  project.write({ [`${folder}/src/app.js`]: 'two\n', [`${folder}/AGENTS.md`]: 'Be brief.\r\n' });
  expect(await plan()).toEqual({ a: 'main', b: '.', conclusion: 'identical' });
  project.write({ [`${folder}/AGENTS.md`]: 'Be thorough.\n' });
  expect(await plan()).toMatchObject({ rollouts: { a: 2, b: 2 } });
});

test('`compare main workspace` in such a project says what to write instead', async () => {
  const project = await repository('.', { 'AGENTS.md': 'Be brief.\n' });
  project.configure({ agent: 'codex', workspace: '.' });

  expect(await project.ahe('compare', 'main', 'workspace')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('For the files as they are now, write a dot.'),
  });
});

test('compare names the files that differ, and refuses a folder that holds no harness', async () => {
  const project = await repository('.', { 'AGENTS.md': 'Be brief.\n' });
  project.configure({ agent: 'codex', workspace: '.' });
  project.write({ 'src/AGENTS.md': 'Use tabs.\n' });

  expect((await project.ahe('compare', 'main', '.', '--plan')).stderr).toContain('differ in src/AGENTS.md.');
  expect(await project.ahe('compare', 'main', 'tasks', '--plan')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('tasks holds no file of a harness'),
  });
});
