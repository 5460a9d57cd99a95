// What every agent CLI must do. Its fixture in clis/ gives its tools' names, and a harness with one of each part.
// Each start of a CLI takes seconds of CPU, so a run shows as much as it can.

import { describe, expect, it } from 'vitest';
import { chooseLayout } from '../../src/agent/layouts.js';
import { AGENT_CLIS, CLI_NAMES } from '../../src/config/agent-clis.js';
import { loadCli } from '../../src/external/bundle.js';
import { cliFacts, cliFactsSchema } from '../../src/harness/profiles/cli-facts.js';
import { BuildError } from '../../src/sandbox/sandbox.js';
import { Schema } from '../../src/support/formats/schema.js';
import { checkoutWith } from '../agent/checkout-task.js';
import { serveCalculator } from '../agent/task-servers.js';
import { taskWith } from '../dataset/fixtures.js';
import { snapshotOf } from '../harness/fixtures.js';
import { answer, KEY } from '../model/server.js';
import { folderWith, output, run as runIn, untilExists } from '../sandbox/fixtures.js';
import { hasBackend } from '../support/engines.js';
import { IS_THOROUGH } from '../support/faults.js';
import { OFFLINE, SKILL, taskFor, useRealClis } from './clis/shared.js';
import { CALL_COST_USD, playing, useExternalTrials } from './fixtures.js';

const MCP_SERVER = `
  require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } },
      'tools/list': { tools: [{ name: 'mcp_probe', description: 'Probes.', inputSchema: { type: 'object' } }] },
    }[method];
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'no' } }) }));
  });`;
const TASK_SKILL = '---\nname: watering\ndescription: Waters.\n---\nWATERING_BY_THE_TASK\n';
const LEAVE_SERVER = `setsid bash -c 'echo $$ >/tmp/server; exec sleep 600' >/dev/null 2>&1 & until [ -s /tmp/server ]; do sleep 0.02; done`;

const CLIS = await Promise.all(
  CLI_NAMES.map(async (name) => ({ name, ...(await import(`./clis/${name}.ts`)).fixture })),
);

it.each(CLI_NAMES)('%s has a whole profile, and a way to be started', async (name) => {
  expect(new Schema(cliFactsSchema).problems(cliFacts(name))).toEqual([]);
  const guide = (await chooseLayout({ agent: { name }, workspace: '.' })).guide('all').text;
  expect(guide).toContain(AGENT_CLIS[name].title);
  expect(guide).not.toContain('{{');
  expect((await loadCli(name)).packageFor('1.2.3', { arch: 'x64' })).toContain('@1.2.3');
});

