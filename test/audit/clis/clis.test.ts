// What these tests expect of a CLI is what its tested version did with the same files.

import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { renderAudit } from '../../../src/cli/render/audit.js';
import { gitIn } from '../../../src/support/git.js';
import { audit } from '../../../src/workflows/audit/audit.js';
import { validate } from '../../../src/workflows/audit/validate.js';
import { draftManifest } from '../../../src/workflows/manifest/draft.js';
import { folderWith } from '../../sandbox/fixtures.js';

const SETTINGS = '.claude/settings.json';
const TOKEN = `ghp_${'a1B2'.repeat(9)}`;
const matter = (keys: string, body = 'Body.') => `---\n${keys}\n---\n${body}\n`;
const SKILL = matter('name: a\ndescription: Does a.');
const hooks = (...commands: string[]) => ({
  hooks: { Stop: [{ hooks: commands.map((command) => ({ type: 'command', command })) }] },
});
const inYaml = (command: string) =>
  `hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: ${command}`;

type Files = Record<string, string | object>;

/** `-> path` is a link. A file that starts with #! is executable, unless its name says plain. */
function repositoryWith(files: Files): string {
  const texts = Object.entries(files).map(([file, each]) => [
    file,
    typeof each === 'string' ? each : JSON.stringify(each),
  ]);
  const dir = folderWith(Object.fromEntries(texts.filter(([, text]) => !text.startsWith('-> '))));
  for (const [file, text] of texts) {
    const place = path.join(dir, file);
    mkdirSync(path.dirname(place), { recursive: true });
    if (text.startsWith('-> ')) symlinkSync(text.slice(3), place);
    else chmodSync(place, (text.startsWith('#!') || file.includes('bare')) && !file.includes('plain') ? 0o755 : 0o644);
  }
  return dir;
}

const brief = ({ findings }) =>
  findings.map(({ severity, rule, file, line }) => `${severity} ${rule} ${file}:${line ?? ''}`);

