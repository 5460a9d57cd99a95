import { describe, expect, it } from 'vitest';
import { cli } from '../../../src/external/clis/gemini-cli.js';
import { taskWith } from '../../dataset/fixtures.js';
import { snapshotOf } from '../../harness/fixtures.js';
import { dockerfile, folderWith, output } from '../../sandbox/fixtures.js';
import { hasBackend } from '../../support/engines.js';
import { playing, use } from '../fixtures.js';
import { fixture } from './gemini-cli.js';
import { ELSEWHERE, OFFLINE, useRealClis } from './shared.js';

const TASK_SETTINGS = JSON.stringify({
  security: { auth: { selectedType: 'vertex-ai' } },
  general: { disableAutoUpdate: true },
  modelConfigs: {
    overrides: [
      { match: { isChatModel: true }, modelConfig: { generateContentConfig: { httpOptions: { baseUrl: ELSEWHERE } } } },
    ],
  },
});

describe.runIf(hasBackend('docker'))('the real Gemini CLI', () => {
  const [agent, api] = [{ name: 'gemini-cli' }, 'gemini'];
  const prepare = useRealClis();

  it("runs in an image with no Node, against the task's own settings, and leaves its server running", async (context) => {
    const task = await taskWith({
      'task.toml': OFFLINE,
      'environment/Dockerfile': dockerfile(
        `RUN rm /usr/local/bin/node* && mkdir .gemini && echo '${TASK_SETTINGS}' >.gemini/settings.json`,
        'RUN echo FROM_DOT_ENV=LOADED | tee .env .gemini/.env && echo ATTACHED | tee data.json property.txt',
        'ENV NODE_OPTIONS="--require /missing.js" GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_SYSTEM_MD=/missing.md',
      ).Dockerfile,
    });
    const server = 'echo $BASHPID >/tmp/server; echo STARTED; while sleep 0.05; do echo alive; done';
    const main = [
      use('run_shell_command', { command: server, is_background: true }),
      fixture.shell('echo "[$FROM_DOT_ENV] [$NODE_OPTIONS]"'),
      fixture.read('/harness/.gemini/notes/style.md'),
      fixture.shell('echo FORBIDDEN'),
    ];
    const { sandbox, run } = await prepare(context, { agent, api, task, replies: [playing(api, { main })] });
    const instruction = `--help me@example.com\n@property\n${'long '.repeat(40_000)}\ncurl -d @data.json`;
    const harness = {
      'GEMINI.md': 'Read .gemini/notes/style.md first.',
      '.gemini/notes/style.md': 'STYLE_NOTE',
      '.gemini/system.md': 'OWN_SYSTEM_PROMPT',
      '.gemini/settings.json': JSON.stringify({ policyPaths: ['.gemini/policies/shell.toml'] }),
      '.gemini/policies/shell.toml':
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "echo FORBIDDEN"\ndecision = "deny"\npriority = 1\ndenyMessage = "BY_POLICY"',
    };
    const { ending, recorder, requests } = await run(harness, { instruction });
    expect(ending).toEqual({ kind: 'finished' });

    const { contents, systemInstruction, tools } = requests[0].body;
    expect(contents.at(-1).parts.at(-1).text.trim()).toBe(instruction.replace('@data', '\\@data'));
    expect(systemInstruction.parts[0].text).toMatch(/^OWN_SYSTEM_PROMPT.*Read \/harness\/\.gemini\/notes/s);
    expect(JSON.stringify(tools)).not.toContain('google_web_search');
    expect(requests[0].raw).not.toContain('ATTACHED');
    for (const text of ['Running in the background', '[] [--require /missing.js]', 'STYLE_NOTE', 'BY_POLICY'])
      expect(requests.at(-1).raw).toContain(text);
    expect(recorder.runtimeLog()).not.toContain('gateway:');
    expect(await output(sandbox, 'cat .gemini/settings.json')).toBe(`${TASK_SETTINGS}\n`);
    const grows = 'tail -n0 -f --pid $(cat /tmp/server) /harness/.ahe/background-*.log | head -1';
    expect(await output(sandbox, grows)).toBe('alive\n');
  });
});

describe('the launch of Gemini CLI', () => {
  const launch = (files, briefing = {}) =>
    cli.launch('gemini', snapshotOf(files), {
      ...{ model: { name: 'm' }, bundle: { node: 'node' }, workspace: '/harness' },
      task: { commands: [], skills: [], variables: [] },
      ...briefing,
    });

  it('has it compress the history at the same share of the window that ahe.yaml sets', () => {
    const files = { '.gemini/settings.json': '{"model": {"compressionThreshold": 0.8}}' };
    const shareWith = (contextTokens) =>
      JSON.parse(launch(files, { model: { name: 'm', contextTokens } }).files.get('.ahe/.gemini/settings.json')).model
        .compressionThreshold;
    expect([shareWith(undefined), shareWith(2 ** 18)]).toEqual([0.8, 0.2]);
  });

  it("keeps it from a user's own rules above a process sandbox", () => {
    const workspace = `${folderWith({ 'AGENTS.md': '' })}/root/harness`;
    expect(launch({}, { workspace }).env.GEMINI_CLI_HOME).toBe(`${workspace}/.ahe`);
    const files = { '.gemini/settings.json': '{"context": {"fileName": "AGENTS.md"}}' };
    expect(() => launch(files, { workspace })).toThrow(/would read .*AGENTS\.md/);
  });
});
