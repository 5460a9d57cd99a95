import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { fileText } from '../../src/harness/snapshot.js';
import { readAsset } from '../../src/support/assets.js';
import { call, registering } from '../agent/fixtures.js';
import { evolveWith, REGISTRATION, record, write } from './fixtures.js';

const SKILL = '---\nname: tidy\ndescription: Use before finishing.\n---\nRun tidy.sh.';
const DESCRIPTION = 'name: count\ndescription: Counts.\ninput_schema: { type: object }';
const SCOUT = { description: 'Searches.', system_prompt: 'Find it and say where.' };

const register = (keys) => write(REGISTRATION, fileText(registering(keys), 'code_agent.yaml'));
const edits = (keys, files) => [
  ...(keys ? [register(keys)] : []),
  ...Object.entries(files).map(([file, text]) => write(`workspace/${file}`, text)),
];

const skill = { skills: ['skills/tidy'] };
const scout = { sub_agents: [{ name: 'scout' }] };
const tool = (binding) => ({ tools: [{ name: 'count', binding }] });
const described = (files) => ({ 'tool_descriptions/count.tool.yaml': DESCRIPTION, ...files });
const ralph = (params) => ({ middlewares: [{ import: 'ahe:ralph-loop', params }] });
const hook = { hooks: { stop: [{ command: 'bash "$AHE_WORKSPACE/middleware/check.sh"' }] } };
const server = { mcp_servers: [{ name: 'sums', command: 'python3', args: ['$AHE_WORKSPACE/tools/sums.py'] }] };

test.each([
  ['a skill with a script', 'skills', skill, { 'skills/tidy/SKILL.md': SKILL, 'skills/tidy/tidy.sh': 'true' }],
  [
    'a sub-agent with its own rules, tool and middleware',
    'sub_agents',
    scout,
    {
      'sub_agents/scout/config.yaml': stringify({ description: 'Searches.', ...tool('tools.count'), ...ralph() }),
      'sub_agents/scout/systemprompt.md': 'Find it.',
      'sub_agents/scout/tool_descriptions/count.tool.yaml': DESCRIPTION,
      'sub_agents/scout/tools/count.sh': 'ls | wc -l',
    },
  ],
  ['a memory topic', 'long_term_memory', undefined, { 'MEMORY.md': '- See ports.', 'memory/ports.md': 'Poll them.' }],
  ['a shell tool', 'tool_implementations', tool('tools.count'), described({ 'tools/count.sh': 'ls | wc -l' })],
  [
    'a Python tool with a helper',
    'tool_implementations',
    tool('tools.count:count'),
    described({ 'tools/count.py': 'from sizes import N\ndef count(): return N', 'tools/sizes.py': 'N = 1' }),
  ],
  ['a stock tool', 'tool_implementations', tool('ahe:glob'), {}],
  ['a stock middleware', 'middleware', ralph({ max_blocks: 2 }), {}],
  ['a hook with a script', 'middleware', hook, { 'middleware/check.sh': 'true' }],
  ['permissions', 'middleware', { permissions: { deny: ['Bash(git push:*)'] } }, {}],
  ['an MCP server', 'tool_implementations', server, { 'tools/sums.py': 'import sys' }],
])('records %s', async (_, component, keys, files) => {
  const { last, changes, commits } = await evolveWith([...edits(keys, files), record({ component })]);

  expect(last.content).toContain('Recorded ch_001');
  const touched = [...(keys ? ['code_agent.yaml'] : []), ...Object.keys(files)].sort();
  const subtype = Object.keys(files).length > 0 ? 'create' : 'register';
  expect(changes).toMatchObject([{ component, subtype, files: touched }]);
  for (const [file, text] of Object.entries(files)) expect(fileText(commits[0], file)).toBe(text);
});

test('records new params for a stock middleware as a change of their own', async () => {
  const { changes } = await evolveWith(
    [1, 2].flatMap((max_blocks) => [register(ralph({ max_blocks })), record({ component: 'middleware' })]),
  );
  expect(changes[1].patch).toMatch(/^-\s+max_blocks: 1\n\+\s+max_blocks: 2$/m);
});

