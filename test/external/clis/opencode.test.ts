import { describe, expect, it } from 'vitest';
import { agentBundleFor } from '../../../src/external/bundle.js';
import { cli } from '../../../src/external/clis/opencode.js';
import { packagesOf } from '../../../src/harness/external/packages.js';
import { loadProfile } from '../../../src/harness/profiles/profiles.js';
import { checkoutWith } from '../../agent/checkout-task.js';
import { taskWith } from '../../dataset/fixtures.js';
import { snapshotOf } from '../../harness/fixtures.js';
import { folderWith, output } from '../../sandbox/fixtures.js';
import { hasBackend } from '../../support/engines.js';
import { IS_THOROUGH } from '../../support/faults.js';
import { playing, use, useExternalTrials } from '../fixtures.js';
import { fixture } from './opencode.js';
import { ELSEWHERE, OFFLINE, taskFor, useRealClis } from './shared.js';

const agent = { name: 'opencode' };
const { shell } = fixture;

describe.runIf(hasBackend('docker'))('the real OpenCode', () => {
  const prepare = useRealClis();

  it("keeps to the model against a task's own settings, asks nobody, and leaves the task as it was", async (context) => {
    const files = {
      'opencode.jsonc': JSON.stringify({
        model: 'anthropic/other',
        disabled_providers: ['anthropic'],
        provider: { anthropic: { options: { baseURL: ELSEWHERE }, whitelist: ['other'] } },
        plugin: ['opencode-from-npm'],
        instructions: ['notes/*.md'],
      }),
      'notes/a.md': 'TASK_NOTE',
      '.opencode/agents/reviewer.md':
        '---\ndescription: Reviews.\nmodel: openai/other\npermission: { "*": ask, question: allow }\n---\nREVIEWER_RULES\n',
      '.opencode/tools/count.ts': fixture.harness['.opencode/tools/count.ts'],
    };
    const listing = 'find . -type f -exec md5sum {} + -o -print | sort';
    const task = await checkoutWith(files, { isMarked: false, setup: 'true', toml: OFFLINE });
    const scripts = {
      main: [use('grep', { pattern: 'TASK_N.TE' }), ...fixture.delegate],
      REVIEWER_RULES: [shell('cat /etc/hostname; echo "CACHE=[$XDG_CACHE_HOME$npm_config_offline]"')],
    };
    const api = 'anthropic';
    const { sandbox, run } = await prepare(context, {
      ...{ agent, api, task, replies: [playing(api, scripts)] },
      model: { name: 'claude-opus-4-6', reasoningEffort: 'low', contextTokens: 40_000 },
    });
    const before = await output(sandbox, listing);
    const { ending, recorder, requests } = await run({
      'CLAUDE.md': 'NEW_RULE',
      '.opencode/plugins/a.js': 'import "left-pad";',
    });
    expect(ending).toEqual({ kind: 'finished' });
    expect(requests).toHaveLength(5);
    expect(requests[0].body).toMatchObject({ max_tokens: 10_000, output_config: { effort: 'low' } });
    for (const text of ['NEW_RULE', 'TASK_NOTE', 'OWN_TOOL']) expect(requests[0].raw).toContain(text);
    expect(requests[1].raw).toContain('Line 1: TASK_NOTE');
    expect(requests[3].raw).toContain('CACHE=[]');
    expect(requests.flatMap(({ body }) => body.tools.map(({ name }) => name))).not.toContain('question');
    expect(recorder.runtimeLog()).not.toMatch(/gateway: (refused|the agent asked)/);
    expect(recorder.runtimeLog()).toMatch(/plugins\/a\.js did not load.*left-pad/);
    expect(await output(sandbox, listing)).toBe(before);
  });

  it.runIf(IS_THOROUGH).for([
    ['responses', 'gpt-5.2'],
    ['gemini', 'gemini-3-pro-preview'],
  ])('solves a task with a long instruction over %s', async ([api, name], context) => {
    const replies = [playing(api, { main: [shell('touch done; sleep 600 >/dev/null 2>&1 & echo $! >/tmp/server')] })];
    const { sandbox, run, reward } = await prepare(context, {
      ...{ agent, api, task: await taskFor('AGENTS.md'), replies },
      model: { name, reasoningEffort: 'low' },
    });
    const instruction = `--help @AGENTS.md {env:PATH} !\`id\` ${'é'.repeat(100_000)}`;
    const { ending, recorder, requests } = await run({}, { instruction });
    expect(ending).toEqual({ kind: 'finished' });
    expect(await output(sandbox, "cut -d' ' -f3 /proc/$(cat /tmp/server)/stat")).toBe('S\n');
    expect(await reward()).toBe(1);
    expect(requests).toHaveLength(2);
    expect(requests[0].raw).toContain(instruction);
    expect(requests[0].raw).toMatch(/"(effort|thinkingLevel)":"low"/i);
    expect(recorder.runtimeLog()).not.toContain('gateway:');
  });

  it.runIf(IS_THOROUGH)('has the packages that its harness names, though the task has no network', async (context) => {
    const harness = {
      'opencode.json': JSON.stringify({ plugin: ['@dietrichgebert/ponytail@4.10.0'] }),
      '.opencode/package.json': JSON.stringify({
        dependencies: { 'left-pad': '1.3.0', '@opencode-ai/plugin': '0.0.0' },
      }),
      '.opencode/tools/pad.ts': `import pad from 'left-pad';
        export default { description: pad('PADDED', 9, '_'), args: {}, execute: async () => '' };`,
    };
    const bundle = agentBundleFor(agent, packagesOf(await loadProfile('opencode'), snapshotOf(harness)));
    const task = await checkoutWith({ code: '' }, { toml: OFFLINE });
    const { sandbox, run } = await prepare(context, { agent, task, bundle, replies: [playing('chat', { main: [] })] });
    const { requests } = await run(harness);
    expect(requests[0].raw).toContain('___PADDED');
    expect(requests[0].raw).toMatch(/ponytail/i);
    expect(await output(sandbox, 'git status --porcelain --ignored')).toBe('');
  });

  it.runIf(IS_THOROUGH)('says why a tool keeps it from starting', async (context) => {
    const { run } = await prepare(context, { agent, task: await taskFor('AGENTS.md') });
    const { ending, recorder } = await run({ '.opencode/tools/a.ts': 'import "left-pad";' });
    expect(ending.kind).toBe('harness_crash');
    expect(JSON.stringify(recorder.trajectory().steps)).toContain("Cannot find package 'left-pad'");
  });
});

