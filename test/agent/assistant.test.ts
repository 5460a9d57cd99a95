import { describe, expect, test } from 'vitest';
import { runAssistant } from '../../src/agent/assistant.js';
import { searchTexts } from '../../src/agent/tools/search.js';
import { hostTool, ToolError } from '../../src/agent/tools/tools.js';
import { pageOfText } from '../../src/evaluation/store/trace-reader.js';
import { ModelError, TruncatedPromptError } from '../../src/model/model.js';
import { withReplyCache } from '../../src/run/reply-cache.js';
import { InfrastructureError } from '../../src/support/errors.js';
import { folderWith, NEVER } from '../sandbox/fixtures.js';
import { call, type Script, say, scriptedModel } from './fixtures.js';

const read = hostTool<{ chars: number; isPaged?: boolean }>(
  { name: 'read', description: 'Reads.', inputSchema: { type: 'object' } },
  ({ chars, isPaged }) => (isPaged ? pageOfText('x'.repeat(chars)) : 'x'.repeat(chars)),
);
const failing = (kind) => [() => Promise.reject(new ModelError(kind, 'no'))];
const SUBMIT = call('submit', { good: true });

async function assist(script: Script, maxSteps = 10, equip = (model) => model) {
  let isDone = false;
  const submit = hostTool<{ good?: boolean }>(
    { name: 'submit', description: 'Hands in the work.', inputSchema: { type: 'object' } },
    ({ good }) => {
      if (!good) throw new ToolError('Do better.');
      isDone = true;
      return 'Accepted.';
    },
  );
  const model = scriptedModel(script);
  const { shortfall } = await runAssistant(
    {
      role: 'debugger',
      system: 'Find the fault.',
      instruction: 'Begin.',
      tools: [read, submit],
      closingTool: 'submit',
      isDone: () => isDone,
      reminder: () => 'Call submit.',
    },
    { model: equip(model), maxSteps, emit() {}, signal: NEVER },
  );
  const heard = model.requests.map(({ messages }) => messages.at(-1).content);
  return { shortfall, heard, requests: model.requests };
}

describe("one of ahe's own agents", () => {
  test('reads a refusal, tries again, and ends through its tool', async () => {
    const outcome = await assist([call('submit'), call('submit', { good: true })]);
    expect(outcome).toMatchObject({ shortfall: undefined, heard: ['Begin.', 'Do better.'] });
  });

  test('is reminded once when it stops early', async () => {
    expect((await assist([say('Bye.'), say('Bye.')])).heard).toEqual(['Begin.', 'Call submit.']);
  });

  test('is told to wrap up before its steps run out', async () => {
    const { shortfall, heard } = await assist(Array(5).fill(call('submit')), 5);
    expect(heard[2]).toMatch(/^You have 3 replies left.*`submit`/);
    expect(shortfall).toBe('used all 5 model calls');
  });

  test('falls short when its request is rejected, and stops the run in an outage', async () => {
    expect((await assist(failing('rejected'))).shortfall).toBe('no');
    await expect(assist(failing('unavailable'))).rejects.toBeInstanceOf(InfrastructureError);
  });

  test('stops the run when a later prompt is cut, and resumes from there', async () => {
    const dir = folderWith();
    const equip = (model) => withReplyCache(model, dir);
    const cut = () => Promise.reject(new TruncatedPromptError('It was cut.'));
    await expect(assist([call('submit'), cut], 10, equip)).rejects.toBeInstanceOf(InfrastructureError);
    expect(await assist([SUBMIT], 10, equip)).toMatchObject({ shortfall: undefined, heard: ['Do better.'] });
  });

  test('asks again on a resume for an opening reply that was unfinished', async () => {
    const dir = folderWith();
    const silent = (model) => ({
      ...model,
      complete: async (...args) => ({ ...(await model.complete(...args)), stop: 'unfinished' }),
    });
    await expect(assist([say('')], 10, (model) => withReplyCache(silent(model), dir))).rejects.toThrow('not answering');
    expect((await assist([SUBMIT], 10, (model) => withReplyCache(model, dir))).heard).toEqual(['Begin.']);
  });
});

