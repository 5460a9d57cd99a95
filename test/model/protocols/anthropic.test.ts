import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { assetPath, readAsset } from '../../../src/support/assets.js';
import { InfrastructureError, InputError } from '../../../src/support/errors.js';
import { afterRunning, answer, KEY, SHELL, serve, sse, stall, stream, TASK } from '../server.js';
import { blockEvents, messageStart, anthropicWire as wire } from '../wires.js';

const done = stream(wire.events({ text: 'Done.' }));
const thinking = stream(wire.events({ thought: 'Try ls.', calls: [{ id: 'a', args: '{}' }] }));
const start = (context, replies, settings?) => serve(context, 'anthropic', replies, settings);
const errorOf = (type, message) => ({ type: 'error', error: { type, message } });
const invalid = (message) => answer(400, errorOf('invalid_request_error', message));
const turnCalling = (ids) => ({
  role: 'assistant',
  content: '',
  toolCalls: ids.map((id) => ({ id, name: 'shell', arguments: {} })),
});
const CACHED = { cache_control: { type: 'ephemeral' } };

describe.concurrent('requests', () => {
  test('have the version, the key and an output limit', async (context) => {
    const { ask, requests } = await start(context, [done]);
    await ask();
    expect(requests[0].headers).toMatchObject({ 'anthropic-version': '2023-06-01', 'x-api-key': KEY });
    expect(requests[0].body).toEqual({
      model: 'test-model',
      stream: true,
      max_tokens: 32_000,
      tools: [{ name: 'shell', description: SHELL.description, input_schema: SHELL.inputSchema }],
      system: [{ type: 'text', text: 'Be brief.', ...CACHED }],
      messages: [{ role: 'user', content: [{ type: 'text', text: TASK.content, ...CACHED }] }],
    });
  });

  test('with no system prompt cache the tools, whose schemas are plain objects', async (context) => {
    const { ask, requests } = await start(context, [done]);
    await ask([TASK], {}, { system: '', tools: [{ ...SHELL, inputSchema: { anyOf: [{ required: ['a'] }] } }] });
    expect(requests[0].body).not.toHaveProperty('system');
    expect(requests[0].body.tools).toEqual([
      { name: 'shell', description: SHELL.description, input_schema: { type: 'object' }, ...CACHED },
    ]);
  });

  test('mark again where the last one ended, however many blocks back, in four breakpoints at most', async (context) => {
    const { ask, requests } = await start(context, [done]);
    const history = [TASK];
    for (const step of 'abcde') {
      history.push(...afterRunning(turnCalling(Array.from({ length: 30 }, (_, n) => `${step}${n}`))).slice(1));
      await ask(history);
    }
    const marked = ({ body }) =>
      body.messages
        .flatMap(({ content }) => content)
        .flatMap((block) => (block.cache_control ? block.tool_use_id : []));
    expect(requests.slice(-2).map(marked)).toEqual([
      ['b29', 'c29', 'd29'],
      ['c29', 'd29', 'e29'],
    ]);
    expect(requests.at(-1).raw.match(/cache_control/g)).toHaveLength(4);
  });

  test("alternate from user to user, and make another server's ids valid and distinct", async (context) => {
    const { ask, requests } = await start(context, [done]);
    const said = { role: 'assistant', content: 'Hi.', toolCalls: [] };
    await ask([said, ...afterRunning(turnCalling(['fn.shell:0', 'fn_shell_0'])).slice(1), TASK, said]);
    const turns = requests[0].body.messages.map(({ role, content }) => [
      role,
      ...content.map((block) => block.text ?? block.id ?? block.tool_use_id),
    ]);
    expect(turns).toEqual([
      ['user', '(empty)'],
      ['assistant', 'Hi.'],
      ['user', '(empty)'],
      ['assistant', 'fn_shell_0', 'call_1'],
      ['user', 'fn_shell_0', 'call_1', TASK.content],
      ['assistant', 'Hi.'],
      ['user', '(empty)'],
    ]);
  });
});

