import { describe, expect, test } from 'vitest';
import { fileText } from '../../../src/harness/snapshot.js';
import { ModelError } from '../../../src/model/model.js';
import { SEED } from '../../harness/fixtures.js';
import { output } from '../../sandbox/fixtures.js';
import { call, INSTRUCTION, say, shell, useTrials, withMiddleware } from '../fixtures.js';

const { trial } = useTrials();
const hooks = (methods: string) => `export default { ${methods} };`;
const only = (methods: string) => withMiddleware({ m: hooks(methods) });
const tooLong = () => Promise.reject(new ModelError('context_length', 'too long'));

const tracer = (name: string) => `
  const mark = (hook) => () => console.log('${name}', hook);
  const around = (hook) => async (input, next) => {
    console.log('${name}', hook, 'in');
    const output = await next(input);
    console.log('${name}', hook, 'out');
    return output;
  };
  export default {
    beforeAgent: mark('beforeAgent'),
    beforeModel: mark('beforeModel'),
    wrapModelCall: around('model'),
    afterModel: mark('afterModel'),
    wrapToolCall: around('tool'),
    beforeFinish: mark('beforeFinish'),
  };`;

test('the six hooks run in the order registered, the first wrapper outermost', async () => {
  const { logged, interventions } = await trial(withMiddleware({ z: tracer('z'), a: tracer('a') }), [shell('true')]);
  const both = (hook) => [`z ${hook}`, `a ${hook}`];
  const nested = (hook) => [`z ${hook} in`, `a ${hook} in`, `a ${hook} out`, `z ${hook} out`];
  const turn = [...both('beforeModel'), ...nested('model'), ...both('afterModel')];
  expect(logged).toEqual([...both('beforeAgent'), ...turn, ...nested('tool'), ...turn, ...both('beforeFinish')]);
  expect(interventions).toEqual([]);
});

test('each entry has its own params and state, and a disabled one does not run', async () => {
  const registration = `${fileText(SEED, 'code_agent.yaml')}
middlewares:
  - { import: middleware.m, params: { by: 1 } }
  - { import: middleware.m, params: { by: 10 } }
  - { import: middleware.m, params: { by: 100 }, enabled: false }`;
  const m = hooks('beforeModel: ({ state, params, log }) => log((state.total = (state.total ?? 0) + params.by))');
  const { logged } = await trial(withMiddleware({ m }, { 'code_agent.yaml': registration }), [shell('true')]);
  expect(logged).toEqual(['1', '10', '2', '20']);
});

describe('beforeAgent', () => {
  test('adds rules, and a message that the trace credits to it', async () => {
    const { requests, heard, steps, interventions } = await trial(
      only(`beforeAgent: () => ({ rules: 'Be bold.', message: 'Hello.' })`),
    );
    expect(requests[0].system).toMatch(/^You are a coding agent.*\n\nBe bold\.$/s);
    expect(heard).toEqual([INSTRUCTION, 'Hello.']);
    expect(steps[2]).toMatchObject({ source: 'user', message: 'Hello.', extra: { middleware: 'm' } });
    expect(interventions).toEqual(['m added to the system rules']);
  });

  test.for(['null', 'false', '({ message: null, rules: null })', "({ message: '' })"])(
    'may say nothing with %s',
    async (nothing) => {
      expect((await trial(only(`beforeAgent: () => ${nothing}`))).heard).toEqual([INSTRUCTION]);
    },
  );
});

describe('beforeModel', () => {
  test('replaces the history for good, while the trace keeps what happened', async () => {
    const { heard, results, interventions } = await trial(
      only(`beforeModel({ step, messages }) {
        if (step !== 1) return;
        messages.at(-1).content = '[cleared]';
        return { messages, message: 'Cleared.' };
      }`),
      [shell('echo one'), shell('echo two')],
    );
    expect(heard).toEqual([INSTRUCTION, '', '[cleared]', 'Cleared.', '', 'two\n[exit code 0]']);
    expect(results[0]).toBe('one\n[exit code 0]');
    expect(interventions).toEqual(['m rewrote the history (3 messages to 3)']);
  });

  test('edits only a copy, unless it hands that back', async () => {
    const { heard, logged } = await trial(
      only(`beforeModel(ctx) { ctx.messages[0].content = 'Other.'; ctx.log(ctx.messages[0].content); }`),
    );
    expect([heard, logged]).toEqual([[INSTRUCTION], [INSTRUCTION]]);
  });

  test("never sees the provider's opaque reasoning, which survives its rewrite", async () => {
    const replay = { model: 'scripted', api: 'chat', data: 'opaque' };
    const { requests, logged } = await trial(
      only(`beforeModel({ messages, log }) {
        log(messages);
        return { messages: messages.map((each) => ({ ...each, content: each.content.toUpperCase() })) };
      }`),
      [{ ...shell('true'), content: 'hm', replay }],
    );
    expect(requests[1].messages[1]).toMatchObject({ content: 'HM', replay });
    expect(logged[1]).toContain('"hm"');
    expect(logged[1]).not.toContain('opaque');
  });

  test('is at fault when it empties the history, which a provider would refuse', async () => {
    const { ending, requests } = await trial(only('beforeModel: () => ({ messages: [] })'));
    expect([ending.kind, requests.length]).toEqual(['harness_crash', 0]);
  });
});

