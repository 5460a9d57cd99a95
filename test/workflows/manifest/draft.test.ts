import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { assetPath } from '../../../src/support/assets.js';
import { draftManifest } from '../../../src/workflows/manifest/draft.js';
import { Project } from '../../cli/project.js';
import { append, commit, draft, RULES, repository } from '../../manifests/fixtures.js';

const SKILL = '---\nname: s\ndescription: A skill.\n---\nDo it.\n';
const outline = ({ manifest }) =>
  manifest.changes.map(({ subtype, component, files }) => [subtype, component, ...files].join(' '));

test('new, staged, deleted and renamed files are all seen, and other files are not', async () => {
  const project = await repository();
  project.write({ 'workspace/MEMORY.md': 'Old.\n', 'workspace/middleware/old.py': 'pass\n' });
  commit(project);
  project.write({ 'workspace/skills/技 能/SKILL.md': SKILL, 'workspace/notes.txt': '', 'outside.md': '' });
  append(project, RULES, 'A rule.');
  project.git('.', 'add', RULES);
  rmSync(project.path('workspace/MEMORY.md'));
  project.git('workspace', 'mv', 'middleware/old.py', 'middleware/new.py');

  const report = await draft(project, 'a, 42', '--at-risk-regressions', 'b');

  expect(outline(report)).toEqual([
    'delete long_term_memory MEMORY.md',
    'create middleware middleware/new.py middleware/old.py',
    'create skills skills/技 能/SKILL.md',
    'update system_rules systemprompt.md',
  ]);
  expect(report.manifest.changes[3]).toMatchObject({
    patch: expect.stringContaining('\n+A rule.\n'),
    predicted_impact: { expected_fixes: ['a', '42'], at_risk_regressions: ['b'] },
  });
  expect((await project.ahe('validate', report.file)).code).toBe(0);
});

test('a draft with blanks does not validate, and does not hold up other manifests', async () => {
  const project = await repository();
  append(project, RULES, 'A rule.');

  const { file, blanks, manifest } = await project.result('manifest', 'new', '--root-cause', 'A cause.');

  expect([manifest.verification.status, blanks]).toEqual([
    'draft',
    ['failure_evidence', 'targeted_fix', 'expected_fixes'],
  ]);
  expect(await project.ahe('validate', file)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('failure_evidence is blank'),
  });
  expect((await project.ahe('verify-manifest', '-r', 'r.json')).code).toBe(0);
});

test('a second manifest holds only what is new since the first, and --base reaches commits', async () => {
  const project = await repository();
  append(project, RULES, 'First.');
  commit(project);
  expect(await project.ahe('manifest', 'new')).toMatchObject({ code: 2, stderr: expect.stringContaining('--base') });
  await draft(project, 'a', '--base', 'HEAD~1');
  append(project, RULES, 'Second.');

  const { manifest } = await draft(project, 'a', '--base', 'HEAD~1');

  expect(manifest.iteration).toBe(2);
  expect(manifest.changes[0].patch.match(/^\+\w.*/gm)).toEqual(['+Second.']);
  expect((await project.ahe('validate', '--base', 'HEAD~1')).code).toBe(0);
});

test('an edit to the registration alone takes its component from its place, and each change is asked about', async () => {
  const project = await repository();
  append(project, 'workspace/code_agent.yaml', 'middlewares:\n  - import: ahe:ralph-loop');
  append(project, RULES, 'A rule.');

  const report = await draftManifest({
    workspace: project.path('workspace'),
    ask: async ({ component }) => ({ rootCause: component }),
  });

  expect(outline(report)).toEqual(['register middleware code_agent.yaml', 'update system_rules systemprompt.md']);
  expect(report.manifest.changes.map(({ root_cause }) => root_cause)).toEqual(['middleware', 'system_rules']);
});

test('outside git it says what to do, and in a repository with no commit everything is new', async () => {
  const project = await Project.create([]);
  expect(await project.ahe('manifest', 'new')).toMatchObject({ code: 2, stderr: expect.stringContaining('git init') });

  project.git('.', 'init');
  expect(outline(await draft(project, 'a', RULES))).toEqual(['create system_rules systemprompt.md']);
});

test('a draft that lacks only its prediction does not validate, and verifying says that it was passed over', async () => {
  const project = await repository();
  append(project, RULES, 'A rule.');
  const { file } = await project.result(
    'manifest',
    'new',
    ...['--failure-evidence', '--root-cause', '--targeted-fix'].flatMap((flag) => [flag, 'Said.']),
  );

  expect(await project.ahe('validate', file)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('names no expected fix'),
  });
  expect((await project.ahe('verify-manifest', '-r', 'r.json')).stdout).toContain('is a draft, and was not verified');
});

// util-linux's `script` lends the command a terminal.
test.runIf(process.platform === 'linux')('on a terminal it asks, and keeps every line of a paste', async () => {
  const project = await repository();
  append(project, RULES, 'A rule.');
  const env = { ...project.env, TERM: 'xterm', NODE: process.execPath, MAIN: assetPath('dist/cli/main.js') };
  const command = '"$NODE" "$MAIN" manifest new --out m.json';
  const child = spawn('script', ['-qec', command, '/dev/null'], { cwd: project.dir, env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const answers = ['It failed:\r失败\r', 'A cause.\r', 'A fix.\r', 'a, b\rc\r', '\r'];
  child.stdout.on('data', (text) => text.includes('? ') && child.stdin.write(answers.shift() ?? ''));

  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(project.json('m.json').changes[0]).toMatchObject({
    failure_evidence: 'It failed:\n失败',
    root_cause: 'A cause.',
    predicted_impact: { expected_fixes: ['a', 'b', 'c'], at_risk_regressions: [] },
  });
});
