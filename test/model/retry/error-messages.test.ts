import { expect, test } from 'vitest';
import { fatalErrorFor } from '../../../src/model/retry/error-messages.js';
import { endpointOf } from '../../../src/model/transport/endpoint.js';
import { ServerError } from '../../../src/model/transport/errors.js';

const BASE = { name: 'm', api: 'chat', baseUrl: 'http://localhost/v1' };
const TUNED = { ...BASE, apiKey: 'key', reasoningEffort: 'high', temperature: 0, maxOutputTokens: 99_999 };

function outcome(status, body, settings = TUNED) {
  const error = fatalErrorFor(new ServerError(body, status), settings, endpointOf(settings));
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

const saying = (message, more = {}) => ({ error: { message, ...more } });

test.each([
  [400, saying('Budget has been exceeded! Current cost: 10.02, Max budget: 10.0', { type: 'budget_exceeded' })],
  [422, saying('No', { type: 'budget_exceeded' })],
  [401, saying('ExceededBudget: User=a over budget. Spend=2, Budget=1', { type: 'auth_error' })],
  [429, saying('No deployments available - crossed budget: Exceeded budget for provider openai: 2 >= 1')],
  [500, saying('Session budget exceeded for session s1')],
  [403, saying('Forbidden', { metadata: { limit_source: 'openrouter_workspace_budget' } })],
  [400, saying('Monthly token budget exceeded for this key')],
  [429, saying('The token budget for team search is exhausted')],
  [400, saying('You have exceeded your daily token budget')],
  [403, saying('Key limit exceeded (total limit)')],
  [412, saying('API Key Usage Limit Exceeded')],
  [403, saying('No', { code: 'insufficient_user_quota' })],
  [429, saying('Your team has either used all available credits or reached its monthly spending limit.')],
  [429, saying('Your project has exceeded its monthly spending cap.')],
  [402, saying('This request requires more credits, or fewer max_tokens.')],
  [undefined, saying('Budget has been exceeded!')],
])('%s %j stops the run until there is money', (status, body) => {
  expect(outcome(status, body)).toMatch(/^InfrastructureError.*run the same command again/);
});

test.each([
  [400, saying('The response was filtered', { code: 'content_filter', param: 'prompt' })],
  [400, saying('No', { innererror: { code: 'ResponsibleAIPolicyViolation' } })],
  [400, saying('Invalid prompt: it may violate our usage policy.', { code: 'invalid_prompt' })],
  [undefined, saying('No', { code: 'bio_policy' })],
  [403, saying('Forbidden', { code: 403, metadata: { reasons: ['violence'], flagged_input: 'Kill it.' } })],
  [403, saying('Forbidden', { metadata: { error_type: 'content_policy_violation' } })],
  [400, saying('Output blocked by content filtering policy')],
  [500, saying('litellm.ContentPolicyViolationError: no')],
  [400, saying('Input data may contain inappropriate content.', { code: 'data_inspection_failed' })],
])('%s %j is a refusal of the content', (status, body) => {
  expect(outcome(status, body)).toMatch(/^refused/);
});

test.each([
  [400, 'Range of input length should be [1, 129024]'],
  [400, 'Prompt exceeds max length'],
  [400, 'Input length 140000 exceeds the maximum allowed input length of 131040 tokens.'],
  [400, 'prompt token count of 140000 exceeds the limit of 128000'],
  [400, 'Input tokens exceed the configured limit of 272000 tokens.'],
  [400, 'Prompt has 9000 tokens, but the configured context size is 8192 tokens'],
  [400, 'too many tokens: total number of tokens in the prompt cannot exceed 4081'],
  [400, 'invalid params, context window exceeds limit'],
  [400, 'litellm.ContextWindowExceededError: no'],
  [422, 'Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096'],
  [400, 'Prompt 超长'],
  [429, 'Request too large for m on tokens per min (TPM): Limit 30000, Requested 36055.'],
])('%s "%s" is an overflow', (status, message) => {
  expect(outcome(status, saying(message))).toMatch(/^context_length/);
});

test.each([
  [
    402,
    saying('No', { metadata: { reason: 'in_flight_budget_exhausted', limit_source: 'openrouter_in_flight_budget' } }),
    /^retry/,
  ],
  [402, saying('This request would exceed your available credits given your current in-flight requests.'), /^retry/],
  [429, saying('Too many tokens, please wait before trying again.'), /^retry/],
  [500, saying('Rate limit: input tokens per minute exceeded'), /^retry/],
  [500, saying('The contents are not filtered', { code: 'content_filter_error' }), /^retry/],
  [400, saying('The token budget is exceeded'), /^rejected/],
  [429, saying('Token budget exceeded for this key: 1000 per minute'), /^retry/],
  [400, saying('The thinking budget is exceeded'), /^rejected/],
  [400, saying('Invalid Responses API request', { code: 'invalid_prompt' }), /^rejected/],
  [
    400,
    saying('To use function tools, use /v1/responses or set reasoning_effort'),
    /^InputError.*model\.api to responses/,
  ],
])('%s %j only looks like one of those', (status, body, expected) => {
  expect(outcome(status, body)).toMatch(expected);
});
