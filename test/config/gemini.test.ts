import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { modelSettings } from '../../src/config/models/models.js';
import { configOf } from './fixtures.js';

const GOOGLE = 'https://generativelanguage.googleapis.com/v1beta';
const COMPATIBLE = `${GOOGLE}/openai/`;
const [GEMINI_API_KEY, GOOGLE_API_KEY, OPENAI_API_KEY] = ['key-of-gemini', 'key-of-google', 'key-of-openai'];
const ALL = { GEMINI_API_KEY, GOOGLE_API_KEY, OPENAI_API_KEY };
const PROXY = { GOOGLE_GEMINI_BASE_URL: 'http://proxy/' };
const api = 'gemini';

const load = (config, env) => configOf({ 'ahe.yaml': stringify(config) }, { env });

test.for([
  ["Google's, with Gemini's key first", { api }, ALL, [GOOGLE, api, GEMINI_API_KEY]],
  ["Google's, with its other key", { api }, { GOOGLE_API_KEY, OPENAI_API_KEY }, [GOOGLE, api, GOOGLE_API_KEY]],
  ["Gemini CLI's own", { api }, { ...ALL, ...PROXY }, ['http://proxy/v1beta', api, GEMINI_API_KEY]],
  ["Gemini CLI's own, with no key", { api }, { OPENAI_API_KEY, ...PROXY }, ['http://proxy/v1beta', api, undefined]],
  [
    'the same, written out',
    { api, base_url: 'http://proxy/v1' },
    { ...ALL, ...PROXY },
    ['http://proxy/v1', api, GEMINI_API_KEY],
  ],
  [
    "another, without Gemini's key",
    { api, base_url: 'http://other' },
    { GEMINI_API_KEY },
    ['http://other', api, undefined],
  ],
  ["not another program's", { api }, { ...ALL, OPENAI_BASE_URL: 'http://other/v1' }, [GOOGLE, api, GEMINI_API_KEY]],
  [
    'the only one known',
    { api },
    { OPENAI_API_KEY, OPENAI_BASE_URL: 'http://other/v1' },
    ['http://other/v1', api, OPENAI_API_KEY],
  ],
  ["OpenAI's", {}, { ...ALL, ...PROXY }, ['https://api.openai.com/v1', 'responses', OPENAI_API_KEY]],
  [
    'the compatible one',
    { base_url: COMPATIBLE },
    { OPENAI_API_KEY, GOOGLE_API_KEY },
    [COMPATIBLE, 'chat', OPENAI_API_KEY],
  ],
  [
    'the compatible one, by variable',
    {},
    { ...ALL, OPENAI_BASE_URL: COMPATIBLE },
    [COMPATIBLE, 'chat', OPENAI_API_KEY],
  ],
  ["the compatible one, with Gemini's key", { base_url: COMPATIBLE }, ALL, [COMPATIBLE, 'chat', GEMINI_API_KEY]],
])('the server is %s', async ([, model, env, expected]) => {
  const { baseUrl, api, apiKey } = modelSettings(await load({ model: { name: 'm', ...model } }, env), 'evolver');
  expect([baseUrl, api, apiKey]).toEqual(expected);
});

test.for([
  [undefined, [api, GEMINI_API_KEY]],
  ['http://proxy/v1', [api, GEMINI_API_KEY]],
  ['http://other', [api, undefined]],
  ['http://other/v1', ['chat', undefined]],
])('beside Gemini CLI at %s, the Evolve Agent has the protocol and key %j', async ([base_url, expected]) => {
  const config = await load({ agent: 'gemini-cli', model: { name: 'm', base_url } }, { GEMINI_API_KEY, ...PROXY });
  const { api, apiKey } = modelSettings(config, 'evolver');
  expect([api, apiKey]).toEqual(expected);
});

test("Google gets neither OpenAI's key nor a proxy's", async () => {
  const model = { name: 'm', api };
  const alone = await load({ model }, { OPENAI_API_KEY });
  expect(() => modelSettings(alone, 'agent')).toThrow('Set GEMINI_API_KEY');
  const beside = await load({ model, evolver: { model: { base_url: GOOGLE, api } } }, { ...ALL, ...PROXY });
  expect(() => modelSettings(beside, 'evolver')).toThrow('Set evolver.model.api_key');
});

test("Gemini CLI's headers go to its own server, and they and its keys are secrets", async () => {
  const env = { ...ALL, ...PROXY, GEMINI_CLI_CUSTOM_HEADERS: 'X-Token: token-0123456789, X-Teams: a,b' };
  const config = await load({ model: { name: 'm', api }, debugger: { model: { base_url: 'http://other', api } } }, env);
  expect(modelSettings(config, 'agent').headers).toEqual({ 'x-token': 'token-0123456789', 'x-teams': 'a,b' });
  const { headers, apiKey } = modelSettings(config, 'debugger');
  expect([headers, apiKey]).toEqual([undefined, undefined]);
  expect(config.secrets).toEqual(expect.arrayContaining([GEMINI_API_KEY, GOOGLE_API_KEY, 'token-0123456789']));
});
