import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { modelSettings } from '../../src/config/models/models.js';
import { requirePrices } from '../../src/run/preflight/preflight.js';
import type { Role } from '../../src/support/events.js';
import { configOf } from './fixtures.js';

const OPENAI = 'https://api.openai.com/v1';
const ANTHROPIC = 'https://api.anthropic.com/v1';
const KEYS = { OPENAI_API_KEY: 'key-of-openai', ANTHROPIC_API_KEY: 'key-of-anthropic' };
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

async function settingsOf(config: object, role: Role = 'agent', env = {}) {
  return modelSettings(await configOf({ 'ahe.yaml': stringify(config) }, { env }), role);
}
const evolverWith = (model: object) => settingsOf({ model: MAIN, evolver: { model } }, 'evolver');

describe("a model's settings", () => {
  it("default to the responses API at OpenAI's address", async () => {
    expect(await settingsOf({ model: { name: 'm', api_key: ' key\n' } })).toEqual({
      name: 'm',
      baseUrl: OPENAI,
      apiKey: 'key',
      api: 'responses',
      sendsCacheKey: true,
      timeoutMs: 1_200_000,
      idleTimeoutMs: 300_000,
      retries: 6,
      outageWaitMs: 3_600_000,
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
      outageWaitMs: 3_600_000,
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

describe("a vendor's key in the environment", () => {
  it.each([
    [{}, OPENAI, 'responses', 'key-of-openai'],
    [{ api: 'anthropic' }, ANTHROPIC, 'anthropic', 'key-of-anthropic'],
    [{ base_url: 'https://api.anthropic.com/' }, ANTHROPIC, 'anthropic', 'key-of-anthropic'],
    [{ base_url: ANTHROPIC, api: 'chat' }, ANTHROPIC, 'chat', 'key-of-anthropic'],
    [{ base_url: ANTHROPIC, api_key: 'own' }, ANTHROPIC, 'anthropic', 'own'],
    [{ base_url: OPENAI, api: 'anthropic' }, OPENAI, 'anthropic', 'key-of-openai'],
  ])('for %j goes to %s over %s as %s', async (model, baseUrl, api, apiKey) => {
    expect(await settingsOf({ model: { name: 'm', ...model } }, 'agent', KEYS)).toMatchObject({ baseUrl, api, apiKey });
  });

  it("is not inherited by a model at the other vendor's address", async () => {
    const config = (main, own) => ({ model: { name: 'm', ...main }, evolver: { model: own } });
    const evolver = await settingsOf(config({}, { api: 'anthropic' }), 'evolver', KEYS);
    expect(evolver).toMatchObject({ baseUrl: ANTHROPIC, apiKey: 'key-of-anthropic' });
    await expect(settingsOf(config({ api: 'anthropic' }, { api: 'chat' }), 'evolver', KEYS)).rejects.toThrow(
      'Set evolver.model.api_key',
    );
  });

  it("never stands in for the other's, and Anthropic's goes to no other server", async () => {
    const { OPENAI_API_KEY, ANTHROPIC_API_KEY } = KEYS;
    const main = (model, env) => settingsOf({ model: { name: 'm', ...model } }, 'agent', env);
    await expect(main({ api: 'anthropic' }, { OPENAI_API_KEY })).rejects.toThrow('Set ANTHROPIC_API_KEY');
    await expect(main({}, { ANTHROPIC_API_KEY })).rejects.toThrow('Set OPENAI_API_KEY');
    expect((await main({ api: 'anthropic', base_url: 'http://box/v1' }, { ANTHROPIC_API_KEY })).apiKey).toBeUndefined();
  });
});

describe('fallbacks', () => {
  const model = { ...MAIN, images: false, fallbacks: ['small', { base_url: 'http://two/v1', api_key: 'second-key' }] };

  it('inherit like the other models', async () => {
    const { fallbacks } = await settingsOf({ model });
    expect(fallbacks).toMatchObject([
      { name: 'small', baseUrl: MAIN.base_url, apiKey: 'key', price: undefined, images: undefined, timeoutMs: 5000 },
      { name: 'main', baseUrl: 'http://two/v1', apiKey: 'second-key', api: 'chat', contextTokens: 100, images: false },
    ]);
  });

  it("serve a role with the main model, and one with another model has only its own, on that model's server", async () => {
    const evolver = (own) => settingsOf({ model, evolver: { model: own } }, 'evolver');
    expect((await evolver({ retries: 1 })).fallbacks).toHaveLength(2);
    expect((await evolver({ name: 'big' })).fallbacks).toBeUndefined();
    expect((await evolver({ base_url: 'http://three/v1', fallbacks: ['tiny'] })).fallbacks).toMatchObject([
      { name: 'tiny', baseUrl: 'http://three/v1', apiKey: undefined },
    ]);
  });

  it('have secret keys, and need prices under a budget in dollars', async () => {
    const config = await configOf({ 'ahe.yaml': stringify({ model }) }, { env: KEYS });
    expect(config.secrets).toEqual(['second-key', 'key-of-openai', 'key-of-anthropic']);
    expect(() => requirePrices(config, { usd: 1 }, ['evolver'])).toThrow('Set model.fallbacks[0].price');
  });

  it('cannot have fallbacks', async () => {
    await expect(settingsOf({ model: { ...MAIN, fallbacks: [{ fallbacks: ['x'] }] } })).rejects.toThrow(
      /ahe\.yaml.*fallbacks/,
    );
  });
});

describe('headers', () => {
  const LINES = 'X-Team: team-0123456789\r\nno colon\nX-Url: http://a:1';
  const PARSED = { 'x-team': 'team-0123456789', 'x-url': 'http://a:1' };
  const PROXY = {
    ANTHROPIC_BASE_URL: 'http://proxy',
    ANTHROPIC_AUTH_TOKEN: 'token-of-proxy',
    ANTHROPIC_CUSTOM_HEADERS: LINES,
  };

  it('stay with their own server, and are secrets unless they are a plain word', async () => {
    const headers = { 'X-Proxy': 'Bearer proxy-0123456789', 'X-Stage': 'production', 'X-Pass': 'swordfish' };
    const yaml = {
      model: { ...MAIN, headers },
      debugger: { model: 'other' },
      evolver: { model: { base_url: 'http://two' } },
    };
    const config = await configOf({ 'ahe.yaml': stringify(yaml) });
    expect(modelSettings(config, 'debugger').headers).toMatchObject({ 'x-proxy': 'Bearer proxy-0123456789' });
    expect(modelSettings(config, 'evolver').headers).toBeUndefined();
    expect(config.secrets).toEqual(['proxy-0123456789', 'swordfish']);
  });

  it.each([
    [
      'Claude Code at ANTHROPIC_BASE_URL',
      { agent: 'claude-code', model: 'm' },
      PROXY,
      { headers: PARSED, apiKey: 'token-of-proxy', isBearerKey: true },
    ],
    ['Anthropic', { model: { name: 'm', api: 'anthropic' } }, { ANTHROPIC_CUSTOM_HEADERS: LINES }, { headers: PARSED }],
    [
      "the main model's server",
      { model: { ...MAIN, api: 'anthropic', headers: { 'X-Url': 'own' } } },
      { ANTHROPIC_CUSTOM_HEADERS: LINES },
      { headers: { ...PARSED, 'x-url': 'own' } },
    ],
  ])("in Anthropic's variables go to %s", async (_, config, env, expected) => {
    expect(await settingsOf(config, 'agent', { ...KEYS, ...env })).toMatchObject(expected);
  });

  it("in Anthropic's variables go to no other server, and are secrets all the same", async () => {
    const config = await configOf(
      { 'ahe.yaml': stringify({ model: { name: 'm', api: 'anthropic' } }) },
      { env: { ...KEYS, ...PROXY } },
    );
    const { headers, apiKey } = modelSettings(config, 'agent');
    expect([headers, apiKey]).toEqual([undefined, KEYS.ANTHROPIC_API_KEY]);
    expect(config.secrets).toEqual(expect.arrayContaining(['token-of-proxy', 'team-0123456789']));
    expect((await settingsOf({ model: MAIN }, 'agent', { ANTHROPIC_CUSTOM_HEADERS: LINES })).headers).toBeUndefined();
  });

  it.each([
    [{ 'a b': 'c' }, 'name is not valid'],
    [{ a: 'b\nc' }, 'In model.headers, a has a line break'],
    [{ 'Content-Length': '1' }, 'sets content-length, which ahe sets itself'],
  ])('such as %j are refused', async (headers, message) => {
    await expect(settingsOf({ model: { ...MAIN, headers } })).rejects.toThrow(message);
  });
});

it('a price may have tiers', async () => {
  const price = {
    input: 3,
    output: 15,
    tiers: [{ above_tokens: 200_000, input: 6, cache_write_1h: 12, output: 22.5 }],
  };
  const { tiers } = (await settingsOf({ model: { ...MAIN, price } })).price;
  expect(tiers).toEqual([{ aboveTokens: 200_000, input: 6, cacheWriteHour: 12, output: 22.5 }]);
});
