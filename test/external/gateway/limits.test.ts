import { describe, expect, test, vi } from 'vitest';
import { MAX_IN_FLIGHT } from '../../../src/external/gateway/calls.js';
import { Budget } from '../../../src/run/budget/budget.js';
import { BudgetSpent } from '../../../src/support/errors.js';
import { NO_USAGE } from '../../../src/support/usage.js';
import { answer, stall, stream } from '../../model/server.js';
import { anthropicWire, chatWire, responsesWire, WIRES } from '../../model/wires.js';
import { openServed, openTrial, question } from './trial.js';

const doneOn = (wire) => stream(wire.events({ text: 'Done.' }));
const ask = (trial, options = {}) => trial.call(chatWire.path, question(chatWire), options);

describe('a token', () => {
  test.for(['close', 'interrupt'])(
    'stops working at the %s, and its calls are aborted and charged',
    async (how, context) => {
      const trial = await openServed(context, [stall(chatWire.opening('Half a word'))]);
      const underWay = await trial.post(chatWire.path, question(chatWire));
      if (how === 'close') await trial.gateway.close();
      else trial.interrupt.abort();
      await expect(underWay.text()).rejects.toThrow();
      expect((await ask(trial)).status).toBe(401);
      await trial.gateway.close();
      expect(trial.requests).toHaveLength(1);
      expect(trial.recorder.usage).toMatchObject({ input_tokens: 4, output_tokens: 3, estimated: true });
    },
  );

  test('works in no other trial', async (context) => {
    const one = await openServed(context, [doneOn(chatWire)]);
    const other = await openTrial(context, one.model);
    for (const authorization of [`Bearer ${other.gateway.token}`, 'Bearer', ''])
      expect((await ask(one, { headers: { authorization } })).status).toBe(401);
    expect(one.requests).toEqual([]);
    expect((await ask(other)).status).toBe(200);
  });
});

describe('the budget', () => {
  // A call costs $0.00264, so the second one passes it.
  function openBudgeted(context, replies) {
    const usage = { agent: NO_USAGE, debugger: NO_USAGE, evolver: NO_USAGE };
    const budget = new Budget({ usd: 0.005 }, { usage, trials: 0, minutes: 0 });
    const options = { wrap: (model) => budget.guard(model, 'agent'), onEvent: (event) => budget.record(event) };
    return openServed(context, replies, {}, options);
  }

  test.for(WIRES)('stops $api calls that come one by one', async (wire, context) => {
    const { call, requests, gateway } = await openBudgeted(context, [doneOn(wire)]);
    const statuses = [];
    for (let made = 0; made < 4; made++) statuses.push((await call(wire.path, question(wire))).status);
    expect([statuses, requests.length]).toEqual([[200, 200, 400, 400], 2]);
    expect(gateway.halted.reason).toBeInstanceOf(BudgetSpent);
  });

  test('is passed by no more than the calls in flight, in a burst', async (context) => {
    const waiting = [];
    let hold = (response) => waiting.push(response);
    const trial = await openBudgeted(context, [(response) => hold(response)]);
    const burst = Array.from({ length: 30 }, (_, index) =>
      trial.call(chatWire.path, question(chatWire, { model: `m${index}` })),
    );
    const arrived = () => trial.recorder.runtimeLog().match(/asked for/g)?.length;
    await vi.waitUntil(() => arrived() === 30 && waiting.length >= MAX_IN_FLIGHT, 10_000);
    hold = doneOn(chatWire);
    waiting.forEach(hold);
    const answered = (await Promise.all(burst)).filter(({ status }) => status === 200);
    // One call fits in the budget.
    expect(trial.requests).toHaveLength(1 + MAX_IN_FLIGHT);
    expect(answered).toHaveLength(1 + MAX_IN_FLIGHT);
    expect(trial.gateway.halted.reason).toBeInstanceOf(BudgetSpent);
  });
});

test.for([
  ['step_limit', { steps: 2 }],
  ['token_limit', { tokens: 200 }],
])("the trial's %s halts it", async ([kind, limits], context) => {
  const trial = await openServed(context, [doneOn(chatWire)], {}, { limits });
  for (let made = 0; made < 3; made++) await ask(trial);
  expect([trial.requests.length, trial.gateway.halted.reason.kind]).toEqual([2, kind]);
});

