import { once } from 'node:events';
import { request } from 'node:http';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { describe, expect, test, vi } from 'vitest';
import { idleModel } from '../../../src/evaluation/solvers.js';
import { InfrastructureError, InputError } from '../../../src/support/errors.js';
import { answer, KEY, reset, sse, stall, stream } from '../../model/server.js';
import { anthropicWire, chatWire, geminiWire, messageStart, responsesWire, WIRES } from '../../model/wires.js';
import { openServed, openTrial, question } from './trial.js';

const NOW = { 'retry-after-ms': '0' };
const dataOf = (text) =>
  [...text.matchAll(/^data: (.*)$/gm)].map(([, each]) => (each === '[DONE]' ? each : JSON.parse(each)));

/** What the vendor's own client makes of a reply. Google's is no dependency, so Gemini's is read here. */
async function textFromSdk({ api }, { url, gateway, call }, isStreamed) {
  const options = { apiKey: gateway.token, maxRetries: 0 };
  const { stream: _, ...body } = question({ api });
  if (api === 'gemini') {
    const { text } = await call(isStreamed ? geminiWire.path : geminiWire.wholePath, body);
    return (isStreamed ? dataOf(text)[0] : JSON.parse(text)).candidates[0].content.parts[0].text;
  }
  if (api === 'anthropic') {
    const { messages } = new Anthropic({ ...options, baseURL: url, authToken: null });
    return (await (isStreamed ? messages.stream(body).finalMessage() : messages.create(body))).content[0].text;
  }
  const { chat, responses } = new OpenAI({ ...options, baseURL: `${url}/v1` });
  if (api === 'responses')
    return (await (isStreamed ? responses.stream(body).finalResponse() : responses.create(body))).output[0].content[0]
      .text;
  const reply = isStreamed ? chat.completions.stream(body).finalChatCompletion() : chat.completions.create(body);
  return (await reply).choices[0].message.content;
}