test('lists and searches the stock code, and cannot write to it', async () => {
  const { results } = await evolveWith([
    call('list_directory', { path: 'stock' }),
    call('search', { path: 'stock', pattern: 'max_blocks: 3' }),
    write('stock/middleware/ralph-loop.ts'),
  ]);
  expect(results.map(({ content }) => content)).toEqual([
    'middleware/\ntool_descriptions/\ntools/',
    expect.stringContaining('stock/middleware/ralph-loop.ts:'),
    expect.stringContaining('workspace/'),
  ]);
  expect(results[2].extra.is_error).toBe(true);
});

test.for([...readAsset('docs/reference/stock.md').matchAll(/^### (.*)/gm)].map(([, name]) => name))(
  'reads %s, and records a copy of it',
  async (name) => {
    const file = `middleware/${name}.ts`;
    const { last, commits } = await evolveWith([
      call('read_file', { path: `stock/${file}` }),
      ({ messages }) => write(`workspace/${file}`, messages.at(-1).content),
      register({ middlewares: [{ import: `middleware.${name}` }] }),
      record({ component: 'middleware' }),
    ]);

    expect(last.content).toContain('Recorded ch_001');
    expect(fileText(commits[0], file).trim()).toBe(readAsset(`stock/${file}`).trim());
  },
);

test.each([
  ['a skill with no front matter', 'skills', skill, { 'skills/tidy/SKILL.md': 'Tidy.' }, /SKILL.md has no name.*---/],
  ['an unregistered skill', 'skills', undefined, { 'skills/tidy/SKILL.md': SKILL }, /Nothing loads.*Register it/],
  ['a sub-agent with no config', 'sub_agents', scout, {}, /sub_agents\/scout\/config.yaml, which is not a file/],
  [
    'a sub-agent with no description',
    'sub_agents',
    scout,
    { 'sub_agents/scout/config.yaml': stringify({ ...SCOUT, description: undefined }) },
    /scout\/config.yaml.*description/s,
  ],
  [
    'a sub-agent with its own model',
    'sub_agents',
    scout,
    { 'sub_agents/scout/config.yaml': stringify({ ...SCOUT, model: 'larger' }) },
    /scout\/config.yaml sets model, but the model is fixed/,
  ],
  [
    'a topic that is not Markdown',
    'long_term_memory',
    undefined,
    { 'memory/ports.txt': 'Poll.' },
    /memory\/<topic>.md/,
  ],
  [
    'a script tool with no script',
    'tool_implementations',
    tool('tools.count'),
    described({}),
    /no such .*\.py or \.sh/,
  ],
  [
    'a function of a shell tool',
    'tool_implementations',
    tool('tools.count:count'),
    described({ 'tools/count.sh': 'ls' }),
    /is run whole. Remove :count/,
  ],
  ['a misspelt stock tool', 'tool_implementations', tool('ahe:glb'), {}, /Did you mean ahe:glob/],
  ['a misspelt stock middleware', 'middleware', { middlewares: [{ import: 'ahe:ralph' }] }, {}, /ahe:ralph-loop/],
  ['a misspelt param', 'middleware', ralph({ max_block: 2 }), {}, /params of ahe:ralph-loop.*max_blocks/],
  ['a hook with no script', 'middleware', hook, {}, /middleware\/check.sh, which is not in the workspace/],
  ['a hook for no event', 'middleware', { hooks: { before_tools: [] } }, {}, /Did you mean .?before_tool\b/],
  [
    'a hook that runs the verifier',
    'middleware',
    { hooks: { stop: [{ command: 'bash /tests/test.sh' }] } },
    {},
    /belongs to the verifier/,
  ],
  [
    'a malformed rule',
    'middleware',
    { permissions: { deny: ['Bash(git push'] } },
    {},
    /code_agent.yaml.*Bash\(git push/s,
  ],
  [
    'an MCP server with no program',
    'tool_implementations',
    server,
    {},
    /tools\/sums.py, which is not in the workspace/,
  ],
  ['an MCP server at a URL', 'tool_implementations', { mcp_servers: [{ name: 'a', url: 'b' }] }, {}, /command/],
])('refuses %s', async (_, component, keys, files, reason) => {
  const { last, commits } = await evolveWith([...edits(keys, files), record({ component })]);

  expect(last).toMatchObject({ content: expect.stringMatching(reason), extra: { is_error: true } });
  expect(commits).toEqual([]);
});
