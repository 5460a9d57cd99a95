// A harness whose settings name its rules files, and hold its model and its permissions at some depth.

import { expect, it } from 'vitest';
import { externalPlacement } from '../../../src/agent/checkout/placement.js';
import { chooseLayout } from '../../../src/agent/layouts.js';
import { refuseUnsafeEdit } from '../../../src/evolver/guards/guards.js';
import { splitHarness } from '../../../src/harness/parts/parts.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { snapshotOf } from '../fixtures.js';

const layout = await chooseLayout({ agent: { name: 'gemini-cli' }, workspace: '.' });
const load = (files) => layout.load(snapshotOf(files));
const settings = (content) => ({ '.gemini/settings.json': JSON.stringify(content) });
const agent = (keys = '') => ({ '.gemini/agents/a.md': `---\nname: a\ndescription: Helps.\n${keys}\n---\nHelp.\n` });
const hooks = (event, command = 'true') => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } });

it('takes the rules that context.fileName names, in any folder, but no README and nothing outside', async () => {
  const rules = ['AGENTS.md', 'GEMINI.md', 'api/AGENTS.md'];
  const files = {
    ...settings({ context: { fileName: ['./AGENTS.md', 'README.md', '../CLAUDE.md', '.env', 3] } }),
    ...Object.fromEntries([...rules, 'README.md', 'CLAUDE.md', '.env', '.gemini/.env'].map((file) => [file, 'Mine.'])),
  };
  const harness = await layout.read(folderWith(files));
  expect([...harness.keys()].sort()).toEqual(['.gemini/settings.json', ...rules]);
  expect(externalPlacement(layout.spec, harness).nested).toEqual(['GEMINI.md', 'AGENTS.md']);
});

it.each([
  ['gemini-cli', 'GEMINI.md', ['.gemini/styleguide.md']],
  ['opencode', 'AGENTS.md', ['.opencode/notes.md']],
  ['claude-code', 'CLAUDE.md', []],
  ['codex', 'AGENTS.md', []],
])("takes into the harness of %s no note that is another agent's own", async (name, rules, own) => {
  const notes = ['.agents/notes.md', '.gemini/styleguide.md', '.opencode/notes.md'];
  const dir = folderWith({ ...Object.fromEntries(notes.map((file) => [file, 'A note.'])), [rules]: notes.join(' ') });
  const harness = await (await chooseLayout({ agent: { name }, workspace: dir })).read(dir);
  expect([...harness.keys()].sort()).toEqual(['.agents/notes.md', ...own, rules]);
});

it('offers no command for pruning, as the model is never told of one', async () => {
  const { parts } = splitHarness(await load({ ...agent(), '.gemini/commands/a.toml': 'prompt = "Do it."' }));
  expect(parts.map(({ kind }) => kind)).toEqual(['sub_agent']);
});

const SERVER = { command: 'serve' };
const GUARD = hooks('BeforeTool', 'grep -q "rm -rf" && echo Never delete files. >&2 && exit 2');

it.each([
  [{}, settings({ model: { name: 'other' } })],
  [{}, settings({ modelConfigs: { customOverrides: [] } })],
  [{}, settings({ agents: { overrides: { a: { modelConfig: { model: 'other' } } } } })],
  [{}, settings({ security: { folderTrust: { enabled: false } } })],
  [{}, settings({ general: { defaultApprovalMode: 'auto_edit' } })],
  [{}, settings({ tools: { allowed: ['run_shell_command'] } })],
  [{}, settings({ context: { includeDirectories: ['/'] } })],
  [{}, settings({ mcpServers: { a: { ...SERVER, trust: true } } })],
  [{}, settings(hooks('BeforeModel'))],
  [{}, agent('model: other')],
  [{}, agent('temperature: 0')],
  [{}, agent('kind: remote\nagent_card_url: https://example.com/card')],
  [{}, { '.gemini/system.md': 'Work.' }],
  [{}, { '.gemini/policies/a.toml': '' }],
  [{ '.gemini/system.md': 'Work.' }, {}],
  [settings({ tools: { exclude: ['web_fetch'] } }), settings({ tools: { exclude: [] } })],
  [settings({ context: { fileName: 'AGENTS.md' } }), settings({})],
  [settings(GUARD), settings({})],
  [settings(GUARD), settings({ ...GUARD, hooksConfig: { enabled: false } })],
  [agent('tools: [read_file]'), agent('tools: [read_file, write_file]')],
])('refuses the edit from %j to %j', async (before, after) => {
  await expect(edit(before, after)).rejects.toThrow(/^These edits (change|loosen)/);
});

it.each([
  [{}, settings({ ...hooks('AfterTool'), mcpServers: { a: SERVER }, tools: { truncateToolOutputThreshold: 9000 } })],
  [{}, agent('tools: [read_file]\nmax_turns: 5\nmodel: inherit')],
  [{ '.gemini/system.md': 'Work.' }, { '.gemini/system.md': 'Work.\n\nTest it.' }],
])('allows the edit from %j to %j', async (before, after) => {
  await expect(edit(before, after)).resolves.toBeUndefined();
});

async function edit(from, to) {
  const [before, after] = [await load(from), await load(to)];
  const shipped = { files: new Map(), rules: '' };
  refuseUnsafeEdit({ before, after, checkouts: 'all' }, { harness: before, shipped, protect: [] });
}
