import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { ModelError } from '../../../src/model/model.js';
import { SandboxError } from '../../../src/sandbox/sandbox.js';
import { edited, SEED } from '../../harness/fixtures.js';
import { serve, stream } from '../../model/server.js';
import { chatWire, chunk } from '../../model/wires.js';
import { output, run, untilExists } from '../../sandbox/fixtures.js';
import {
  call,
  INSTRUCTION,
  say,
  scriptedModel,
  shell,
  TOKENS_PER_CALL,
  useTrials,
  withMiddleware,
  withProbe,
} from '../fixtures.js';

const { trial, startSandbox } = useTrials();
const busy = Array(10).fill(shell('true'));
const failing = (kind) => () => Promise.reject(new ModelError(kind, `the model is ${kind}`));

describe("the model's own failure", () => {
  const unfinished = async () => ({
    message: { role: 'assistant', content: '', toolCalls: [] },
    stop: 'unfinished',
    stopDetail: 'It was empty.',
    durationMs: 0,
  });
  const modelOf = (...turns) => {
    const scripted = scriptedModel(turns.filter((turn) => typeof turn !== 'function'));
    const complete = (...args) => {
      const turn = turns.shift();
      return typeof turn === 'function' ? turn() : scripted.complete(...args);
    };
    return { name: scripted.name, complete };
  };

  test('a refusal ends the work, whatever middleware would try', async () => {
    const insist = 'export default { wrapModelCall: (request, next) => next(request).catch(() => next(request)) };';
    const { ending } = await trial(withMiddleware({ insist }), [], {
      model: modelOf(failing('refused'), say('Done.')),
    });
    expect(ending).toEqual({ kind: 'refused', detail: 'the model is refused' });
  });

  test('after no reply the model is told to go on, but not twice in a row', async () => {
    const model = modelOf(shell('true'), unfinished, shell('true'), unfinished, unfinished, say('Done.'));
    const { ending, steps } = await trial(SEED, [], { model });
    expect(ending).toEqual({ kind: 'no_reply', detail: 'It was empty.' });
    expect(steps.filter(({ message }) => message.includes('Go on with the task'))).toHaveLength(2);
  });

  test('no reply from the start is not scored', async () => {
    await expect(trial(SEED, [], { model: modelOf(unfinished) })).rejects.toMatchObject({ kind: 'unavailable' });
  });
});

describe('the prompt', () => {
  test('holds the rules with their variables filled, then each memory file untouched', async () => {
    const { requests, sandbox } = await trial(
      edited(SEED, {
        'systemprompt.md': 'On {{date}} in {{ working_directory }}: {{ unknown }} {{ 6 * 7 }} {{ constructor }}\n',
        'MEMORY.md': 'Second, {{ date }} and $&.\n',
        'LongTermMEMORY.md': 'First.\n',
      }),
    );
    expect(requests[0].system.replace(/\d{4}-\d\d-\d\d/, 'DAY').split('\n\n')).toEqual([
      `On DAY in ${sandbox.paths.workdir}: {{ unknown }} {{ 6 * 7 }} {{ constructor }}`,
      '# Long-term memory',
      'Lessons from earlier work:',
      'First.',
      'Second, {{ date }} and $&.',
    ]);
  });

  test('has the task and the tools, and no heading for an empty memory', async () => {
    const [request] = (await trial(edited(SEED, { 'MEMORY.md': '\n' }))).requests;
    expect(request.system).not.toContain('memory');
    expect(request.messages).toEqual([{ role: 'user', content: INSTRUCTION }]);
    expect(request.tools).toEqual([
      { name: 'run_shell_command', description: expect.stringContaining('bash'), inputSchema: expect.any(Object) },
    ]);
  });
});

