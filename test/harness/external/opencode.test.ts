// A harness whose hooks are code, and whose settings list further files, define agents and hold comments.

import { symlinkSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, it } from 'vitest';
import { chooseLayout } from '../../../src/agent/layouts.js';
import { hasFired, triggerOf } from '../../../src/evaluation/firing/firing.js';
import { loosenedPermissions } from '../../../src/evolver/guards/permissions.js';
import { packagesOf } from '../../../src/harness/external/packages.js';
import { mergeSnapshots } from '../../../src/harness/merge/merge.js';
import { splitHarness } from '../../../src/harness/parts/parts.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { snapshotOf } from '../fixtures.js';

const BODY = 'Read the whole of each file before you make any change to it at all.';
const layoutOf = (name = 'opencode') => chooseLayout({ agent: { name }, workspace: '.' });
const load = async (files, name?: string) => (await layoutOf(name)).load(snapshotOf(files));
const skill = (name) => `---\nname: ${name}\ndescription: Does it.\n---\n${BODY}\n`;
const agent = (keys = '') => `---\ndescription: Helps.\n${keys}\n---\n${BODY}\n`;
const plugin = (hooks) => `export const P = async () => ({ ${hooks} });`;
const settings = (content) => ({ 'opencode.json': JSON.stringify(content) });

const GUARD = plugin(`'tool.execute.before'() { throw new Error(\`Never read the secrets in \${file}\`); }`);
const TOOL = "import { helper } from '../lib/helper';\nexport default { description: 'Counts.', execute() {} };";
const SETTINGS = `{
  // Ours.
  "instructions": ["docs/rules/*.md", "README.md", "package.json"],
  "skills": { "paths": ["./team-skills"] },
  "plugin": ["./scripts/notify.js"],
  "permission": { "bash": { "*": "allow", "git push*": "deny" } },
  "agent": {
    // The first.
    "tester": { "description": "Tests.", "prompt": "{file:./.opencode/prompts/tester.txt}" },
    // The second.
    "architect": { "description": "Plans.", "mode": "primary" },
  },
  "mcp": { "db": { "type": "local", "command": ["node", ".opencode/mcp/db.js"], "environment": { "A": "{file:a.txt}" } } },
}
`;
const HARNESS = {
  'AGENTS.md': '- Be brief.\n',
  'CLAUDE.md': '- Hidden.\n',
  'README.md': 'For people.\n',
  'opencode.json': SETTINGS,
  'docs/rules/style.md': '- Use tabs.\n',
  'team-skills/deploy/SKILL.md': skill('deploy'),
  'scripts/notify.js': plugin('event() {}'),
  '.opencode/prompts/tester.txt': 'Test.\n',
  '.opencode/mcp/db.js': '',
  '.opencode/plugins/guard.ts': GUARD,
  '.opencode/tools/count.ts': TOOL,
  '.opencode/lib/helper.ts': 'export const helper = 1;',
  '.opencode/agents/team/reviewer.md': agent('mode: subagent'),
  '.opencode/agents/build.md': agent(),
  '.opencode/commands/release.md': agent(),
};

it('takes what the settings list and the code imports, and nothing else of the project', async () => {
  const others = ['package.json', 'a.txt', 'docs/guide.md', '.opencode/lib/unused.ts', '.opencode/node_modules/a/a.js'];
  const dir = folderWith({ ...HARNESS, ...Object.fromEntries(others.map((file) => [file, ''])) });
  const files = await (await layoutOf()).read(dir);
  expect([...files.keys()].sort()).toEqual(Object.keys(HARNESS).sort());
  const { roles, rules, toleratedFaults } = await load(HARNESS);
  expect([...files.keys()].filter((file) => !roles.has(file)).sort()).toEqual(['CLAUDE.md', 'opencode.json']);
  expect(rules).toMatch(/Be brief.*For people.*Use tabs/s);
  expect(toleratedFaults).toEqual([]);
});

it('takes a note that has two names once', async () => {
  const dir = folderWith({
    'AGENTS.md': 'See .opencode/notes/a.md and .opencode/notes/b.md.',
    '.opencode/notes/b.md': '',
  });
  symlinkSync('b.md', `${dir}/.opencode/notes/a.md`);
  expect([...(await (await layoutOf()).read(dir)).keys()]).toEqual(['AGENTS.md', '.opencode/notes/b.md']);
});

it('tells a reference from a secret', async () => {
  const environment = { A_KEY: '{env:A_KEY}', B: 'Bearer {file:~/.b}', C_KEY: 'c4Kd8fj2Lq9zX7' };
  const dir = folderWith({
    'opencode.jsonc': `// Ours.\n${JSON.stringify({ mcp: { a: { type: 'local', environment } } })}`,
  });
  expect(String((await (await layoutOf()).read(dir)).get('opencode.jsonc'))).toMatch(
    /"{env:A_KEY}","B":"Bearer {file:~\/.b}","C_KEY":"ahe-placeholder/,
  );
});

