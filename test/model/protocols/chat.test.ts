import { describe, expect, test } from 'vitest';
import { afterRunning, answer, reset, SHELL, serve, stall, stream, TASK } from '../server.js';
import { chatWire, chunk } from '../wires.js';

const done = stream(chatWire.events({ text: 'Done.' }));
const deltas = (...pieces) => stream([...pieces.map((delta) => chunk(delta)), chunk({}, 'stop'), '[DONE]']);
const piece = (name, args, rest = {}) => ({ tool_calls: [{ function: { name, arguments: args }, ...rest }] });
const refuse = (message) => answer(400, { error: { message } });

describe.concurrent('Chat Completions', () => {
  test('the request has the standard shape', async (context) => {
    const settings = { reasoningEffort: 'high', temperature: 0, maxOutputTokens: 50 };
    const { ask, requests } = await serve(context, 'chat', [done], settings);
    await ask(afterRunning({ role: 'assistant', content: '', toolCalls: [{ id: 'a', name: 'shell', arguments: {} }] }));
    expect(requests[0].body).toEqual({
      model: 'test-model',
      messages: [
        { role: 'system', content: 'Be brief.' },
        TASK,
        {
          role: 'assistant',
          content: '',
          tool_calls: [{ id: 'a', type: 'function', function: { name: 'shell', arguments: '{}' } }],
        },
        { role: 'tool', tool_call_id: 'a', content: 'ok' },
      ],
      tools: [
        {
          type: 'function',
          function: { name: 'shell', description: SHELL.description, parameters: SHELL.inputSchema },
        },
      ],
      stream: true,
      stream_options: { include_usage: true },
      reasoning_effort: 'high',
      temperature: 0,
      max_tokens: 50,
    });
  });

  const [HEAD, ONE, TWO] = ['{"n":', '{"n":1}', '{"n":2}'];
  test.for([
    ['no index', [piece('f', HEAD, { id: 'a' }), piece(null, '1}'), piece('f', TWO, { id: 'b' })]],
    ['no index or id', [piece('f', ONE), piece('f', TWO)]],
    ['one index for all', [piece('f', ONE, { index: 0, id: 'a' }), piece('f', TWO, { index: 0, id: 'b' })]],
    ['one index and id for all', [piece('f', ONE, { index: 0, id: 'a' }), piece('f', TWO, { index: 0, id: 'a' })]],
    [
      'a repeated name',
      [piece('f', HEAD, { index: 0 }), piece('f', '1}', { index: 0 }), piece('f', TWO, { index: 1 })],
    ],
    [
      'a new id per piece',
      [piece('f', HEAD, { index: 0, id: 'a' }), piece('f', '1}', { index: 0, id: 'x' }), piece('f', TWO, { index: 1 })],
    ],
    [
      'interleaved pieces',
      [piece('f', HEAD, { index: 1 }), piece('f', TWO, { index: 2 }), piece('', '1}', { index: 1 })],
    ],
    ['object arguments', [piece('f', { n: 1 }, { index: 0 }), piece('f', { n: 2 }, { index: 1 })]],
    [
      'an empty last piece',
      [piece('f', ONE, { index: 0 }), piece('f', TWO, { index: 1 }), piece('', '', { index: 2 })],
    ],
  ])('calls with %s that finish with "stop" are read', async ([, pieces], context) => {
    const { ask } = await serve(context, 'chat', [deltas(...pieces)]);
    expect((await ask()).message.toolCalls).toMatchObject([1, 2].map((n) => ({ name: 'f', arguments: { n } })));
  });

  const whole = { choices: [{ delta: {}, message: { content: 'Done.' }, finish_reason: 'stop' }] };
  test.for([
    ['in plain JSON', answer(200, whole)],
    ['after its deltas', stream([chunk({ content: 'Done.' }), whole])],
  ])('a whole message beside an empty delta is read once %s', async ([, reply], context) => {
    const { ask } = await serve(context, 'chat', [reply]);
    expect((await ask()).message.content).toBe('Done.');
  });

  test('content may come as parts', async (context) => {
    const thinking = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] };
    const parts = deltas({ content: [thinking, { type: 'text', text: 'Do' }] }, { content: 'ne.' });
    const { ask } = await serve(context, 'chat', [parts]);
    expect((await ask()).message).toMatchObject({ content: 'Done.', reasoning: 'Hm.' });
  });

  test("OpenRouter's reasoning blocks go back whole", async (context) => {
    const block = { type: 'reasoning.text', index: 0, format: 'anthropic-claude-v1' };
    const sealed = ['AAA', 'BBB'].map((data) => ({ type: 'reasoning.encrypted', index: 0, data }));
    const thinking = deltas(
      { reasoning: 'Try', reasoning_details: [{ ...block, text: 'Try', signature: '' }] },
      { reasoning: ' ls.', reasoning_details: [{ ...block, text: ' ls.' }] },
      { reasoning: null, reasoning_details: [{ ...block, signature: 'SIG' }, ...sealed], content: 'Hi.' },
    );
    const { ask, requests } = await serve(context, 'chat', [thinking]);
    await ask([TASK, (await ask()).message, TASK]);
    expect(requests[1].body.messages[2]).toEqual({
      role: 'assistant',
      content: 'Hi.',
      reasoning: 'Try ls.',
      reasoning_details: [{ ...block, text: 'Try ls.', signature: 'SIG' }, ...sealed],
    });
  });

  test("Gemini's signature stays on the first call, even when its own call is removed", async (context) => {
    const extra_content = { google: { thought_signature: 'SIG' } };
    const signed = deltas(piece('f', ONE), { tool_calls: [{ extra_content }] }, piece('f', TWO));
    const { ask, requests } = await serve(context, 'chat', [signed]);
    const { message } = await ask();
    await ask(afterRunning(message));
    await ask(afterRunning({ ...message, toolCalls: message.toolCalls.slice(1) }));
    const sent = requests.slice(1).map(({ body }) => body.messages[2].tool_calls.map((call) => call.extra_content));
    expect(sent).toEqual([[extra_content, undefined], [extra_content]]);
  });

  const turn = (body) => body.messages[2];
  test.for([
    ['Unrecognized request argument: stream_options', (body) => !body.stream_options],
    [
      "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
      (body) => body.max_completion_tokens === 50 && !body.max_tokens,
    ],
    ['messages: text content blocks must be non-empty', (body) => turn(body).content === null],
    ['The `reasoning_content` in the thinking mode must be passed back', (body) => turn(body).reasoning_content === ''],
    ['Function call is missing a thought_signature', (body) => turn(body).tool_calls[0].extra_content],
  ])('"%s" is worked around once, with no retry spent', async ([message, accepts], context) => {
    const picky = (response, body) => (accepts(body) ? done : refuse(message))(response);
    const { ask, requests, usage } = await serve(context, 'chat', [picky], { retries: 0, maxOutputTokens: 50 });
    const history = afterRunning({
      role: 'assistant',
      content: '',
      toolCalls: [{ id: 'a', name: 'f', arguments: {} }],
    });
    await ask(history);
    await ask(history);
    expect([requests.length, usage.length]).toEqual([3, 2]);
  });

  test('a workaround that did not help is forgotten', async (context) => {
    const no = refuse('Bad request with stream_options');
    const { ask, failure, requests } = await serve(context, 'chat', [no, no, done]);
    expect((await failure()).kind).toBe('rejected');
    await ask();
    expect(requests.map(({ body }) => 'stream_options' in body)).toEqual([true, false, true]);
  });

  test.for([
    ['is reset', reset([chunk({ content: 'Done.' }, 'stop')])],
    ['stays open after [DONE]', stall([chunk({ content: 'Done.' }, 'stop'), '[DONE]'])],
  ])('a finished reply is kept when the connection %s', async ([, ending], context) => {
    const { ask, usage } = await serve(context, 'chat', [ending], { retries: 0 });
    expect((await ask()).message.content).toBe('Done.');
    expect(usage).toMatchObject([{ estimated: true, output_tokens: 2 }]);
  });

  test.for([
    ['error', 'unavailable'],
    ['insufficient_system_resource', 'unavailable'],
    ['content_filter', 'refused'],
  ])('the finish reason %s is not taken for an answer', async ([reason, kind], context) => {
    const { failure, usage } = await serve(context, 'chat', [stream([chunk({ content: 'So' }, reason)])], {
      retries: 0,
    });
    expect((await failure()).kind).toBe(kind);
    expect(usage).toHaveLength(1);
  });

  test.for([
    [{ prompt_tokens: 100, completion_tokens: 20, prompt_cache_hit_tokens: 60 }, 40 * 2 + 60 + 200],
    [{ prompt_tokens: 40, completion_tokens: 20, cache_read_input_tokens: 60 }, 40 * 2 + 60 + 200],
    [{ prompt_tokens: 100, completion_tokens: 5, total_tokens: 120 }, 100 * 2 + 200],
    [{ prompt_tokens: 100, completion_tokens: 20, prompt_tokens_details: { cache_write_tokens: 50 } }, 450],
  ])('the counts %j come to the same totals', async ([counts, microdollars], context) => {
    const price = { input: 2, cachedInput: 1, cacheWrite: 3, output: 10 };
    const { ask, usage } = await serve(
      context,
      'chat',
      [stream([{ ...chunk({ content: 'Hi.' }, 'stop'), usage: counts }])],
      { price },
    );
    await ask();
    expect(usage).toMatchObject([{ input_tokens: 100, output_tokens: 20, cost_usd: microdollars / 1e6 }]);
  });
});