describe('limits', () => {
  test('the last step still runs its call, and no further step is paid for', async () => {
    const { ending, requests, results, recorder } = await trial(SEED, busy, { limits: { steps: 3 } });
    expect(ending).toEqual({ kind: 'step_limit', detail: 'used all 3 model calls' });
    expect([requests.length, results.length]).toEqual([3, 3]);
    expect(recorder.trajectory().extra).toEqual({ ending: 'step_limit', ending_detail: 'used all 3 model calls' });
  });

  test('finishing on the last step is finishing', async () => {
    expect((await trial(SEED, [shell('true')], { limits: { steps: 2 } })).ending.kind).toBe('finished');
  });

  test('tokens end the work once they pass the limit, and all are counted', async () => {
    const { ending, events, recorder } = await trial(SEED, busy, { limits: { tokens: TOKENS_PER_CALL + 1 } });
    expect(ending).toEqual({ kind: 'token_limit', detail: 'used 220 tokens, which is past its limit' });
    expect(events).toMatchObject(Array(2).fill({ type: 'usage', role: 'agent' }));
    expect(recorder.usage).toMatchObject({ input_tokens: 200, output_tokens: 20 });
  });

  test('at the time limit the foreground command is dead, and a server lives on', async () => {
    const sandbox = await startSandbox();
    await output(sandbox, 'sleep 600 & echo $! > server');
    const script = [shell('echo $$ > foreground; exec sleep 600', { timeout_sec: 1e9 })];
    const { ending, requests } = await trial(SEED, script, { sandbox, limits: { seconds: 2 } });
    expect(ending).toEqual({ kind: 'timeout', detail: 'ran out of time after 2 s' });
    expect(requests).toHaveLength(1);
    expect(await output(sandbox, 'kill -0 $(cat server) && echo alive')).toBe('alive\n');
    expect((await run(sandbox, 'kill -0 $(cat foreground)')).exitCode).not.toBe(0);
  });

  test("the model's own time counts, and a late reply's calls do not run", async () => {
    const { ending, results, steps } = await trial(SEED, [{ ...shell('true'), durationMs: 121_000 }]);
    expect(ending.kind).toBe('timeout');
    expect(results).toEqual([]);
    expect(steps.at(-1).metrics.completion_tokens).toBe(10);
  });

  test('a time limit too long for a timer does not end the work at once', async () => {
    const { ending } = await trial(SEED, [shell('sleep 0.05')], { limits: { seconds: 1e9 } });
    expect(ending.kind).toBe('finished');
  });

  test("the harness's own questions cost steps, and it cannot catch the limit", async () => {
    const probe = `export default async (_, ctx) => { for (;;) await ctx.askModel('Again?').catch(() => {}); };`;
    const { ending, requests } = await trial(withProbe(probe), [call('probe')], { limits: { steps: 4 } });
    expect([ending.kind, requests.length]).toEqual(['step_limit', 4]);
  });

  test('nor can it catch the time limit', async () => {
    const probe = `export default async (_, ctx) => { for (;;) await ctx.sleep(1e12).catch(() => {}); };`;
    expect((await trial(withProbe(probe), [call('probe')], { limits: { seconds: 0.2 } })).ending.kind).toBe('timeout');
  });

  test('a middleware that answers for the model uses up steps too', async () => {
    const stubborn = `let turns = 0;
      export default {
        wrapModelCall: () => ({ role: 'assistant', content: 'Mine.', toolCalls: [] }),
        beforeFinish: () => (++turns < 100 ? { message: 'Again.' } : undefined),
      };`;
    const { ending, recorder, requests } = await trial(withMiddleware({ stubborn }), [], { limits: { steps: 5 } });
    expect([ending.kind, recorder.agentSteps, requests.length]).toEqual(['step_limit', 5, 0]);
  });
});