describe.each(WIRES)('$api', (wire) => {
  const done = stream(wire.events({ text: 'Done.' }));

  test('carries a stream with the real key, and counts the same totals', async (context) => {
    const events = wire.events({ text: 'Looking.', thought: 'Hm.', calls: [{ id: 'c1', args: '{"command":"ls"}' }] });
    const trial = await openServed(context, [stream(events)]);
    expect(dataOf((await trial.call(wire.path, question(wire))).text)).toEqual(events);
    expect(trial.requests).toMatchObject([{ url: wire.path, headers: wire.keyHeaders(KEY) }]);
    await trial.gateway.close();
    const usage = { input_tokens: 100, cached_tokens: 40, output_tokens: 20, cost_usd: 0.00264, estimated: false };
    expect(trial.usages()).toEqual([usage]);
    expect(trial.recorder.usage).toEqual(usage);
  });

  test('carries a plain reply, and only the listed headers either way', async (context) => {
    const whole = wire.whole({ text: 'Done.' });
    const trial = await openServed(context, [
      answer(200, whole, { 'request-id': 'r1', 'openai-organization': 'acme' }),
    ]);
    const headers = { 'anthropic-beta': 'b1', 'openai-project': 'other', 'x-api-key': trial.gateway.token };
    const reply = await trial.call(`${wire.wholePath ?? wire.path}?beta=true`, question(wire, { stream: false }), {
      headers,
    });
    expect(JSON.parse(reply.text)).toEqual(JSON.parse(JSON.stringify(whole)));
    expect([reply.headers.get('request-id'), reply.headers.get('openai-organization')]).toEqual(['r1', null]);
    const [sent] = trial.requests;
    expect([sent.headers['anthropic-beta'], sent.headers['openai-project']]).toEqual(['b1', undefined]);
    expect(JSON.stringify(sent)).not.toContain(trial.gateway.token);
    expect(trial.usages()).toMatchObject([{ input_tokens: 100, cached_tokens: 40, output_tokens: 20 }]);
  });

  test('gives text to the agent before the reply is over, and charges an estimate if it hangs up', async (context) => {
    const reply = vi.fn(stall(wire.opening('An early word.')));
    const trial = await openServed(context, [reply]);
    let heard = '';
    for await (const bytes of (await trial.post(wire.path, question(wire))).body) {
      heard += Buffer.from(bytes);
      if (heard.includes('word.')) break;
    }
    await vi.waitUntil(() => reply.mock.calls[0][0].destroyed, 10_000);
    await trial.gateway.close();
    expect(trial.usages()).toMatchObject([{ output_tokens: 4, estimated: true }]);
    expect(trial.recorder.usage.cost_usd).toBeGreaterThan(0);
    expect([trial.gateway.halted.aborted, trial.gateway.lastFailure]).toEqual([false, undefined]);
  });

  test.for([true, false])('the idle model says Done (streamed: %s)', async (isStreamed, context) => {
    const trial = await openTrial(context, idleModel);
    expect(await textFromSdk(wire, trial, isStreamed)).toBe('Done.');
    expect((await trial.trace()).steps.map(({ message }) => message)).toEqual(['List the files.', 'Done.']);
  });

  test('makes a stream for a server that cannot', async (context) => {
    const trial = await openServed(context, [answer(200, wire.whole({ text: 'Whole.' }))]);
    expect(await textFromSdk(wire, trial, true)).toBe('Whole.');
  });

  test('retries unseen until the reply begins, off the clock', async (context) => {
    const opening = wire.events({ text: '' }).slice(0, 1);
    const overloaded = stream([...opening, { type: 'error', error: { type: 'overloaded_error', message: 'Busy' } }]);
    const slowDown = answer(429, { error: 'Slow down' }, { 'retry-after-ms': '300' });
    const trial = await openServed(context, [slowDown, overloaded, done], {}, { limits: { seconds: 60 } });
    const charged = [];
    const modelCall = trial.limitTracker.modelCall.bind(trial.limitTracker);
    trial.limitTracker.modelCall = (call) => modelCall(call).then((reply) => charged.push(reply.durationMs));
    const started = performance.now();
    expect(dataOf((await trial.call(wire.path, question(wire))).text)).toEqual(wire.events({ text: 'Done.' }));
    expect(trial.events.filter(({ type }) => type === 'model_retried')).toMatchObject([
      { wait_ms: 300 },
      { role: 'agent' },
    ]);
    expect(charged).toHaveLength(1);
    expect(charged[0]).toBeLessThan(performance.now() - started - 300);
  });

  test('a stream cut midway is charged, and is an outage until a call succeeds', async (context) => {
    const trial = await openServed(context, [reset(wire.opening('Half a')), done]);
    expect((await trial.call(wire.path, question(wire))).text).toContain('broke off its reply');
    expect(trial.gateway.lastFailure).toMatchObject({ kind: 'unavailable' });
    expect(trial.usages()).toMatchObject([{ estimated: true }]);
    await trial.call(wire.path, question(wire));
    expect([trial.gateway.halted.aborted, trial.gateway.lastFailure]).toEqual([false, undefined]);
    const { steps } = await trial.trace();
    expect(steps.map(({ source }) => source)).toEqual(['user', 'agent']);
    expect(steps[1].metrics.completion_tokens).toBe(22);
  });

  test('a key that the server echoes is masked, even across events', async (context) => {
    const echo = wire.events({
      text: KEY,
      thought: KEY,
      calls: [{ id: 'c1', args: JSON.stringify({ command: KEY }) }],
    });
    const replies = [
      stream(echo),
      answer(200, wire.whole({ text: KEY }), { 'request-id': KEY }),
      answer(400, { error: { message: `Bad header ${KEY}` } }),
      answer(400, `Bad header ${KEY}`),
      reset(wire.opening(`It is ${KEY.slice(0, 20)}`)),
    ];
    const trial = await openServed(context, replies, { retries: 0 });
    for (const reply of replies) {
      const { text, headers } = await trial.call(wire.path, question(wire));
      if (reply !== replies.at(-1)) expect(text).toContain('[redacted]');
      for (const half of [KEY.slice(0, 10), KEY.slice(-10)]) expect(text + [...headers]).not.toContain(half);
    }
    expect(JSON.stringify(await trial.trace()) + trial.recorder.runtimeLog()).not.toContain(KEY);
  });

  test('a server without this protocol ends the trial, and the error names it', async (context) => {
    const { call, gateway } = await openServed(context, [answer(404, 'Not Found')]);
    await call(wire.path, question(wire));
    const name = {
      chat: 'Chat Completions',
      responses: 'Responses',
      anthropic: 'Anthropic Messages',
      gemini: 'Gemini',
    }[wire.api];
    expect(gateway.halted.reason).toBeInstanceOf(InputError);
    expect(gateway.halted.reason.message).toContain(`does not serve the ${name} API, which this agent needs`);
  });
});

