import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { builtInLayout, chooseLayout } from '../../../src/agent/layouts.js';
import { tokensAddedBy } from '../../../src/evaluation/firing/added-tokens.js';
import { hasFired, triggerOf } from '../../../src/evaluation/firing/firing.js';
import { splitHarness } from '../../../src/harness/parts/parts.js';
import { fileText } from '../../../src/harness/snapshot.js';
import { trajectoryFormat } from '../../../src/trace/trace.js';
import { checkoutWith } from '../../agent/checkout-task.js';
import { call, registering, say, shell, useTrials, withMiddleware, withProbe } from '../../agent/fixtures.js';
import { playing, use, useExternalTrials } from '../../external/fixtures.js';
import { edited, type Files, hook, hooks, SEED, snapshotOf } from '../../harness/fixtures.js';
import { output } from '../../sandbox/fixtures.js';
import { hasBackend } from '../../support/engines.js';

const NO_TRIGGER = 'no trigger';
const skill = (name: string, body = `Follow the steps that ${name} asks for.`, description = `About ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;
const stored = (recorder) => trajectoryFormat.parse(JSON.parse(JSON.stringify(recorder.trajectory())), 'the trace');

async function fired(before, after, trace, layout = builtInLayout) {
  const trigger = triggerOf(await layout.load(before), await layout.load(after));
  return trigger ? hasFired(trigger, trace) : NO_TRIGGER;
}

describe('the built-in agent', () => {
  const { trial } = useTrials();
  const traceOf = async (harness, ...script) => stored((await trial(harness, script)).recorder);
  const RULES = fileText(SEED, 'systemprompt.md');
  const SKILLED = registering({ skills: ['skills/migrations'] }, { 'skills/migrations/SKILL.md': skill('migrations') });
  const SCOUT = {
    'sub_agents/scout/config.yaml': 'description: Finds.\nskills: [skills/migrations]',
    'sub_agents/scout/systemprompt.md': 'You scout.',
    'skills/migrations/SKILL.md': skill('migrations'),
  };
  const load = call('load_skill', { name: 'migrations' });

  it.each([
    ['the skill `migrations` is read', SKILLED, load],
    [
      'the skill `migrations` is read',
      edited(SKILLED, { 'skills/migrations/run.sh': 'true' }),
      shell('cat "$AHE_WORKSPACE"/sk*/*/*'),
    ],
    ['the tool `probe` is called', withProbe('export default () => "ok"'), call('probe')],
    ['the tool `look` is called', registering({ tools: [{ name: 'look', binding: 'ahe:glob' }] }), call('look')],
    [
      'the memory topic `db` is read',
      edited(SEED, { 'memory/db.md': 'Use WAL.' }),
      call('read_memory', { topic: 'db.md' }),
    ],
    [
      'the sub-agent `scout` is used',
      registering({ sub_agents: [{ name: 'scout' }] }, SCOUT),
      call('delegate', { agent: 'scout', task: 'Go.' }),
    ],
  ])('tells whether %s', async (description, harness, turn) => {
    expect(triggerOf(await builtInLayout.load(SEED), await builtInLayout.load(harness)).description).toBe(description);
    expect(await fired(SEED, harness, await traceOf(harness, turn))).toBe(true);
    expect(await fired(SEED, harness, await traceOf(harness))).toBe(false);
  });

  it('tells whether an MCP server is called, unless it gives instructions', async () => {
    const source = MCP_SERVER.replace('capabilities:', "instructions: 'Probe first.', capabilities:");
    const server = { name: 'calc', command: 'node', args: ['$AHE_WORKSPACE/mcp/server.cjs'] };
    const harness = registering({ mcp_servers: [server] }, { 'mcp/server.cjs': source });
    expect(await fired(SEED, harness, await traceOf(harness, call('mcp__calc__probe')))).toBe(true);
    expect(await fired(SEED, harness, await traceOf(harness))).toBeUndefined();
    const quiet = edited(harness, { 'mcp/server.cjs': MCP_SERVER });
    expect(await fired(SEED, quiet, await traceOf(quiet))).toBe(false);
  });

  it('tells middleware that acts from middleware that only watches', async () => {
    const answers = {
      'beforeModel(ctx) { ctx.state.seen = ctx.step; ctx.log("here"); }': false,
      'wrapToolCall: (call, next) => next(call), wrapModelCall: (request, next) => next(request)': false,
      'async beforeAgent(ctx) { await ctx.readFile("/dev/null"); }': false,
      'beforeAgent: () => ({ rules: "Be brief." })': true,
      'beforeAgent: () => ({ message: "Go on." })': true,
      'async beforeAgent(ctx) { await ctx.writeFile("note", ""); }': true,
      'async wrapToolCall(call, next) { await next(call); return next(call); }': true,
      'async beforeFinish(reply, ctx) { await ctx.exec("true"); }': undefined,
    };
    const modules = Object.keys(answers).map((body, index) => [`m${index}`, `export default { ${body} }`]);
    const trace = await traceOf(withMiddleware(Object.fromEntries(modules)), shell('true'));
    const { conduct, ...older } = trace.extra;
    for (const [index, [body, answer]] of Object.entries(answers).entries()) {
      const harness = withMiddleware(Object.fromEntries([modules[index]]));
      expect(await fired(SEED, harness, trace), body).toBe(answer);
      expect(await fired(SEED, harness, { ...trace, extra: older }), body).toBeUndefined();
    }
  });

  it('does not count the commands by which stock middleware looks around', async () => {
    const harness = registering({ middlewares: [{ import: 'ahe:ralph-loop' }] });
    expect(await fired(SEED, harness, await traceOf(harness, shell('true')))).toBe(false);
    expect(await fired(SEED, harness, await traceOf(harness, shell('touch new')))).toBe(true);
  });

  it('follows each hook by its command, into sub-agents too', async () => {
    const entries = [
      [{ matcher: 'Bash', command: 'exit 2' }, false],
      [{ matcher: 'load_skill', command: 'true' }, undefined],
      [{ matcher: 'load_skill', command: 'exit 2' }, true],
    ];
    const hooked = (...list) => registering({ sub_agents: [{ name: 'scout' }], hooks: { before_tool: list } }, SCOUT);
    const all = hooked(...entries.map(([entry]) => entry));
    const trace = await traceOf(all, call('delegate', { agent: 'scout', task: 'Go.' }), load, say('Found.'));
    for (const [entry, answer] of entries) expect(await fired(hooked(), hooked(entry), trace)).toBe(answer);
  });

  it('counts a tool that middleware calls in place of another', async () => {
    const router = 'export default { wrapToolCall: (call, next) => next({ ...call, name: "probe" }) }';
    const probing = withProbe('export default () => "ok"', { 'middleware/router.ts': router });
    const before = edited(probing, {
      'code_agent.yaml': `${fileText(probing, 'code_agent.yaml')}middlewares: [{ import: middleware.router }]`,
    });
    const after = edited(before, { 'tools/probe.ts': 'export default () => "better"' });
    expect(await fired(before, after, await traceOf(after, shell('true')))).toBe(true);
  });

  it('counts the tokens that a middleware adds over the calls that carry them', async () => {
    const saying = (hook) => `export default { ${hook}: () => ({ message: 'word'.repeat(100) }) }`;
    const harness = withMiddleware({ early: saying('beforeAgent'), always: saying('beforeModel') });
    const outline = await builtInLayout.load(harness);
    const trace = await traceOf(harness, shell('true'));
    const added = tokensAddedBy(outline, splitHarness(outline).parts, [trace]);
    expect([added.get('middleware-early'), added.get('middleware-always')]).toEqual([100, 150]);
  });

  it('never says no of a change that may have acted unseen', async () => {
    const idle = withMiddleware({ check: 'export default { beforeModel() {} }' });
    const probing = (text) =>
      withProbe('export { default } from "./lib"', { 'tools/lib.ts': `export default () => ${text}` });
    const skillAs = (...rest) => edited(SKILLED, { 'skills/migrations/SKILL.md': skill('migrations', ...rest) });
    const rulesAs = (text) => edited(SKILLED, { 'systemprompt.md': text });
    const pointing = rulesAs(`${RULES}\n## Schemas\nRead the skill migrations first.`);
    const described = 'name: probe\ndescription: Other.\ninput_schema: { type: object }';
    const cases = {
      'a body': [SKILLED, skillAs('New steps.'), false],
      "a tool's helper": [probing('"a"'), probing('"b"'), false],
      'a pointer': [SEED, pointing, undefined],
      'edited middleware': [
        edited(idle, { 'middleware/check.ts': 'export default { beforeModel: () => ({ message: "No." }) }' }),
        idle,
        undefined,
      ],
      'a rule': [SEED, rulesAs(`${RULES}\nBe brief.`), NO_TRIGGER],
      'rules moved to a skill': [SEED, rulesAs('See migrations.'), NO_TRIGGER],
      "a skill's description": [SKILLED, skillAs('New steps.', 'Other.'), NO_TRIGGER],
      "a tool's description": [
        probing('"a"'),
        edited(probing('"b"'), { 'tool_descriptions/probe.tool.yaml': described }),
        NO_TRIGGER,
      ],
      'a deletion': [idle, SKILLED, NO_TRIGGER],
      'a setting': [
        SEED,
        registering(
          { skills: ['skills/migrations'], permissions: { deny: ['Bash(rm *)'] } },
          { 'skills/migrations/SKILL.md': skill('migrations') },
        ),
        NO_TRIGGER,
      ],
    };
    const trace = await traceOf(idle);
    for (const [name, [before, after, answer]] of Object.entries(cases))
      expect(await fired(before, after, trace), name).toBe(answer);
    expect(await fired(SEED, pointing, await traceOf(pointing, load))).toBe(true);

    const crashing = withMiddleware({ check: 'export default { beforeFinish() { throw new Error("no"); } }' });
    expect(await fired(SEED, crashing, await traceOf(crashing))).toBeUndefined();
  });
});