describe.concurrent('thinking', () => {
  const ADAPTIVE = { type: 'adaptive', display: 'summarized' };
  const modeOf = ({ body }) => [body.thinking, body.output_config?.effort];

  test('goes back unchanged and in its place, hidden or not', async (context) => {
    const content = [
      { type: 'thinking', thinking: '', signature: 'one' },
      { type: 'redacted_thinking', data: 'sealed' },
      { type: 'text', text: 'First.' },
      { type: 'tool_use', id: 'a', name: 'shell', input: { command: 'ls' } },
      { type: 'thinking', thinking: 'Then pwd.', signature: 'two' },
      { type: 'tool_use', id: 'b', name: 'shell', input: {} },
    ];
    const blocks = [...content, { type: 'text', text: '\n' }].map((block) => [block]);
    const { ask, requests } = await start(context, [stream(blockEvents(blocks, 'tool_use'))]);
    await ask(afterRunning((await ask()).message));
    expect(requests[1].body.messages[1].content).toEqual(content);
  });

  test.for([
    ['none', [{ type: 'disabled' }, undefined], 32_000],
    ['minimal', [ADAPTIVE, 'low'], 32_000],
    ['max', [ADAPTIVE, 'max'], 64_000],
  ])('at the effort %s is %j', async ([reasoningEffort, mode, limit], context) => {
    const { ask, requests } = await start(context, [done], { reasoningEffort });
    await ask();
    expect([modeOf(requests[0]), requests[0].body.max_tokens]).toEqual([mode, limit]);
  });

  test('of an older model gets a budget that leaves room to answer', async (context) => {
    const replies = [invalid('adaptive thinking is not supported on this model'), done];
    const { ask, requests } = await start(context, replies, { reasoningEffort: 'high', maxOutputTokens: 8000 });
    await ask();
    await ask([TASK], {}, { effort: 'low' });
    expect(requests.slice(1).map(modeOf)).toEqual([
      [{ type: 'enabled', budget_tokens: 4000 }, undefined],
      [{ type: 'enabled', budget_tokens: 2048 }, undefined],
    ]);
  });

  test('that cannot be turned off is turned down', async (context) => {
    const refusal = invalid('"thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive".');
    const { ask, requests } = await start(context, [refusal, done], { reasoningEffort: 'none' });
    await ask();
    expect(modeOf(requests[1])).toEqual([ADAPTIVE, 'low']);
  });

  test('that an edit has unbound is left to the server to drop', async (context) => {
    const refusal = invalid(
      'Invalid `signature` in `thinking` block. Set `thinking.block_binding.prefix_mismatch_behavior`.',
    );
    const { ask, requests } = await start(context, [thinking, refusal, done]);
    await ask(afterRunning((await ask()).message));
    expect(requests.map(({ headers }) => headers['anthropic-beta'])).toEqual([
      undefined,
      undefined,
      'thinking-binding-controls-2026-08-01',
    ]);
    expect(requests[2].body.thinking).toEqual({
      type: 'adaptive',
      block_binding: { prefix_mismatch_behavior: 'drop_block' },
    });
    expect(requests[2].raw).toContain('Try ls.');
  });

  test.for([
    'messages.1.content.0: Invalid `signature` in `thinking` block',
    '`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.',
    'messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`.',
  ])('is left out of one call after "%s"', async (message, context) => {
    const { ask, requests } = await start(context, [thinking, invalid(message), done]);
    const history = afterRunning((await ask()).message);
    await ask(history);
    await ask(history);
    expect(requests.slice(1).map(({ raw }) => raw.includes('Try ls.'))).toEqual([true, false, true]);
  });

  test('may be silent for longer than the idle limit', async (context) => {
    const opening = [messageStart(), { type: 'content_block_start', index: 0, content_block: { type: 'thinking' } }];
    const { failure } = await start(context, [stall(opening)], { idleTimeoutMs: 1, timeoutMs: 500, retries: 0 });
    expect((await failure()).message).toContain('model.timeout_sec');
  });
});

