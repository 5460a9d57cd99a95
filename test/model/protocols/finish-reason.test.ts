import { describe, expect, test, vi } from 'vitest';
import { ChatReader } from '../../../src/model/protocols/chat-reader.js';
import { ResponsesReader } from '../../../src/model/protocols/responses-reader.js';
import { historyOf, openServed, question } from '../../external/gateway/trial.js';
import { answer, serve, stream } from '../server.js';
import { anthropicWire, chunk, endingWith, geminiWire, WIRES } from '../wires.js';

vi.mock('../../../src/model/retry/backoff.js', async (original) => ({
  ...(await original<object>()),
  retryWaitMs: () => 0,
}));

function stopOf(...events) {
  const reader = new ChatReader(() => {});
  for (const event of events) reader.add(event);
  return reader.stop?.kind;
}

describe('a finish reason', () => {
  const SAID = { content: 'Hi.' };
  const CALL = { tool_calls: [{ function: { name: 'f', arguments: '{}' } }] };

  test.each([
    ['end', ['stop', 'STOP', 'end_turn', 'stop_sequence', 'eos', 'eos_token', 'COMPLETE', 'finished', 'normal']],
    ['length', ['length', 'MAX_TOKENS', 'model_length', 'model_context_window_exceeded']],
    ['refused', ['content_filter', 'refusal', 'SAFETY', 'content_filter: PROHIBITED_CONTENT', 'guardrail_intervened']],
    [
      'unfinished',
      ['tool_calls', 'MALFORMED_FUNCTION_CALL', 'pause_turn', 'FINISH_REASON_UNSPECIFIED', 'incomplete', 7, {}],
    ],
  ])('means %s after words: %j', (kind, reasons) => {
    expect(reasons.map((reason) => stopOf(chunk(SAID, reason)))).toEqual(reasons.map(() => kind));
  });

  test.each([
    ['white space', [chunk({ content: ' \n' }, 'stop')], 'unfinished'],
    ['reasoning alone', [chunk({ reasoning: 'Hm.' }, 'stop')], 'unfinished'],
    ['nothing, at the output limit', [chunk({}, 'length')], 'length'],
    ['a call, for an unknown reason', [chunk(CALL, 'other')], 'end'],
    ['the field for a refusal', [chunk({ refusal: 'No.' }, 'stop')], 'refused'],
    ['a filter, then a last stop', [chunk(SAID, 'content_filter'), chunk({}, 'stop')], 'refused'],
    ['words for no reason yet', [chunk(SAID, 'null')], undefined],
    [
      "the vendor's own reason",
      [{ choices: [{ delta: SAID, finish_reason: 'stop', native_finish_reason: 'MALFORMED_FUNCTION_CALL' }] }],
      'unfinished',
    ],
  ])('is read with %s', (_, events, kind) => {
    expect(stopOf(...events)).toBe(kind);
  });

  test('of a full window, with nothing written, is an overflow', () => {
    expect(() => stopOf(chunk({}, 'model_context_window_exceeded'))).toThrow('no room');
  });

  test('of a completed response gives way to a refusal among its parts', () => {
    const reader = new ResponsesReader(() => {});
    reader.add({ status: 'completed', output: [{ type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] }] });
    expect(reader.stop).toEqual({ kind: 'refused', why: 'No.' });
  });
});

const FORMS = WIRES.flatMap((wire) => [true, false].map((isStreamed) => ({ wire, api: wire.api, isStreamed })));