test.for([
  ['a refused key', answer(401, { error: 'No' }), InputError, 'refused the API key'],
  ['no quota', answer(429, { error: { code: 'insufficient_quota' } }), InfrastructureError, 'no quota'],
  ['an unknown model', answer(404, { error: { code: 'model_not_found' } }), InputError, 'does not know'],
  ['an outage', answer(503, 'Down', NOW), Error, 'gave no reply in 3 attempts'],
])('%s halts the trial, and no more is sent', async ([, reply, type, words], context) => {
  const { call, gateway, requests } = await openServed(context, [reply]);
  await call(chatWire.path, question(chatWire));
  expect(gateway.halted.reason).toBeInstanceOf(type);
  expect(gateway.halted.reason.message).toContain(words);
  const sent = requests.length;
  expect((await call(chatWire.path, question(chatWire))).status).toBe(400);
  expect(requests).toHaveLength(sent);
});

test("a history that is too long is the agent's to shorten, so it gets the server's own words", async (context) => {
  const tooLong = { type: 'error', error: { type: 'invalid_request_error', message: 'prompt is too long: 9 > 8' } };
  const failed = { type: 'response.failed', response: { error: { code: 'context_length_exceeded', message: 'No' } } };
  const { call, gateway } = await openServed(context, [answer(400, tooLong), stream([failed])]);
  expect(await call(anthropicWire.path, question(anthropicWire))).toMatchObject({
    status: 400,
    text: JSON.stringify(tooLong),
  });
  expect(dataOf((await call(responsesWire.path, question(responsesWire))).text)).toEqual([failed]);
  expect([gateway.halted.aborted, gateway.lastFailure.kind]).toEqual([false, 'context_length']);
});

const piece = (fields) => ({ choices: [{ index: 0, delta: { role: 'assistant', tool_calls: [fields] } }] });
const bare = (name, args) => ({ type: 'function', function: { name, arguments: args } });
const CALLED = { choices: [{ index: 0, delta: {}, finish_reason: 'tool_calls' }] };

test.for([
  ['a stream', stream([bare('a', '{"n"'), bare(undefined, ':1}'), bare('b', '{}')].map(piece).concat(CALLED))],
  ['a whole reply', answer(200, { choices: [{ message: { tool_calls: [bare('a', '{"n":1}'), bare('b', '{}')] } }] })],
])('calls that come in %s with no id or index get them, as in the trace', async ([, reply], context) => {
  const { url, gateway, trace } = await openServed(context, [reply]);
  const { completions } = new OpenAI({ apiKey: gateway.token, baseURL: `${url}/v1`, maxRetries: 0 }).chat;
  const { choices } = await completions.stream(question(chatWire)).finalChatCompletion();
  const [first, second] = (await trace()).steps.at(-1).tool_calls.map(({ tool_call_id: id }) => id);
  expect(choices[0].message.tool_calls).toMatchObject([
    { id: first, ...bare('a', '{"n":1}') },
    { id: second, ...bare('b', '{}') },
  ]);
});

