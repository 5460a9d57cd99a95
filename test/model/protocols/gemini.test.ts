import { describe, expect, test } from 'vitest';
import { geminiBaseUrl } from '../../../src/support/services/gemini-url.js';
import { afterRunning, answer, KEY, serve, stream, TASK } from '../server.js';
import { candidate, geminiWire as wire } from '../wires.js';

const done = stream(wire.events({ text: 'Done.' }));
const refusal = (code, message, ...details) => answer(code, { error: { code, message, details } });
const quota = (quotaId) => ({ '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations: [{ quotaId }] });
const retryIn = (retryDelay) => ({ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay });
const OVER_QUOTA = 'You exceeded your current quota, please check your plan and billing details.';
const metric = (limit) =>
  `${OVER_QUOTA}\n* Quota exceeded for metric: a.com/input_token_count, limit: ${limit}, model: m`;
const LS = { functionCall: { name: 'shell', args: { command: 'ls' } } };

test.for([
  ['http://host', 'http://host/v1beta'],
  ['http://host/gemini/?team=a', 'http://host/gemini/v1beta?team=a'],
  ['http://host/v1/', 'http://host/v1'],
  ['http://host/v1beta/openai/', 'http://host/v1beta'],
  ['http://host/v1/publishers/google', 'http://host/v1/publishers/google'],
])('the models of %s are under %s', ([given, base]) => {
  expect(geminiBaseUrl(given)).toBe(base);
});

describe.concurrent('a call', () => {
  test.for([
    ['models/a', 'models/a'],
    ['tunedModels/a', 'tunedModels/a'],
    ['vendor/a?b#c', 'models/vendor/a%3Fb%23c'],
  ])('to %s names it in the path', async ([name, resource], context) => {
    const { ask, requests } = await serve(context, 'gemini', [done], (host) => ({ name, baseUrl: `http://${host}` }));
    await ask();
    expect(requests[0].url).toBe(`/v1beta/${resource}:streamGenerateContent?alt=sse`);
  });

  test('has a whole JSON Schema, and sends each signature back on its own part', async (context) => {
    const parts = [{ text: 'Look', thoughtSignature: 'one' }, { text: 'ing.' }, { ...LS, thoughtSignature: 'two' }, LS];
    const events = [...parts.map((part) => candidate([part])), candidate([{ text: '' }], 'STOP')];
    const { ask, requests } = await serve(context, 'gemini', [stream(events)]);
    const inputSchema = { type: 'object', additionalProperties: false };
    const tools = [{ name: 'shell', description: 'Runs.', inputSchema }];
    await ask(afterRunning((await ask()).message), {}, { tools });
    const result = { functionResponse: { name: 'shell', response: { output: 'ok' } } };
    expect(requests[1].body).toMatchObject({
      systemInstruction: { parts: [{ text: 'Be brief.' }] },
      tools: [{ functionDeclarations: [{ name: 'shell', parametersJsonSchema: inputSchema }] }],
      contents: [{ role: 'user' }, { role: 'model', parts }, { role: 'user', parts: [result, result] }],
    });
  });

  test.for([
    ['Function call is missing a thought_signature in functionCall parts.', undefined],
    ['Corrupted thought signature.', { model: 'test-model', api: 'gemini', data: [{ ...LS, thoughtSignature: 'x' }] }],
  ])("gets past '%s'", async ([message, replay], context) => {
    const { ask, requests } = await serve(context, 'gemini', [refusal(400, message), done]);
    const toolCalls = ['a', 'b'].map((id) => ({ id, name: 'shell', arguments: {} }));
    await ask(afterRunning({ role: 'assistant', content: '', toolCalls, replay }));
    const signatures = requests[1].body.contents[1].parts.map(({ thoughtSignature }) => thoughtSignature);
    expect(signatures).toEqual(['skip_thought_signature_validator', undefined]);
  });

  test('stops asking for thoughts from a model that has none', async (context) => {
    const replies = [refusal(400, 'Unable to submit request because thinking is not supported by this model.'), done];
    const { ask, requests } = await serve(context, 'gemini', replies);
    for (const _ of [1, 2]) await ask();
    const asked = requests.map(({ body }) => body.generationConfig.thinkingConfig);
    expect(asked).toEqual([{ includeThoughts: true }, undefined, undefined]);
  });

  test.for([
    ['events', stream],
    ['one array', (events) => answer(200, events)],
  ])('is metered by the last counts of a stream in %s, with thoughts and tool prompts', async ([, form], context) => {
    const counts = { promptTokenCount: 100, cachedContentTokenCount: 60, toolUsePromptTokenCount: 7 };
    const events = [
      candidate([{ text: 'Do' }], undefined, {
        promptTokenCount: 110,
        candidatesTokenCount: 1,
        thoughtsTokenCount: 30,
      }),
      candidate([{ text: 'ne.' }], 'STOP'),
      { usageMetadata: { ...counts, candidatesTokenCount: 2 } },
    ];
    const { ask, usage } = await serve(context, 'gemini', [form(events)]);
    expect((await ask()).message.content).toBe('Done.');
    expect(usage).toMatchObject([{ input_tokens: 107, cached_tokens: 60, output_tokens: 32, estimated: false }]);
  });

  test("waits as long as a minute's quota asks", async (context) => {
    const slowDown = refusal(429, metric(250_000), quota('InputTokensPerModelPerMinute'), retryIn('0.02s'));
    const { ask, retries } = await serve(context, 'gemini', [slowDown, done]);
    await ask();
    expect(retries).toMatchObject([{ waitMs: 20 }]);
  });

  test.for([
    [/daily quota .* is spent/, refusal(429, OVER_QUOTA, quota('GenerateRequestsPerDayPerProject'), retryIn('9s'))],
    [/no quota left/, refusal(429, metric(0), quota('GenerateRequestsPerDayPerProject'))],
    [/refused the API key.*GEMINI_API_KEY/, refusal(400, 'API key not valid. Please pass a valid API key.')],
    [/does not know the model/, refusal(404, 'models/test-model is not found for API version v1beta')],
    [/in this region/, refusal(400, 'User location is not supported for the API use.')],
    [/too long/, refusal(400, 'The input token count (9) exceeds the maximum number of tokens allowed (8).')],
    [/model\.reasoning_effort: minimal/, refusal(400, 'Thinking level MINIMAL is not supported for this model.')],
    [/declined.*blocked: OTHER/, stream([{ promptFeedback: { blockReason: 'OTHER' } }])],
    [/declined.*RECITATION/, stream([{ candidates: [{ finishReason: 'RECITATION' }] }])],
  ])('ends at once with %s', async ([advice, reply], context) => {
    const settings = (host) => ({ baseUrl: `http://${host}`, reasoningEffort: 'minimal' });
    const { failure, requests } = await serve(context, 'gemini', [reply], settings);
    expect((await failure([TASK])).message).toMatch(advice);
    expect(requests).toHaveLength(1);
  });

  test('leaves the key behind when it is redirected to another server', async (context) => {
    const other = await serve(context, 'gemini', [done]);
    const { ask, requests } = await serve(context, 'gemini', [answer(307, '', { location: `http://${other.host}/` })]);
    await ask();
    expect([requests[0], other.requests[0]].map(({ headers }) => headers['x-goog-api-key'])).toEqual([KEY, undefined]);
  });
});