describe("the stock middleware of ahe's own agents", () => {
  const reads = Array(5).fill(call('read', { chars: 8000 }));
  const clearedIn = ({ messages }) => messages.filter(({ content }) => content.includes('was cleared')).length;
  const withSpare = (spare) => (model) => ({ ...model, fallbacks: [{ ...spare, name: 'spare' }] });

  test('cuts a long result, and leaves a whole page alone', async () => {
    const { heard } = await assist([call('read', { chars: 50_000 }), call('read', { chars: 50_000, isPaged: true })]);
    expect(heard[1]).toMatch(/^x{9850}\n\[30300 characters left out .* Ask for a smaller part\.\]\nx{9850}$/);
    expect(heard[2]).toBe(pageOfText('x'.repeat(50_000)));
  });

  test('compacts a history that nears the window', async () => {
    const script = [...Array(4).fill(call('read', { chars: 19_000 })), ...Array(3).fill(call('read', { chars: 900 }))];
    const roomy = await assist([...script, SUBMIT], 20);
    const tight = await assist([...script, SUBMIT], 20, (model) => ({ ...model, contextTokens: 26_000 }));
    expect([roomy, tight].map(({ requests }) => clearedIn(requests.at(-1)))).toEqual([0, 3]);
  });

  test('compacts a history that the model refuses, and goes on', async () => {
    const { shortfall, requests } = await assist([...reads, ...reads, ...failing('context_length'), SUBMIT], 20);
    expect([shortfall, ...requests.slice(-2).map(clearedIn)]).toEqual([undefined, 0, 7]);
  });

  test('turns to a fallback in an outage, and still says when to wrap up', async () => {
    const spare = scriptedModel([call('submit'), SUBMIT]);
    const { shortfall } = await assist(Array(2).fill(failing('unavailable')[0]), 4, withSpare(spare));
    expect(shortfall).toBeUndefined();
    expect(spare.requests[1].messages.at(-1).content).toMatch(/^You have 2 replies left/);
  });

  test('asks nothing again on a resume, after a cut, a summary and a fallback', async () => {
    const dir = folderWith();
    const equip = (spare) => (model) => withReplyCache(withSpare(spare)({ ...model, contextTokens: 14_000 }), dir);
    const spare = scriptedModel([call('read', { chars: 50_000 })]);
    const script = [
      ...failing('unavailable'),
      { ...call('read', { chars: 9 }), content: 'Clearing results leaves this. '.repeat(400) },
      ...[9, 8000, 9000].map((chars) => call('read', { chars })),
      say('Notes.'),
      SUBMIT,
    ];
    const first = await assist(script, 20, equip(spare));
    expect(first.requests.at(-1).messages[1].content).toMatch(/^\[Earlier turns were dropped.*Notes\.$/s);
    const resumed = await assist([], 20, equip(spare));
    expect([resumed.shortfall, resumed.requests.length, spare.requests.length]).toEqual([undefined, 0, 1]);
  });
});

describe('searchTexts', () => {
  const search = (pattern: string, text: string) => searchTexts(pattern, [{ text, place: (line) => `f:${line}` }]);

  test('names each matching line, up to a bound', () => {
    expect(search('err', 'ok\nAn ERROR')).toBe('f:2: An ERROR');
    expect(search('z', 'ok')).toBe('No matches.');
    expect(search('a', 'a\n'.repeat(99))).toMatch(/f:40: a\n\[more matches: narrow the pattern\]$/);
  });

  test('refuses a pattern that is broken or endless', () => {
    expect(() => search('(', '')).toThrow(ToolError);
    expect(() => search('(a+)+b', 'a'.repeat(80))).toThrow(/takes too long/);
  });
});
