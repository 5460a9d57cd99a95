import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { callTool, type ScriptReply, textsOf } from '../../src/demo/scripted-model.js';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { Schema } from '../../src/support/formats/schema.js';
import { shellQuote } from '../../src/support/text/text.js';
import { trajectoryFormat } from '../../src/trace/trace.js';
import { answer, serve, sse, stream } from '../model/server.js';
import { isRunning } from '../sandbox/fixtures.js';
import { hasBackend } from '../support/engines.js';
import { KEY, Project } from './project.js';

const STORE = 'runs/.conversations';
const BYPASS = ['--permission-mode', 'bypass'];
const HANG = 'echo $$ > started; sleep 600';

const shell = (command: string) => callTool('run_shell_command', { command });
const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });
const published = (name: string) => new Schema(JSON.parse(readAsset(`schemas/${name}.schema.json`)));
const piece = (content: string) => ({ choices: [{ index: 0, delta: { content } }] });
const ending = (usage?: object) => [{ choices: [{ index: 0, delta: {}, finish_reason: 'stop' }], usage }, '[DONE]'];

/** A project whose model gives these replies in turn, and then says "Done." */
async function projectSaying(replies: ScriptReply[], config = {}) {
  const project = await Project.create([], config);
  project.script = () => replies.shift() ?? { content: 'Done.' };
  return project;
}

function watched<Started extends { child }>(started: Started) {
  let seen = '';
  started.child.stdout.setEncoding('utf8').on('data', (text) => {
    seen += text;
  });
  const shown = (text: string, times = 1) => until(() => seen.split(text).length > times);
  return { ...started, shown, seen: () => seen, type: (text: string) => started.child.stdin.write(text) };
}

function eventsIn(stdout: string) {
  const format = published('run-event');
  return stdout
    .trimEnd()
    .split('\n')
    .map((line) => format.parse(JSON.parse(line), line));
}