test.each<[string, Files, ...string[]]>([
  [
    "Claude Code's optional front matter, notes and commands, with no rules file",
    {
      '.claude/skills/a/SKILL.md': 'Steps.',
      '.claude/skills/a/parts/b/SKILL.md': SKILL,
      '.claude/skills/a/font.ttf': 'x'.repeat(9 * 2 ** 20),
      '.claude/skills/a/sample.md': 'api_key: "k9k9k9k9k9k9k9k9k9k9k9k9k9k9"\nsk-abcdef1234567890abcdef1234',
      '.claude/skills/shared/notes.md': 'Notes.',
      '.claude/skills/README.md': 'Ours.',
      '.claude/agents/README.md': 'Ours.',
      '.claude/agents/notes/style.md': matter('description: Our style.'),
      '.claude/agents/deep/a.md': matter('name: a\ndescription: Use when: x\ntools: *'),
      '.claude/commands/git/tidy.md': matter('argument-hint: [a] [b]'),
      'manifests/list.json': '[]',
      'agent.yaml': 'port: 80',
      'README.md': TOKEN,
    },
  ],
  [
    'what Claude Code skips or half reads',
    {
      '.claude/agents/a.md': matter('name: a'),
      '.claude/agents/b.md': matter('name: b\ndescription: Examples: <example>\nSince it is late'),
      '.claude/agents/c.md': `\n${SKILL}`,
      '.claude/agents/d.md': matter('name: a:b\ndescription: D.'),
      '.claude/agents/e.md': 'You are a reviewer.',
      '.claude/skills/flat.md': SKILL,
      '.claude/skills/gone': '-> ../../nowhere',
      '.claude/skills/group/deep/SKILL.md': SKILL,
      '.claude/skills/group/more/SKILL.md': SKILL,
      '.claude/skills/archive/old/SKILL.md': SKILL,
      '.claude/skills/odd/SKILL.md': matter('description: "Unclosed'),
    },
    ...['a.md:1', 'b.md:4', 'c.md:1', 'd.md:1'].map((at) => `error invalid-sub-agent .claude/agents/${at}`),
    'error broken-link .claude/skills/gone:',
    'warning invalid-sub-agent .claude/agents/e.md:1',
    ...['flat.md:1', 'group/deep/SKILL.md:1', 'odd/SKILL.md:3'].map(
      (at) => `warning invalid-skill .claude/skills/${at}`,
    ),
  ],
  [
    "Codex's skills and sub-agents",
    {
      'AGENTS.md': 'Read .agents/references/queue.md.',
      '.agents/references/queue.md': 'Notes.',
      '.agents/skills/group/unnamed/SKILL.md': matter('description: Use when: x'),
      '.agents/skills/bare/SKILL.md': 'Steps.',
      '.agents/skills/linked/SKILL.md': '-> ../../../docs/a.md',
      '.agents/skills/marked/SKILL.md': `\ufeff${SKILL}`,
      'docs/a.md': SKILL,
      '.codex/config.toml': '[agents.role]\ndescription = "R."\nconfig_file = "agents/role.toml"',
      '.codex/agents/role.toml': 'sandbox_mode = "read-only"',
      '.codex/agents/short.toml': 'name = "short"\ndescription = "S."',
      '.codex/hooks.json': { $schema: 'x', hooks: {} },
    },
    ...['bare', 'linked', 'marked'].map((name) => `error invalid-skill .agents/skills/${name}/SKILL.md:1`),
    'error invalid-sub-agent .codex/agents/short.toml:1',
    'error broken-registration .codex/hooks.json:1',
  ],
  [
    "Gemini CLI's skills, sub-agents and settings",
    {
      '.gemini/skills/a/SKILL.md': matter('name: a\ndescription: "Unclosed'),
      '.gemini/agents/_draft.md': matter('name: draft'),
      '.gemini/agents/far.md': matter('name: far\nkind: remote\nagent_card_url: https://a.test'),
      '.gemini/agents/ported.md': matter('name: ported\ndescription: P.\ncolor: red'),
      '.gemini/settings.json': {
        contextFileName: 'AGENTS.md',
        hooks: { enabled: true, AfterAgent: [{ hooks: [{ type: 'command', command: 'true', timeout: 5 }] }] },
      },
    },
    'error invalid-sub-agent .gemini/agents/ported.md:1',
    'error broken-registration .gemini/settings.json:1',
    'warning unknown-key .gemini/settings.json:1',
  ],
  [
    "OpenCode's plugins, sub-agents and listed files, and a skill that is only Claude Code's",
    {
      'opencode.json':
        '{ // Ours.\n"plugin": ["./gone.ts", "a-package"],\n"instructions": ["gone.md", "docs/*.md"],\n}',
      '.opencode/plugins/a.ts': 'export const A = = 1;',
      '.opencode/agents/plain.md': 'Review.',
      '.opencode/agents/ported.md': matter('tools: Read, Grep'),
      '.claude/skills/a/SKILL.md': 'Steps.',
    },
    'error invalid-sub-agent .opencode/agents/ported.md:1',
    'error module-does-not-load .opencode/plugins/a.ts:1',
    'error broken-registration opencode.json:2',
    'warning invalid-skill .claude/skills/a/SKILL.md:1',
    'warning broken-registration opencode.json:3',
  ],
  [
    'scripts that cannot start',
    {
      [SETTINGS]: hooks(
        'h/plain.sh',
        'h/bare.py',
        'h/bare.sh',
        'h/crlf.sh',
        'sh h/plain-crlf.sh',
        'node h/typo.js',
        'sh h/plain.sh',
      ),
      'h/plain.sh': '#!/bin/sh\n',
      'h/bare.py': 'print(1)\n',
      'h/bare.sh': 'true\n',
      'h/crlf.sh': '#!/usr/bin/env bash\r\n',
      'h/plain-crlf.sh': 'set -e\r\n',
      'h/typo.js': 'let = = 1;',
    },
    'error script-cannot-run h/bare.py:1',
    'error script-cannot-run h/crlf.sh:1',
    'error script-cannot-run h/plain.sh:1',
    'error module-does-not-load h/typo.js:1',
    'warning script-cannot-run h/plain-crlf.sh:1',
  ],
  [
    'missing scripts, wherever they are named',
    {
      [SETTINGS]: { statusLine: { type: 'command', command: 'tools/line.sh' } },
      '.claude/settings.local.json': { ...hooks('tools/mine.sh'), env: { TOKEN } },
      '.claude/commands/a.md': matter(inYaml('python3 tools/check.py')),
      '.mcp.json': {
        mcpServers: { a: { command: 'node', args: ['tools/a.js'] }, b: { command: 'npx', args: ['-y', '@a/b'] } },
      },
    },
    ...['.claude/commands/a.md:6', `${SETTINGS}:1`, '.claude/settings.local.json:1', '.mcp.json:1'].map(
      (at) => `error broken-registration ${at}`,
    ),
  ],
  [
    'scripts in use, and one that is not',
    {
      [SETTINGS]: { ...hooks('python3 .claude/hooks/main.py'), statusLine: { command: 'sh .claude/hooks/line.sh' } },
      '.claude/hooks/main.py': 'from util import text\nrun(here / "chime.py")',
      '.claude/agents/a.md': matter(`name: a\ndescription: A.\n${inYaml('sh .claude/hooks/lint.sh')}`),
      Makefile: 'check:\n\tsh .claude/hooks/by-hand.sh',
      ...Object.fromEntries(
        ['util/text.py', 'chime.py', 'line.sh', 'lint.sh', 'by-hand.sh', 'test_main.py', 'old.py'].map((name) => [
          `.claude/hooks/${name}`,
          `# ${name}`,
        ]),
      ),
    },
    'warning unregistered .claude/hooks/old.py:1',
  ],
  [
    'a plugin',
    {
      '.claude-plugin/plugin.json': { name: 'p' },
      '.mcp.json': { s: { command: 'node', args: ['${CLAUDE_PLUGIN_ROOT}/s.js'] } },
      'hooks/hooks.json': hooks('"${CLAUDE_PLUGIN_ROOT}"/hooks/a.sh', './gradlew check'),
      'hooks/a.sh': '#!/bin/sh\n',
      's.js': 'true;',
      'agents/a.md': 'You are a reviewer.',
      'skills/a/SKILL.md': 'Steps.',
    },
  ],
  [
    'a marketplace',
    {
      '.claude-plugin/marketplace.json': {
        plugins: [{ source: './a' }, { source: './gone' }, { source: { source: 'github', repo: 'a/b' } }],
      },
      'a/.claude-plugin/plugin.json': { commands: './lost' },
      'a/hooks/hooks.json': hooks('${CLAUDE_PLUGIN_ROOT}/gone.sh'),
    },
    'error invalid-plugin .claude-plugin/marketplace.json:1',
    'error invalid-plugin a/.claude-plugin/plugin.json:1',
    'error broken-registration a/hooks/hooks.json:1',
    'warning invalid-plugin a/.claude-plugin/plugin.json:1',
  ],
  [
    "a marketplace whose plugin is the manifest's own folder",
    {
      '.claude-plugin/marketplace.json': { plugins: [{ source: './.claude-plugin' }] },
      '.claude-plugin/plugin.json': { name: 'a', skills: ['./skills/a'] },
      '.claude-plugin/skills/a/SKILL.md': SKILL,
    },
  ],
  [
    'a hook that settings out of git may register',
    { 'CLAUDE.md': 'Rules.', '.gitignore': SETTINGS, '.claude/hooks/stop.py': 'pass' },
  ],
  ['a collection of skills, beside code', { 'skills/a/SKILL.md': SKILL, 'middleware/cors.js': 'module.exports = 1;' }],
  [
    'links that a CLI follows or an install fills, which hide nothing else',
    {
      'CLAUDE.md': '@docs/a.md',
      'docs/a.md': TOKEN,
      [SETTINGS]: hooks('.claude/hooks/a.sh', '.claude/hooks/installed.sh', 'gen/a.sh'),
      '.gitignore': 'gen/',
      '.claude/hooks/a.sh': '#!/bin/sh\n',
      '.claude/hooks/again.sh': '-> a.sh',
      '.claude/hooks/installed.sh': '-> ../../node_modules/a/a.sh',
      '.claude/skills/installed': '-> ../../node_modules/a/skill',
      '.claude/skills/mine': '-> ../../../elsewhere',
      '.claude/rules/self.md': '-> self.md',
    },
    'error broken-link .claude/rules/self.md:',
    'error secret docs/a.md:1',
  ],
  [
    'hooks that start and then fail',
    {
      [SETTINGS]: hooks(
        'h/a.sh',
        'node h/a.mjs',
        'npm run gone',
        'npm run lint',
        '$CLAUDE_PROJECT_ROOT/h/a.sh',
        '/Users/nobody-at-all/a.sh',
      ),
      'package.json': { scripts: { lint: 'true' } },
      'h/a.sh':
        '#!/bin/sh\nD="$(cd "$(dirname "$0")" && pwd)"\n. "$D/gone.sh"\n[ -f "$D/b.sh" ] && . "$D/b.sh"\nif x; then\n  . "$D/c.sh"\nfi',
      'h/a.mjs': "import a from './gone.mjs';\n/*\nimport b from './b.mjs';\n*/",
    },
    ...['dead-command', 'script-cannot-run', 'script-cannot-run'].map((rule) => `warning ${rule} ${SETTINGS}:1`),
    'warning script-cannot-run h/a.mjs:1',
    'warning script-cannot-run h/a.sh:3',
  ],
  [
    'hooks and servers in TOML, each on its line',
    {
      '.codex/config.toml': [
        ...[
          '[[hooks.PreToolUse]]',
          'matcher = "Bash"',
          '[[hooks.PreToolUse.hooks]]',
          'type = "command"',
          'command = "true"',
        ],
        ...[
          '[[hooks.PreToolUse]]',
          'matcher = "Read"',
          '[[hooks.PreToolUse.hooks]]',
          'type = "command"',
          'command = "sh a.sh"',
        ],
        ...['[mcp_servers."my-db"]', 'command = "tools/db"'],
      ].join('\n'),
    },
    'error broken-registration .codex/config.toml:10',
    'error broken-registration .codex/config.toml:12',
    'warning hook-matches-nothing .codex/config.toml:7',
  ],
  [
    'settings where Claude Code does not look',
    {
      [SETTINGS]: { mcpServers: { a: { command: 'a' } } },
      '.claude/hooks.json': hooks('true'),
      '.claude/mcp.json': {},
      Makefile: 'run:\n\tclaude --mcp-config .claude/mcp.json',
    },
    'warning unregistered .claude/hooks.json:',
    `warning broken-registration ${SETTINGS}:1`,
  ],
  [
    'servers alone',
    { '.mcp.json': { mcpServers: { a: { url: 'https://a.test' }, b: { type: 'http', url: 'https://b.test' } } } },
    'error broken-registration .mcp.json:1',
  ],
  [
    'a hook in a folder that git ignores whole',
    { '.gitignore': '.claude/', [SETTINGS]: hooks('.claude/hooks/a.sh', 'node .claude/hooks/dist/a.js') },
    `error broken-registration ${SETTINGS}:1`,
  ],
  ['rules that are a dead link', { 'CLAUDE.md': '-> AGENTS.md' }, 'error broken-link CLAUDE.md:'],
  [
    'a manifest that names the usual folder, which is absent',
    { '.codex-plugin/plugin.json': { name: 'a', skills: './skills/' } },
  ],
  ['a sample within a skill', { '.agents/skills/a/SKILL.md': SKILL, '.agents/skills/a/assets/b/SKILL.md': 'Steps.' }],
  [
    'many links that one move broke',
    Object.fromEntries([...'abcde'].map((name) => [`.claude/skills/${name}`, `-> ../../old/${name}`])),
    'error broken-link .claude/skills/a:',
  ],
  [
    "long rules that are only OpenCode's",
    { 'opencode.json': {}, 'AGENTS.md': 'x'.repeat(40_000), '.agents/skills/a/SKILL.md': SKILL },
  ],
  ['one skill', { 'SKILL.md': SKILL }],
  ['rules in a subfolder alone', { 'web/CLAUDE.md': 'Be brief.' }],
  [
    'plugins in subfolders, with no marketplace',
    { 'plugins/a/.claude-plugin/plugin.json': {}, 'test/b/.claude-plugin/plugin.json': {} },
    'error invalid-plugin plugins/a/.claude-plugin/plugin.json:1',
  ],
  [
    "Gemini CLI's extension",
    {
      'gemini-extension.json': {
        name: 'a',
        mcpServers: { a: { command: 'node', args: ['${extensionPath}${/}a.js'] } },
      },
    },
    'error broken-registration gemini-extension.json:1',
  ],
  [
    "a program that an extension's release brings",
    { 'gemini-extension.json': { name: 'a', mcpServers: { a: { command: '${extensionPath}/scanner' } } } },
  ],
  [
    "a hook in its owner's dotfiles",
    { [SETTINGS]: { hooks: { Stop: [{ hooks: [{ type: 'command', command: '/Users/a/dotfiles/bin/stop.sh' }] }] } } },
  ],
  [
    'a byte order mark, which only some parsers take',
    Object.fromEntries([SETTINGS, '.codex/hooks.json', '.gemini/settings.json'].map((file) => [file, '\ufeff{}'])),
    'error broken-registration .codex/hooks.json:1',
    'error broken-registration .gemini/settings.json:1',
  ],
  ['a key in the settings', { [SETTINGS]: { env: { TOKEN } } }, `error secret ${SETTINGS}:1`],
])('%s', async (_, files, ...expected) => {
  const report = await audit({ dir: repositoryWith(files) });
  expect(brief(report)).toEqual(expected);
  expect(report.findings.filter(({ fix }) => /delete/i.test(fix))).toEqual([]);
});