describe.runIf(hasBackend('docker')).each(CLIS)('the real $name', (cli) => {
  const { api, shell } = cli;
  const agent = { name: cli.name };
  const prepare = useRealClis();

  it('solves a task as a user who is not root, with each part of an edited harness and of the task in effect', async (context) => {
    const scripts = { main: [shell('true')], REVIEWER_RULES: [shell('echo REVIEWED')] };
    const { sandbox, run, reward } = await prepare(context, {
      ...{ agent, api, task: await taskFor(cli.rules, 'worker') },
      replies: [playing(api, scripts)],
      model: { reasoningEffort: 'high', contextTokens: 150_000 },
    });
    const before = await run(
      { [cli.rules]: 'OLD_RULE' },
      { instruction: '/clear $(false) "all"', limits: { steps: 1 } },
    );
    expect(before.ending).toEqual({ kind: 'step_limit', detail: 'used all 1 model call' });
    expect(before.requests[0].raw).toContain('OLD_RULE');
    expect(before.requests[0].raw).toContain('/clear $(false) \\"all\\"');
    expect(before.requests[0].raw).not.toMatch(/NEW_RULE|pruning/);
    expect(await reward()).toBe(0);

    const look =
      'echo $FROM_SETTINGS $PATH; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline >/tmp/seen 2>/dev/null; true';
    await sandbox.upload(folderWith({ 'watering/SKILL.md': TASK_SKILL }), '/skills');
    const { http, sse, stdio } = await serveCalculator(sandbox);
    const offer = { skillsDir: '/skills', mcpServers: [http, sse, { ...stdio, name: 'own' }] };
    scripts.main.push(
      ...[shell(`${look}; ${LEAVE_SERVER}`), cli.loadSkill('pruning'), cli.loadSkill('watering')],
      // With a unit, as Gemini CLI refuses a result that is a bare number.
      cli.callServer('http', 'add', { a: 71000, b: 1, unit: 'g' }),
      cli.callServer('sse', 'add', { a: 72000, b: 2, unit: 'g' }),
      cli.callServer('own-task', 'note', {}),
      ...[...cli.delegate, shell('touch done')],
    );
    const { ending, recorder, requests } = await run({ ...cli.harness, 'tools/server.js': MCP_SERVER }, { offer });
    expect(ending).toEqual({ kind: 'finished' });
    expect(await reward()).toBe(1);

    for (const text of ['NEW_RULE', 'TASK_RULE', 'pruning', ...cli.alsoSent]) expect(requests[0].raw).toContain(text);
    expect(requests[0].raw).not.toMatch(/OLD_RULE|SKILL_BODY|HOOK_RAN/);
    for (const text of ['SKILL_BODY', 'HOOK_RAN_IN /app', 'SETTING_HOLDS', '/image-path', 'mcp_probe'])
      expect(requests.at(-1).raw).toContain(text);
    for (const text of ['WATERING_BY_THE_TASK', '71001', '72002', 'FROM_THE_IMAGE'])
      expect(requests.at(-1).raw).toContain(text);
    expect(scripts.REVIEWER_RULES).toEqual([]);
    expect(cli.effortOf(requests[0].body)).toBe('high');
    expect(recorder.runtimeLog()).not.toMatch(/gateway: (refused|the agent asked)/);

    expect(await output(sandbox, 'git status --porcelain --ignored', { user: 'worker' })).toBe('?? done\n');
    expect(await output(sandbox, 'kill -0 $(cat /tmp/server) && grep -c AHE_WORKSPACE /tmp/seen')).not.toBe('0\n');
    expect(await output(sandbox, 'ls -A /home/worker')).not.toContain(cli.name.split('-')[0]);
    const search = await runIn(sandbox, 'grep -rlF -f - /harness /logs /tmp /home /root /app', { stdin: KEY });
    expect(search).toMatchObject({ exitCode: 1, stdout: '' });

    const trace = recorder.trajectory();
    expect(JSON.stringify(trace.steps)).toContain('touch done');
    expect(JSON.stringify(trace.subagent_trajectories)).toContain('REVIEWED');
    expect(recorder.usage.cost_usd).toBeCloseTo(requests.length * CALL_COST_USD, 8);
  });

  it("takes the place of a checkout's harness: a rule is sent once, and a hook fires once", async (context) => {
    const hook = Object.keys(cli.harness).find((file) => file.endsWith('check.sh'));
    const server = `require('fs').appendFileSync('/tmp/servers', 'started\\n');${MCP_SERVER}`;
    const harness = {
      ...cli.harness,
      'tools/server.js': server,
      [hook]: `#!/bin/bash\ngrep -q 'touch done' || exit 0\nsh "${cli.hookRoot}/scripts/lint.sh" "${cli.hookRoot}"\n`,
    };
    const outdated = Object.entries(harness).map(([file, text]) => [file, text.replace(/[A-Z]+_RULES?/, 'OLD_RULE')]);
    const files = {
      ...Object.fromEntries(outdated),
      [`api/${cli.rules}`]: 'OLD_RULE',
      [Object.keys(harness)
        .find((file) => file.endsWith('pruning/SKILL.md'))
        .replace('pruning', 'outdated')]: SKILL.replace('pruning', 'outdated'),
      'scripts/lint.sh': 'echo "$1" >>/tmp/hooks',
    };
    const scripts = {
      main: [
        shell('git status --porcelain; echo "$FROM_SETTINGS"'),
        cli.loadSkill('pruning'),
        cli.loadSkill('watering'),
      ],
      REVIEWER_RULES: [shell('echo REVIEWED')],
    };
    scripts.main.push(cli.callServer('own-task', 'note', {}));
    scripts.main.push(...cli.delegate, shell('touch done'));
    const task = await checkoutWith(files, { user: 'worker', toml: OFFLINE });
    const { sandbox, run, reward } = await prepare(context, {
      ...{ agent, api, task, replies: [playing(api, scripts)] },
      model: { contextTokens: 150_000 },
    });
    await sandbox.upload(folderWith({ 'watering/SKILL.md': TASK_SKILL }), '/skills');
    const { stdio } = await serveCalculator(sandbox);
    const offer = { skillsDir: '/skills', mcpServers: [{ ...stdio, name: 'own' }] };
    const { ending, recorder, requests } = await run(harness, { offer });
    expect(ending).toEqual({ kind: 'finished' });
    expect(await reward()).toBe(1);

    expect(requests[0].body.tools.map(({ type }) => type)).not.toContain('web_search');
    const last = requests.at(-1).raw;
    for (const text of ['NEW_RULE', ...cli.alsoSent.filter((each) => each.endsWith('RULE'))])
      expect(last.split(text).length - 1, text).toBe(1);
    for (const text of ['SKILL_BODY', 'SETTING_HOLDS', 'mcp_probe', 'WATERING_BY_THE_TASK', 'note'])
      expect(last).toContain(text);
    expect(requests.map(({ raw }) => raw).join()).not.toMatch(/OLD_RULE|outdated:|outdated\//);
    expect(scripts.REVIEWER_RULES).toEqual([]);
    expect(recorder.runtimeLog()).not.toMatch(/gateway: (refused|the agent asked)/);
    expect(await output(sandbox, 'cat /tmp/hooks; git status --porcelain --ignored', { user: 'worker' })).toBe(
      '/app\n?? done\n',
    );
    if (!cli.startsServersForSubAgents) expect(await output(sandbox, 'cat /tmp/servers')).toBe('started\n');
  });

  it("asks for the effort and the window that the harness's settings name, and ends if the window is full", async (context) => {
    const { model, settings, body, headers } = cli.tuned;
    const task = await checkoutWith({ code: '' }, { toml: OFFLINE });
    const replies = [answer(400, { error: { code: 'context_length_exceeded', message: 'prompt is too long' } })];
    const { run } = await prepare(context, { agent, api, task, replies, model: { name: model } });
    const { ending, requests } = await run({ [cli.settings]: settings });
    expect(ending.kind).toBe('context_length');
    expect(requests[0]).toMatchObject({ body, headers });
    expect(requests[0].body.model ?? /models\/(.*):/.exec(requests[0].url)[1]).toBe(model);
  });

  it('loads from subfolders what ahe takes it to', async (context) => {
    const main = [];
    const task = await checkoutWith({ 'a/code': 'a', 'b/code': 'b' }, { toml: OFFLINE });
    const { run } = await prepare(context, { agent, api, task, replies: [playing(api, { main })] });
    const tagOf = (file) => file.replace(/\W/g, '_');
    const skill = (file) => `---\nname: x\ndescription: IN:${tagOf(file)};\n---\n`;
    for (const { files, later, toldToLook } of cli.subfolders) {
      main.push(cli.read('/app/a/code'), cli.read('/app/b/code'));
      const harness = Object.fromEntries(
        files.map((file) => [file, /skills|agents/.test(file) ? skill(file) : `IN:${tagOf(file)};`]),
      );
      const { requests } = await run(harness);
      const named = ({ raw }) => files.filter((file) => raw.includes(`IN:${tagOf(file)};`));
      const [first, last] = [named(requests[0]), named(requests.at(-1))];
      const { roles, needsCheckout } = await (await chooseLayout({ agent, workspace: '.' })).load(snapshotOf(harness));
      expect(first).toEqual(files.filter((file) => roles.has(file) && !needsCheckout.files.includes(file)));
      expect(last.filter((file) => !first.includes(file))).toEqual(later);
      expect(files.filter((file) => needsCheckout.files.includes(file))).toEqual(toldToLook?.files ?? later);
      if (toldToLook) expect(requests[0].raw).toMatch(toldToLook.by);
    }
  });

  it('is stopped with its current command but not its server, and does not start on broken settings', async (context) => {
    const main = [shell(LEAVE_SERVER), shell('echo $$ >/tmp/foreground; sleep 600; true')];
    const replies = [playing(api, { main })];
    const { sandbox, run } = await prepare(context, { agent, api, task: await taskFor(cli.rules), replies });
    const interrupt = new AbortController();
    const running = run({}, { signal: interrupt.signal });
    const foreground = await Promise.race([untilExists(sandbox, '/tmp/foreground'), running]);
    interrupt.abort(new Error('interrupted'));
    await expect(running).rejects.toThrow('interrupted');
    const stateOf = async (pid) => (await runIn(sandbox, `cut -d' ' -f3 /proc/${pid.trim()}/stat`)).stdout;
    expect(await stateOf(foreground)).toMatch(/^Z?\s*$/);
    expect(await stateOf('$(cat /tmp/server)')).toBe('S\n');

    const broken = await run({ [cli.settings]: '{ = ' });
    expect(broken.ending).toEqual({ kind: 'harness_crash', detail: expect.stringContaining(cli.settings) });
  });

  // The gateway ends such a trial whatever the agent does, as the tests of a command show.
  it.runIf(IS_THOROUGH)('is not scored in an outage', async (context) => {
    const replies = [answer(503, { error: { message: 'overloaded' } })];
    const { run } = await prepare(context, { agent, api, task: await taskFor(cli.rules), replies });
    await expect(run()).rejects.toMatchObject({ kind: 'unavailable' });
  });
});

describe.runIf(hasBackend('process'))('a CLI that the sandbox cannot run', () => {
  const prepare = useExternalTrials('process');

  it('is refused by name', async (context) => {
    const bundle = { name: 'none', key: 'no-programs', fetch: async () => folderWith({ claude: '' }) };
    const { run } = await prepare(context, { agent: { name: 'claude-code' }, task: await taskWith(), bundle });
    const error = await run().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(BuildError);
    expect(error.message).toMatch(/cannot run claude-code \d.*It needs Linux with glibc/);
  });
});
