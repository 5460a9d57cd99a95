import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { builtInLayout, layoutOf } from '../../../src/agent/layouts.js';
import { hasFired, triggersOfParts } from '../../../src/evaluation/firing/firing.js';
import { splitHarness } from '../../../src/harness/parts/parts.js';
import { loadProfile } from '../../../src/harness/profiles/profiles.js';
import { withoutSecrets } from '../../../src/harness/secrets/secrets.js';
import { edited, type Files, hook, hooks, SEED, snapshotOf, textsOf } from '../fixtures.js';

const claude = layoutOf({ profile: await loadProfile('claude-code') });
const codex = layoutOf({ profile: await loadProfile('codex') });
const generic = await loadProfile('generic');
const command = (line: string) => layoutOf({ profile: generic, command: line, is_whole: true, is_assumed: true });
const skill = (name: string, body = 'Follow the steps that this skill lays out.', more = '') =>
  `---\nname: ${name}\ndescription: About ${name}, at some length.\n${more}---\n${body}\n`;
const lines = (...all: string[]) => all.map((line) => `${line}\n`).join('');

async function split(given: Files, layout = claude, protect: string[] = []) {
  const files = withoutSecrets(layout === builtInLayout ? edited(SEED, given) : snapshotOf(given));
  const outline = await layout.load(files);
  const harness = splitHarness(outline, { protect });
  expect(harness.without([])).toEqual(files);
  return {
    ...{ ...harness, outline, ids: harness.parts.map(({ id }) => id) },
    protections: Object.fromEntries(
      harness.parts.flatMap(({ id, protection }) => (protection ? [[id, protection]] : [])),
    ),
    async left(...ids: string[]) {
      expect(outline.toleratedFaults).toEqual(
        expect.arrayContaining((await layout.load(harness.without(ids))).toleratedFaults),
      );
      return textsOf(harness.without(ids));
    },
  };
}

describe('rules', () => {
  it.each([
    ['bullets', ['- A', '- B,\n  wrapped\n  - sub\n\n  ```\n  # code\n\n  - more\n  ```', '1. C'], '\n'],
    ['paragraphs', ['One that is\nwrapped.', 'Run:\n\n```sh\n# a\n\nmake\n```', 'Two.\nIt goes on.'], '\n\n'],
    ['lines', ['Use pnpm.', 'Write tests.', 'Be brief.'], '\n'],
    ['lines with no full stop', [`Always ${'really '.repeat(9)}lint`, 'Write tests', 'Be brief'], '\n'],
    ['lines in lower case', ['use pnpm', 'write tests', 'be brief'], '\n'],
  ])('splits %s', async (_, rules, gap) => {
    const { parts, left } = await split({ 'CLAUDE.md': `# Rules\n\n${rules.join(gap)}\n` });
    expect(parts.map(({ text }) => text)).toEqual(rules);
    for (const { id, text } of parts)
      expect(await left(id)).toEqual({
        'CLAUDE.md': `# Rules\n\n${rules.filter((rule) => rule !== text).join(gap)}\n`,
      });
  });

  it.each([
    ['a heading', '# T\n\n## A\n\n- x\n\n## B\n- y\n', '# T\n\n## B\n- y\n'],
    ['the last heading', '# T\n\n- y\n\nA\n---\n- x\n', '# T\n\n- y\n'],
    ['a lead-in', 'Before you finish:\n- x\n\nAlso:\n- y\n', 'Also:\n- y\n'],
    ['a tag', '<style>\n- x\n</style>\n\n- y\n', '- y\n'],
    ['a divider', 'x\n\n---\n\ny\n', 'y\n'],
    ["a table's header", '- y\n\n| a |\n|---|\n| x |\n', '- y\n'],
    ['no comment', '## A\n<!-- begin -->\n- x\n<!-- end -->\n', '<!-- begin -->\n<!-- end -->\n'],
    ['no prohibition', 'Never push. Commands:\n- x\n', 'Never push. Commands:\n'],
  ])('takes %s with the last rule under it', async (_, before, after) => {
    expect(await (await split({ 'CLAUDE.md': before })).left('rule-x')).toEqual({ 'CLAUDE.md': after });
  });

  it.each(['utf8', 'utf16le'] as const)('keeps the mark and line ends of %s', async (encoding) => {
    const bytes = (text: string) => Buffer.from(`\uFEFF${text}`, encoding);
    const { without } = await split({ 'CLAUDE.md': bytes('- x\r\n- é\n- y\r\n- z') });
    expect(without(['rule-x', 'rule-z']).get('CLAUDE.md')).toEqual(bytes('- é\n- y'));
  });

  const bullets = (topic: string, count: number) => Array.from({ length: count }, (_, at) => `- Use ${topic} ${at}`);

  it('splits a long file by section, and lets a section go without its prohibition', async () => {
    const sections = ['a', 'b', 'c', 'd', 'e'].map((topic) => lines(`## About ${topic}`, ...bullets(topic, 8)));
    const { ids, parts, left } = await split({ 'CLAUDE.md': `${sections.join('\n')}- Never force-push\n` });
    expect(ids).toEqual([...'abcde'].map((topic) => `section-about-${topic}`).concat('rule-never-force-push'));
    expect(parts[1]).toMatchObject({ text: sections[1].trim(), line: 11, rules: { length: 8 } });
    expect(await left(...ids.slice(0, -1))).toEqual({ 'CLAUDE.md': '## About e\n- Never force-push\n' });
    expect(await left(ids[1])).toEqual(await left(...parts[1].rules.map(({ id }) => id)));
  });

  it('splits a long file with no headings into runs', async () => {
    const { parts } = await split({ 'CLAUDE.md': lines(...bullets('a', 200)) });
    expect(parts).toHaveLength(32);
    expect(parts.flatMap(({ text }) => text.split('\n'))).toEqual(bullets('a', 200));
  });

  it("measures an imported file's rules, but leaves a README whole", async () => {
    const { ids, fixed, left } = await split({
      'CLAUDE.md': '@docs/style.md\n@README.md\n',
      'docs/style.md': '- x\n- y\n',
      'README.md': 'About.\n',
      '.claude/rules/api.md': '---\npaths: [api/**]\n---\n- z\n',
    });
    expect([ids, fixed.map(({ text }) => text)]).toEqual([
      ['rule-readme-md', 'rule-x', 'rule-y', 'rule-z'],
      ['@docs/style.md'],
    ]);
    expect(await left('rule-x')).toMatchObject({
      'CLAUDE.md': '@docs/style.md\n@README.md\n',
      'docs/style.md': '- y\n',
    });
    expect(await left(...ids)).toEqual({ 'CLAUDE.md': '', 'docs/style.md': '', 'README.md': 'About.\n' });
  });
});

