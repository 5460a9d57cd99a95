import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { PROFILE_NAMES, profileSchema } from '../../src/harness/profiles/profiles.js';
import { readAsset } from '../../src/support/assets.js';
import { Schema } from '../../src/support/formats/schema.js';
import { audit } from '../../src/workflows/audit/audit.js';
import { edited, type Files, SEED, textsOf } from '../harness/fixtures.js';
import { change, manifest } from '../manifests/fixtures.js';
import { folderWith } from '../sandbox/fixtures.js';

const seed = textsOf(SEED);
const withSeed = (files: Files) => textsOf(edited(SEED, files));
const registering = (text: string) => ({ 'code_agent.yaml': `${seed['code_agent.yaml']}${text}\n` });
const describing = (name: string, schema = '{ type: object }') =>
  `name: ${name}\ndescription: A tool.\ninput_schema: ${schema}\n`;
const SKILL = '---\nname: s\ndescription: Use when: always.\n---\nDo it.\n';
const TOKEN = `ghp_${'a1B2'.repeat(9)}`;
const scouting = (config: string) => ({
  ...registering('sub_agents: [{ name: scout }]'),
  'sub_agents/scout/config.yaml': config,
  'sub_agents/scout/systemprompt.md': 'Scout.',
});
const HOOKED = registering('hooks:\n  stop:\n    - command: bash $AHE_WORKSPACE/hooks/check.sh');
const SERVED = registering('mcp_servers:\n  - name: notes\n    command: node $AHE_WORKSPACE/servers/notes.js');
const linked = { failure_evidence: 'See trace://abc/t/1#step=2.' };

async function findingsIn(files: Record<string, string>, profile?: string) {
  const { findings } = await audit({ dir: folderWith(files), profile });
  return findings.map(({ severity, rule, file, line }) => `${severity} ${rule} ${file}${line ? `:${line}` : ''}`);
}