describe('a prompt', () => {
  test('changes the folder, and leaves the conversation, the trace and the log', async () => {
    const project = await projectSaying([{ content: 'Looking.', ...shell('echo hi | tee made.txt') }]);
    project.write({ 'app/old.txt': '' });

    const { code, stdout, stderr } = await project.ahe('run', 'Make it.', '--dir', 'app', '--run', 'c', ...BYPASS);

    expect({ code, stdout }).toEqual({ code: 0, stdout: 'Looking.\nDone.\n' });
    expect(project.files('app')).toEqual(['made.txt', 'old.txt']);
    expect(stderr).toContain('● run_shell_command echo hi | tee made.txt\n  hi\n');
    expect(stderr).toMatch(/Done · 2 steps · .* tokens/);
    expect(stderr).toContain(`Trace:    ${STORE}/c/trajectory.json`);
    expect(stderr).toContain('Continue: ahe run --continue --run c --dir app --permission-mode bypass\n');
    expect(project.files(`${STORE}/c`)).toEqual([
      'conversation.json',
      'events.cache',
      'events.jsonl',
      'runtime.log',
      'trajectory.json',
    ]);
    const conversation = published('conversation').parse(project.json(`${STORE}/c/conversation.json`), 'it');
    expect(conversation).toMatchObject({ folder: project.path('app'), model: 'scripted' });
    expect(conversation.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant']);
    expect(trajectoryFormat.parse(project.json(`${STORE}/c/trajectory.json`), 'it').extra.ending).toBe('finished');
    project.git('.', 'init');
    expect(project.git('.', 'status', '--short', 'runs')).toBe('');
  });

  test('comes from stdin, and can start with a skill', async () => {
    const project = await projectSaying([]);
    project.write({
      'workspace/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies up.\n---\nSort every list.\n',
      'workspace/code_agent.yaml': `${project.read('workspace/code_agent.yaml')}skills:\n  - ./skills/tidy\n`,
    });
    const { child, ended } = project.start('run', '-');
    child.stdin.end('/tidy the notes\n');

    expect((await ended).code).toBe(0);
    expect(textsOf(project.requests[0], 'user')[0]).toMatch(/Sort every list\..*the notes/s);
    expect(await project.ahe('run', '/tdy it')).toMatchObject({ code: 2, stderr: expect.stringContaining('tidy?') });
  });

  test('leaves no process behind, and writes no key', async () => {
    const project = await projectSaying([shell('sleep 600 & echo $! > pid'), { content: `It is ${KEY}.` }]);

    const { stdout } = await project.ahe('run', `Use ${KEY}.`, '--run', 'c', ...BYPASS);

    expect(isRunning(Number(project.read('pid')))).toBe(false);
    expect(stdout).toBe('It is [redacted].\n');
    expect(project.files(STORE).filter((file) => project.read(`${STORE}/${file}`).includes(KEY))).toEqual([]);
  });

  test('stops with 1 at a limit, 3 at the budget, and 3 when the model refuses', async () => {
    const model = { price: { input: 1e6, output: 1e6 } };
    const project = await projectSaying([], { limits: { steps: 2 }, model });
    project.script = () => shell('true');

    const limited = await project.ahe('run', 'Go.', ...BYPASS);
    const spent = await project.ahe('run', 'Go.', '--budget-usd', '1', ...BYPASS);
    expect(project.requests).toHaveLength(3);
    project.script = () => Promise.reject(new Error('Not today.'));
    const refused = await project.ahe('run', 'Go.', '--run', 'c');

    expect(limited).toMatchObject({ code: 1, stderr: expect.stringContaining('step limit: used all 2 model calls') });
    expect(spent).toMatchObject({ code: 3, stderr: expect.stringContaining('A higher --budget-usd') });
    expect(refused).toMatchObject({ code: 3, stderr: expect.stringMatching(/error: .*Not today/) });
    expect(project.json(`${STORE}/c/trajectory.json`).extra.ending).toBe('error');
  });

  test.each([
    [[], 'Say what to do'],
    [[' '], 'The prompt is empty'],
    [['-', '--json'], 'Give the prompt as an argument'],
    [['Go.', '--ask-on-stdin'], 'needs --json'],
    [['Go.', '--sandbox', 'docker'], '--sandbox process'],
    [['Go.', '--dir', 'absent'], 'absent is not a folder'],
    [['Go.', '--workspace', 'absent'], '--workspace DIR'],
    [['Go.', '--budget-usd', '1'], 'model.price'],
    [['Go.', '--run', '../out'], 'cannot name a run'],
    [['Go.', '--deny', 'Bash(rm'], 'Bash(rm'],
    [['--continue'], 'no conversation about'],
  ])('is refused with %j', async (args, advice) => {
    const project = await projectSaying([]);

    expect(await project.ahe('run', ...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(advice) });
    expect(project.requests).toEqual([]);
  });
});

test("a sub-agent's words and calls are marked as its own, and stay off stdout", async () => {
  const turns = () => [
    callTool('delegate', { agent: 'scout', task: 'Look.' }),
    shell('echo hi'),
    { content: 'Found.' },
  ];
  const replies = turns();
  const project = await projectSaying(replies);
  project.write({
    'workspace/code_agent.yaml': `${project.read('workspace/code_agent.yaml')}sub_agents: [{ name: scout }]\n`,
    'workspace/sub_agents/scout/systemprompt.md': 'You scout.',
    'workspace/sub_agents/scout/config.yaml':
      'description: Looks.\ntools: [{ name: run_shell_command, binding: "tools.shell:runShellCommand" }]\n',
  });

  const { stdout, stderr } = await project.ahe('run', 'Go.');
  replies.push(...turns());
  const events = eventsIn((await project.ahe('run', 'Go.', '--json')).stdout);

  expect(stdout).toBe('Done.\n');
  expect(stderr).toContain('    [scout] ● run_shell_command echo hi\n    [scout]   hi\n');
  expect(stderr).toContain('    [scout] Found.\n↳ delegate');
  const speakers = events.filter(({ type }) => type === 'reply').map(({ agent }) => agent);
  expect(speakers).toEqual([[], ['scout'], ['scout'], []]);
});

describe('streaming', () => {
  test('shows text before the reply is over, with no escape and no key, however they are split', async (context) => {
    const project = await projectSaying([]);
    const rest = ['1mred\x1b]0;ti', `tle\x07 ${KEY.slice(0, 9)}`, `${KEY.slice(9)} \ud83d`, '\ude00 s'].map(piece);
    const usage = { prompt_tokens: 1000, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 750 } };
    let response: ServerResponse;
    const { host } = await serve(context, 'chat', [
      (opened) => {
        response = opened.writeHead(200, { 'content-type': 'text/event-stream' });
        response.write(sse([piece('First \x1b[3')]));
      },
    ]);
    const run = watched(project.start('run', 'Go.', '--base-url', `http://${host}/v1`));

    await run.shown('First ');
    response.end(sse([...rest, ...ending(usage)]));

    const { stdout, stderr } = await run.ended;
    expect(stdout).toBe('First red [redacted] 😀 s\n');
    expect(stderr).toContain('75.0% of input cached');
  });

  test('starts a new line after a retry, and prints a reply that was not streamed', async (context) => {
    const project = await projectSaying([]);
    const whole = { choices: [{ index: 0, message: { role: 'assistant', content: 'Whole.' }, finish_reason: 'stop' }] };
    const replies = [stream([piece('Who')]), answer(200, whole, { 'content-type': 'application/json' })];
    const { host } = await serve(context, 'chat', replies);

    const { stdout, stderr } = await project.ahe('run', 'Go.', '--base-url', `http://${host}/v1`);

    expect(stdout).toBe('Who\nWhole.\n');
    expect(stderr).toContain('is tried again');
  });
});

