import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { modelSettings } from '../../src/config/models.js';
import type { Role } from '../../src/support/events.js';
import { configOf } from './fixtures.js';

const OPENAI = 'https://api.openai.com/v1';
const MAIN = {
  name: 'main',
  base_url: 'http://one/v1',
  api_key: 'key',
  api: 'responses',
  reasoning_effort: 'low',
  temperature: 0,
  max_output_tokens: 10,
  context_tokens: 100,
  timeout_sec: 5,
  price: { input: 1, cached_input: 0.5, cache_write: 2, output: 3 },
};

async function settingsOf(config: object, role: Role = 'agent') {
  return modelSettings(await configOf({ 'ahe.yaml': stringify(config) }), role);
}
const evolverWith = (model: object) => settingsOf({ model: MAIN, evolver: { model } }, 'evolver');

describe("a model's settings", () => {
  it("default to the responses API at OpenAI's address", async () => {
    expect(await settingsOf({ model: { name: 'm', api_key: ' key\n' } })).toEqual({
      name: 'm',
      baseUrl: OPENAI,
      apiKey: 'key',
      api: 'responses',
      timeoutMs: 1_200_000,
      idleTimeoutMs: 300_000,
      retries: 6,
    });
  });

  it('default to the chat API, and need no key, elsewhere', async () => {
    const settings = await settingsOf({ model: { name: 'm', base_url: 'http://box/v1' } });
    expect(settings).toMatchObject({ api: 'chat', apiKey: undefined });
  });

  it.each([
    [{}, 'No model is named. Pass --model NAME'],
    [{ name: 'm' }, 'Set OPENAI_API_KEY'],
    [{ name: 'm', base_url: 'localhost:8000/v1' }, /not a web address.*--base-url.*OPENAI_BASE_URL/],
  ])('of %j are refused with what to set', async (model, message) => {
    await expect(settingsOf({ model })).rejects.toThrow(message);
  });
});

describe("a role's model", () => {
  it('is the main one unless it has its own', async () => {
    const config = { model: MAIN, evolver: { model: 'other' } };
    const main = await settingsOf(config);
    expect(main).toMatchObject({ temperature: 0, price: { input: 1, cachedInput: 0.5, cacheWrite: 2, output: 3 } });
    expect(await settingsOf(config, 'debugger')).toEqual(main);
  });

  it("inherits the server, and not another model's price or tuning", async () => {
    expect(await evolverWith({ name: 'other' })).toEqual({
      name: 'other',
      baseUrl: MAIN.base_url,
      apiKey: 'key',
      api: 'responses',
      timeoutMs: 5000,
      idleTimeoutMs: 300_000,
      retries: 6,
    });
  });

  it('never takes the main key to another server', async () => {
    expect(await evolverWith({ base_url: 'http://two/v1' })).toMatchObject({ apiKey: undefined, api: 'chat' });
    expect(await evolverWith({ base_url: 'http://one/v1/' })).toMatchObject({ apiKey: 'key', api: 'responses' });
  });

  it('asks for its own key, where a variable alone would not help', async () => {
    await expect(evolverWith({ base_url: OPENAI })).rejects.toThrow('Set evolver.model.api_key');
  });
});