const MCP_SERVER = `
  require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } },
      'tools/list': { tools: [{ name: 'probe', description: 'Probes.', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: 'Probed.' }] },
    }[method];
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'no' } }) }));
  });`;
const COMPLAINT =
  '#!/bin/sh\ngrep -q touch || exit 0\necho "The file $PWD is not formatted as it should be" >&2\nexit 2\n';
const rule = (topic: string) => `Keep to the conventions of ${topic}.`;

/** Each change, with its answer in a trial that uses the harness and in one that does nothing. */
const CLIS: {
  name: string;
  api: string;
  changes: [Files, boolean?, boolean?][];
  script: unknown[];
  reviewer: unknown[];
}[] = [
  {
    name: 'claude-code',
    api: 'anthropic',
    changes: [
      [{ '.claude/skills/folder/SKILL.md': skill('pruning') }, true, false],
      [{ '.claude/skills/preloaded/SKILL.md': skill('preloaded') }, true, false],
      [{ '.claude/skills/unused/SKILL.md': skill('unused') }, false, false],
      [{ '.claude/commands/ops/ship.md': rule('shipping') }, true, false],
      [
        {
          '.claude/agents/a.md': '---\nname: reviewer\ndescription: Reviews.\nskills: [preloaded]\n---\nREVIEWER_RULES',
        },
        true,
        false,
      ],
      [{ 'a/CLAUDE.md': `${rule('a')} @more.md`, 'a/more.md': rule('more') }, true, false],
      [{ 'b/CLAUDE.md': rule('b') }, true, false],
      [{ 'c/CLAUDE.md': rule('c') }, false, false],
      [{ '.claude/rules/a.md': `---\npaths: a/**\n---\n${rule('scope')}` }, true, false],
      [{ '.claude/rules/c.md': `---\npaths: c/**\n---\n${rule('another scope')}` }, false, false],
      [
        {
          '.mcp.json': '{"mcpServers":{"my.db":{"command":"node","args":[".claude/mcp/db.cjs"]}}}',
          '.claude/mcp/db.cjs': MCP_SERVER,
        },
        true,
        false,
      ],
      [{ '.claude/settings.json': hooks({ PostToolUse: [hook('echo no >&2; exit 2', 'Bash')] }) }, true, false],
      [{ '.claude/settings.json': hooks({ PreToolUse: [hook('touch /tmp/silent', 'Bash')] }) }, undefined, false],
      [{ '.claude/settings.json': hooks({ PreToolUse: [hook('touch /tmp/unmatched', 'Edit|Write')] }) }, false, false],
      [{ '.claude/settings.json': hooks({ Stop: [hook('true')] }) }, undefined, undefined],
    ],
    script: [
      ...[use('Skill', { skill: 'pruning' }), use('Skill', { skill: 'ops:ship' }), use('mcp__my_db__probe', {})],
      ...[use('Read', { file_path: '/app/a/code' }), use('Bash', { command: "sed -i 's/a/b/' a/code" })],
      use('Agent', { subagent_type: 'reviewer', description: 'Review', prompt: 'Review it.' }),
    ],
    reviewer: [use('Read', { file_path: '/app/b/code' })],
  },
  {
    name: 'codex',
    api: 'responses',
    changes: [
      [{ '.agents/skills/pruning/SKILL.md': skill('pruning') }, true, false],
      [{ '.agents/skills/unused/SKILL.md': skill('unused') }, false, false],
      [
        {
          '.codex/agents/a.toml':
            'name = "reviewer"\ndescription = "Reviews."\ndeveloper_instructions = "REVIEWER_RULES"',
        },
        true,
        false,
      ],
      [{ 'b/AGENTS.md': rule('b') }, true, false],
      [{ 'c/AGENTS.md': rule('c') }, false, false],
      [
        {
          '.codex/config.toml': '[mcp_servers.db]\ncommand = "node"\nargs = [".codex/mcp/db.cjs"]',
          '.codex/mcp/db.cjs': MCP_SERVER,
        },
        true,
        false,
      ],
      [
        {
          '.codex/hooks.json': hooks({ PostToolUse: [hook('sh .codex/hooks/check.sh', 'Bash')] }),
          '.codex/hooks/check.sh': COMPLAINT,
        },
        true,
        undefined,
      ],
      [{ '.codex/hooks.json': hooks({ PreToolUse: [hook('touch /tmp/silent', 'Bash')] }) }, undefined, undefined],
    ],
    script: [
      ...['cat .agents/skills/pruning/SKILL.md', 'touch done'].map((cmd) => use('exec_command', { cmd })),
      use('spawn_agent', { agent_type: 'reviewer', message: 'Review it.' }, { namespace: 'multi_agent_v1' }),
      (body) => {
        const { agent_id } = JSON.parse(body.input.findLast(({ output }) => output).output);
        return use('wait_agent', { targets: [agent_id] }, { namespace: 'multi_agent_v1' });
      },
      use('probe', {}, { namespace: 'mcp__db' }),
    ],
    reviewer: [use('exec_command', { cmd: 'cd b && cat AGENTS.md' })],
  },
];

