import { chmodSync, existsSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Project } from '../../cli/project.js';
import { addMiddleware, addRule, loopScript, saying } from '../../cli/scripts.js';

const RULES = 'workspace/systemprompt.md';
const SCRIPT = loopScript([
  [addRule('Know a.', 'needs-a'), addRule('Be nice.', 'needs-c'), addMiddleware('tutor', saying('Know b.'), 'needs-b')],
]);

async function create({ repository }: { repository?: string } = {}) {
  const project = await Project.create(['needs-a', 'needs-b', 'needs-c'], { iterations: 1 });
  project.script = SCRIPT;
  if (repository) {
    project.git(repository, 'init');
    project.git(repository, 'add', '.');
    project.git(repository, 'commit', '-m', 'Start');
  }
  return project;
}

const evolve = (project: Project, ...args: string[]) => project.result('evolve', '--run', 'r', ...args);

test('a workspace that is a repository gets a commit for each kept change, with no git identity set', async () => {
  const project = await create({ repository: 'workspace' });
  project.write({ 'workspace/notes.txt': 'mine' });
  project.git('workspace', 'add', 'notes.txt');

  const { adoption } = await evolve(project);

  const { changes } = project.json(`workspace/${adoption.manifests[0]}`);
  const at = (ref: string) => project.git('workspace', 'rev-parse', ref);
  expect(changes.map(({ commit }) => commit)).toEqual([at('HEAD~2'), undefined, at('HEAD~1')]);
  expect(JSON.stringify(changes)).not.toContain('revert_commit');
  expect(project.subjects('workspace')).toEqual([
    'Start',
    'ch_001: Know a.',
    'ch_003: Add tutor',
    'Record the manifests of run r',
  ]);
  expect(project.git('workspace', 'status', '--porcelain')).toBe('A  notes.txt');
  expect(project.git('workspace', 'log', '-p', '--', 'systemprompt.md')).not.toContain('Be nice.');
});

test('a workspace inside a larger repository gets an uncommitted diff', async () => {
  const project = await create({ repository: '.' });

  expect((await evolve(project)).adoption).toMatchObject({ status: 'adopted', commits: 0 });

  expect(project.subjects('.')).toEqual(['Start']);
  expect(project.git('.', 'diff', 'workspace')).toContain('+Know a.');
});

test("a hook that refuses the commit leaves the work uncommitted, and never reaches the run's repository", async () => {
  const project = await create({ repository: 'workspace' });
  project.write({ 'hooks/pre-commit': '#!/bin/sh\necho not today >&2\nexit 1\n' });
  chmodSync(project.path('hooks/pre-commit'), 0o755);
  project.git('.', 'config', '--global', 'core.hooksPath', project.path('hooks'));

  expect((await evolve(project)).adoption).toMatchObject({
    status: 'adopted',
    commits: 0,
    obstacle: expect.stringMatching(/not today/),
  });

  expect(project.subjects('workspace')).toEqual(['Start']);
  expect(project.files('workspace/middleware')).toEqual(['tutor.ts']);
});

test('--no-adopt leaves the workspace for `ahe adopt`, which shows the diff and works once', async () => {
  const project = await create();
  const seed = project.files('workspace');
  expect((await evolve(project, '--no-adopt')).adoption.status).toBe('waiting');

  expect((await project.ahe('adopt', '--dry-run')).stdout).toContain('+Know a.');
  expect(project.files('workspace')).toEqual(seed);

  expect((await project.ahe('adopt')).stdout).toMatch(/\+Know a\.[\s\S]*received 2 kept changes and 1 manifest/);
  expect(project.read(RULES)).toContain('Know a.');
  expect((await project.result('adopt', 'r')).status).toBe('nothing_new');
});

test('edits made during the run hold back adoption, and survive it', async () => {
  const project = await create();
  const edited = `My own rule.\n\n${project.read(RULES)}`;
  project.script = (request) => {
    project.write({ [RULES]: edited });
    return SCRIPT(request);
  };

  expect((await evolve(project)).adoption).toMatchObject({ status: 'waiting', edited: ['systemprompt.md'] });
  expect(project.read(RULES)).toBe(edited);

  await project.result('adopt');
  expect(project.read(RULES)).toBe(edited.replace('Today is', 'Know a.\n\nToday is'));
});

test('a conflict with an edit changes nothing', async () => {
  const project = await create();
  await evolve(project, '--no-adopt');
  const rules = project.read(RULES);
  project.write({ 'workspace/middleware/tutor.ts': '// mine\n' });

  const { code, stderr } = await project.ahe('adopt');

  expect(code).toBe(2);
  expect(stderr).toContain('middleware/tutor.ts');
  expect([project.read(RULES), project.read('workspace/middleware/tutor.ts')]).toEqual([rules, '// mine\n']);
  expect(existsSync(project.path('workspace/manifests'))).toBe(false);

  expect((await project.ahe('adopt', '--dry-run')).stdout).toMatch(/\+export default[\s\S]*--keep-mine/);
  const unloadable = await project.ahe('adopt', '--keep-mine');
  expect([unloadable.code, unloadable.stderr]).toEqual([2, expect.stringContaining('would not load')]);

  project.write({ 'workspace/middleware/tutor.ts': saying('Mine.') });
  expect((await project.result('adopt', '--keep-mine')).status).toBe('adopted');
  expect(project.read('workspace/middleware/tutor.ts')).toContain('Mine.');
  expect(project.read(RULES)).toContain('Know a.');
});

test('a file that the user removed is a conflict, and work that the user undid can be adopted again', async () => {
  const project = await create({ repository: 'workspace' });
  await evolve(project);
  project.git('workspace', 'reset', '--hard', 'HEAD~3');
  rmSync(project.path(RULES));

  expect((await project.result('adopt', '--dry-run')).conflicts).toEqual(['systemprompt.md']);

  project.git('workspace', 'checkout', '.');
  expect(await project.result('adopt')).toMatchObject({ status: 'adopted', commits: 3 });
});
