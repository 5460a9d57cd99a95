import { describe, expect, test } from 'vitest';
import { runAssistant } from '../../src/agent/assistant.js';
import { searchTexts } from '../../src/agent/search.js';
import { hostTool, Refusal } from '../../src/agent/tools.js';
import { ModelError } from '../../src/model/model.js';
import { InfrastructureError } from '../../src/support/errors.js';
import { NEVER } from '../sandbox/fixtures.js';
import { call, type Script, say, scriptedModel } from './fixtures.js';

async function assist(script: Script, maxSteps = 10) {
  let isDone = false;
  const submit = hostTool<{ good?: boolean }>(
    { name: 'submit', description: 'Hands in the work.', inputSchema: { type: 'object' } },
    ({ good }) => {
      if (!good) throw new Refusal('Do better.');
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
      tools: [submit],
      closingTool: 'submit',
      isDone: () => isDone,
      reminder: () => 'Call submit.',
    },
    { model, maxSteps, emit() {}, signal: NEVER },
  );
  const heard = model.requests.map(({ messages }) => messages.at(-1).content);
  return { shortfall, heard };
}

describe("one of ahe's own agents", () => {
  test('reads a refusal, tries again, and ends through its tool', async () => {
    const outcome = await assist([call('submit'), call('submit', { good: true })]);
    expect(outcome).toEqual({ shortfall: undefined, heard: ['Begin.', 'Do better.'] });
  });

  test('is reminded once when it stops early', async () => {
    expect((await assist([say('Bye.'), say('Bye.')])).heard).toEqual(['Begin.', 'Call submit.']);
  });

  test('is told to wrap up before its steps run out', async () => {
    const { shortfall, heard } = await assist(Array(5).fill(call('submit')), 5);
    expect(heard[2]).toMatch(/^You have 3 replies left.*`submit`/);
    expect(shortfall).toBe('used all 5 steps');
  });

  test('falls short when its request is rejected, and stops the run in an outage', async () => {
    const failing = (kind) => [() => Promise.reject(new ModelError(kind, 'no'))];
    expect((await assist(failing('rejected'))).shortfall).toBe('no');
    await expect(assist(failing('unavailable'))).rejects.toBeInstanceOf(InfrastructureError);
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
    expect(() => search('(', '')).toThrow(Refusal);
    expect(() => search('(a+)+b', 'a'.repeat(80))).toThrow(/takes too long/);
  });
});