describe('Claude Code', () => {
  const [format, log, guard] = ['format.sh', 'log.sh', 'guard.sh'].map(
    (name) => `"$CLAUDE_PROJECT_DIR"/.claude/hooks/${name}`,
  );
  const permissions = { model: 'opus', permissions: { deny: ['Read(.env)'] } };
  const HARNESS = {
    'CLAUDE.md': lines('- Read the skill `db` first.', '- Keep the db fast.', '- Skills `db` and `ui` are here.'),
    '.claude/skills/db/SKILL.md': skill('db'),
    '.claude/skills/db/check.py': 'print("SKILL.md")',
    '.claude/skills/ui/SKILL.md': skill('ui', "About ui, at some length.\nDon't use floats for any layout."),
    '.claude/skills/ship/SKILL.md': skill('ship', 'Never deploy from a laptop.'),
    '.claude/skills/notes/SKILL.md': skill('notes'),
    '.claude/agents/scout.md': skill('scout', 'You look for things in the project.', 'skills: notes\n'),
    '.claude/hooks/format.sh': '. "$(dirname "$0")/common.sh"',
    '.claude/hooks/log.sh': '. "$(dirname "$0")/common.sh"',
    '.claude/hooks/common.sh': 'true',
    '.claude/hooks/guard.sh': 'grep -q rm && exit 2',
    'scripts/lint.sh': 'true',
    'api/CLAUDE.md': '- Return JSON from every handler.\n',
    '.claude/settings.json': hooks(
      {
        PreToolUse: [hook(guard, 'Bash')],
        PostToolUse: [hook(format, 'Edit'), hook(log)],
        Stop: [hook('scripts/lint.sh')],
      },
      permissions,
    ),
    '.mcp.json':
      '{ "mcpServers": {\n\t"docs": {"command": "d"},\n\t"pay": {"command": "p", "env": {"TOKEN": "k9!xQ2vLr8"}}\n} }',
  };

  it('lists what goes together, and what is protected', async () => {
    const { ids, parts, fixed, protections } = await split(HARNESS, claude, ['ui']);
    expect(ids).toEqual([
      ...['rule-keep-the-db-fast', 'rule-skills-db-and-ui-are-here', 'rule-return-json-from-every-handler'],
      ...['skill-db', 'skill-ship', 'skill-ui', 'sub-agent-scout'],
      ...['hook-guard-sh', 'hook-format-sh', 'hook-log-sh', 'hook-lint-sh', 'mcp-server-docs', 'mcp-server-pay'],
    ]);
    expect(protections).toEqual({
      ...{ 'rule-skills-db-and-ui-are-here': 'protect', 'skill-ui': 'protect', 'mcp-server-pay': 'secret' },
      ...{ 'skill-ship': 'prohibition', 'hook-guard-sh': 'prohibition' },
    });
    expect(parts.find(({ id }) => id === 'skill-db').pointers).toMatchObject([{ file: 'CLAUDE.md', line: 1 }]);
    expect(parts.find(({ file }) => file === 'api/CLAUDE.md').tokensPerCall).toBe(0);
    expect(fixed).toMatchObject([{ name: 'deny: Read(.env)', protection: 'permission' }]);
  });

  it.each([
    [['skill-db'], ['.claude/skills/db/SKILL.md', '.claude/skills/db/check.py']],
    [['sub-agent-scout'], ['.claude/skills/notes/SKILL.md', '.claude/agents/scout.md']],
    [['hook-format-sh'], ['.claude/hooks/format.sh']],
    [
      ['hook-format-sh', 'hook-log-sh'],
      ['.claude/hooks/format.sh', '.claude/hooks/log.sh', '.claude/hooks/common.sh'],
    ],
    [['hook-lint-sh'], []],
  ])('without %s deletes %j', async (ids, deleted) => {
    const left = await (await split(HARNESS)).left(...ids);
    expect(Object.keys(HARNESS).filter((file) => !(file in left))).toEqual(deleted);
  });

  it('edits settings in place', async () => {
    const { left, without } = await split(HARNESS);
    expect(await left('hook-guard-sh', 'hook-format-sh', 'hook-lint-sh', 'mcp-server-pay', 'skill-db')).toMatchObject({
      '.claude/settings.json': hooks({ PostToolUse: [hook(log)] }, permissions),
      '.mcp.json': '{ "mcpServers": {\n\t"docs": {"command": "d"}\n} }',
      'CLAUDE.md': lines('- Keep the db fast.', '- Skills `db` and `ui` are here.'),
    });
    expect(() => without(['permission-deny-read-env'])).toThrow('is not a part that can be left out');
  });

  it('tells which parts fired', async () => {
    const { outline, parts } = await split(HARNESS);
    const answers = (name: string, args: object, content = '') => {
      const step = {
        source: 'agent',
        tool_calls: [{ function_name: name, arguments: args }],
        observation: { results: [{ content }] },
      };
      return Object.fromEntries(
        [...triggersOfParts(outline, parts)].map(([id, each]) => [id, hasFired(each, { steps: [step] })]),
      );
    };
    expect(answers('Bash', { command: 'ls' }, 'ui: About ui, at some length.')).toEqual({
      ...Object.fromEntries(parts.filter(({ file }) => file !== 'CLAUDE.md').map(({ id }) => [id, false])),
      ...{ 'hook-log-sh': undefined, 'hook-lint-sh': undefined },
    });
    expect(answers('Bash', {}, `PreToolUse:Bash hook error: [${guard}]: `)['hook-guard-sh']).toBe(true);
    expect(answers('Skill', { skill: 'notes' })).toMatchObject({ 'sub-agent-scout': true, 'skill-db': false });
    expect(answers('Read', { file_path: '/app/api/CLAUDE.md' })['rule-return-json-from-every-handler']).toBe(true);
  });

  it.each([
    ['PreToolUse', 'npx some-guard', 'prohibition'],
    ['PreToolUse', `echo '{"permissionDecision": "deny"}'`, 'prohibition'],
    ['PreToolUse', 'jq -r .tool_input.command >> log', undefined],
    ['PreToolUse', 'echo "a; b" >&2; date | tee -a log', undefined],
    ['PreToolUse', '[[ -f lock ]] && echo busy', 'prohibition'],
    ['PreToolUse', 'echo done; 7z t backup.7z', 'prohibition'],
    ['PreToolUse', '(( LOCKED )) && echo busy', 'prohibition'],
    ['PreToolUse', '! cat lock', 'prohibition'],
    ['PreToolUse', 'case $TOOL in Bash) exit 1;; esac', 'prohibition'],
    ['PreToolUse', 'echo $(cat | check-policy)', 'prohibition'],
    ['PreToolUse', 'echo $(date) >> log 2>&1', undefined],
    ['PermissionRequest', 'echo allow', 'permission'],
    ['Stop', 'make test || exit 2', undefined],
  ])('takes a %s hook `%s` as %s', async (event, line, protection) => {
    const { parts } = await split({ '.claude/settings.json': hooks({ [event]: [hook(line)] }) });
    expect(parts.map((part) => part.protection)).toEqual([protection]);
  });

  it('reads skills that are linked to .agents/skills, and named by that path', async () => {
    const dir = mkdtempSync(path.join(tmpdir(), 'ahe-parts-'));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    for (const folder of ['.agents/skills/qa', '.claude']) mkdirSync(path.join(dir, folder), { recursive: true });
    writeFileSync(path.join(dir, '.agents/skills/qa/SKILL.md'), skill('qa'));
    writeFileSync(path.join(dir, 'CLAUDE.md'), 'See .agents/skills/qa/SKILL.md.\n');
    symlinkSync('../.agents/skills', path.join(dir, '.claude/skills'));
    expect((await split(textsOf(await claude.read(dir)))).ids).toEqual(['skill-qa']);
  });
});

