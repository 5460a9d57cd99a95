import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { canLoad, chooseLayout } from '../../../src/agent/layouts.js';
import { listManifests } from '../../../src/harness/manifest/read.js';
import { mergeSnapshots } from '../../../src/harness/merge/merge.js';
import { buildSubset } from '../../../src/harness/merge/subset.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { edited, hook, hooks, SKILL, snapshotOf, textsOf } from '../fixtures.js';

const CLAUDE = { name: 'claude-code' };
const CODEX = { name: 'codex' };
const PYTHON = { name: 'command', command: 'python3 "$AHE_WORKSPACE/agent.py"' };
const SETTINGS = '.claude/settings.json';
const claude = await chooseLayout({ agent: CLAUDE, workspace: '.' });
const codex = await chooseLayout({ agent: CODEX, workspace: '.' });
const SOURCE = {
  'package.json': '{}',
  'src/app.js': '',
  'tools/build.js': '',
  'middleware/auth.js': '',
  '.env': 'A=1',
};

function project(files: Record<string, string>, links: Record<string, string> = {}): string {
  const dir = folderWith(files);
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(path.dirname(path.join(dir, link)), { recursive: true });
    symlinkSync(target, path.join(dir, link));
  }
  return dir;
}

async function harnessIn(workspace: string, agent: object, profile?: string) {
  return textsOf(await (await chooseLayout({ agent, profile, workspace })).read(workspace));
}

describe('reading a project', () => {
  test("takes Claude Code's files and those that they name, and nothing else", async () => {
    const harness = {
      'CLAUDE.md': 'See @AGENTS.md, @package.json, `@docs/quoted.md` and .claude/notes/db.md.',
      'AGENTS.md': '@docs/style.md',
      'docs/style.md': 'Tabs.',
      '.claude/notes/db.md': 'Postgres.',
      '.claude/skills/a/SKILL.md': SKILL,
      '.claude/commands/ship.md': 'Ship it.',
      [SETTINGS]: hooks({ Stop: [hook('"$CLAUDE_PROJECT_DIR"/scripts/lint.sh && npx eslint src/app.js')] }),
      'scripts/lint.sh': 'true',
    };
    const others = [
      'docs/quoted.md',
      'CLAUDE.local.md',
      '.claude/settings.local.json',
      '.claude/worktrees/w/CLAUDE.md',
    ];
    const dir = project({ ...SOURCE, ...harness, ...Object.fromEntries(others.map((file) => [file, 'mine'])) });

    expect(await harnessIn(dir, CLAUDE)).toEqual(harness);
  });

  test("takes imports that are not Markdown and what a hook's script loads, and no file of keys", async () => {
    const harness = {
      'CLAUDE.md': 'See @docs/style.txt, @.cursorrules and @requirements.txt.',
      'docs/style.txt': 'Tabs.',
      '.cursorrules': 'Be brief.',
      [SETTINGS]: hooks({ Stop: [hook('.claude/scripts/stop.sh')] }),
      '.claude/scripts/stop.sh': '. "$(dirname "$0")/common.sh"',
      '.claude/scripts/common.sh': 'true',
      '.claude/skills/a/SKILL.md': SKILL,
    };
    const others = { 'requirements.txt': 'a', '.claude/scripts/idle.sh': '', '.claude/skills/a/prod.env': 'A=1' };

    expect(await harnessIn(project({ ...harness, ...others }), CLAUDE)).toEqual(harness);
    expect((await claude.load(snapshotOf(harness))).roles.get('.claude/scripts/common.sh')).toBe('middleware');
  });

  test("leaves Codex's login, and takes a project with no harness for an empty one", async () => {
    const files = await codex.read(project({ ...SOURCE, '.codex/auth.json': '{}', 'CLAUDE.md': 'Other.' }));

    expect(await codex.load(files)).toMatchObject({ files: new Map(), rules: '' });
  });

  test('follows links within it, on disk and at a commit', async () => {
    const dir = project(
      { ...SOURCE, 'AGENTS.md': 'Rules.', '.agents/skills/a/SKILL.md': SKILL },
      { 'CLAUDE.md': 'AGENTS.md', '.claude/skills/a': '../../.agents/skills/a', '.codex/skills': '../.agents/skills' },
    );
    const commit = 'git init -q && git add . && git -c user.name=t -c user.email=t@localhost commit -qm first';
    execFileSync('sh', ['-c', commit], { cwd: dir, env: { PATH: process.env.PATH } });

    const expected = { 'CLAUDE.md': 'Rules.', '.claude/skills/a/SKILL.md': SKILL };
    expect(await harnessIn(dir, CLAUDE)).toEqual(expected);
    expect(textsOf(await claude.readAt(dir, 'HEAD'))).toEqual(expected);
    expect(Object.keys(await harnessIn(dir, CODEX))).toEqual(['AGENTS.md', '.agents/skills/a/SKILL.md']);
    const edits = new Map([
      ['AGENTS.md', Buffer.from('Other.')],
      ['.agents/skills/a/SKILL.md', undefined],
    ]);
    expect(textsOf(await claude.read(dir, { edits }))).toEqual({ 'CLAUDE.md': 'Other.' });
  });

  test.each([
    ['CLAUDE.md', '../elsewhere.md', 'leads out of the workspace'],
    ['.claude', '/nowhere/.claude', 'leads out of the workspace'],
    ['CLAUDE.md', '.env', 'no part of a harness'],
    ['CLAUDE.md', 'CLAUDE.md', 'in a circle'],
    ['.claude/skills/all', '../..', 'a folder that holds it'],
  ])('refuses %s as a link to %s', async (link, target, cause) => {
    await expect(claude.read(project(SOURCE, { [link]: target }))).rejects.toThrow(cause);
  });

  test("passes over the project's own files in manifests/", async () => {
    const dir = project({ 'manifests/pod.json': '{"kind": "Pod"}', 'manifests/torn.json': '{"changes": [' });

    expect(await listManifests(dir)).toEqual([path.join(dir, 'manifests/torn.json')]);
  });
});