describe('wrapModelCall', () => {
  test('changes one request only, and never the system prompt', async () => {
    const { requests, interventions } = await trial(
      only(`wrapModelCall: (request, next, ctx) =>
        next(ctx.step ? request : { system: 'Mine.', messages: [{ role: 'user', content: 'Plan.' }], tools: [] })`),
      [shell('true')],
    );
    expect(requests[0]).toEqual({
      system: requests[1].system,
      messages: [{ role: 'user', content: 'Plan.' }],
      tools: [],
    });
    expect(requests[1]).toMatchObject({ messages: [{ content: INSTRUCTION }, {}, {}], tools: [{}] });
    expect(interventions).toEqual(['m changed the request to the model']);
  });

  test('may try again with less when the history is too long', async () => {
    const { ending, heard } = await trial(
      only(`wrapModelCall: (request, next) => next(request).catch((error) => {
        if (error.code === 'context_length') return next({ ...request, messages: request.messages.slice(0, 1) });
      })`),
      [shell('true'), tooLong],
    );
    expect([ending.kind, heard]).toEqual(['finished', [INSTRUCTION]]);
  });

  test('is not blamed for a history that is too long', async () => {
    const { ending } = await trial(withMiddleware({ a: tracer('a'), b: tracer('b') }), [tooLong]);
    expect(ending).toEqual({ kind: 'context_length', detail: 'too long' });
  });
});

describe('afterModel', () => {
  test('replaces a reply before its calls run, and speaks after their results', async () => {
    const { heard, interventions } = await trial(
      only(`afterModel(reply) {
        if (reply.toolCalls.length === 0) return;
        reply.toolCalls[0].arguments.command = 'echo changed';
        return { reply, message: 'I changed that.' };
      }`),
      [shell('echo original')],
    );
    expect(heard).toEqual([INSTRUCTION, '', 'changed\n[exit code 0]', 'I changed that.']);
    expect(interventions).toEqual(["m changed the model's reply"]);
  });

  test('may edit deep inside the arguments', async () => {
    const { requests } = await trial(
      only('afterModel(reply) { reply.toolCalls[0]?.arguments.files.push("b"); return { reply }; }'),
      [call('edit', { files: ['a'] })],
    );
    expect(requests[1].messages[1].toolCalls[0].arguments).toEqual({ files: ['a', 'b'] });
  });

  test('keeps the agent working with a message', async () => {
    const { heard } = await trial(only(`afterModel: (_, ctx) => ctx.step === 1 && 'Go on.'`), [say('Bye.')]);
    expect(heard).toEqual([INSTRUCTION, 'Bye.', 'Go on.']);
  });
});

describe('wrapToolCall', () => {
  test('blocks a call, changes one and changes a result', async () => {
    const { results, failures, interventions, sandbox } = await trial(
      only(`async wrapToolCall(call, next) {
        if (call.arguments.command.startsWith('touch')) return { content: 'Blocked.', isError: true };
        call.arguments.command += ' more';
        return (await next(call)).content.toUpperCase() + '!';
      }`),
      [shell('touch made'), shell('echo some')],
    );
    expect(results).toEqual(['Blocked.', 'SOME MORE\n[EXIT CODE 0]!']);
    expect(failures).toEqual([true, false]);
    expect(await output(sandbox, 'ls')).toBe('');
    expect(interventions).toEqual([
      'm answered in place of run_shell_command',
      'm ran run_shell_command {"command":"echo some more"} instead',
      'm changed the result of run_shell_command (23 characters to 24)',
    ]);
  });

  test('mends arguments before they are checked', async () => {
    const { results } = await trial(
      only('wrapToolCall: (call, next) => next({ ...call, arguments: { command: call.arguments.cmd } })'),
      [call('run_shell_command', { cmd: 'echo mended' })],
    );
    expect(results).toEqual(['mended\n[exit code 0]']);
  });

  test('may run a call twice at once', async () => {
    const { results } = await trial(
      only(
        `wrapToolCall: async (call, next) => (await Promise.all([next(call), next(call)])).map((r) => r.content).join()`,
      ),
      [shell('true')],
    );
    expect(results).toEqual(['[exit code 0],[exit code 0]']);
  });

  test('may stop waiting for a call, which ends with the agent', async () => {
    const { results, ending } = await trial(
      only(`wrapToolCall: (call, next, ctx) => Promise.race([next(call), ctx.sleep(50).then(() => 'Gave up.')])`),
      [shell('sleep 600', { timeout_sec: 600 })],
    );
    expect([results, ending.kind]).toEqual([['Gave up.'], 'finished']);
  });
});

test('beforeFinish: the first to object is heard, and the rest are asked next time', async () => {
  const once = (text) =>
    hooks(`beforeFinish(reply, { state }) {
      if (!state.asked) return (state.asked = { message: '${text} ' + reply.content });
    }`);
  const { heard, ending } = await trial(withMiddleware({ a: once('A:'), b: once('B:') }), [say('1'), say('2')]);
  expect([heard, ending.kind]).toEqual([[INSTRUCTION, '1', 'A: 1', '2', 'B: 2'], 'finished']);
});
