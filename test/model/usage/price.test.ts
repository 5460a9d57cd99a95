import { describe, expect, test } from 'vitest';
import { openServed, question } from '../../external/gateway/trial.js';
import { afterRunning, answer, reset, serve, sse, stream, TASK } from '../server.js';
import { anthropicWire, chatWire, responsesWire, WIRES } from '../wires.js';

const PRICE = { input: 3, cachedInput: 0.3, output: 15 };
const LONG = { aboveTokens: 200_000, input: 6, output: 22.5 };

/** The same reply with more fields in the last `usage` of it. */
function stating(fields, sent) {
  const usages = [sent].flat().map((event) => (event.response ?? event).usage ?? event.usageMetadata);
  Object.assign(usages.findLast(Boolean), fields);
  return sent;
}

async function costOf(context, api, reply, price?) {
  const { ask, usage } = await serve(context, api, [reply], { price });
  await ask();
  return usage[0].cost_usd;
}

describe.concurrent('a price', () => {
  const hour = { cache_creation: { ephemeral_5m_input_tokens: 60_000, ephemeral_1h_input_tokens: 40_000 } };
  const written = { input: 100_000, cacheWrite: 100_000, output: 1000 };

  test.for([
    ['a write to the cache', PRICE, written, {}, 0.375 + 0.015],
    ['a write for an hour', PRICE, written, hour, 0.225 + 0.24 + 0.015],
    ['writes at given rates', { ...PRICE, cacheWrite: 1, cacheWriteHour: 10 }, written, hour, 0.06 + 0.4 + 0.015],
    ['a long prompt', { ...PRICE, tiers: [LONG] }, { input: 250_000, output: 1000 }, {}, 1.5225],
    ['a prompt at the threshold', { ...PRICE, tiers: [LONG] }, { input: 200_000, output: 1000 }, {}, 0.615],
    [
      'a long prompt from the cache',
      { ...PRICE, tiers: [LONG] },
      { input: 250_000, cached: 250_000, output: 1000 },
      {},
      0.1725,
    ],
    [
      'the highest tier passed',
      { ...PRICE, tiers: [{ aboveTokens: 10, input: 4, output: 4 }, LONG] },
      { input: 250_000, output: 1000 },
      {},
      1.5225,
    ],
  ])('covers %s', async ([, price, usage, more, dollars], context) => {
    const reply = stream(stating(more, anthropicWire.events({ text: 'Hi.', usage })));
    expect(await costOf(context, 'anthropic', reply, price)).toBeCloseTo(dollars, 9);
  });
});

describe.concurrent.each(WIRES)('a cost that the server states in $api', (wire) => {
  const AT_PRICE = (60 * 3 + 40 * 0.3 + 20 * 15) / 1e6;
  const upstream = { cost_details: { upstream_inference_cost: 0.2 } };

  test.for([
    [{ cost: 0.25 }, undefined, 0.25],
    [{ cost: 0.25 }, PRICE, 0.25],
    [{ cost: 0.2, is_byok: false, ...upstream }, PRICE, 0.2],
    [{ cost: 0.01, is_byok: true, ...upstream }, PRICE, 0.21],
    [{ cost: 0, ...upstream }, PRICE, 0.2],
    [{ cost: 0.01, is_byok: true }, PRICE, AT_PRICE],
    [{ cost: 0 }, undefined, 0],
    [{ cost: 0 }, PRICE, AT_PRICE],
    [{ cost: -1 }, PRICE, AT_PRICE],
  ])('as %j, beside the price %j, is $%d', async ([fields, price, dollars], context) => {
    const streamed = stream(stating(fields, wire.events({ text: 'Hi.' })));
    const plain = answer(200, stating(fields, wire.whole({ text: 'Hi.' })));
    for (const reply of [streamed, plain])
      expect(await costOf(context, wire.api, reply, price)).toBeCloseTo(dollars, 9);
  });

  test("in LiteLLM's header decides, but for a stream is only a lower bound", async (context) => {
    const header = (cost) => ({ 'x-litellm-response-cost': cost });
    const plain = (cost) => answer(200, wire.whole({ text: 'Hi.' }), header(cost));
    const streamed = answer(200, sse(wire.events({ text: 'Hi.' })), {
      ...header('1e-05'),
      'content-type': 'text/event-stream',
    });
    expect(await costOf(context, wire.api, plain('1e-05'), PRICE)).toBe(0.00001);
    expect(await costOf(context, wire.api, streamed, PRICE)).toBeCloseTo(AT_PRICE, 9);
    expect(await costOf(context, wire.api, plain('0.0'))).toBeNull();
  });

  test("is an external agent's too, and prices a later reply that breaks off", async (context) => {
    const replies = [stream(stating({ cost: 0.12 }, wire.events({ text: 'Hi.' }))), reset(wire.opening('Half'))];
    const trial = await openServed(context, replies, { price: undefined });
    for (const _ of replies) await trial.call(wire.path, question(wire));
    const [whole, broken] = trial.usages();
    expect([whole.cost_usd, broken.estimated]).toEqual([0.12, true]);
    expect(broken.cost_usd).toBeCloseTo((broken.input_tokens + broken.output_tokens) / 1000, 9);
  });
});

describe.concurrent("Claude in OpenAI's protocols", () => {
  const CLAUDE = { name: 'anthropic/claude-test' };
  const done = stream(chatWire.events({ text: 'Done.' }));
  const marked = ({ body }) => body.messages.flatMap((each, index) => (each.content[0]?.cache_control ? index : []));
  const step = (id) =>
    afterRunning({ role: 'assistant', content: '', toolCalls: [{ id, name: 'shell', arguments: {} }] }).slice(1);

  test('gets breakpoints after the system prompt and the last three turns, and other models none', async (context) => {
    const history = [TASK, ...['a', 'b', 'c'].flatMap(step)];
    for (const [settings, expected] of [
      [CLAUDE, [0, 3, 5, 7]],
      [{}, []],
    ]) {
      const { ask, requests } = await serve(context, 'chat', [done], settings);
      await ask(history);
      expect(marked(requests[0])).toEqual(expected);
    }
  });

  test('gets none from a server that refuses them', async (context) => {
    const refusal = answer(400, { error: { message: 'Unknown field: cache_control' } });
    const { ask, requests } = await serve(context, 'chat', [refusal, done], CLAUDE);
    for (const _ of [1, 2]) await ask();
    expect(requests.map(marked)).toEqual([[0, 1], [], []]);
    expect(requests[2].body.messages[1]).toEqual(TASK);
  });

  test('gets them for an external agent that sets none of its own', async (context) => {
    const trial = await openServed(context, [done, done, stream(responsesWire.events({ text: 'Done.' }))], CLAUDE);
    await trial.call(chatWire.path, question(chatWire));
    await trial.call(chatWire.path, question(chatWire, { cache_control: { type: 'ephemeral' } }));
    await trial.call(responsesWire.path, question(responsesWire));
    expect(trial.requests.slice(0, 2).map(marked)).toEqual([[0], []]);
    expect(trial.requests.map(({ body }) => body.cache_control?.type)).toEqual([undefined, 'ephemeral', 'ephemeral']);
  });
});
