import { describe, expect, it } from 'vitest';
import { SandboxError } from '../../../src/sandbox/sandbox.js';
import { serveCalculator } from '../../agent/task-servers.js';
import { taskWith } from '../../dataset/fixtures.js';
import { answer } from '../../model/server.js';
import { output, run as runIn } from '../../sandbox/fixtures.js';
import { availableBackends, hasBackend } from '../../support/engines.js';
import { CALL_COST_USD, playing, useExternalTrials } from '../fixtures.js';

const ASK = `
  const { OPENAI_BASE_URL, OPENAI_API_KEY, AHE_MODEL, AHE_INSTRUCTION } = process.env;
  fetch(OPENAI_BASE_URL + '/chat/completions', {
    method: 'POST',
    headers: { authorization: 'Bearer ' + OPENAI_API_KEY },
    body: JSON.stringify({ model: AHE_MODEL, messages: [{ role: 'user', content: AHE_INSTRUCTION }] }),
  }).then((response) => process.exit(response.ok ? 0 : 1), () => process.exit(2));`;
const FILES = { 'ask.js': ASK };
const ask = 'node "$AHE_WORKSPACE/ask.js"';
const command = (text: string) => ({ name: 'command', command: text });

async function commands(prepare, context, replies = [playing('chat', { main: [] })]) {
  const trial = await prepare(context, { agent: command('true'), task: await taskWith(), replies });
  return { ...trial, run: (text, options = {}) => trial.run(FILES, { ...options, as: command(text) }) };
}

describe.each(availableBackends())('a command agent in %s', (backend) => {
  const prepare = useExternalTrials(backend);

  it('gets its instruction as text, reaches the model only during its trial, and may leave a server', async (context) => {
    const { run, sandbox, reward } = await commands(prepare, context);
    const instruction = `-n 'a' "b" $(touch planted) \`c\` é\n\n`;
    const server = `(until [ -e late ]; do sleep 0.02; done; ${ask}; echo $? >refused) &`;
    const { ending, recorder, requests } = await run(`${server} ${ask} && echo $OPENAI_API_KEY && touch done`, {
      instruction,
    });
    expect(ending).toEqual({ kind: 'finished' });
    expect(requests.map(({ body }) => body.messages[0].content)).toEqual([instruction]);
    expect(recorder.usage.cost_usd).toBeCloseTo(CALL_COST_USD, 8);
    expect(recorder.runtimeLog()).toContain("the agent's stdout:\n[redacted]");
    expect(await output(sandbox, 'touch late; until [ -s refused ]; do sleep 0.02; done; cat refused; ls')).toBe(
      '2\ndone\nlate\nrefused\n',
    );
    expect(await reward()).toBe(1);
  });

  it('is dead when its time is up, with a command in another session, and what it printed is kept', async (context) => {
    const { run, sandbox } = await commands(prepare, context);
    const work = `(sleep 600 & echo $! >server); echo begun; set -m; bash -c 'echo $$ >foreground; sleep 600; true'; true`;
    const { ending, recorder } = await run(work, { limits: { seconds: 3 } });
    expect(ending).toEqual({ kind: 'timeout', detail: 'ran out of time after 3 s' });
    expect(recorder.runtimeLog()).toContain('begun');
    const stateOf = async (file) =>
      (await runIn(sandbox, `cut -d' ' -f3 /proc/$(cat ${file} || echo self)/stat`)).stdout;
    expect(await stateOf('foreground')).toMatch(/^Z?\s*$/);
    expect(await stateOf('server')).toBe('S\n');
  });
});

describe.runIf(hasBackend('process'))("a command agent's ending", () => {
  const prepare = useExternalTrials('process');

  it('is finished after any exit code, unless the command could not start', async (context) => {
    const { run } = await commands(prepare, context);
    const failed = await run(`${ask}; echo "Traceback $OPENAI_API_KEY" >&2; exit 3`);
    expect(failed.ending).toEqual({
      kind: 'finished',
      detail: "the agent's command exited with code 3: Traceback [redacted]",
    });
    expect(failed.recorder.trajectory().steps.at(-1).message).toContain('stderr:\nTraceback [redacted]');
    expect((await run('pyhton agent.py')).ending).toEqual({
      kind: 'harness_crash',
      detail: expect.stringMatching(/code 127 before any model call: .*pyhton: command not found/),
    });
  });

  it('is the limit that it reached', async (context) => {
    const { run } = await commands(prepare, context);
    const forEver = `while :; do ${ask}; done`;
    const stepped = await run(forEver, { limits: { steps: 2 } });
    expect([stepped.ending.kind, stepped.requests.length]).toEqual(['step_limit', 2]);
    expect((await run(forEver, { limits: { tokens: 50 } })).ending.kind).toBe('token_limit');
  });

  it("is an error when the provider was the cause, even if the agent's exit code hides it", async (context) => {
    const replies = [answer(503, { error: { message: 'overloaded' } })];
    const { run } = await commands(prepare, context, replies);
    await expect(run(`${ask}; true`)).rejects.toMatchObject({ kind: 'unavailable' });
    replies[0] = answer(400, { error: { message: 'no such parameter' } });
    await expect(run(ask)).rejects.toMatchObject({ kind: 'rejected' });
    replies[0] = answer(400, { error: { code: 'context_length_exceeded', message: 'too long' } });
    expect((await run(ask)).ending.kind).toBe('context_length');
  });

  it("is an error when one of the task's servers does not start", async (context) => {
    const { run } = await commands(prepare, context);
    const offer = { mcpServers: [{ name: 'gone', transport: 'stdio', command: 'false' }] };
    await expect(run('true', { offer })).rejects.toThrow(SandboxError);
  });

  it('does not depend on how long the instruction is', async (context) => {
    const { run, sandbox } = await commands(prepare, context);
    const report = 'echo ${#AHE_INSTRUCTION} $(wc -c <"$AHE_INSTRUCTION_FILE") $NO_PROXY >>sizes';
    await run(report, { instruction: 'x'.repeat(131_055) });
    await run(`${report}; echo "$AHE_INSTRUCTION" >note`, { instruction: 'x'.repeat(131_056) });
    expect(await output(sandbox, 'cat sizes')).toMatch(/^131055 131055 127.0.0.1,localhost\n\d\d 131056 /);
    expect(await output(sandbox, 'cat note')).toContain('$AHE_INSTRUCTION_FILE');
  });
});

describe.runIf(hasBackend('process'))('a command agent with a task that has equipment', () => {
  const prepare = useExternalTrials('process');

  it("is told of the task's servers and skills, in each of two steps that share a trace", async (context) => {
    const { run, sandbox } = await commands(prepare, context);
    const { http } = await serveCalculator(sandbox);
    const { recorder } = await run(`${ask}; echo "$AHE_MCP_SERVERS" "\${AHE_SKILLS_DIR-none}" >told`);
    const offer = { mcpServers: [http], skillsDir: 'skills' };
    await run(`${ask}; echo "$AHE_MCP_SERVERS" "$AHE_SKILLS_DIR" >>told`, { offer, recorder, instruction: 'Again.' });
    expect(await output(sandbox, 'cat told')).toBe(
      `[] none\n${JSON.stringify([http])} ${sandbox.paths.workdir}/skills\n`,
    );
    expect(recorder.trajectory().steps.map(({ message }) => message.trim())).toEqual([
      'Make a file named done.',
      'Done.',
      'Again.',
      'Done.',
    ]);
    expect(recorder.usage.cost_usd).toBeCloseTo(2 * CALL_COST_USD, 8);
  });
});