describe('Codex', () => {
  const top = ['model = "m" # fixed', 'developer_instructions = """', '- x', '- y', '"""', ''];
  const server = ['[mcp_servers.docs]', 'command = "d"', '[mcp_servers.docs.env]', 'CI = "1"', ''];
  const group = (...names: string[]) => [
    ...['[[hooks.Stop]]', ...names.flatMap((name) => ['[[hooks.Stop.hooks]]', `command = '${name}'`]), ''],
  ];
  const inline = (...names: string[]) => [
    '[[hooks.Stop]]',
    `hooks = [${names.map((name) => `{ command = "${name}" }`).join(', ')}]`,
  ];
  const config = lines(...top, ...server, ...group('a'), ...group('b', 'c'), ...inline('d', 'e'));

  it.each([
    [
      ['mcp-server-docs', 'hook-c'],
      [...top, ...group('a'), ...group('b'), ...inline('d', 'e')],
    ],
    [
      ['hook-a', 'hook-b', 'hook-d'],
      [...top, ...server, ...group('c'), ...inline('e')],
    ],
    [
      ['rule-x', 'hook-a', 'hook-b', 'hook-c', 'hook-d', 'hook-e'],
      [...top.toSpliced(2, 1), ...server.slice(0, -1)],
    ],
  ])('edits config.toml in place without %s', async (ids, expected) => {
    const { left } = await split({ '.codex/config.toml': config }, codex);
    expect(await left(...ids)).toEqual({ '.codex/config.toml': lines(...expected) });
  });

  it('never lets an emptied override bring back the rules that it hid', async () => {
    const { ids, left } = await split({ 'AGENTS.md': '- x\n', 'AGENTS.override.md': '- y\n' }, codex);
    expect(await left(...ids)).toEqual({ 'AGENTS.md': '- x\n', 'AGENTS.override.md': 'You are a coding agent.\n' });
  });
});