describe.concurrent.each(FORMS)('$api, streamed: $isStreamed', ({ wire, isStreamed }) => {
  const reply = (text, reason?) => {
    const sent = isStreamed ? wire.events({ text }) : wire.whole({ text });
    const ended = reason ? endingWith(reason, sent) : sent;
    return isStreamed ? stream(ended) : answer(200, ended);
  };
  const [done, empty, odd, refused] = [reply('Done.'), reply(''), reply('So', 'odd'), reply('No.', 'content_filter')];
  const gateway = async (context, replies) => {
    const trial = await openServed(context, replies);
    const ask = async (text?, fields = {}) =>
      (
        await trial.call(
          (!isStreamed && wire.wholePath) || wire.path,
          question(wire, { stream: isStreamed, ...fields }, text),
        )
      ).text;
    return { ...trial, ask };
  };

  test('an empty reply and an unknown reason are asked for again, and billed', async (context) => {
    const { ask, usage, retries } = await serve(context, wire.api, [empty, odd, done]);
    expect(await ask()).toMatchObject({ stop: 'end', message: { content: 'Done.' } });
    expect(retries.map(({ reason }) => reason)).toEqual(['the reply was empty', 'the finish reason was odd']);
    expect(usage).toMatchObject(Array(3).fill({ input_tokens: 100, estimated: false }));
  });

  test("the third is the model's own only if the server can answer something else", async (context) => {
    const { ask, failure, requests } = await serve(context, wire.api, [empty, empty, empty, done, empty]);
    expect(await ask()).toMatchObject({ stop: 'unfinished', stopDetail: expect.stringContaining('was empty') });
    expect((await failure()).kind).toBe('unavailable');
    expect(requests).toHaveLength(8);
  });

  test('a refusal is asked for once, and billed by its own count', async (context) => {
    const { failure, usage } = await serve(context, wire.api, [refused, done]);
    expect((await failure()).kind).toBe('refused');
    expect(usage).toMatchObject([{ output_tokens: 20, estimated: false }]);
  });

  test('an external agent does not see an empty reply that was asked for again', async (context) => {
    const [trial, plain] = [await gateway(context, [empty, done]), await gateway(context, [done])];
    expect(await trial.ask()).toBe(await plain.ask());
    expect([trial.usages().length, trial.gateway.lastFailure, trial.limitTracker.steps]).toEqual([2, undefined, 1]);
  });

  test('an external agent never sees the end of a reply with an unknown reason', async (context) => {
    const trial = await gateway(context, [odd, odd, done]);
    if (isStreamed) {
      // Its words have gone out, so the agent must ask again. Replies are held back from then on.
      expect(await trial.ask()).toMatch(/broke off its reply \(the finish reason was odd\)/);
      expect(trial.gateway.lastFailure.kind).toBe('unavailable');
    }
    expect(await trial.ask()).not.toContain('odd');
    expect([trial.requests.length, trial.gateway.lastFailure]).toEqual([3, undefined]);
  });

  test('an external agent that gets only empty replies has not finished', async (context) => {
    const stuck = [empty, empty, empty, done];
    const trial = await gateway(context, [...stuck, done, ...stuck]);
    const failures = [];
    for (const _ of [1, 2, 3]) await trial.ask().then(() => failures.push(trial.gateway.lastFailure?.kind));
    expect(failures).toEqual(['unavailable', undefined, 'no_reply']);
  });

  test("a refusal ends an external agent's work", async (context) => {
    const trial = await gateway(context, [refused, done]);
    await trial.ask('Work.', {
      tools: [
        wire === geminiWire ? { functionDeclarations: [{ name: 'shell' }] } : { type: 'function', name: 'shell' },
      ],
    });
    expect(trial.gateway.halted.reason.kind).toBe('refused');
  });

  test('an external agent may go on after the refusal of a side call, but not repeat it', async (context) => {
    const trial = await gateway(context, [refused, done]);
    expect(await trial.ask()).toContain('content_filter');
    expect(trial.gateway.lastFailure.kind).toBe('refused');
    await trial.ask('Something else.');
    expect(trial.gateway.lastFailure).toBeUndefined();
    await trial.ask();
    expect([trial.gateway.halted.reason.kind, trial.requests.length]).toEqual(['refused', 2]);
  });

  test('an external agent with no tools cannot ask past a refusal by adding a note', async (context) => {
    const asked = { role: 'user', content: 'Work.' };
    const withTurn = [asked, { role: 'assistant', content: 'No.' }, { role: 'user', content: 'Format error.' }];
    for (const history of [withTurn, [{ role: 'user', content: 'Work. Format error.' }]]) {
      const trial = await gateway(context, [refused, done]);
      for (const each of [[asked], history]) await trial.ask('', historyOf(wire, each));
      expect([trial.gateway.halted.reason?.kind, trial.requests.length]).toEqual(['refused', 1]);
    }
  });

  test('an external agent does not get the end of a reply to a prompt that was cut', async (context) => {
    const parts = { text: 'What?', usage: { input: 4096, output: 2 } };
    const trial = await gateway(context, [isStreamed ? stream(wire.events(parts)) : answer(200, wire.whole(parts))]);
    expect(await trial.ask('word'.repeat(14_000))).not.toMatch(/"stop"|STOP|end_turn|response\.completed/);
    expect(trial.gateway.halted.reason).toMatchObject({ kind: 'rejected', message: expect.stringContaining('cut') });
  });
});

test.for([
  ['its tools', {}, {}, true],
  ['tools that are loaded later', { defer_loading: true }, {}, false],
  [
    'a history that it asks the server to trim',
    {},
    { context_management: { edits: [{ type: 'clear_tool_uses_20250919' }] } },
    false,
  ],
])("a low count of an external agent's prompt with %s", async ([, tool, fields, isCut], context) => {
  const reply = stream(anthropicWire.events({ text: 'Hi.', usage: { input: 4096, output: 2 } }));
  const trial = await openServed(context, [reply]);
  const tools = [{ name: 'shell', description: 'word'.repeat(14_000), ...tool }];
  await trial.call(anthropicWire.path, question(anthropicWire, { tools, ...fields }));
  expect(trial.gateway.halted.aborted).toBe(isCut);
});

test.for([
  ['chat', (text, finish_reason) => ({ choices: [{ message: { content: text }, finish_reason }] })],
  ['anthropic', (text, stop_reason) => ({ content: [{ type: 'text', text }], stop_reason })],
] as const)('a whole %s reply needs a finish reason once the model has given one', async ([api, whole], context) => {
  const start = (...replies) =>
    serve(
      context,
      api,
      replies.map(([text, reason]) => answer(200, whole(text, reason))),
    );
  const simple = await start(
    ['A', null],
    ['Pong', null],
    ['B', ''],
    ['C', 'stop'],
    ['Let', null],
    ['Let'],
    ['D', 'stop'],
  );
  for (const content of 'ABCD') expect(await simple.ask()).toMatchObject({ stop: 'end', message: { content } });
  expect(simple.retries.map(({ reason }) => reason)).toEqual(Array(2).fill('the finish reason was missing'));
  const brokenAtFirst = await start(['Let', null], ['Pong', 'stop'], ['A', 'stop']);
  expect((await brokenAtFirst.ask()).message.content).toBe('A');
});