describe('--continue', () => {
  test.each(['SIGINT', 'SIGKILL'])('goes on after %s, in one trace', async (signal) => {
    const project = await projectSaying([shell(HANG)]);
    const { child, ended } = project.start('run', 'First.', '--run', 'c', ...BYPASS);
    const pid = await until(() => existsSync(project.path('started')) && Number(project.read('started')));
    const rival = await project.ahe('run', '--continue');
    child.kill(signal);
    expect((await ended).code).toBe(signal === 'SIGINT' ? 130 : null);
    const before = project.json(`${STORE}/c/trajectory.json`);

    expect((await project.ahe('run', '--continue')).code).toBe(0);

    expect(rival).toMatchObject({ code: 2, stderr: expect.stringContaining('is in use by process') });
    expect(isRunning(pid)).toBe(false);
    expect(project.requests[1].messages.map(({ role }) => role).join()).toBe('system,user,assistant,tool,user');
    const { steps, final_metrics: totals } = project.json(`${STORE}/c/trajectory.json`);
    expect(before.steps.at(-1).tool_calls).toHaveLength(1);
    expect(steps.slice(0, before.steps.length)).toEqual(before.steps);
    expect(steps.map(({ step_id }) => step_id)).toEqual(steps.map((_, index) => index + 1));
    expect(totals.total_prompt_tokens).toBe(
      before.final_metrics.total_prompt_tokens + steps.at(-1).metrics.prompt_tokens,
    );
    expect(project.read(`${STORE}/c/runtime.log`).match(/sandbox started/g)).toHaveLength(2);
  });

  test("takes the folder's newest conversation, or the one named", async () => {
    const project = await projectSaying([]);
    project.write({ 'other/file': '', [`${STORE}/torn/conversation.json`]: '{' });
    await project.ahe('run', 'Old.', '--run', 'old');
    await project.ahe('run', 'New.');
    await project.ahe('run', 'Elsewhere.', '--dir', 'other', '--run', 'far');
    const firstPromptAfter = async (...args: string[]) => {
      const { stderr } = await project.ahe('run', 'More.', '--continue', ...args);
      return [textsOf(project.requests.at(-1), 'user'), stderr];
    };

    expect(await firstPromptAfter()).toEqual([
      ['New.', 'More.'],
      expect.stringMatching(/warning: .*torn.* is damaged/),
    ]);
    expect(await firstPromptAfter('--run', 'old', '--model', 'another')).toEqual([
      ['Old.', 'More.'],
      expect.stringContaining('The model was scripted, and is now another.'),
    ]);
    expect((await project.ahe('run', '--continue', '--run', 'far')).stderr).toContain(`--dir ${project.path('other')}`);
    expect((await project.ahe('run', '--continue', '--run', 'olf')).stderr).toContain('Did you mean old?');
    expect((await project.ahe('run', 'Again.', '--run', 'old')).stderr).toContain('Add --continue');
  });
});

