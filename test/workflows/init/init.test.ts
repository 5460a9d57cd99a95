import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PROFILE_NAMES } from '../../../src/harness/profiles/profiles.js';
import { assetPath } from '../../../src/support/assets.js';
import { shellQuote } from '../../../src/support/text/text.js';
import { validate } from '../../../src/workflows/audit/validate.js';
import { detectAgent } from '../../../src/workflows/init/agent-choice.js';
import { ignoreDotEnv } from '../../../src/workflows/init/gitignore.js';
import { init } from '../../../src/workflows/init/init.js';
import { Project, taskFiles } from '../../cli/project.js';
import { addRule, loopScript, saying } from '../../cli/scripts.js';
import { contents } from '../../manifests/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';

async function emptyProject(): Promise<Project> {
  const project = await Project.create([]);
  for (const name of ['workspace', 'ahe.yaml']) rmSync(project.path(name), { recursive: true });
  project.script = loopScript([[addRule('Know a.', 'needs-a')]]);
  return project;
}

test.each(PROFILE_NAMES)('a new %s project loads and passes its own gate', async (profile) => {
  const dir = folderWith();

  expect((await init({ dir, profile })).obstacle).toBeUndefined();

  expect(await validate({ dir })).toMatchObject({ ok: true });
  expect(readdirSync(`${dir}/datasets/starter`)).toContain('fix-version-order');
  expect((await init({ dir })).created).toEqual([]);
});

test('a new project evolves straight away', async () => {
  const project = await emptyProject();
  await project.result('init');

  const summary = await project.result(
    'evolve',
    '--sandbox',
    'process',
    '--iterations',
    '0',
    '-k',
    '1',
    '--task',
    'resolve-*',
  );

  expect(summary.seed).toMatchObject({ trials: 1, errors: 0 });
});

test("an agent's folder keeps its files, and only its harness is evolved", async () => {
  const project = await emptyProject();
  const own = { 'systemprompt.md': 'Mine.\nToday is a day.\n', '.gitignore': '.env\n', 'src/app.ts': 'export {};\n' };
  project.write({ ...own, ...taskFiles('needs-a') });

  expect((await project.result('init')).created).toContain('tools/shell.ts');
  expect(contents(project, '.')).toMatchObject(own);

  await project.result('evolve', '--sandbox', 'process', '--dataset', 'tasks', '--run', 'r', '--policy', 'spec');
  expect(project.read('systemprompt.md')).toContain('Know a.');
  expect(project.git('runs/r/workspace', 'ls-files')).not.toMatch(/src|tasks|ahe\.yaml/);
});

test('an unknown profile makes nothing', async () => {
  const project = await emptyProject();

  expect((await project.ahe('init', 'new', '--profile', 'codecs')).code).toBe(2);
  expect(readdirSync(project.dir)).not.toContain('new');
});

test("an agent's own shell tool, middleware and runs folder go on as they were", async () => {
  const dir = folderWith({
    'systemprompt.md': 'Mine.',
    'tools/shell.ts': 'export const mine = 1;',
    'middleware/greet.ts': saying('Hello.'),
    'runs/experiment.txt': 'Mine.',
  });

  const { created, obstacle } = await init({ dir });

  expect([obstacle, created]).toEqual([undefined, expect.arrayContaining(['tools/ahe_shell.ts'])]);
  expect(readFileSync(`${dir}/code_agent.yaml`, 'utf8')).toContain('- import: middleware/greet.ts');
  expect(readdirSync(`${dir}/runs`)).toEqual(['experiment.txt']);
  expect(await validate({ dir })).toMatchObject({ ok: true });
});

test("a folder is an agent's by any profile's mark, or by the rules that a profile file names", async () => {
  const codex = folderWith({ '.codex/config.toml': 'model = "m"' });
  expect(await init({ dir: codex })).toMatchObject({ workspace: codex, profile: 'codex' });

  const own = folderWith({ 'RULES.md': 'Mine.', 'p.yaml': 'check: { system_rules: { files: [RULES.md] } }' });
  expect(await init({ dir: own, profile: `${own}/p.yaml` })).toMatchObject({ workspace: own });
});

test.each([
  ['claude-code', '.claude/settings.json'],
  ['codex', '.codex/config.toml'],
])('a project that %s works in is given a config and tasks, and no harness', async (agent, mark) => {
  const dir = folderWith({ [mark]: '', 'src/app.ts': '', '.gitignore': '.env' });

  const { created, obstacle } = await init({ dir });

  expect([created, obstacle]).toEqual([['datasets/starter', 'ahe.yaml', 'runs/.gitignore'], undefined]);
  expect(readFileSync(`${dir}/ahe.yaml`, 'utf8')).toContain(`workspace: .\nagent: ${agent}\n`);
});

test.each([
  ['', '.env\n'],
  ['dist\n.envrc\n', 'dist\n.envrc\n.env\n'],
  ['caf\xe9\r\ndist', 'caf\xe9\r\ndist\r\n.env\r\n'],
  ['/.env*\r\n', '/.env*\r\n'],
])('a .gitignore of %j comes to ignore .env, and keeps its bytes', async (before, after) => {
  const dir = folderWith();
  writeFileSync(`${dir}/.gitignore`, before, 'latin1');

  expect([await ignoreDotEnv(dir), await ignoreDotEnv(dir)]).toEqual([before !== after, false]);
  expect(readFileSync(`${dir}/.gitignore`, 'latin1')).toBe(after);
});

