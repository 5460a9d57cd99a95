import { expect, test } from 'vitest';
import { chooseLayout } from '../../src/agent/layouts.js';
import { cliFacts } from '../../src/harness/profiles/cli-facts.js';
import { hook, hooks, SKILL, snapshotOf } from '../harness/fixtures.js';
import { folderWith } from '../sandbox/fixtures.js';
import { evolveWith, record, write } from './fixtures.js';

const SETTINGS = '.claude/settings.json';
const MINE = { model: 'opus', env: { A: '1' } };
const PROGRAM = 'open("prompt.md")\n';
const AGENTS = {
  claude: {
    agent: { name: 'claude-code' },
    seed: {
      'CLAUDE.md': '@AGENTS.md\n@docs/gone.md\n',
      'AGENTS.md': 'Be brief.\n',
      '.claude/skills/old/SKILL.md': 'No front matter.',
      [SETTINGS]: hooks({}, MINE),
    },
  },
  codex: { agent: { name: 'codex' }, seed: { 'AGENTS.md': 'Be brief.\n' } },
  bare: { agent: { name: 'codex' }, seed: {} },
  command: {
    agent: { name: 'command', command: 'cd "$AHE_WORKSPACE" && python3 agent.py' },
    seed: { 'agent.py': PROGRAM, 'prompt.md': 'Be brief.\n', 'README.md': 'Mine.' },
  },
};
const exampleIn = (guide: string) => /```json\n([^`]+)```/.exec(cliFacts(guide).guide)[1];

async function attempt(name: string, component: string, files: Record<string, string>) {
  const { agent, seed } = AGENTS[name];
  const layout = await chooseLayout({ agent, workspace: folderWith() });
  const writes = Object.entries(files).map(([file, text]) => write(`workspace/${file}`, text));
  return evolveWith([...writes, record({ component })], { layout, seed: snapshotOf(seed) });
}

test.each([
  ['claude', 'system_rules', { 'AGENTS.md': 'Be brief.\nTest it.\n' }],
  ['claude', 'system_rules', { '.claude/rules/tests.md': 'Test it.' }],
  ['claude', 'skills', { '.claude/skills/a/SKILL.md': SKILL, '.claude/skills/a/run.sh': 'true' }],
  ['claude', 'sub_agents', { '.claude/agents/a.md': SKILL.replace('name', 'model: inherit\nname') }],
  [
    'claude',
    'middleware',
    {
      [SETTINGS]: hooks(JSON.parse(exampleIn('claude-code')).hooks, MINE),
      '.claude/hooks/check.sh': '. "$(dirname "$0")/lib.sh"',
      '.claude/hooks/lib.sh': '',
    },
  ],
  [
    'claude',
    'tool_implementations',
    { '.mcp.json': '{"mcpServers": {"s": {"command": "node", "args": [".claude/mcp/s.js"]}}}', '.claude/mcp/s.js': '' },
  ],
  ['codex', 'middleware', { '.codex/hooks.json': exampleIn('codex'), '.codex/hooks/check.sh': 'true' }],
  ['codex', 'sub_agents', { '.codex/agents/a.toml': 'name = "a"\ndescription = "b"\ndeveloper_instructions = "c"' }],
  ['bare', 'system_rules', { 'AGENTS.md': 'Test it.' }],
  ['command', 'system_rules', { 'prompt.md': 'Be brief.\nTest it.\n' }],
  ['command', 'tool_implementations', { 'agent.py': `${PROGRAM}def shell(): pass` }],
  ['command', 'long_term_memory', { 'lessons.md': 'Test it.', 'agent.py': `${PROGRAM}open("lessons.md")` }],
])('%s records %s (%#)', async (name, component, files) => {
  const { changes, last } = await attempt(name, component, files);

  expect(changes, last.content).toMatchObject([{ component, files: Object.keys(files).sort() }]);
});

test.each([
  ['claude', { '.claude/rules/a.md': 'Read /tests first.' }, 'belongs to the verifier'],
  ['claude', { '.claude/rules/a.md': 'See @../../README.md' }, 'import README.md'],
  ['claude', { [SETTINGS]: hooks({}, { ...MINE, model: 'other' }) }, 'change model in'],
  ['claude', { [SETTINGS]: hooks({}, { model: 'opus' }) }, 'change env in'],
  [
    'claude',
    { [SETTINGS]: hooks({}, { ...MINE, apiKeyHelper: 'x', effortLevel: 'high' }) },
    /apiKeyHelper.*effortLevel/,
  ],
  ['claude', { [SETTINGS]: hooks({ Stop: [hook('scripts/deploy.sh')] }, MINE) }, 'runs scripts/deploy.sh'],
  ['claude', { '.claude/agents/a.md': SKILL.replace('name', 'model: opus\nname') }, 'change model in'],
  ['claude', { '.claude/skills/b/SKILL.md': 'Steps.' }, 'has no name or description'],
  ['claude', { '.claude/hooks/idle.sh': 'true' }, 'Nothing loads .claude/hooks/idle.sh'],
  ['claude', { '.claude/skills/loose.md': SKILL }, 'Nothing loads'],
  [
    'claude',
    { '.claude/rules/a.md': 'A.', '.claude/skills/a/SKILL.md': SKILL, '.claude/agents/a.md': SKILL },
    'at most 2',
  ],
  ['codex', { 'AGENTS.override.md': 'Be long.' }, 'no longer loads AGENTS.md'],
  ['codex', { '.codex/config.toml': 'model_reasoning_effort = "high"' }, 'change model_reasoning_effort in'],
  ['codex', { '.codex/config.toml': '[model_providers.p]\nbase_url = "x"' }, 'change model_providers in'],
  ['codex', { '.codex/config.toml': 'forced_chatgpt_workspace_id = "x"' }, 'change forced_chatgpt_workspace_id in'],
  ['command', { 'MEMORY.md': 'Test it.' }, 'Nothing loads MEMORY.md'],
  ['command', { 'README.md': 'Mine. Test it.' }, 'Nothing loads README.md'],
])('%s refuses %j', async (name, files, cause) => {
  const { changes, last } = await attempt(name, 'system_rules', files);

  expect([changes, last.content]).toEqual([[], expect.stringMatching(cause)]);
});

test.each([
  [
    'claude',
    [
      'src/app.js',
      'tools/a.sh',
      '.claude/settings.local.json',
      '.claude/skills/a/.env',
      '.git/config',
      'manifests/m.json',
    ],
  ],
  ['codex', ['CLAUDE.md', '.codex/auth.json', '.github/x.yml']],
  ['command', ['ahe.yaml', '.gitattributes', '.git/config', 'manifests/m.json']],
])('%s cannot write %j', async (name, files) => {
  const { results } = await attempt(name, 'skills', Object.fromEntries(files.map((file) => [file, 'text'])));

  expect(results.filter(({ extra }) => !extra?.is_error)).toEqual([]);
});

test.each([
  ['claude', 'The harness of Claude Code'],
  ['codex', 'The harness of Codex'],
  ['command', 'python3 agent.py'],
])("%s has its own guide in place of ahe's", async (name, words) => {
  const prompt = JSON.stringify((await attempt(name, 'skills', {})).requests[0]);

  expect(prompt).toContain(words);
  expect(prompt).not.toMatch(/code_agent\.yaml|stock/);
});

async function attemptOn(checkouts: string, component: string, files: Record<string, string>, seed = {}) {
  const layout = await chooseLayout({ agent: AGENTS.claude.agent, workspace: folderWith() });
  const writes = Object.entries(files).map(([file, text]) => write(`workspace/${file}`, text));
  return evolveWith([...writes, record({ component })], { layout, checkouts, seed: snapshotOf(seed) });
}

test.each([
  ['all', /^Recorded/, /^Recorded/, 'Each task is a checkout'],
  ['some', /^Recorded/, /runs scripts\/lint.sh, which is not in the harness/, 'Some tasks are checkouts'],
  ['none', /never reads api\/CLAUDE.md/, /runs scripts\/lint.sh, which is not in the harness/, 'are not checkouts'],
])(
  "where %s of the tasks are checkouts, subfolders and the project's scripts count as they do in a trial",
  async (checkouts, nested, script, told) => {
    const rules = await attemptOn(checkouts, 'system_rules', { 'api/CLAUDE.md': 'Test it.' });
    expect(rules.last.content).toMatch(nested);
    expect(JSON.stringify(rules.requests[0])).toContain(told);
    const hooked = await attemptOn(checkouts, 'middleware', {
      [SETTINGS]: hooks({ Stop: [hook('sh scripts/lint.sh')] }),
    });
    expect(hooked.last.content).toMatch(script);
  },
);

test('a change is refused that hides AGENTS.md behind a new CLAUDE.md', async () => {
  const { last } = await attemptOn('all', 'system_rules', { 'CLAUDE.md': 'Test it.' }, { 'AGENTS.md': 'Be brief.' });

  expect(last.content).toContain('no longer loads AGENTS.md');
});