/** One harness that has all the changes. */
function combined(changes: Files[]): Files {
  const files = Object.assign({}, ...changes);
  const settings = Object.keys(files).find((file) => /(settings|hooks)\.json$/.test(file));
  const events = {};
  for (const change of changes.filter((each) => each[settings]))
    for (const [event, groups] of Object.entries(JSON.parse(change[settings]).hooks))
      events[event] = [...(events[event] ?? []), ...groups];
  return { ...files, [settings]: hooks(events) };
}

describe.runIf(hasBackend('docker')).each(CLIS)('the real $name', ({ name, api, changes, script, reviewer }) => {
  const prepare = useExternalTrials('docker');
  beforeAll(() => void vi.stubEnv('XDG_CACHE_HOME', path.join(tmpdir(), 'ahe-test-cache')));
  afterAll(() => void vi.unstubAllEnvs());

  it('shows which changes fired', async (context) => {
    const agent = { name };
    const task = await checkoutWith(
      { 'a/code': 'a', 'b/code': 'b' },
      { toml: '[environment]\nallow_internet = false\n' },
    );
    const replies = [playing(api, { main: [...script], REVIEWER_RULES: [...reviewer] })];
    const { run, sandbox } = await prepare(context, { agent, api, task, replies, model: { contextTokens: 150_000 } });
    const root = { [name === 'codex' ? 'AGENTS.md' : 'CLAUDE.md']: rule('the project') };
    const harness = { ...root, ...combined(changes.map(([files]) => files)) };
    const traces = [stored((await run(harness)).recorder), stored((await run(harness)).recorder)];
    expect(await output(sandbox, 'ls /tmp | grep -xE "silent|unmatched"')).toBe('silent\n');

    const layout = await chooseLayout({ agent, workspace: '.' });
    for (const [files, ...answers] of changes) {
      const told = traces.map((trace) => fired(snapshotOf(root), snapshotOf({ ...root, ...files }), trace, layout));
      expect.soft(await Promise.all(told), JSON.stringify(files).slice(0, 150)).toEqual(answers);
    }
  });
});

