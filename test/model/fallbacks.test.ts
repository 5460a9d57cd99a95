import { expect, test } from 'vitest';
import { Budget } from '../../src/run/budget/budget.js';
import { readSpending } from '../../src/run/log/log.js';
import { withReplyCache } from '../../src/run/reply-cache.js';
import { BudgetSpent } from '../../src/support/errors.js';
import { NO_USAGE } from '../../src/support/usage.js';
import { folderWith } from '../sandbox/fixtures.js';
import { answer, serve, stream, TASK } from './server.js';
import { anthropicWire } from './wires.js';

const complete = (model) =>
  model.complete({ system: '', messages: [TASK], tools: [] }, { signal: new AbortController().signal, onUsage() {} });

async function failingModel(context) {
  const spare = await serve(context, 'anthropic', [stream(anthropicWire.events({ text: 'Spare.' }))]);
  const fallback = { name: 'spare', api: 'anthropic', baseUrl: `http://${spare.host}/v1`, contextTokens: 500 };
  const { model } = await serve(context, 'chat', [answer(503, 'Down')], {
    retries: 0,
    contextTokens: 1000,
    reasoningEffort: 'low',
    fallbacks: [{ ...fallback, timeoutMs: 600_000, idleTimeoutMs: 600_000, retries: 0 }],
  });
  return { model, spare };
}

test('a model never turns to its fallbacks by itself', async (context) => {
  const { model, spare } = await failingModel(context);
  await expect(complete(model)).rejects.toMatchObject({ kind: 'unavailable' });
  expect(spare.requests).toEqual([]);
});

test("the budget and the journal keep a model's facts, and cover its fallbacks", async (context) => {
  const { model, spare } = await failingModel(context);
  const budget = new Budget({ usd: 1 }, await readSpending(folderWith({})));
  const guarded = budget.guard(model, 'agent');
  const wrapped = withReplyCache(guarded, folderWith({}));
  expect(wrapped).toMatchObject({
    name: 'test-model',
    contextTokens: 1000,
    reasoningEffort: 'low',
    fallbacks: [{ name: 'spare', contextTokens: 500 }],
  });

  const reply = await complete(wrapped.fallbacks[0]);
  expect(reply.message.content).toBe('Spare.');
  expect(await complete(wrapped.fallbacks[0])).toEqual(reply);
  expect(spare.requests).toHaveLength(1);

  budget.record({ type: 'usage', role: 'agent', usage: { ...NO_USAGE, cost_usd: 2 } });
  await expect(complete(guarded.fallbacks[0])).rejects.toBeInstanceOf(BudgetSpent);
});