describe('--json', () => {
  test('prints events, and ends though stdin is open', async () => {
    const project = await projectSaying([shell('printf "a\\u009bb"')]);

    const { code, stdout, stderr } = await project.ahe('run', 'Go.', '--json', ...BYPASS);

    const events = eventsIn(stdout);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(events.map(({ type }) => type).join()).toBe(
      'start,usage,reply,tool_started,tool_finished,text,usage,reply,end',
    );
    expect(events[4].content).toContain('a\u009bb');
    expect(stdout).not.toContain('\u009b');
    expect(events.at(-1)).toMatchObject({ ending: 'finished', exit_code: 0, steps: 2 });
    expect(existsSync(events.at(-1).trace)).toBe(true);
  });

  test('reports bad lines and goes on, until an interrupt', async () => {
    const project = await projectSaying([shell(HANG)]);
    const run = watched(project.start('run', 'Go.', '--json', ...BYPASS));

    run.type('stop\n\n{"type":"halt"}\n{"type":"permission_response","id":1,"answer":"once"}\n');
    await until(() => existsSync(project.path('started')));
    run.type('{"type":"interrupt"}\n');

    const { code, stdout } = await run.ended;
    const events = eventsIn(stdout);
    expect(code).toBe(130);
    expect(events.filter(({ type }) => type === 'error').map(({ message }) => message)).toEqual(
      ['not a JSON object', 'type must be one of', 'no permission request'].map((text) =>
        expect.stringContaining(text),
      ),
    );
    expect(events.at(-1)).toMatchObject({ type: 'end', ending: 'interrupted', exit_code: 130 });
  });

  test('with --ask-on-stdin takes answers, and the end of stdin as a no', async () => {
    const project = await projectSaying(['a', 'b', 'c', 'd'].map((file) => shell(`touch out/${file}`)));
    project.write({ 'out/old': '' });
    const run = watched(project.start('run', 'Go.', '--json', '--ask-on-stdin'));

    for (const [index, answer] of ['once', 'no'].entries()) {
      await run.shown('"permission_request"', index + 1);
      run.type(`${JSON.stringify({ type: 'permission_response', id: index + 1, answer })}\n`);
    }
    await run.shown('"permission_request"', 3);
    run.child.stdin.end();

    const { code, stdout } = await run.ended;
    expect(code).toBe(0);
    expect(eventsIn(stdout).find(({ id }) => id === 1).action).toContain('touch out/a');
    expect(project.files('out')).toEqual(['a', 'old']);
  });
});

describe('permissions', () => {
  test('a refusal is told once, with the rule that would lift it', async () => {
    const project = await projectSaying([shell('touch made')]);
    const keys = 'mcp_servers: [{ name: db, command: serve-db }]\nhooks: { stop: [{ command: make }] }\n';
    project.write({ 'workspace/code_agent.yaml': project.read('workspace/code_agent.yaml') + keys });

    const { code, stderr } = await project.ahe('run', 'Go.');

    expect(code).toBe(0);
    expect(stderr).toContain('warning: The MCP server db was not started');
    expect(stderr.match(/Bash\(.*\)/g)).toEqual(['Bash(serve-db)', 'Bash(touch made)', 'Bash(make)']);
    expect(stderr).not.toContain('Permission refused');
  });

  test('a prompt that a hook blocks exits with 1, and leaves nothing to continue', async () => {
    const project = await projectSaying([], { hooks: { prompt: [{ command: 'echo Not now. >&2; exit 2' }] } });

    const { code, stderr } = await project.ahe('run', 'Go.');

    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/blocked: .*Not now\./) });
    expect(stderr).not.toContain('Continue:');
    expect(project.requests).toEqual([]);
  });

  test.each([[[]], [['--json']]])('with nobody to ask, only what a rule allows is done %j', async (flags) => {
    const commands = ['touch out/a', 'touch out/secret', 'mkdir out/b'];
    const project = await projectSaying(commands.map(shell), { permissions: { deny: ['Bash(touch out/secret)'] } });
    project.write({ 'out/old': '' });

    expect((await project.ahe('run', 'Go.', '--allow', 'Bash(touch *)', ...flags)).code).toBe(0);
    expect(readdirSync(project.path('out'))).toEqual(['a', 'old']);
  });
});