it.each([
  ['claude-code', { '.claude/rules/all.md': rule('all') }],
  ['claude-code', { 'docs/style.md': 'Edited.' }],
  ['claude-code', { '.claude/settings.json': '{"permissions":{"deny":["WebFetch"]}}' }],
  ['claude-code', { '.claude/rules/a.md': '---\npaths: b/**\n---\nScoped.' }],
  ['claude-code', { 'a/CLAUDE.md': undefined }],
  ['codex', { 'a/AGENTS.override.md': 'Instead.' }],
  ['command', {}],
])('has no trigger for %s when a new skill comes with %j', async (name, files) => {
  const layout = await chooseLayout({ agent: { name, command: 'agent' }, profile: 'codex', workspace: '.' });
  const before = snapshotOf({
    ...{ 'CLAUDE.md': '@docs/style.md', 'docs/style.md': 'Style.', 'a/CLAUDE.md': 'Nested.', 'a/AGENTS.md': 'Nested.' },
    '.claude/rules/a.md': '---\npaths: a/**\n---\nScoped.',
  });
  const skilled = edited(before, {
    [`.${name === 'claude-code' ? 'claude' : 'agents'}/skills/a/SKILL.md`]: skill('a'),
  });
  const triggerFor = async (after) => triggerOf(await layout.load(before), await layout.load(after));
  expect(await triggerFor(edited(skilled, files))).toBeUndefined();
  if (name !== 'command') expect(await triggerFor(skilled)).toBeDefined();
});
