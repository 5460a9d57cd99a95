import { expect, test } from 'vitest';
import { ModelError } from '../../../src/model/model.js';
import { say, scriptedModel, shell, useTrials, withMiddleware } from '../fixtures.js';

const { trial } = useTrials();
const outage = new ModelError('unavailable', 'Down.', 503);
const failing = () => Promise.reject(outage);
const wrapping = (body: string) =>
  withMiddleware({ m: `export default { async wrapModelCall(request, next, ctx) { ${body} } };` });
const withSpare = (script, name = 'spare') => ({
  ...scriptedModel(script),
  fallbacks: [{ ...scriptedModel([say('Spare here.')]), name }],
});
const FAIL_OVER =
  'return next(request).catch((error) => { ctx.log(error.code, error.status); return next(request, { fallback: 1 }); });';

test('an effort goes with the request, and the trace shows each change of it', async () => {
  const workspace = wrapping("return next(request, { effort: ctx.step < 2 ? 'high' : 'low' });");
  const { requests, interventions } = await trial(workspace, [shell('true'), shell('true')]);
  expect(requests.map(({ effort }) => effort)).toEqual(['high', 'high', 'low']);
  expect(interventions).toEqual(['m asked for high reasoning effort', 'm asked for low reasoning effort']);
});

test('a fallback answers after a failure, and the trace names it', async () => {
  const { steps, logged, recorder, interventions } = await trial(wrapping(FAIL_OVER), [], {
    model: withSpare([failing]),
  });
  expect(steps.at(-1)).toMatchObject({ message: 'Spare here.', model_name: 'spare' });
  expect([logged, interventions]).toEqual([['unavailable 503'], ['m sent the request to fallback model 1']]);
  expect([...recorder.otherModels]).toEqual(['spare']);
});

test('the same model at another address is no other model', async () => {
  const { recorder, steps } = await trial(wrapping(FAIL_OVER), [], { model: withSpare([failing], 'scripted') });
  expect([steps.at(-1).message, recorder.otherModels.size]).toEqual(['Spare here.', 0]);
});

test('a harness cannot pick a fallback while the model works', async () => {
  const model = withSpare([]);
  const { ending } = await trial(wrapping('return next(request, { fallback: 1 });'), [], { model });
  expect(ending).toMatchObject({ kind: 'harness_crash', detail: expect.stringContaining('The model is fixed') });
  expect(model.fallbacks[0].requests).toEqual([]);
});

test.for([
  "return next(request).catch(() => ({ role: 'assistant', content: 'Done.', toolCalls: [] }));",
  "return next(request).catch(() => { throw new Error('mine'); });",
  FAIL_OVER,
])('an outage is never turned into an ending: %s', async (body) => {
  await expect(trial(wrapping(body), [failing])).rejects.toBe(outage);
});

test("the history's size follows the server's count, and what has come since", async () => {
  const workspace = withMiddleware({
    m: 'export default { beforeModel: (ctx) => ctx.log(JSON.stringify(ctx.model)) };',
  });
  const played = scriptedModel([shell('seq 1000 1799')]);
  const complete = async (request, options) => ({
    ...(await played.complete(request, options)),
    contextTokens: 50_000,
  });
  const { logged } = await trial(workspace, [], { model: { name: 'scripted', contextTokens: 64_000, complete } });
  const [first, second] = logged.map((line) => JSON.parse(line));
  expect(first).toEqual({
    contextTokens: 64_000,
    effort: null,
    fallbacks: 0,
    historyTokens: expect.closeTo(200, -2.5),
  });
  expect(second.historyTokens).toBeCloseTo(51_000, -2);
});