describe("ahe's own agent", () => {
  const seed = textsOf(SEED);
  const shell = seed['code_agent.yaml'].slice(seed['code_agent.yaml'].indexOf('tools:'));
  const FILES = {
    'tool_descriptions/probe.tool.yaml': 'name: probe\ndescription: Probes.\ninput_schema: { type: object }\n',
    'tools/probe.ts': 'export default () => "ok";',
    'middleware/count.ts':
      'export default { async wrapToolCall(call, next) {\n  const result = await next(call);\n  return call.name === "probe" ? { content: "1" } : result; } };',
    'middleware/stop.ts':
      'export default { wrapToolCall: (call, next) => call.name ? next(call) : { content: "no" } };',
    'skills/db/SKILL.md': skill('db'),
    'sub_agents/scout/config.yaml': 'description: Finds.\nsystem_prompt: You scout.\nskills: [skills/db]\n',
    'memory/servers.md': 'Start them in the background.\n',
    'MEMORY.md': '- Read the topic `servers` first.\n- Builds are slow.\n',
  };
  const registration = lines(
    ...[
      'system_prompt: |',
      '  - x',
      '  - Work in {{ working_directory }}',
      `${shell}  - { name: probe, binding: tools.probe }`,
    ],
    ...['middlewares: # in order', '  - { import: ahe:ralph-loop, enabled: false }', '  - import: middleware.count'],
    ...[
      '  - import: middleware.stop',
      '  - import: ahe:loop-detection',
      'skills: [skills/db]',
      'sub_agents:',
      '  - name: scout',
    ],
    ...['hooks:', '  before_tool:', '    - command: grep -q rm && exit 2', 'permissions:', '  deny: [probe]'],
  );

  it('takes out every part, and keeps the shell, the variables and the permissions', async () => {
    const { ids, fixed, protections, left, outline, parts } = await split(
      { ...FILES, 'code_agent.yaml': registration },
      builtInLayout,
    );
    expect(ids).toEqual([
      ...['memory-builds-are-slow', 'rule-x', 'tool-probe', 'middleware-stop', 'middleware-loop-detection'],
      ...['hook-grep-q-rm-exit-2', 'skill-db', 'memory-servers', 'sub-agent-scout'],
    ]);
    expect(protections).toEqual({ 'middleware-stop': 'prohibition', 'hook-grep-q-rm-exit-2': 'prohibition' });
    expect(fixed.map(({ kind }) => kind)).toEqual(['permission', 'rule', 'tool']);
    expect(await left('skill-db')).toHaveProperty(['skills/db/SKILL.md']);
    expect(await left(...ids)).toEqual({
      ...{ ...seed, 'MEMORY.md': '' },
      'code_agent.yaml': lines(
        ...['system_prompt: |', '  - Work in {{ working_directory }}', `${shell}middlewares: # in order`],
        ...['  - { import: ahe:ralph-loop, enabled: false }', 'permissions:', '  deny: [probe]'],
      ),
    });

    const guard = triggersOfParts(outline, parts).get('hook-grep-q-rm-exit-2');
    const after = (conduct?: string) => ({
      steps: [{ source: 'agent' }],
      extra: { conduct: { 'before_tool hook: grep -q rm && exit 2': conduct } },
    });
    expect(['acted', 'ran_commands', undefined].map((conduct) => hasFired(guard, after(conduct)))).toEqual([
      true,
      false,
      undefined,
    ]);
  });

  it('spells out a registration only if a file has to stay', async () => {
    const unregistered = { 'code_agent.yaml': undefined, 'tools/shell.ts': undefined, 'systemprompt.md': '- x\n' };
    const { left } = await split(
      { ...FILES, ...unregistered, 'tools/run_shell_command.ts': FILES['tools/probe.ts'] },
      builtInLayout,
    );
    const lean = await left('rule-x', 'tool-probe', 'skill-db', 'sub-agent-scout');
    expect([lean['code_agent.yaml'], lean['systemprompt.md']]).toEqual([undefined, 'You are a coding agent.\n']);
    expect((await left('skill-db'))['code_agent.yaml']).toMatch(/^(?!.*skills).*sub_agents/s);
  });
});

it("keeps a command's template variables, and the files that it opens by name", async () => {
  const files = {
    'agent.py': 'open("prompt.md"); open("skills/a/SKILL.md"); glob("skills/*"); open("agent.yaml")',
    'prompt.md': 'Be brief.\n\nYour task: {{ task }}\n',
    'agent.yaml': 'agent:\n  system_template: |\n    Think first.\n  step_limit: 3\n',
    'skills/a/SKILL.md': skill('a', '- x'),
    'skills/b/SKILL.md': skill('b'),
  };
  const { ids, left, outline, parts } = await split(files, command('python3 agent.py'));
  expect(await left(...ids)).toEqual({
    'agent.py': files['agent.py'],
    'prompt.md': 'Your task: {{ task }}\n',
    'agent.yaml': files['agent.yaml'].replace('Think first.', 'You are a coding agent.'),
    'skills/a/SKILL.md': skill('a', '').replace(/\n$/, ''),
  });
  expect(triggersOfParts(outline, parts).size).toBe(0);
});