async function repositoryWith(files: Record<string, string>): Promise<Project> {
  const project = await emptyProject();
  project.write({ 'index.js': '', '.gitignore': 'tmp\n.e*\n', ...files });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) project.git('.', ...args);
  return project;
}

test.each([
  [{ 'CLAUDE.md': 'Mine.' }, [], 'claude-code, because the project has CLAUDE.md.'],
  [{ 'AGENTS.md': 'Mine.', '.codex/config.toml': '' }, [], 'codex, because the project has AGENTS.md and .codex.'],
  [{ 'api/CLAUDE.md': 'Mine.' }, [], 'claude-code, because the project has api/CLAUDE.md.'],
  [{ 'api/AGENTS.md': 'Mine.' }, [], 'codex, because the project has api/AGENTS.md.'],
  [{}, [], 'the built-in one, because there are no files for another agent'],
  [{}, ['--agent', 'claude-code'], 'claude-code, because --agent names it.'],
])('in a repository with %j, init %j says which agent it chose, and points to mining', async (files, flags, choice) => {
  const project = await repositoryWith(files);

  const { code, stdout } = await project.ahe('init', ...flags);

  expect([code, stdout]).toEqual([0, expect.stringContaining(`The agent is ${choice}`)]);
  expect(stdout).toMatch(/ahe tasks mine.*ahe prune.*ahe evolve .*--branch/s);
  const added = project.git('.', 'status', '--porcelain');
  expect(added).toBe(choice.startsWith('the built-in') ? '?? ahe.yaml\n?? workspace/' : '?? ahe.yaml');
  expect(await project.ahe('evolve', '--plan')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Run `ahe tasks mine`'),
  });
});

const NAMES_AGENTS_MD = '{ // Both.\n"context": {"fileName": ["AGENTS.md"]}}';

test.each([
  [{ 'GEMINI.md': '', '.agents/skills/a/SKILL.md': '' }, ['gemini-cli']],
  [{ 'api/GEMINI.md': '' }, ['gemini-cli']],
  [{ 'AGENTS.md': '', '.gemini/settings.json': NAMES_AGENTS_MD }, ['gemini-cli']],
  [{ 'AGENTS.md': '', '.gemini/settings.json': '{' }, ['codex', 'gemini-cli']],
  [{ 'AGENTS.md': '', '.codex/config.toml': '', '.gemini/settings.json': NAMES_AGENTS_MD }, ['codex', 'gemini-cli']],
  [{ 'AGENTS.md': '', '.gemini/styleguide.md': '' }, ['codex']],
  [{ 'AGENTS.md': '', '.agents/skills/a/SKILL.md': '', 'opencode.json': '{}' }, ['opencode']],
  [{ 'CLAUDE.md': '', '.opencode/agents/a.md': '' }, ['claude-code', 'opencode']],
  [{ 'api/AGENTS.md': '' }, ['codex']],
  [{ 'AGENTS.md': '', 'CLAUDE.md': '', 'GEMINI.md': '' }, ['claude-code', 'codex', 'gemini-cli']],
])('a repository with %j is taken to be for %j', async (files, agents) => {
  const asked = [];
  const ask = async (candidates) => {
    asked.push(...candidates.map(({ agent }) => agent));
    return 'ahe' as const;
  };
  const { agent } = await detectAgent(folderWith(files), true, ask);
  expect(asked.length > 0 ? asked.sort() : [agent]).toEqual(agents);
});

test('a committed subfolder is to be mined, and a new one gets the starter tasks', async () => {
  const project = await repositoryWith({ 'api/CLAUDE.md': 'Mine.' });

  expect(await project.result('init', 'api')).toMatchObject({ is_repository: true, agent: 'claude-code' });
  expect((await project.result('init', 'new')).created).toContain('datasets/starter');
});

test('rules for two agents in subfolders are also left to the user', async () => {
  const project = await repositoryWith({ 'api/CLAUDE.md': 'Mine.', 'web/AGENTS.md': 'Mine.' });

  expect(await project.ahe('init')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('claude-code (api/CLAUDE.md) and codex (web/AGENTS.md)'),
  });
});

test('with files for two agents and no terminal, --agent decides, once', async () => {
  const project = await repositoryWith({ 'CLAUDE.md': 'Mine.', 'AGENTS.md': 'Mine.' });

  expect(await project.ahe('init')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/claude-code \(CLAUDE.md\) and codex \(AGENTS.md\).*--agent claude-code/s),
  });
  expect((await project.ahe('init', '--agent', 'codex', '--profile', 'hermes')).code).toBe(2);
  expect(project.git('.', 'status', '--porcelain', '--ignored')).toBe('');

  expect(await project.result('init', '--agent', 'codex')).toMatchObject({ agent: 'codex', is_repository: true });
  expect(await project.result('init')).toMatchObject({ agent: 'codex', created: [] });
  expect((await project.ahe('init', '--agent', 'claude-code')).stderr).toContain('ahe.yaml is for the codex agent');
});

test.runIf(process.platform === 'linux')(
  'with files for two agents, a terminal is asked until it answers',
  async () => {
    const project = await repositoryWith({ 'CLAUDE.md': 'Mine.', 'AGENTS.md': 'Mine.' });
    const command = [process.execPath, assetPath('dist/cli/main.js'), 'init'].map(shellQuote).join(' ');

    const shown = execFileSync('script', ['-qec', command, '/dev/null'], {
      ...{ cwd: project.dir, env: project.env, encoding: 'utf8' },
      input: '3\n2\n',
    });

    expect(shown).toContain('2. codex (AGENTS.md)');
    expect(project.read('ahe.yaml')).toContain('agent: codex');
  },
);