test('of what Claude Code loads, only its settings may be UTF-16', async () => {
  const loaded = ['.claude/skills/a/SKILL.md', '.mcp.json', 'CLAUDE.md'];
  const files = [...loaded, SETTINGS, '.claude/skills/a/notes.md'];
  const dir = repositoryWith(Object.fromEntries(files.map((file) => [file, ''])));
  for (const file of files) writeFileSync(path.join(dir, file), '\ufeff{}', 'utf16le');
  expect(brief(await audit({ dir }))).toEqual(loaded.map((file) => `error not-text ${file}:1`));
});

test('a script that git ignores may be built, and an edit needs no manifest where there are none', async () => {
  const dir = repositoryWith({ [SETTINGS]: hooks('node gen/a.js'), '.gitignore': 'gen/' });
  await gitIn(dir)(['init']);
  await gitIn(dir)(['-c', 'user.name=a', '-c', 'user.email=a@b', 'commit', '--allow-empty', '-m', 'Start']);
  expect((await audit({ dir })).findings).toEqual([]);
});

test("a package's hook may run a script from the top of the repository", async () => {
  const command = 'sh "$(git rev-parse --show-toplevel)/tools/a.sh"';
  const dir = repositoryWith({ 'web/.codex/hooks.json': hooks(command), 'tools/a.sh': 'true' });
  await gitIn(dir)(['init']);
  expect((await audit({ dir: path.join(dir, 'web') })).findings).toEqual([]);
});

