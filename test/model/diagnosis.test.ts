import { expect, test } from 'vitest';
import { diagnose } from '../../src/model/diagnosis.js';
import { endpointOf } from '../../src/model/endpoint.js';
import { Refusal } from '../../src/model/fault.js';

const BASE = { name: 'm', api: 'chat', baseUrl: 'http://localhost/v1' };
const TUNED = { ...BASE, apiKey: 'key', reasoningEffort: 'high', temperature: 0, maxOutputTokens: 99_999 };

function outcome(status, body, settings = TUNED) {
  const error = diagnose(new Refusal(body, status), settings, endpointOf(settings));
  return error ? `${error.kind ?? error.constructor.name}: ${error.message}` : 'retry';
}

test.each([
  [403, 'Forbidden', /^InputError.*refused the API key/],
  [400, [{ error: { message: 'API key not valid. Please pass a valid API key.' } }], /^InputError.*model\.api_key/],
  [402, { error: { message: 'Pay first' } }, /^InfrastructureError/],
  [400, { error: { message: 'Your credit balance is too low' } }, /^InfrastructureError/],
  [429, [{ error: { message: 'You exceeded your current quota', status: 'RESOURCE_EXHAUSTED' } }], /^retry/],
  [429, { error: { message: 'Rate limit reached. Reduce the length of the prompt.' } }, /^retry/],
  [404, { object: 'error', message: 'The model `m` does not exist.' }, /^InputError.*does not know the model/],
  [404, { error: 'model "m" not found, try pulling it first' }, /^InputError.*does not know the model/],
  [400, { error: { message: 'Model Not Exist' } }, /^InputError.*does not know the model/],
  [400, { error: { message: 'm is not a valid model ID' } }, /^InputError.*does not know the model/],
  [400, { error: { message: 'library/m does not support tools' } }, /^InputError.*cannot call tools/],
  [400, { message: '"auto" tool choice requires --enable-auto-tool-choice' }, /^InputError.*cannot call tools/],
  [500, { error: { message: 'tools param requires --jinja flag' } }, /^InputError.*cannot call tools/],
  [404, { error: { message: 'No endpoints found that support tool use.' } }, /^InputError.*cannot call tools/],
  [400, { error: { message: 'Unsupported value', param: 'reasoning.effort' } }, /^InputError.*model\.reasoning_effort/],
  [400, { error: 'Function tools with reasoning_effort are not supported' }, /^InputError.*model\.reasoning_effort/],
  [422, { detail: [{ loc: ['body', 'temperature'], msg: 'Too low' }] }, /^InputError.*model\.temperature: 0/],
  [400, { error: { message: 'max_tokens is too large: 99999' } }, /^InputError.*model\.max_output_tokens/],
  [400, { message: "max_tokens is too large. This model's maximum context length is 8192" }, /^context_length/],
  [500, { error: { message: 'the request exceeds the available context size' } }, /^context_length/],
  [400, { error: 'Context size has been exceeded' }, /^context_length/],
  [400, { error: { message: 'Provider returned error', metadata: { raw: 'prompt is too long' } } }, /^context_length/],
  [400, { error: { message: 'The input token count (9) exceeds the maximum number' } }, /^context_length/],
  [413, '<html>Request Entity Too Large</html>', /^context_length/],
  [400, { message: "[{'msg': 'Bad role', 'input': 'temperature: model not found'}]" }, /^rejected/],
  [500, { error: { message: 'Failed to parse input at pos 3: the model was not found' } }, /^retry/],
  [400, undefined, /^rejected.*no details/],
  [undefined, { error: { code: 429, message: 'Slow down' } }, /^retry/],
  [undefined, { error: { code: '402', message: 'Pay first' } }, /^InfrastructureError/],
])('%s %j', (status, body, expected) => {
  expect(outcome(status, body)).toMatch(expected);
});

test('a setting or key that was not sent is not blamed', () => {
  expect(outcome(400, { error: 'Bad temperature' }, BASE)).toMatch(/^rejected/);
  expect(outcome(401, '', BASE)).toMatch(/needs an API key/);
});