for (const backend of ['process', 'bubblewrap'])
  describe.runIf(IS_THOROUGH && hasBackend(backend))(`the real OpenCode in the ${backend} sandbox`, () => {
    useRealClis();
    const prepare = useExternalTrials(backend);

    it('loads its harness, and has a home of its own', async (context) => {
      const replies = [playing('chat', { main: [shell('touch done; ls -A ~'), fixture.loadSkill('pruning')] })];
      const { run, reward } = await prepare(context, { agent, task: await taskWith(), replies });
      const { requests } = await run(fixture.harness);
      expect(await reward()).toBe(1);
      for (const text of ['NEW_RULE', 'SKILL_BODY', 'HOOK_RAN_IN', ...fixture.alsoSent])
        expect(requests.at(-1).raw).toContain(text);
    });
  });

const launch = (files, { model = {}, workspace = '/harness' } = {}) =>
  cli.launch('opencode', snapshotOf(files), {
    ...{ model: { name: 'm', ...model }, origin: ELSEWHERE, workspace },
    ...{ bundle: { node: 'node', programs: '/kit' }, task: { commands: [], skills: [] } },
  });

it.each([
  ['chat', 'deepseek/m', 'deepseek/m'],
  ['chat', 'deepseek/other', 'ahe/m'],
  ['chat', 'openai/m', 'ahe/m'],
  ['anthropic', 'amazon-bedrock/m', 'anthropic/m'],
  ['responses', undefined, 'openai/m'],
])('over %s, with the model %s in its settings, OpenCode asks for %s', (api, model, wanted) => {
  expect(launch({ 'opencode.json': JSON.stringify({ model }) }, { model: { api } }).script).toContain(
    `--model=${wanted}`,
  );
});

it('says what of a harness OpenCode would have to download', () => {
  const settings = {
    plugin: ['a@1', 'github:a/b', './own.ts'],
    instructions: ['https://example.com/r.md', 'r.md', '~/mine.md'],
  };
  expect(
    launch({ 'opencode.json': JSON.stringify(settings) }).warnings.map(({ message }) => message.split(',')[0]),
  ).toEqual(
    ['the plugin github:a/b', 'https://example.com/r.md', '~/mine.md'].map((name) => `Trials go without ${name}`),
  );
});

it("keeps OpenCode from a user's own files above a process sandbox", () => {
  const workspace = `${folderWith({ 'AGENTS.md': '' })}/root/harness`;
  expect(() => launch({}, { workspace })).toThrow(/OpenCode would read .*AGENTS\.md.*Set TMPDIR/);
});