describe("a command agent's workspace", () => {
  const agent = { 'agent.py': 'import util\nopen("prompt.md")', 'util.py': '', 'prompt.md': 'Be brief.' };

  test('is taken whole when it is a folder of its own, build file or not', async () => {
    const own = { ...agent, 'pyproject.toml': '', 'data/words.csv': 'a' };

    expect(await harnessIn(project({ ...own, '.env': 'A=1', '.venv/x.py': '' }), PYTHON)).toEqual(own);
  });

  test("is only the program and the profile's places in a project", async () => {
    const source = { 'src/app.js': '', 'README.md': 'Mine.' };
    expect(await harnessIn(project({ ...agent, ...source, 'ahe.yaml': '' }), PYTHON)).toEqual(agent);

    const installed = { name: 'command', command: 'other-agent run' };
    expect(await harnessIn(project({ ...source, 'AGENTS.md': 'Rules.' }), installed)).toEqual({
      'AGENTS.md': 'Rules.',
    });
  });
});

test.each([
  [claude, { [SETTINGS]: '{"hooks": }' }, '.claude/settings.json:1:11'],
  [
    claude,
    { [SETTINGS]: hooks({ Stop: [hook('bash "$CLAUDE_PROJECT_DIR/.claude/hooks/x.sh"')] }) },
    'runs .claude/hooks/x.sh',
  ],
  [
    claude,
    { '.mcp.json': '{"mcpServers": {"s": {"command": "node", "args": [".claude/mcp/s.js"]}}}' },
    'runs .claude/mcp/s.js',
  ],
  [claude, { '.claude/agents/a.md': '---\nname: a\n---\n' }, 'has no description'],
  [codex, { '.codex/config.toml': 'a = ' }, '.codex/config.toml:1'],
  [
    codex,
    { '.codex/hooks.json': hooks({ Stop: [hook('"$(git rev-parse --show-toplevel)"/.codex/hooks/x')] }) },
    'runs .codex/hooks/x,',
  ],
  [codex, { '.agents/skills/a/SKILL.md': 'Steps.' }, 'has no name or description'],
])('a harness does not load, and says why (%#)', async (layout, files, cause) => {
  await expect(layout.load(snapshotOf(files))).rejects.toThrow(cause);
});