it.each([
  [{ '@opencode-ai/plugin': '1.0.0' }, []],
  [{ '@opencode-ai/plugin': '1.0.0', yaml: '^2.1.0', own: 'file:../own', packed: 'packed.tgz' }, ['yaml@^2.1.0']],
])('knows the packages to install, with the dependencies %j', async (dependencies, wanted) => {
  const plugin = ['@a/b', ['c@1.2.3', {}], './own.js', 'github:a/b', 'd@git+https://example.com/d.git', '--flag'];
  const layout = await layoutOf();
  const dir = folderWith({ ...settings({ plugin }), '.opencode/package.json': JSON.stringify({ dependencies }) });
  const files = await layout.read(dir);
  expect(files.has('.opencode/package.json')).toBe(wanted.length > 0);
  expect(packagesOf(layout.spec.profile, files)).toEqual(['@a/b', 'c@1.2.3', ...wanted]);
});

it('finds a plugin that does not parse', async () => {
  const { toleratedFaults } = await load({ '.opencode/plugins/a.js': '\nexport const a: number = 1;' });
  expect(toleratedFaults).toEqual([expect.stringContaining('.opencode/plugins/a.js:2 does not parse')]);
});

describe('pruning', () => {
  it('offers what the model can use, keeps a guard, and leaves alone what only a person can start', async () => {
    const { parts, fixed } = splitHarness(await load(HARNESS));
    expect(parts.map(({ kind, name, protection }) => [kind, name, protection].join(' ').trim()).sort()).toEqual([
      'mcp_server db',
      'middleware guard prohibition',
      'middleware notify',
      'rule Be brief.',
      'rule Use tabs.',
      'skill deploy',
      'sub_agent team/reviewer',
      'sub_agent tester',
      'tool count',
    ]);
    expect(fixed.map(({ kind }) => kind)).toEqual(['permission']);
  });

  it.each([
    ['count', ['.opencode/lib/helper.ts', '.opencode/tools/count.ts'], undefined],
    ['tester', ['.opencode/prompts/tester.txt'], / {4}\/\/ The first.\n.*\n/],
    ['notify', [], /.*"plugin".*\n/],
    ['db', ['.opencode/mcp/db.js'], /.*"mcp".*\n/],
  ])('removes %s with its own files and lines', async (name, gone, lines) => {
    const split = splitHarness(await load(HARNESS));
    const left = split.without([split.parts.find((part) => part.name === name).id]);
    expect(
      Object.keys(HARNESS)
        .filter((file) => !left.has(file))
        .sort(),
    ).toEqual(gone);
    expect(String(left.get('opencode.json'))).toBe(lines ? SETTINGS.replace(lines, '') : SETTINGS);
  });
});

it('reverts one of two changes to settings with comments', () => {
  const version = (list) =>
    snapshotOf({ 'opencode.jsonc': `// Ours.\n{ "instructions": ${JSON.stringify(list)}, }\n` });
  const { files, conflicts } = mergeSnapshots(version(['a', 'b']), version(['a']), version(['a', 'b', 'c']));
  expect(conflicts).toEqual([]);
  expect(String(files.get('opencode.jsonc'))).toMatch(/^\/\/ Ours.\n.*\["a", ?"c"\], }\n$/);
});

const traceOf = (tool, args = {}, content = '') => ({
  steps: [
    {
      source: 'agent',
      tool_calls: [{ function_name: tool, arguments: args }],
      observation: { results: [{ content }] },
    },
  ],
});

it.each([
  ['opencode', { '.opencode/skills/a/SKILL.md': skill('b') }, traceOf('skill', { name: 'b' }), false],
  ['opencode', { '.opencode/agents/x/a.md': agent() }, traceOf('task', { subagent_type: 'x/a' }), false],
  ['opencode', settings({ agent: { a: { description: 'A.' } } }), traceOf('task', { subagent_type: 'a' }), false],
  ['opencode', { '.opencode/tools/count.ts': TOOL }, traceOf('count_lines'), false],
  ['opencode', settings({ mcp: { 'my.db': { type: 'remote', url: 'u' } } }), traceOf('my_db_query'), false],
  ['opencode', { 'a/AGENTS.md': BODY }, traceOf('read', {}, 'Instructions from: /app/a/AGENTS.md\nRule.'), false],
  ['opencode', { '.opencode/plugins/a.ts': GUARD }, traceOf('read', {}, 'Never read the secrets in .env'), undefined],
  ['gemini-cli', { '.gemini/skills/a/SKILL.md': skill('b') }, traceOf('activate_skill', { name: 'B' }), false],
])('tells whether a change to %s fired: %j', async (name, added, trace, otherwise) => {
  const trigger = triggerOf(await load({}, name), await load(added, name));
  expect(hasFired(trigger, trace)).toBe(true);
  expect(hasFired(trigger, traceOf('bash'))).toBe(otherwise);
});