// Gemini's requests have other fields, and are tested in gemini.test.ts.
describe.each([chatWire, responsesWire, anthropicWire])('a request in $api', (wire) => {
  const limitField = wire === responsesWire ? 'max_output_tokens' : 'max_tokens';
  const effort = {
    chat: { reasoning_effort: 'low' },
    responses: { reasoning: { effort: 'low' } },
    anthropic: { output_config: { effort: 'low' } },
  }[wire.api];
  const own = { temperature: 0.9, [limitField]: 9000, ...effort };
  const shell = { name: 'shell', ...(wire !== anthropicWire && { type: 'function' }) };

  async function sent(context, fields, settings = {}) {
    const trial = await openServed(context, [doneOn(wire)], settings);
    for (const _ of [1, 2]) await trial.call(wire.path, question(wire, fields));
    return { body: trial.requests[0].body, log: trial.recorder.runtimeLog() };
  }

  test('cannot pick another model or a cost that tokens do not show', async (context) => {
    const extras = {
      models: ['dear'],
      fallbacks: ['dear'],
      service_tier: 'priority',
      speed: 'fast',
      plugins: [{ id: 'web' }],
      web_search_options: {},
      mcp_servers: [{}],
    };
    const tools = [
      shell,
      { type: 'web_search' },
      { type: 'web_fetch_20250910', name: 'web_fetch' },
      { type: 'mcp' },
      { type: 'shell' },
      { google_search: {} },
    ];
    const { body, log } = await sent(context, { model: 'dear', ...extras, store: true, tools });
    expect([body.model, body.tools, Boolean(body.store)]).toEqual(['test-model', [shell], false]);
    expect(Object.keys(body).filter((name) => name in extras)).toEqual([]);
    expect(log.match(/asked for "dear", and gets test-model/g)).toHaveLength(1);
    expect(log).toContain('left out the field service_tier');
  });

  test('keeps its own settings where none is configured', async (context) => {
    expect((await sent(context, own)).body).toMatchObject(question(wire, own));
  });

  test('gets the configured settings', async (context) => {
    const { body } = await sent(context, own, { reasoningEffort: 'high', temperature: 0, maxOutputTokens: 2000 });
    expect([wire.effortOf(body), body.temperature, body[limitField]]).toEqual(['high', 0, 2000]);
  });
});

const saying = (part) => [{ role: 'user', content: [part] }];
const LINK = 'https://example.invalid/a.png';

test.for(
  [
    [chatWire, { n: 5 }],
    [chatWire, { messages: saying({ type: 'image_url', image_url: { url: LINK } }) }],
    [chatWire, { messages: saying({ type: 'file', file: { file_data: LINK } }) }],
    [responsesWire, { background: true }],
    [responsesWire, { previous_response_id: 'resp_1' }],
    [responsesWire, { input: [{ id: 'msg_1' }] }],
    [responsesWire, { input: saying({ type: 'input_file', file_id: 'file_1' }) }],
    [responsesWire, { input: [{ type: 'function_call_output', output: [{ type: 'input_image', image_url: LINK }] }] }],
    [anthropicWire, { tools: [{ type: 'web_search_20250305', name: 'web_search' }] }],
    [anthropicWire, { messages: saying({ type: 'tool_result', content: [{ type: 'image', source: { url: LINK } }] }) }],
    [
      anthropicWire,
      { messages: saying({ type: 'tool_addition', tool: { definition: { type: 'web_search_20250305' } } }) },
    ],
  ].map(([wire, fields]) => [JSON.stringify(fields), wire, fields]),
)('%s is refused', async ([, wire, fields], context) => {
  const { call, requests, gateway } = await openServed(context, [doneOn(wire)]);
  expect([(await call(wire.path, question(wire, fields))).status, requests, gateway.halted.aborted]).toEqual([
    400,
    [],
    false,
  ]);
});

test('what is said inside the history is held to the same rules, but not the arguments of a call', async (context) => {
  const trial = await openServed(context, [doneOn(responsesWire), doneOn(anthropicWire)], { reasoningEffort: 'high' });
  const inner = [{ type: 'custom', name: 'exec' }];
  const tools = [{ type: 'namespace', tools: [...inner, { type: 'mcp' }] }, { type: 'web_search' }];
  await trial.call(responsesWire.path, question(responsesWire, { input: [{ type: 'additional_tools', tools }] }));
  expect(trial.requests[0].body.input[0].tools).toEqual([{ type: 'namespace', tools: inner }]);

  const call = { type: 'tool_use', id: 'c1', name: 'fetch', input: { file_id: '7', image_url: LINK } };
  const image = { type: 'image', source: { type: 'base64', data: 'AAAA' } };
  const history = (effort, mark) => [
    { role: 'assistant', content: [call] },
    ...saying({ ...image, cache_control: { type: 'ephemeral', ...mark } }),
    { role: 'system', content: [], output_config: { effort } },
  ];
  await trial.call(anthropicWire.path, question(anthropicWire, { messages: history('max', { ttl: '1h' }) }));
  expect(trial.requests[1].body.messages).toEqual(history('high', {}));
});

test('a server that refuses how the settings are put gets them another way, from then on', async (context) => {
  const refusal = (message) => answer(400, { error: { message } });
  const replies = [
    refusal('Unknown field stream_options'),
    refusal("Use 'max_completion_tokens' instead"),
    doneOn(chatWire),
  ];
  const trial = await openServed(context, replies, { maxOutputTokens: 2000 });
  expect([(await ask(trial)).status, (await ask(trial)).status]).toEqual([200, 200]);
  expect(trial.requests[0].body).toMatchObject({ stream_options: { include_usage: true }, max_tokens: 2000 });
  expect(trial.requests.slice(2).map(({ body }) => body)).toEqual(
    Array(2).fill(question(chatWire, { max_completion_tokens: 2000 })),
  );
});

test('thinking is made to fit under the configured output limit', async (context) => {
  const trial = await openServed(context, [doneOn(anthropicWire)], { maxOutputTokens: 8000 });
  await trial.call(
    anthropicWire.path,
    question(anthropicWire, { thinking: { type: 'enabled', budget_tokens: 31_999 } }),
  );
  expect(trial.requests[0].body.thinking).toEqual({ type: 'enabled', budget_tokens: 4000 });
});