test('a project with no harness is told so, and passes', async () => {
  const dir = folderWith({
    'src/a.js': '',
    'middleware/cors.js': 'let a;',
    'manifests/list.json': '[]',
    'a.md': TOKEN,
  });
  expect(await validate({ dir })).toMatchObject({ ok: true, has_harness: false, findings: [] });
  expect(renderAudit(await audit({ dir }))).toEqual([expect.stringContaining('There is no harness here')]);
  expect(await validate({ dir, profile: 'generic' })).toMatchObject({ ok: false });
  expect(await validate({ dir: folderWith({}) })).toMatchObject({ ok: false });
});

test('a folder with nothing for the CLI that was named fails', async () => {
  expect(brief(await validate({ dir: folderWith({ 'a.txt': 'A.' }), profile: 'codex' }))).toEqual([
    'error missing-component AGENTS.md:',
  ]);
});

describe('a repository with files for several agents', () => {
  const files = {
    'CLAUDE.md': `@AGENTS.md\n${'c'.repeat(69)}`,
    'AGENTS.md': 'a'.repeat(400),
    'web/CLAUDE.md': 'Only here.',
    '.claude/rules/ts.md': matter('paths: ["*.ts"]'),
    '.claude/output-styles/terse.md': matter('name: Terse', 't'.repeat(40)),
    '.claude/output-styles/other.md': 'Other.',
    '.claude/commands/mine.md': matter('disable-model-invocation: true'),
    '.claude/skills': '-> ../.agents/skills',
    '.agents/skills/a/SKILL.md': matter('description: Does a thing.', 'x'.repeat(999)),
    '.agents/skills/odd/SKILL.md': matter('description: "Unclosed', ''),
    [SETTINGS]: { ...hooks('h/plain.sh'), outputStyle: 'Terse' },
    '.codex/hooks.json': hooks('h/plain.sh'),
    'h/plain.sh': '#!/bin/sh\n',
  };

  test('is audited for each, with each fault said once and the tokens by file', async () => {
    const report = await audit({ dir: repositoryWith(files) });

    expect(brief(report)).toEqual([
      'error invalid-skill .agents/skills/odd/SKILL.md:3',
      'error script-cannot-run h/plain.sh:1',
    ]);
    const [claude, codex] = report.agents;
    expect(report).toMatchObject({ ...claude, profile: 'claude-code', tokens: 135 });
    expect(claude.tokens_by_file).toEqual([
      { file: 'AGENTS.md', component: 'system_rules', tokens: 100, imported_by: 'CLAUDE.md' },
      { file: 'CLAUDE.md', component: 'system_rules', tokens: 20 },
      { file: '.claude/output-styles/terse.md', component: 'system_rules', tokens: 10 },
      { file: '.claude/skills/a/SKILL.md', component: 'skills', tokens: 4 },
      { file: '.claude/skills/odd/SKILL.md', component: 'skills', tokens: 1 },
    ]);
    expect(codex.tokens_by_file.map(({ file }) => file)).toEqual(['AGENTS.md', '.agents/skills/a/SKILL.md']);
    const text = JSON.stringify(renderAudit(report));
    expect(text).toMatch(/Claude Code.*100 {2}AGENTS\.md.*imported by CLAUDE\.md.*Codex/);
    expect(text).not.toMatch(/\/10|manifest|absent/);
  });

  test('needs a manifest for an edit to any of them, and one manifest can name all', async () => {
    const dir = repositoryWith({
      [SETTINGS]: {},
      'CLAUDE.md': 'One.',
      '.codex/config.toml': 'model = "a"',
      'GEMINI.md': 'Two.',
    });
    const git = gitIn(dir);
    await git(['init']);
    await git(['add', '.']);
    await git(['-c', 'user.name=a', '-c', 'user.email=a@b', 'commit', '-m', 'Start']);
    for (const file of ['CLAUDE.md', 'GEMINI.md']) writeFileSync(path.join(dir, file), 'Three.');
    writeFileSync(path.join(dir, '.codex/config.toml'), 'model = "b"');
    const errors = async () => brief(await validate({ dir, base: 'HEAD' })).filter((each) => each.startsWith('error'));
    const modelChanged = 'error model-changed .codex/config.toml:1';

    const [config, ...rules] = ['.codex/config.toml', 'CLAUDE.md', 'GEMINI.md'].map(
      (file) => `error edit-without-manifest ${file}:`,
    );
    expect(await errors()).toEqual([config, modelChanged, ...rules]);
    await draftManifest({
      workspace: dir,
      failureEvidence: 'E.',
      rootCause: 'C.',
      targetedFix: 'F.',
      expectedFixes: ['t'],
    });
    expect(await errors()).toEqual([modelChanged]);
  });

  test('is audited for one if its profile is named', async () => {
    expect(await validate({ dir: repositoryWith(files), profile: 'codex' })).toMatchObject({ profiles: ['codex'] });
  });
});