describe('tool calls', () => {
  test('of one reply run in order, each answered under its id', async () => {
    const toolCalls = ['sleep 0.05; echo a >> f', 'echo b >> f; cat f'].map((command, index) => ({
      id: `id${index}`,
      name: 'run_shell_command',
      arguments: { command },
    }));
    const { requests } = await trial(SEED, [{ toolCalls }]);
    expect(requests[1].messages.slice(2)).toEqual([
      { role: 'tool', toolCallId: 'id0', content: '[exit code 0]' },
      { role: 'tool', toolCallId: 'id1', content: 'a\nb\n[exit code 0]' },
    ]);
  });

  test.for([
    [call('run_shell_comand'), 'There is no tool named run_shell_comand. Did you mean run_shell_command?'],
    [call('x'), 'There is no tool named x. The tools are: run_shell_command.'],
    [call('run_shell_command'), 'run_shell_command was not run. Fix its arguments:\n- command is missing'],
    [shell('true', { timeout_sec: '5' }), expect.stringContaining('timeout_sec must be number, not string')],
  ])('that do not fit are explained (%#)', async ([turn, explanation]) => {
    const { results, failures, ending } = await trial(SEED, [turn]);
    expect([results, failures, ending.kind]).toEqual([[explanation], [true], 'finished']);
  });

  test.for([
    ['cut off', '{"command": "touch made', 'length'],
    ['not JSON', 'touch made', 'tool_calls'],
  ])('whose arguments are %s do not run, and the next request is valid', async ([, text, finish], context) => {
    const broken = stream([
      chunk({ tool_calls: [{ id: 'a', function: { name: 'run_shell_command', arguments: text } }] }),
      chunk({}, finish),
    ]);
    const { model, requests } = await serve(context, 'chat', [broken, stream(chatWire.events({ text: 'Done.' }))]);
    const copier = 'export default { afterModel: (reply) => ({ reply: { ...reply, content: "Edited." } }) };';
    const { sandbox, steps, ending } = await trial(withMiddleware({ copier }), [], { model });
    expect(await output(sandbox, 'ls')).toBe('');
    expect(requests[1].body.messages.slice(2)).toMatchObject([
      { role: 'assistant', tool_calls: [{ id: 'a', function: { arguments: '{}' } }] },
      { role: 'tool', tool_call_id: 'a', content: expect.stringContaining('was not run: its arguments were cut off') },
    ]);
    expect(steps[2].tool_calls[0].extra).toEqual({ malformed_arguments: text });
    expect(ending.kind).toBe('finished');
  });

  test('may hold a command longer than a command line', async () => {
    const command = `cat > big <<'END'\n${'x'.repeat(300_000)}\nEND\nwc -c < big`;
    expect((await trial(SEED, [shell(command)])).results[0]).toMatch(/^\s*300001\n\[exit code 0\]$/);
  });
});

describe('endings', () => {
  test('text cut off at the output limit is not a finish', async () => {
    const { heard, ending } = await trial(SEED, [{ ...say('First I will'), stop: 'length' }]);
    expect(heard).toEqual([INSTRUCTION, 'First I will', expect.stringContaining('cut off')]);
    expect(ending.kind).toBe('finished');
  });

  test('a history that outgrows the window ends the work', async () => {
    const { ending } = await trial(SEED, [failing('context_length')]);
    expect(ending).toEqual({ kind: 'context_length', detail: 'the model is context_length' });
  });

  test('an outage is thrown, even through a middleware that catches everything', async () => {
    const hider = `export default {
      wrapModelCall: (request, next) => next(request).catch(() => ({ role: 'assistant', content: '', toolCalls: [] })),
    };`;
    await expect(trial(withMiddleware({ hider }), [failing('unavailable')])).rejects.toBeInstanceOf(ModelError);
  });

  test('a dead sandbox is thrown, and the model is not called again', async () => {
    const sandbox = await startSandbox();
    const model = scriptedModel([() => sandbox.stop().then(() => call('probe'))]);
    const probe = `export default (_, ctx) => ctx.exec('true').then(() => 'ran', () => 'hidden');`;
    await expect(trial(withProbe(probe), [], { sandbox, model })).rejects.toBeInstanceOf(SandboxError);
    expect(model.requests).toHaveLength(1);
  });

  test('an interrupt during a command is thrown', async () => {
    const [sandbox, user] = [await startSandbox(), new AbortController()];
    const working = trial(SEED, [shell('echo yes > started; sleep 600')], { sandbox, signal: user.signal });
    await untilExists(sandbox, 'started');
    user.abort(new Error('interrupted'));
    await expect(working).rejects.toThrow('interrupted');
  });

  test('an interrupt reaches a model call', async () => {
    const user = new AbortController();
    const stalled = (_request, { signal }) => {
      user.abort(new Error('interrupted'));
      return sleep(600_000, say('Late.'), { signal });
    };
    await expect(trial(SEED, [stalled], { signal: user.signal })).rejects.toThrow('interrupted');
  });
});