describe.concurrent('replies', () => {
  test('count cache reads and writes as input, each at its price', async (context) => {
    const reply = stream(wire.events({ text: 'Hi.', usage: { input: 1000, cached: 900, cacheWrite: 90, output: 5 } }));
    const price = { input: 4, cachedInput: 0.5, cacheWrite: 5, output: 20 };
    const { ask, usage } = await start(context, [reply], { price });
    await ask();
    const cost_usd = (10 * 4 + 900 * 0.5 + 90 * 5 + 5 * 20) / 1e6;
    expect(usage).toEqual([
      { input_tokens: 1000, cached_tokens: 900, cache_write_tokens: 90, output_tokens: 5, cost_usd, estimated: false },
    ]);
  });

  test.for(['max_tokens', 'model_context_window_exceeded'])(
    'in plain JSON that end at %s have their last call cut off',
    async (stop_reason, context) => {
      const calls = ['a', 'b'].map((id) => ({ id, args: { command: 'rm' } }));
      const { ask } = await start(context, [answer(200, { ...wire.whole({ text: '', calls }), stop_reason })]);
      const { stop, message } = await ask();
      expect([stop, ...message.toolCalls.map((call) => call.malformedArguments)]).toEqual(['length', undefined, '']);
    },
  );

  test('that the model declines are refused, and billed', async (context) => {
    const { failure, usage } = await start(context, [stream(blockEvents([], 'refusal'))]);
    expect(await failure()).toMatchObject({ kind: 'refused', message: expect.stringContaining('declined') });
    expect(usage).toMatchObject([{ input_tokens: 100 }]);
  });

  test('that an overload interrupts are billed and retried', async (context) => {
    const event = `event: error\ndata: ${JSON.stringify(errorOf('overloaded_error', 'Overloaded'))}\n\n`;
    const overloaded = answer(200, sse(wire.opening('Let me')) + event);
    const { failure, usage } = await start(context, [overloaded], { retries: 1 });
    expect(await failure()).toMatchObject({ kind: 'unavailable', status: 529 });
    expect(usage).toMatchObject(Array(2).fill({ input_tokens: 100, cached_tokens: 40, estimated: true }));
  });

  test.for([
    [
      400,
      'invalid_request_error',
      'prompt is too long: 210000 tokens > 200000 maximum',
      { kind: 'context_length', status: 400 },
    ],
    [
      400,
      'invalid_request_error',
      'input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000',
      { kind: 'context_length' },
    ],
    [200, 'request_too_large', 'Request exceeds the maximum size', { kind: 'context_length', status: 413 }],
    [
      400,
      'invalid_request_error',
      'Your credit balance is too low to access the API.',
      expect.any(InfrastructureError),
    ],
    [
      400,
      'invalid_request_error',
      'You have reached your specified API usage limits.',
      expect.any(InfrastructureError),
    ],
    [200, 'billing_error', 'Payment failed', expect.any(InfrastructureError)],
    [401, 'authentication_error', 'invalid x-api-key', expect.any(InputError)],
    [404, 'not_found_error', 'model: test-model', { message: expect.stringContaining('does not know the model') }],
    [
      400,
      'invalid_request_error',
      'max_tokens: 32000 > 8192, which is the maximum',
      { message: expect.stringContaining('Set model.max_output_tokens') },
    ],
  ])('HTTP %i %s "%s" ends the call at once', async ([status, type, message, expected], context) => {
    const { failure, requests } = await start(context, [answer(status, errorOf(type, message))]);
    expect({ error: await failure(), sent: requests.length }).toMatchObject({ error: expected, sent: 1 });
  });
});

test('nothing that is published refers to the SDK, which is not installed with it', () => {
  const built = readdirSync(assetPath('dist/model'), { recursive: true, encoding: 'utf8' }).filter((file) =>
    /\.\w+$/.test(file),
  );
  expect(built).toContain('protocols/anthropic.d.ts');
  expect(built.filter((file) => readAsset(`dist/model/${file}`).includes('@anthropic-ai/sdk'))).toEqual([]);
});