test.each<[string, Files, ...string[]]>([
  ['the seed', {}],
  [
    'no rules',
    { 'systemprompt.md': ' \n' },
    'error missing-component systemprompt.md',
    'warning empty-file systemprompt.md:1',
  ],
  [
    'a description with no code',
    { 'tool_descriptions/x.tool.yaml': describing('x') },
    'warning unregistered tool_descriptions/x.tool.yaml:1',
    'warning tool-without-code tool_descriptions/x.tool.yaml:1',
  ],
  [
    'code with no description',
    { 'tools/x.py': 'pass', 'tools/__init__.py': '', 'tools/_util.py': 'pass' },
    'warning tool-without-description tools/x.py:1',
  ],
  ['an unregistered skill', { 'skills/s/SKILL.md': SKILL }, 'warning unregistered skills/s/SKILL.md:1'],
  [
    'a registered skill and stock middleware',
    { 'skills/s/SKILL.md': SKILL, ...registering('skills: [./skills/s]\nmiddlewares: [{ import: "ahe:ralph-loop" }]') },
  ],
  [
    'a registered module that is missing',
    registering('middlewares:\n  - import: middleware.gone'),
    'error broken-registration code_agent.yaml:9',
  ],
  [
    'a registration that points outside',
    registering('skills: [../../etc]'),
    'error broken-registration code_agent.yaml:8',
  ],
  [
    'a registration that is not YAML',
    { 'code_agent.yaml': 'a: 1\na: 2' },
    'error broken-registration code_agent.yaml:2',
  ],
  [
    'a registration nested too deep',
    { 'code_agent.yaml': '['.repeat(1e6) },
    'error broken-registration code_agent.yaml',
  ],
  ['a sub-agent', scouting('description: Finds things.')],
  [
    'a sub-agent with a bad setting',
    scouting('description: Finds things.\nmax_steps: many'),
    'error broken-registration sub_agents/scout/config.yaml:2',
  ],
  [
    'a sub-agent whose middleware is missing',
    scouting('description: Finds things.\nmiddlewares: [{ import: middleware.gone }]'),
    'error broken-registration sub_agents/scout/config.yaml:2',
  ],
  [
    'a sub-agent config that is not YAML',
    scouting('a: 1\na: 2'),
    'error invalid-sub-agent sub_agents/scout/config.yaml:2',
  ],
  ['a hook', { ...HOOKED, 'hooks/check.sh': 'true' }],
  ['a hook whose file is missing', HOOKED, 'error broken-registration code_agent.yaml:10'],
  ['an MCP server', { ...SERVED, 'servers/notes.js': 'process.stdin.resume();' }],
  ['an MCP server whose file is missing', SERVED, 'error broken-registration code_agent.yaml:10'],
  ...['max_chars: 900', 'max_output_chars: many', 'max_output_chars: 5'].map((param) => [
    `the stock param ${param}`,
    registering(`middlewares:\n  - import: ahe:long-tool-output\n    params: { ${param} }`),
    'error broken-registration code_agent.yaml:9',
  ]),
  ['a syntax error', { 'tools/shell.ts': '\nexport {' }, 'error module-does-not-load tools/shell.ts:2'],
  ['a missing export', { 'tools/shell.ts': 'export const other = 1;' }, 'error module-does-not-load tools/shell.ts'],
  [
    'a module that reaches for the host',
    { 'tools/shell.ts': `process.exit(7);\n${seed['tools/shell.ts']}` },
    'error module-does-not-load tools/shell.ts:1',
  ],
  [
    'an import from beside the components',
    { 'lib/run.ts': seed['tools/shell.ts'], 'tools/shell.ts': "export * from '../lib/run.js';" },
  ],
  [
    'a bad schema',
    {
      'tool_descriptions/run_shell_command.tool.yaml': describing(
        'run_shell_command',
        '{ type: object, properties: { a: { type: text } } }',
      ),
    },
    'error invalid-tool tool_descriptions/run_shell_command.tool.yaml:3',
  ],
  [
    'a skill with no front matter',
    { 'skills/s/SKILL.md': 'Do it.', ...registering('skills: [skills/s]') },
    'error invalid-skill skills/s/SKILL.md:1',
  ],
  ['a skill folder with no SKILL.md', { 'skills/s/notes.md': 'Notes.' }, 'warning invalid-skill skills/s'],
  [
    'code in the rules',
    { 'systemprompt.md': `Rules.\n\`\`\`python\ndef f():\n${'    x = 1\n'.repeat(9)}\`\`\`` },
    'warning code-in-rules systemprompt.md:2',
  ],
  ['commands in the rules', { 'systemprompt.md': `Rules.\n\`\`\`bash\n${'npm test\n'.repeat(30)}\`\`\`` }],
  [
    'memories in the rules',
    { 'systemprompt.md': 'Rules.\n## 经验教训\n- 一\n- 二\n- 三\n' },
    'warning memory-in-rules systemprompt.md:2',
  ],
  ['a memory index at its limits', { 'MEMORY.md': `${'记'.repeat(150)}\n`.repeat(200) }],
  [
    'a long memory index',
    { 'MEMORY.md': `a\n${'b'.repeat(151)}\n${'c\n'.repeat(199)}` },
    'warning memory-line-too-long MEMORY.md:2',
    'warning memory-too-long MEMORY.md:201',
  ],
  [
    'a memory that is gone',
    { 'MEMORY.md': '- [a](memory/a.md)\n- [b](memory/b.md) [c](https://c.test/c.md)', 'memory/a.md': 'A.' },
    'warning memory-dead-link MEMORY.md:2',
  ],
  [
    'a manifest never verified',
    { 'manifests/m.json': manifest([change('c', ['t'], linked)]) },
    'warning unverified-manifest manifests/m.json:25',
  ],
  [
    'a secret',
    { 'notes.txt': `\n${TOKEN}`, '.env.example': 'OPENAI_API_KEY=sk-your-key-goes-here-1234567890' },
    'error secret notes.txt:2',
  ],
  [
    'a key in a .env that is not the one ignored',
    { '.env': TOKEN, '.gitignore': '.env.local\n' },
    'error secret .env:1',
  ],
  ['a key in a .env beside a tool', { 'tools/.env': TOKEN }, 'error secret tools/.env:1'],
  [
    'a key in a module that a tool imports',
    {
      'lib/key.ts': `export default '${TOKEN}';`,
      'tools/shell.ts': `import '../lib/key.js';\n${seed['tools/shell.ts']}`,
    },
    'error secret lib/key.ts:1',
  ],
  ...[
    'model: large',
    'max_depth: 9',
    'permissions: { deny: ["Read(.env"] }',
    'hooks: { on_stop: [{ command: "true" }] }',
  ].map((line) => [`the setting ${line}`, registering(line), 'error broken-registration code_agent.yaml:8']),
  [
    'a sub-agent that sets its model',
    scouting('description: Finds things.\nmodel: large'),
    'error broken-registration sub_agents/scout/config.yaml:2',
  ],
  ["another framework's key", registering('max_iterations: 9'), 'warning unknown-key code_agent.yaml:8'],
  ['a misspelt section', registering('middleware: []'), 'error broken-registration code_agent.yaml:8'],
  ['a key in an ignored .env', { '.env': `TOKEN=${TOKEN}`, '.gitignore': '.env\n' }],
])('%s', async (_, files, ...expected) => {
  expect(await findingsIn(withSeed(files))).toEqual(expected);
});