test('an agent that gives up during an outage has met an outage', async (context) => {
  const patience = new AbortController();
  const onEvent = () => patience.abort();
  const trial = await openServed(context, [answer(503, 'Down', { 'retry-after': '60' })], {}, { onEvent });
  await expect(trial.call(chatWire.path, question(chatWire), { signal: patience.signal })).rejects.toThrow();
  await vi.waitUntil(() => trial.gateway.lastFailure, 10_000);
  expect(trial.gateway.lastFailure.kind).toBe('unavailable');
});

test('pings keep the agent waiting through hidden thinking', async (context) => {
  const [, ...rest] = anthropicWire.events({ text: 'Done.' });
  const body = `${sse([messageStart(), rest.shift()])}event: ping\ndata: {"type":"ping"}\n\n${sse(rest)}`;
  const { call } = await openServed(context, [answer(200, body)]);
  expect((await call(anthropicWire.path, question(anthropicWire))).text).toContain('event: ping\n');
});

describe('other requests', () => {
  test('models and token counts cost nothing', async (context) => {
    const { url, gateway, requests, limitTracker } = await openServed(context, []);
    const options = { apiKey: gateway.token, maxRetries: 0 };
    const anthropic = new Anthropic({ ...options, baseURL: url, authToken: null });
    for (const { models } of [anthropic, new OpenAI({ ...options, baseURL: `${url}/v1` })])
      expect((await models.list()).data.map(({ id }) => id)).toEqual(['test-model']);
    const messages = [{ role: 'user', content: 'word'.repeat(100) }];
    expect(await anthropic.messages.countTokens({ model: 'any', messages })).toMatchObject({ input_tokens: 100 });
    expect([requests, limitTracker.steps]).toEqual([[], 0]);
  });

  test('compaction is pinned and metered, and a server may lack it', async (context) => {
    const compacted = { output: [{ type: 'compaction' }], usage: { input_tokens: 900, output_tokens: 50 } };
    const trial = await openServed(context, [answer(200, compacted), answer(404, 'Not Found')]);
    const compact = () => trial.call('/v1/responses/compact', { model: 'other', input: 'Long.' });
    expect(JSON.parse((await compact()).text)).toEqual(compacted);
    expect(trial.requests).toMatchObject([{ url: '/v1/responses/compact', body: { model: 'test-model' } }]);
    expect(trial.usages()).toMatchObject([{ input_tokens: 900, output_tokens: 50 }]);
    expect([(await compact()).status, trial.gateway.halted.aborted]).toEqual([404, false]);
  });

  test("the rest is refused in the protocol's own shape", async (context) => {
    const { call, url, requests } = await openServed(context, []);
    const refusal = async (...args) => call(...args).then(({ status, text }) => ({ status, ...JSON.parse(text) }));
    expect(await refusal('/v1/embeddings', {})).toMatchObject({ status: 404, error: { type: 'not_found_error' } });
    const headers = { 'anthropic-version': '2023-06-01' };
    expect(await refusal('/v1/messages/batches', {}, { headers })).toMatchObject({ status: 404, type: 'error' });
    const nested = `{"messages":[${'{"content":'.repeat(50_000)}1${'}'.repeat(50_000)}]}`;
    for (const body of ['{"messages', '[]', {}, nested]) expect((await refusal('/v1/messages', body)).status).toBe(400);
    expect(await refusal('/v1/messages', ' '.repeat(33 * 2 ** 20))).toMatchObject({
      error: { type: 'request_too_large' },
    });
    const upgrade = request(`${url}/v1/responses`, { headers: { connection: 'upgrade', upgrade: 'websocket' } }).end();
    expect((await once(upgrade, 'response'))[0].resume().statusCode).toBe(426);
    expect(requests).toEqual([]);
  });

  test('a request too deep to send is refused, and halts nothing', async (context) => {
    const { call, gateway } = await openServed(context, []);
    const body = `{"messages":[],"metadata":${'['.repeat(50_000)}${']'.repeat(50_000)}}`;
    expect([(await call('/v1/messages', body)).status, gateway.halted.aborted]).toEqual([400, false]);
  });
});