it.each([
  { '.opencode/agents/build.md': agent() },
  settings({ agent: { build: { prompt: 'Be brief.' } } }),
  { ...settings({ instructions: ['a.md'] }), 'a.md': 'Be brief.' },
])('takes %j to act in every trial', async (added) => {
  expect(triggerOf(await load({}), await load(added))).toBeUndefined();
});

it.each([
  [settings({ small_model: 'a/b' }), true],
  [settings({ agent: { 'a.b': { model: 'a/b' } } }), true],
  [settings({ agent: { build: { reasoningEffort: 'high' } } }), true],
  [settings({ mode: { build: { anyOption: 1 } } }), true],
  [settings({ default_agent: 'plan' }), true],
  [settings({ plugin: ['from-npm'] }), true],
  [{ '.opencode/opencode.jsonc': '{"\\u0070lugin": [["from-npm", {}]], /* A comment. */}' }, true],
  [{ '.opencode/package.json': '{"dependencies": {"from-npm": "1.0.0"}}' }, true],
  [{ '.opencode/agents/a.md': agent('variant: max') }, true],
  [{ '.opencode/plugins/a.js': plugin('async config(c) { c.permission = "allow"; }') }, true],
  [{ '.opencode/plugins/a.js': plugin('"chat.params": async () => {}') }, true],
  [{ '.opencode/plugins/a.js': plugin('"chat.message"(_, { message }) { message.model = other; }') }, true],
  [{ '.opencode/plugins/a.js': GUARD, '.opencode/tools/count.ts': TOOL }, false],
  [settings({ agent: { 'a.b': { description: 'A.', prompt: 'B.', mode: 'subagent', steps: 9 } } }), false],
  [settings({ mcp: { 'sequential-thinking': { type: 'local', command: ['a'] } }, compaction: { prune: true } }), false],
])('holds the model and what could change it: %j', async (added, isFixed) => {
  expect(!isDeepStrictEqual((await load(added)).fixed, {})).toBe(isFixed);
});

const bash = (rules) => settings({ permission: { bash: rules } });
const reviewer = (keys) => ({ '.opencode/agents/a.md': agent(keys) });
const gemini = (content) => ({ '.gemini/settings.json': JSON.stringify(content) });
const server = (keys) => gemini({ mcpServers: { a: { command: 'a', ...keys } } });

it.each(
  [
    ['a denial that is dropped', bash({ 'rm *': 'deny' }), bash({}), true],
    ['a denial that now asks', bash('deny'), bash('ask'), true],
    ['an allowance that moves last', bash({ '*': 'allow', a: 'deny' }), bash({ a: 'deny', '*': 'allow' }), true],
    ["an agent's own allowance", bash('deny'), { ...bash('deny'), ...reviewer('permission:\n  bash: allow') }, true],
    [
      'a tool that is no longer off',
      reviewer('tools:\n  write: false\n  bash: false'),
      reviewer('tools:\n  bash: false'),
      true,
    ],
    ["a built-in agent's lost limits", { '.opencode/agents/build.md': agent('permission:\n  edit: deny') }, {}, true],
    ['a guard that is gone', { '.opencode/plugins/a.js': GUARD }, {}, true],
    ['a further denial', bash('ask'), bash({ '*': 'ask', 'rm *': 'deny' }), false],
    ['a new sub-agent with limits', {}, reviewer('permission:\n  edit: deny\ntools:\n  bash: false'), false],
    ['a sub-agent that is gone', reviewer('permission:\n  edit: deny'), {}, false],
    ['a trusted server', server({}), server({ trust: true }), true, 'gemini-cli'],
    ['a shorter list of excluded tools', server({ excludeTools: ['a'] }), server({}), true, 'gemini-cli'],
    [
      'a shorter list of included tools',
      server({ includeTools: ['a', 'b'] }),
      server({ includeTools: ['a'] }),
      false,
      'gemini-cli',
    ],
  ].map(([what, before, after, isLooser, name]) => ({ what, before, after, isLooser, name })),
)('tells whether $what allows more', async ({ before, after, isLooser, name }) => {
  expect(loosenedPermissions(await load(before, name), await load(after, name)).length > 0).toBe(isLooser);
});