describe('one change of several', () => {
  async function secondAlone(file: string, [base, first, second]: (string | undefined)[], layout = claude) {
    const [seed, ...steps] = [base, first, second].map((text) => snapshotOf({ [file]: text }));
    const changes = steps.map((files, index) => ({ id: `${index + 1}`, files }));
    const { files, applied } = await buildSubset({ base: seed, changes }, ['2'], (each) => canLoad(layout, each));
    return applied.length > 0 ? textsOf(files)[file] : 'depends';
  }
  const [a, b] = [hook('echo a', 'Bash'), hook('echo b', 'Bash')];
  const servers = (mcpServers: object) => JSON.stringify({ mcpServers });

  test.each([
    ['another event', { PreToolUse: [a], Stop: [b] }, { Stop: [b] }],
    ['a group before it', { PreToolUse: [b, a] }, { PreToolUse: [b] }],
    ['the same group', { PreToolUse: [{ ...a, hooks: [...a.hooks, ...b.hooks] }] }, { PreToolUse: [b] }],
  ])("keeps its hook without the first's, in %s", async (_, both, alone) => {
    const text = await secondAlone(SETTINGS, [undefined, hooks({ PreToolUse: [a] }), hooks(both)]);

    expect(JSON.parse(text)).toEqual({ hooks: alone });
  });

  test('keeps its server, but depends on an entry that it edits', async () => {
    const [one, two] = [{ command: 'one' }, { command: 'two' }];
    const alone = await secondAlone('.mcp.json', [undefined, servers({ one }), servers({ one, two })]);

    expect(JSON.parse(alone)).toEqual({ mcpServers: { two } });
    expect(
      await secondAlone('.mcp.json', [undefined, servers({ one }), servers({ one: { ...one, args: ['x'] } })]),
    ).toBe('depends');
    expect(await secondAlone(SETTINGS, ['{}', hooks({ Stop: [a] }), hooks({ Stop: [b] })])).toBe('depends');
  });

  test('keeps the comments of config.toml, and each key in its table', async () => {
    const table = (name: string) => `\n[mcp_servers.${name}]\ncommand = "${name}"\n`;
    const versions = ['', table('a'), table('a') + table('b')].map((text) => `# Ours.\nx = 1\n${text}`);
    expect(await secondAlone('.codex/config.toml', versions, codex)).toBe(`# Ours.\nx = 1\n${table('b')}`);

    const flags = ['x = 1\n', 'x = 1\n[features]\na = true\n', 'x = 1\n[features]\na = true\nb = true\n'];
    expect(parseToml(await secondAlone('.codex/config.toml', flags, codex))).toEqual({ x: 1, features: { b: true } });
  });

  test('can be undone in a file that it began', () => {
    const [began, now] = [[a], [a, b]].map((Stop) => snapshotOf({ [SETTINGS]: hooks({ Stop }) }));
    const { files, conflicts } = mergeSnapshots(began, now, new Map());

    expect([JSON.parse(textsOf(files)[SETTINGS]), conflicts]).toEqual([{ hooks: { Stop: [b] } }, []]);
  });
});

test('a part moves with its files and its settings', () => {
  const config = '.codex/config.toml';
  const seed = snapshotOf({ 'AGENTS.md': 'Old.', [config]: 'x = 1\n' });
  const tools = { [config]: 'x = 1\n\n[mcp_servers.s]\ncommand = ".codex/mcp/s.sh"\n', '.codex/mcp/s.sh': '' };
  const full = edited(seed, { ...tools, [config]: tools[config].replace('1', '2'), 'AGENTS.md': 'New.' });

  expect(textsOf(codex.withComponentsFrom('tools', full, seed))).toEqual({ 'AGENTS.md': 'Old.', ...tools });
  expect(codex.withComponentsFrom('system_rules', full, seed)).toEqual(edited(seed, { 'AGENTS.md': 'New.' }));
  expect(codex.withComponentsFrom('skills', full, seed)).toEqual(seed);
});
