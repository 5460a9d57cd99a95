import { rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { KEY, Project } from '../cli/project.js';
import { append, change, commit, draft, MANIFEST, manifest, RULES, repository } from '../manifests/fixtures.js';

const errorsOf = async (project: Project, ...args: string[]) => {
  const { code, stdout } = await project.ahe('validate', '--json', ...args);
  const errors = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'error');
  expect(code).toBe(errors.length > 0 ? 1 : 0);
  return errors.map(({ rule, file }) => `${rule} ${file}`);
};

test('audit reports, says which profile it picked, and exits 0 whatever it finds', async () => {
  const project = await Project.create([]);
  project.write({ [RULES]: '', 'workspace/MEMORY.md': `Remember ${KEY}` });

  const { code, stdout } = await project.ahe('audit');

  expect(code).toBe(0);
  expect(stdout).toMatch(
    /workspace: 3\.3\/10 \(profile generic, picked because[\s\S]*system_rules +missing[\s\S]*MEMORY\.md:1: it holds your model key/,
  );
  expect(stdout).not.toContain(KEY);
});

test.each([
  [['nowhere'], /nowhere is not a folder/],
  [['--profile', 'codecs'], /Did you mean codex/],
  [['--profile', 'ahe.yaml'], /ahe\.yaml: check is missing/],
])('%j exits 2 from audit and validate', async (args, message) => {
  const project = await Project.create([]);
  for (const command of ['audit', 'validate']) {
    expect(await project.ahe(command, ...args)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  }
});

test('validate passes the seed, and fails a missing required component or a low score', async () => {
  const project = await Project.create([]);

  expect(await errorsOf(project, '--min-score', '4.4')).toEqual([]);
  expect(await errorsOf(project, '--min-score', '4.5')).toEqual(['low-score .']);
  expect(await errorsOf(project, '--profile', 'openclaw')).toEqual([
    'missing-component MEMORY.md',
    'missing-component skills/',
  ]);
});

test('a workspace of zero-byte files is no pass', async () => {
  const project = await Project.create([]);
  const files = [
    'AGENTS.md',
    'MEMORY.md',
    'tools/a.py',
    'tool_descriptions/a.tool.yaml',
    'middleware/m.py',
    'skills/s/SKILL.md',
    'manifests/m.json',
  ];
  project.write(Object.fromEntries(files.map((file) => [`hollow/${file}`, ''])));

  expect(await errorsOf(project, 'hollow')).toEqual([
    'missing-component AGENTS.md',
    'invalid-manifest manifests/m.json',
  ]);
  expect((await project.result('audit', 'hollow')).score).toBe(0);
});

test('a manifest that is not JSON is reported with its line and column, as text and as an annotation', async () => {
  const project = await repository();
  project.write({ 'workspace/manifests/a,b.json': '{\n  "a": 1\n  "b": 2\n}' });

  expect(await project.ahe('validate')).toMatchObject({ code: 1, stdout: expect.stringContaining('a,b.json:3:3') });
  expect((await project.ahe('validate', 'workspace/manifests/a,b.json', '--format', 'github')).stdout).toMatch(
    /^::error file=workspace\/manifests\/a%2Cb\.json,line=3,col=3,title=invalid-manifest::not valid JSON/,
  );
});

test('vague evidence is a warning, and an error under --strict', async () => {
  const project = await Project.create([]);
  project.write({ [MANIFEST]: manifest([change('c', ['t'])]) });
  expect(await errorsOf(project, MANIFEST)).toEqual([]);
  expect(await errorsOf(project, MANIFEST, '--strict')).toEqual(['vague-evidence m.json']);

  project.write({ [MANIFEST]: manifest([change('c', ['t'], { failure_evidence: 'trace://abc/t/1' })]) });
  for (const [status, errors] of [
    ['fail', []],
    ['pass', ['vague-evidence manifests/m.json']],
  ]) {
    project.write({ 'runs/r/trials/abc/t/1/result.json': JSON.stringify({ status }, null, 2) });
    expect(await errorsOf(project, '--strict')).toEqual(errors);
  }
});

test('audit takes a harness that was never committed for no edit, and warns once it has been', async () => {
  const project = await Project.create([]);
  project.git('.', 'init');
  project.git('.', 'add', 'ahe.yaml');
  project.git('.', 'commit', '-m', 'Start');
  const rules = async () => (await project.result('audit')).findings.map(({ rule }) => rule);
  expect(await rules()).not.toContain('edit-without-manifest');

  commit(project);
  append(project, RULES, 'A rule.');
  expect(await rules()).toContain('edit-without-manifest');
});

test('--base refuses an edit that no new manifest names', async () => {
  const project = await repository();
  project.write({ 'workspace/MEMORY.md': 'Old.\n', [MANIFEST]: manifest([change('old', ['t'])]) });
  const base = commit(project);
  append(project, RULES, 'A rule.');
  rmSync(project.path('workspace/MEMORY.md'));
  project.write({ 'workspace/README.md': 'Not harness.' });
  commit(project);
  const uncovered = ['edit-without-manifest MEMORY.md', 'edit-without-manifest systemprompt.md'];

  expect(await errorsOf(project, '--base', base)).toEqual(uncovered);
  expect((await project.result('audit')).findings.filter(({ rule }) => rule === 'edit-without-manifest')).toHaveLength(
    2,
  );

  await draft(project, 't', RULES, '--base', base);
  expect(await errorsOf(project, '--base', base)).toEqual([uncovered[0]]);
  expect(await project.ahe('validate', '--base', '--output=x')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no commit'),
  });
});

test.each([
  ['code_agent.yaml', 'llm_config: { model: small }\n', 'llm_config: { model: large }\n'],
  ['.claude/settings.json', '{}', '{ "model": "large" }'],
  ['.codex/config.toml', 'model = "small"', 'model = "large"'],
])('--base refuses a change of model in %s, even with a manifest', async (file, before, after) => {
  const project = await repository();
  project.write({ [`agent/${file}`]: before, 'agent/CLAUDE.md': 'Rules.', 'agent/systemprompt.md': 'Rules.' });
  commit(project);
  project.write({
    [`agent/${file}`]: after,
    'agent/manifests/m.json': manifest([change('c', ['t'], { file_path: file })]),
  });

  expect((await errorsOf(project, 'agent', '--base', 'HEAD')).filter((error) => !error.startsWith('missing'))).toEqual([
    `model-changed ${file}`,
  ]);
});

test('--base and manifest new both see a registered file, an imported module and the target of a link', async () => {
  const project = await repository();
  const reached = ['docs/notes.md', 'lib/deep.ts', 'prompts/main.md', 'prompts/scout.md'];
  const [registration, tool] = ['workspace/code_agent.yaml', 'workspace/tools/shell.ts'];
  project.write({
    ...Object.fromEntries([...reached, 'lib/idle.ts'].map((file) => [`workspace/${file}`, '// One.\n'])),
    'workspace/lib/index.ts': "import './deep.js';",
    [tool]: `import '../lib';\n${project.read(tool)}`,
    'workspace/sub_agents/scout/config.yaml': 'description: Looks.\nsystem_prompt: prompts/scout.md\n',
    [registration]: `${project.read(registration).replace('systemprompt.md', 'prompts/main.md')}\nsub_agents: [{ name: scout }]\n`,
  });
  symlinkSync('docs/notes.md', project.path('workspace/MEMORY.md'));
  commit(project);
  for (const file of [...reached, 'lib/idle.ts']) append(project, `workspace/${file}`, '// Two.');

  expect(await errorsOf(project, '--base', 'HEAD')).toEqual(reached.map((file) => `edit-without-manifest ${file}`));

  const { manifest } = await draft(project, 't');
  expect(manifest.changes.map(({ component }) => component)).toEqual([
    'long_term_memory',
    'tool_implementations',
    'system_rules',
    'sub_agents',
  ]);
  expect(await errorsOf(project, '--base', 'HEAD')).toEqual([]);
});

test('manifest new puts an MCP server down to the tools', async () => {
  const project = await repository();
  append(project, 'workspace/code_agent.yaml', '\nmcp_servers: [{ name: db, command: db-server }]\n');
  expect((await draft(project, 't')).manifest.changes).toMatchObject([{ component: 'tool_implementations' }]);
});

test('a key in .env is passed over only while git ignores the file', async () => {
  const project = await repository();
  project.write({ 'workspace/.env': `KEY=${KEY}`, '.gitignore': '.env\n' });
  expect(await errorsOf(project)).toEqual([]);

  project.git('.', 'add', '--force', 'workspace/.env');
  expect(await errorsOf(project)).toEqual(['secret .env']);
});

test('a manifest that is not there is named as missing', async () => {
  const project = await Project.create([]);
  expect(await project.ahe('validate', 'gone.json')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('gone.json does not exist'),
  });
});