describe.skipIf(process.platform !== 'linux')('on a terminal', () => {
  function onTerminal(project: Project, ...args: string[]) {
    const command = [process.execPath, assetPath('dist/cli/main.js'), 'run', ...args].map(shellQuote).join(' ');
    const child = spawn('script', ['-qec', `exec ${command}`, '/dev/null'], { cwd: project.dir, env: project.env });
    onTestFinished(() => void child.kill('SIGKILL'));
    return watched({ child, code: once(child, 'close').then(([code]) => code) });
  }

  test('asks, and takes yes, no and always', async () => {
    const hiding = 'touch out/no \x1b]0;; touch out/hidden\x07\necho second line';
    const commands = ['touch out/yes', hiding, 'mkdir -p out/always', 'mkdir -p out/always'];
    const project = await projectSaying(commands.map(shell));
    project.write({ 'out/old': '' });
    const run = onTerminal(project, 'Go.');

    run.type('always\n');
    for (const [index, answer] of ['what?', 'y', '', 'a'].entries()) {
      await run.shown('Allow it?', index + 1);
      run.type(`${answer}\n`);
    }

    expect(await run.code).toBe(0);
    expect(readdirSync(project.path('out'))).toEqual(['always', 'old', 'yes']);
    expect(run.seen().split('Allow it?')).toHaveLength(5);
    expect(run.seen()).toContain('run_shell_command wants to');
    expect(run.seen()).toMatch(/\\u001b\]0;; touch out\/hidden\\u0007\r\n.*echo second line/);
  });

  test.each([
    ['Ctrl-C interrupts', '\x03', 130],
    ['Ctrl-D refuses', '\x04', 0],
  ])('at a question, %s', async (_, key, code) => {
    const project = await projectSaying([shell('touch made'), shell('touch made')]);
    const run = onTerminal(project, 'Go.');

    await run.shown('Allow it?');
    run.type(key);

    expect(await run.code).toBe(code);
    expect(existsSync(project.path('made'))).toBe(false);
    const [, again] = /Continue: .*ahe (run --continue --run run-\S+)/.exec(run.seen());
    expect((await project.ahe(...again.split(' '))).code).toBe(0);
    expect(textsOf(project.requests.at(-1), 'user')[0]).toBe('Go.');
    expect(project.requests.at(-1).messages[3].role).toBe('tool');
  });
});

describe.skipIf(!hasBackend('bubblewrap'))('the default sandbox', () => {
  test('hides .env, and guards ahe.yaml and the runs, even if ahe.yaml says docker', async () => {
    const command = 'cat .env; echo "k: 9" > ahe.yaml; rm -r runs; touch made';
    const project = await projectSaying([shell(command)], { sandbox: 'docker' });
    project.write({ '.env': 'OTHER=private\n', 'runs/old/run.json': '' });
    const settings = project.read('ahe.yaml');

    const { code, stderr } = await project.ahe('run', 'Go.', ...BYPASS);

    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('bubblewrap') });
    expect(textsOf(project.requests[1], 'tool')[0]).not.toContain('private');
    expect(project.read('ahe.yaml')).toBe(settings);
    expect(['made', 'runs/old/run.json'].filter((file) => !existsSync(project.path(file)))).toEqual([]);
  });

  test('hides an ahe.yaml that holds a key', async () => {
    const project = await projectSaying([shell('wc -c < ahe.yaml')], { sandbox: 'auto', model: { api_key: KEY } });

    await project.ahe('run', 'Go.', ...BYPASS);

    expect(textsOf(project.requests[1], 'tool')[0]).toBe('0\n[exit code 0]');
  });
});

test('without bubblewrap, the choices are explained', async () => {
  const project = await projectSaying([]);
  rmSync(project.path('ahe.yaml'));
  project.env.PATH = project.path('tmp');

  expect(await project.ahe('run', 'Go.')).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/- bubblewrap: .*\n- process: pass --sandbox process/),
  });
});

test('--sandbox offers only the sandboxes that work in place, and explains the refusal of another', async () => {
  const project = await Project.create([]);
  expect((await project.ahe('run', '--help')).stdout).not.toMatch(/docker|kubernetes/);
  expect(await project.ahe('run', 'Hello', '--sandbox', 'docker')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('works on your folder in place'),
  });
});
