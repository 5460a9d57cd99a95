import { expect, test } from 'vitest';
import { call, INSTRUCTION, say, shell, useTrials } from '../agent/fixtures.js';
import { failure, modelWith, withStock } from './fixtures.js';

const { trial } = useTrials();
const print = (chars: number) => shell(`printf %${chars}s | tr ' ' x`);
const sizeOf = ({ messages }) => JSON.stringify(messages).length;
const isSummary = ({ tools }) => tools.length === 0;

/** Plays `turns` on a model that refuses a request of more than `most` characters, and answers side questions. */
async function play(
  params,
  turns,
  { most = Number.POSITIVE_INFINITY, summary = () => say('NOTES'), ...settings } = {},
) {
  const left = [...turns];
  const answer = (request) => {
    if (sizeOf(request) > most) return failure('context_length', 400)();
    return isSummary(request) ? summary() : (left.shift() ?? say('Done.'));
  };
  const model = modelWith(settings, Array(100).fill(answer));
  const done = await trial(withStock('context-compaction', params), [], { model });
  const requests = model.requests.filter((request) => !isSummary(request));
  for (const { messages } of requests) {
    expect(messages[0].content).toBe(INSTRUCTION);
    const results = messages.flatMap((message) => message.toolCallId ?? []);
    expect(results).toEqual(messages.flatMap((message) => message.toolCalls ?? []).map(({ id }) => id));
  }
  const last = requests.at(-1).messages.map(({ content }) => content);
  return { ...done, requests, last, summaries: model.requests.filter(isSummary) };
}

test('clears old results at the threshold, seldom, and keeps the last turns', async () => {
  const { requests, last, summaries, interventions } = await play({}, Array(24).fill(print(4000)), {
    contextTokens: 16_000,
  });
  expect(Math.max(...requests.map(sizeOf))).toBeLessThan(16_000 * 4 * 0.8);
  expect(last[2]).toContain('cleared');
  expect([-1, -3, -5].map((index) => last.at(index).length > 4000)).toEqual([true, true, true]);
  expect(summaries).toEqual([]);
  expect(interventions).toEqual(Array(2).fill(expect.stringContaining('rewrote the history')));
});

test('takes the window from its param, and does nothing with no window', async () => {
  const turns = Array(10).fill(print(4000));
  expect((await play({ context_tokens: 10_000 }, turns)).last[2]).toContain('cleared');
  expect((await play({}, turns)).interventions).toEqual([]);
});

test('clears old images', async () => {
  const turns = [shell('printf GIF89a >g'), call('read', { path: 'g' }), ...Array(10).fill(print(4000))];
  const { requests } = await play({ context_tokens: 12_000 }, turns);
  expect(requests[2].messages[4].images).toHaveLength(1);
  expect(requests.at(-1).messages[4]).toEqual({ role: 'tool', toolCallId: 'call_2', content: expect.any(String) });
});

test.each([
  ['when asked to', { strategy: 'summarize' }, print(4000)],
  ['when clearing is not enough', {}, shell(`: ${'x'.repeat(4000)}`)],
])('summarises %s', async (_name, params, turn) => {
  const { last, summaries } = await play(params, [shell('echo FACT'), ...Array(11).fill(turn)], {
    contextTokens: 12_000,
  });
  expect(last[1]).toMatch(/dropped.*\nNOTES$/);
  expect(summaries).toHaveLength(1);
  expect(summaries[0].messages[0].content).toContain('tool: FACT');
});

test('uses an excerpt when the summary fails', async () => {
  const turns = [shell('echo FACT'), ...Array(11).fill(print(4000))];
  const { last, ending } = await play({ strategy: 'summarize' }, turns, {
    contextTokens: 12_000,
    summary: failure('unavailable', 503),
  });
  expect(ending.kind).toBe('finished');
  expect(last[1]).toContain('tool: FACT');
});

test('retries a refused call at once, and the shorter history lasts', async () => {
  const { requests, ending, results } = await play({}, Array(11).fill(print(4000)), { most: 36_000 });
  expect(ending.kind).toBe('finished');
  expect(results).toHaveLength(11);
  expect(requests.filter((request) => sizeOf(request) > 36_000)).toHaveLength(1);
  expect(requests.at(-1).messages).toHaveLength(23);
});

test('cuts the newest result when that alone is too long', async () => {
  const { last, ending } = await play({}, [print(100_000)], { most: 3000 });
  expect(ending.kind).toBe('finished');
  expect(last[2]).toMatch(/^x+\n\[… cut.*exit code 0\]$/s);
});

test('ends when nothing more can be freed', async () => {
  const { ending, requests } = await play({}, [shell(`: ${'x'.repeat(9000)}`)], { most: 5000 });
  expect(ending.kind).toBe('context_length');
  expect(requests).toHaveLength(2);
});

test('does not summarise at every step when the last turns alone pass the threshold', async () => {
  const turns = [shell('echo a'), shell('echo b'), print(40_000), shell('echo c'), shell('echo d')];
  expect((await play({}, turns, { contextTokens: 10_000 })).summaries).toEqual([]);
});
