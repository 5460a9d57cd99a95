import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/support/errors.js';
import { openServed, question } from '../external/gateway/trial.js';
import { afterRunning, answer, serve, stream } from './server.js';
import { anthropicWire, chatWire, responsesWire, WIRES } from './wires.js';

const doneOn = (wire) => stream(wire.events({ text: 'Done.' }));
const authOf = ({ headers }) => ['x-api-key', 'authorization'].filter((name) => name in headers).join(' ');
const UNAUTHORIZED = answer(401, { error: 'Unauthorized' });

describe.concurrent('the key', () => {
  const done = doneOn(anthropicWire);

  test.for([
    ['as Anthropic takes it', [done], {}, ['x-api-key', 'x-api-key']],
    [
      'as a bearer token to a server that wants one',
      [UNAUTHORIZED, done],
      {},
      ['x-api-key', 'authorization', 'authorization'],
    ],
    ['as a bearer token if it is known to be one', [done], { isBearerKey: true }, ['authorization', 'authorization']],
    ["not beside the user's own", [done], { headers: { authorization: 'Own' } }, ['authorization', 'authorization']],
    [
      "beside a proxy's, if both are needed",
      [UNAUTHORIZED, done],
      { headers: { authorization: 'Own' } },
      ['authorization', 'x-api-key authorization', 'x-api-key authorization'],
    ],
  ])('is sent %s', async ([, replies, settings, expected], context) => {
    const { ask, requests, usage } = await serve(context, 'anthropic', replies, { ...settings, retries: 0 });
    for (const _ of [1, 2]) await ask();
    expect([requests.map(authOf), usage.length]).toEqual([expected, 2]);
  });

  test('that is refused either way is a mistake', async (context) => {
    const { failure, requests } = await serve(context, 'anthropic', [UNAUTHORIZED]);
    expect(await failure()).toBeInstanceOf(InputError);
    expect(requests).toHaveLength(2);
  });

  test('and the headers do not follow a redirect to another server', async (context) => {
    const other = await serve(context, 'anthropic', [done]);
    const moved = answer(307, '', { location: `http://${other.host}/v1/messages` });
    await (await serve(context, 'anthropic', [moved], { headers: { 'x-pass': 'word' } })).ask();
    const [request] = other.requests;
    expect([authOf(request), request.headers['x-pass'], request.headers['anthropic-version']]).toEqual([
      '',
      undefined,
      '2023-06-01',
    ]);
  });
});

test.for(WIRES)('headers go with every $api request, and an echo of them is masked', async (wire, context) => {
  const headers = { 'x-proxy': 'Bearer proxy-0123456789', 'x-stage': 'production', 'anthropic-beta': 'ours' };
  const echo = answer(200, wire.whole({ text: 'proxy-0123456789 in production' }));
  const own = await serve(context, wire.api, [echo], { headers });
  expect((await own.ask()).message.content).toBe('[redacted] in production');
  expect(own.requests[0].headers).toMatchObject(headers);
  const trial = await openServed(context, [echo], { headers });
  const { text } = await trial.call(wire.path, question(wire), {
    headers: { 'anthropic-beta': 'theirs', 'x-proxy': 'x' },
  });
  expect(text).toContain('[redacted] in production');
  expect(trial.requests[0].headers).toMatchObject({ ...headers, 'anthropic-beta': 'theirs,ours' });
});

test.for(WIRES)('the suffix [1m] is no part of the name that an $api server is sent', async (wire, context) => {
  const beta = wire === anthropicWire ? 'context-1m-2025-08-07' : undefined;
  const own = await serve(context, wire.api, [doneOn(wire)], { name: 'long[1M]' });
  await own.ask();
  const trial = await openServed(context, [doneOn(wire)], { name: 'long[1M]' });
  await trial.call(wire.path.replace('test-model', 'long'), question(wire, { model: 'long' }), {
    headers: beta && { 'anthropic-beta': beta },
  });
  for (const { url, body, headers } of [...own.requests, ...trial.requests])
    expect([body.model ?? /models\/(.*):/.exec(url)[1], headers['anthropic-beta']]).toEqual(['long', beta]);
  expect([own.model.contextTokens, trial.recorder.runtimeLog()]).toEqual([
    1_000_000,
    expect.not.stringContaining('asked'),
  ]);
});

describe.concurrent('a model that needs the Responses API', () => {
  const message =
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
  const refusal = answer(400, { error: { message, param: 'reasoning_effort' } });

  test('gets it from then on, with its effort and its reasoning', async (context) => {
    const working = stream(responsesWire.events({ thought: 'Hm.', calls: [{ id: 'a', args: '{}' }] }));
    const settings = { isApiAssumed: true, reasoningEffort: 'high', retries: 0 };
    const { ask, requests } = await serve(context, 'chat', [refusal, working], settings);
    await ask(afterRunning((await ask()).message));
    expect(requests.map(({ url }) => url)).toEqual([chatWire.path, responsesWire.path, responsesWire.path]);
    expect(requests[2].body.reasoning.effort).toBe('high');
    expect(responsesWire.transcript(requests[2].body)).toContain('thought: Hm.');
  });

  test('is a mistake where the user or an external agent chose another', async (context) => {
    const { failure } = await serve(context, 'chat', [refusal]);
    expect((await failure()).message).toContain('Set model.api to responses');
    const trial = await openServed(context, [refusal], { isApiAssumed: true });
    await trial.call(chatWire.path, question(chatWire));
    expect(trial.gateway.halted.reason.message).toContain('Have the agent use that API');
  });
});

test('a 402 with a time to wait is waited out', async (context) => {
  const held = answer(402, { error: { message: 'Wait' } }, { 'retry-after': '0' });
  const { ask, retries } = await serve(context, 'chat', [held, doneOn(chatWire)]);
  expect([(await ask()).stop, retries.length]).toEqual(['end', 1]);
});

test.for([
  [429, 'Request too large for m', 'context_length'],
  [403, 'Your input was flagged', 'refused'],
])('an external agent gets the %i "%s" as a 400, which it will not retry', async ([status, message, kind], context) => {
  const trial = await openServed(context, [answer(status, { error: { message } })]);
  expect(await trial.call(chatWire.path, question(chatWire))).toMatchObject({
    status: 400,
    text: expect.stringContaining(message),
  });
  expect([trial.gateway.lastFailure.kind, trial.requests.length]).toEqual([kind, 1]);
});