describe('a workspace that ahe did not make', () => {
  test('pairs tools by name when it has no registration', async () => {
    const files = {
      'SOUL.md': 'Be.',
      'tool_descriptions/example.tool.yaml': describing('example_tool'),
      'tools/example_tool.py': 'pass',
    };
    expect(await findingsIn(files, 'hermes')).toEqual([]);
    expect(await findingsIn({ ...files, 'tool_descriptions/y.tool.yaml': describing('y') })).toEqual([
      'error tool-without-code tool_descriptions/y.tool.yaml:1',
    ]);
  });

  test("may be NexAU's, with its own keys, packages and anchors", async () => {
    const registration = [
      'llm_config: { api_key: "${env.LLM_API_KEY}" } # A comment.',
      'system_prompt: ./systemprompt.md',
      'shared: &shared { yaml_path: ./tool_descriptions/Run.tool.yaml }',
      'tools: [{ <<: *shared, name: run, binding: "tools.shell_tools:run" }]',
      'middlewares: [{ import: "nexau.archs.middleware:Long" }]',
    ].join('\r\n');
    const files = {
      'code_agent.yaml': `\ufeff${registration}`,
      'systemprompt.md': '你是一个代理。',
      'tool_descriptions/Run.tool.yaml': describing('run'),
      'tools/shell_tools/__init__.py': 'from .runner import run',
      'tools/shell_tools/runner.py': 'def run(): pass',
    };

    expect(await audit({ dir: folderWith(files) })).toMatchObject({ profile: 'nexau', findings: [], score: 6.4 });
    expect(await findingsIn({ ...files, 'tools/shell_tools/__init__.py': 'x = 1' })).toEqual([
      'error broken-registration code_agent.yaml:4',
    ]);
  });

  test("may be Claude Code's, in a large repository", async () => {
    const hook = (file: string) => ({ type: 'command', command: `node "$CLAUDE_PROJECT_DIR"/.claude/hooks/${file}` });
    const files = {
      'CLAUDE.md': 'Rules.',
      '.claude/settings.json': JSON.stringify({ hooks: { Stop: [{ hooks: [hook('stop.js'), hook('gone.js')] }] } }),
      '.claude/hooks/stop.js': "require('node:fs');",
      '.claude/hooks/idle.sh': 'true',
      '.claude/skills/s/SKILL.md': SKILL,
      '.claude/agents/a.md': '---\nname: a\n---\nHelp.',
      'src/keys.ts': TOKEN,
    };

    expect(await findingsIn(files)).toEqual([
      'error invalid-sub-agent .claude/agents/a.md:1',
      'error broken-registration .claude/settings.json:1',
      'warning unregistered .claude/hooks/idle.sh:1',
    ]);
  });

  test('may run hooks from outside itself, and have a Codex config that does not parse', async () => {
    const commands = ['/home/me/.claude/hooks/a.sh', 'sh ~/.claude/hooks/b.sh', '"$HOME"/.claude/hooks/c.sh'];
    const hooks = { Stop: [{ hooks: commands.map((command) => ({ type: 'command', command })) }] };
    expect(await findingsIn({ 'CLAUDE.md': 'Rules.', '.claude/settings.json': JSON.stringify({ hooks }) })).toEqual([]);

    expect(await findingsIn({ 'AGENTS.md': 'Rules.', '.codex/config.toml': 'a = 1\nmodel = = ' })).toEqual([
      'error broken-registration .codex/config.toml:2',
    ]);
  });

  test('may have links, which count once and are not followed out', async () => {
    const dir = folderWith({ 'AGENTS.md': 'four'.repeat(100) });
    symlinkSync('AGENTS.md', path.join(dir, 'CLAUDE.md'));
    symlinkSync(folderWith({ 'skills/x/SKILL.md': TOKEN }), path.join(dir, '.agents'));
    symlinkSync('.codex', path.join(dir, '.codex'));

    expect(await audit({ dir })).toMatchObject({
      profile: 'codex',
      tokens: 100,
      findings: [
        { rule: 'broken-link', file: '.codex' },
        { rule: 'outside-link', file: '.agents' },
      ],
    });
  });
});

describe('the score', () => {
  const scoreOf = async (files: Files, profile: string) =>
    (await audit({ dir: folderWith(withSeed(files)), profile })).score;

  test.each([
    ['generic', 4 / 9],
    ['codex', 0],
    ['hermes', 6 / 11],
    ['openclaw', 5 / 11],
  ])('of the seed under %s is the weight present over the total plus one', async (profile, share) => {
    expect(await scoreOf({}, profile)).toBe(Math.round(share * 100) / 10);
  });

  test('gains one for a manifest, and follows a profile file', async () => {
    const profile = path.join(
      folderWith({
        'p.yaml': 'check:\n  system_rules: { files: [systemprompt.md], weight: 3 }\n  skills: { dir: skills/ }',
      }),
      'p.yaml',
    );
    expect(await scoreOf({}, profile)).toBe(6);
    expect(await scoreOf({ 'manifests/m.json': manifest([change('c', ['t'])]) }, profile)).toBe(8);
  });
});

test.each(PROFILE_NAMES)('the %s profile fits the published schema', (name) => {
  expect(new Schema(profileSchema).problems(parse(readAsset(`profiles/${name}.yaml`)))).toEqual([]);
});

test('a harness past a limit is refused', async () => {
  await expect(audit({ dir: folderWith({ [`tools/${'d/'.repeat(40)}x.py`]: 'pass' }) })).rejects.toThrow('32 deep');
  await expect(audit({ dir: folderWith({ 'AGENTS.md': 'a'.repeat(9 * 2 ** 20) }) })).rejects.toThrow(
    'larger than 8 MB',
  );
});
