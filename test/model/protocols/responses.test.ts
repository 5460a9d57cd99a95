import { describe, expect, test } from 'vitest';
import { afterRunning, answer, SHELL, serve, stall, stream, TASK } from '../server.js';
import { callItem, messageItem, reasoningItem, responsesWire } from '../wires.js';

const completed = (output) => ({ type: 'response.completed', response: { status: 'completed', output } });
const done = stream(responsesWire.events({ text: 'Done.' }));
const THOUGHT = reasoningItem('rs_1', 'Try ls.');
const CALL = callItem({ id: 'a', args: '{"command":"ls"}' });

/** The items that stand for the model's turn in the next request, after `edit` has changed it. */
async function replayed(context, output, edit = {}) {
  const { ask, requests } = await serve(context, 'responses', [stream([completed(output)])]);
  await ask(afterRunning({ ...(await ask()).message, ...edit }));
  return requests[1].body.input.slice(1).filter(({ type }) => type !== 'function_call_output');
}

describe.concurrent('Responses', () => {
  test('the request stores nothing and asks for encrypted reasoning', async (context) => {
    const settings = { reasoningEffort: 'high', temperature: 0, maxOutputTokens: 50 };
    const { ask, requests } = await serve(context, 'responses', [done], settings);
    await ask();
    expect(requests[0].body).toEqual({
      model: 'test-model',
      instructions: 'Be brief.',
      input: [TASK],
      tools: [
        {
          type: 'function',
          name: 'shell',
          description: SHELL.description,
          parameters: SHELL.inputSchema,
          strict: false,
        },
      ],
      stream: true,
      store: false,
      include: ['reasoning.encrypted_content'],
      reasoning: { effort: 'high', summary: 'auto' },
      temperature: 0,
      max_output_tokens: 50,
    });
  });

  test('output items go back whole and in order', async (context) => {
    const aside = { ...messageItem('msg_1', 'Looking.'), phase: 'commentary' };
    const output = [THOUGHT, aside, reasoningItem('rs_2', 'Now.'), CALL, messageItem('msg_2', 'Wait.')];
    expect(await replayed(context, output)).toEqual(output);
  });

  test('the cache key is sent where it is known, and differs between conversations', async (context) => {
    const { ask, requests } = await serve(context, 'responses', [done], { sendsCacheKey: true });
    for (const messages of [[TASK], [TASK, TASK], [{ ...TASK, content: 'Another.' }]]) await ask(messages);
    const [first, next, other] = requests.map(({ body }) => body.prompt_cache_key);
    expect([first, next]).toEqual([expect.stringMatching(/^\w{32}$/), first]);
    expect(other).not.toBe(first);
  });

  test.for([
    [
      'its call was removed',
      [THOUGHT, CALL],
      { toolCalls: [], content: 'No.' },
      [{ role: 'assistant', content: 'No.' }],
    ],
    [
      'nothing followed it',
      [messageItem('msg_1', 'Hi.'), THOUGHT],
      { content: '' },
      [{ role: 'assistant', content: '(empty)' }],
    ],
    ['it is a bare id', [{ ...THOUGHT, encrypted_content: null }, CALL], {}, [{ ...CALL, id: undefined }]],
    [
      'its text was removed',
      [THOUGHT, messageItem('msg_1', 'Hi.'), CALL],
      { content: '' },
      [{ ...CALL, id: undefined }],
    ],
  ])('reasoning and item ids are dropped when %s', async ([, output, edit, expected], context) => {
    expect(await replayed(context, output, edit)).toEqual(expected);
  });

  test('added text does not part reasoning from its call', async (context) => {
    const items = await replayed(context, [THOUGHT, CALL], { content: 'Note.' });
    expect(items).toEqual([{ role: 'assistant', content: 'Note.' }, THOUGHT, CALL]);
  });

  test('the reply is built from deltas when the last event has no output', async (context) => {
    const events = [
      ...responsesWire.opening('Look'),
      { type: 'response.output_text.delta', output_index: 0, delta: 'ing.' },
      { type: 'response.output_item.added', output_index: 1, item: { ...CALL, arguments: '' } },
      { type: 'response.function_call_arguments.delta', output_index: 1, delta: CALL.arguments },
      completed([]),
    ];
    const { ask } = await serve(context, 'responses', [stream(events)]);
    expect((await ask()).message).toMatchObject({ content: 'Looking.', toolCalls: [{ arguments: { command: 'ls' } }] });
  });

  test('silent reasoning is bounded by the deadline, not the idle limit', async (context) => {
    const thinking = stall([{ type: 'response.created' }, { type: 'response.output_item.added', item: THOUGHT }]);
    const { failure } = await serve(context, 'responses', [thinking], { idleTimeoutMs: 1, timeoutMs: 500, retries: 0 });
    expect((await failure()).message).toContain('model.timeout_sec');
  });

  const failed = (code) => ({ type: 'response.failed', response: { error: { code, message: 'No.' } } });
  const filtered = { type: 'response.incomplete', response: { incomplete_details: { reason: 'content_filter' } } };
  test.for([
    [failed('server_error'), 'unavailable'],
    [failed('invalid_prompt'), 'rejected'],
    [filtered, 'refused'],
    [{ type: 'error', code: 'context_length_exceeded', message: 'No.' }, 'context_length'],
  ])('the event %j means %s', async ([event, kind], context) => {
    const { failure } = await serve(context, 'responses', [stream([event])], { retries: 0 });
    expect((await failure()).kind).toBe(kind);
  });

  test('a server may refuse encrypted content and summaries', async (context) => {
    const replies = [
      answer(400, { error: { param: 'include', message: 'Encrypted content is not supported with this model.' } }),
      answer(400, { error: { param: 'reasoning.summary', message: 'Your organization must be verified.' } }),
      done,
    ];
    const { ask, requests } = await serve(context, 'responses', replies, { reasoningEffort: 'low', retries: 0 });
    await ask();
    expect([requests[2].body.include, requests[2].body.reasoning]).toEqual([undefined, { effort: 'low' }]);
  });
});
