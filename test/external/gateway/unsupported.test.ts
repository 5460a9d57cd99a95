import { expect, test } from 'vitest';
import { endingOfProcess } from '../../../src/external/outcome.js';
import { ModelError } from '../../../src/model/model.js';
import { InputError } from '../../../src/support/errors.js';
import { stream } from '../../model/server.js';
import { chatWire } from '../../model/wires.js';
import { openServed, question } from './trial.js';

const done = stream(chatWire.events({ text: 'Done.' }));
const NO_KEY = { headers: { authorization: '' } };

function ending(modelFailure, exitCode = 0, more = {}) {
  const exit = { exitCode, stdout: '', stderr: '' };
  return endingOfProcess({ name: 'command', command: 'x' }, { exit, modelFailure, calledModel: false, ...more });
}

test.for([
  ['/v1beta1/publishers/google/models/m:streamGenerateContent?alt=sse', 404, "speaks Vertex AI's API"],
  ['/v1internal:generateContent', 404, "speaks Gemini Code Assist's API"],
  ['/v1beta/interactions', 404, "speaks Gemini's Interactions API"],
  ['/v1beta/models/m:generateContent', 401, "not this trial's token"],
  ['/model/us.anthropic.m/converse-stream', 404, "speaks Bedrock's API"],
  ['/v1/api/chat', 404, "speaks Ollama's API"],
  ['/v2/chat', 404, 'turned away its POST /v2/chat: The gateway serves'],
  ['/v1/v1/messages', 404, 'turned away its POST /v1/v1/messages'],
  ['/v1/chat/completions', 401, "not this trial's token"],
])('an agent that only calls %s is set up wrongly', async ([path, status, cause], context) => {
  const { call, gateway } = await openServed(context, []);
  expect((await call(path, {}, NO_KEY)).status).toBe(status);
  expect(() => ending(gateway.lastFailure)).toThrow(InputError);
  expect(gateway.lastFailure.message).toContain(cause);
  expect(gateway.lastFailure.message).toContain('$OPENAI_BASE_URL');
});

test('an agent that tries another protocol, before or after one that works, is not', async (context) => {
  const { call, gateway } = await openServed(context, [done]);
  for (const path of ['/api/chat', chatWire.path, '/api/chat']) await call(path, question(chatWire));
  expect([gateway.lastFailure, gateway.halted.aborted]).toEqual([undefined, false]);
});

test('a look at what the server has counts only if the agent then fails, and telemetry never', async (context) => {
  const { call, url, gateway } = await openServed(context, []);
  await call('/api/event_logging/batch', {});
  expect(gateway.lastFailure).toBeUndefined();
  await fetch(`${url}/api/tags`);
  expect(ending(gateway.lastFailure)).toEqual({ kind: 'finished' });
  expect(() => ending(gateway.lastFailure, 1)).toThrow("Ollama's API");
});

test('the token may come in any usual header, or in the query', async (context) => {
  const { call, gateway } = await openServed(context, [done]);
  for (const name of ['api-key', 'x-goog-api-key']) {
    const headers = { ...NO_KEY.headers, [name]: gateway.token };
    expect((await call(chatWire.path, question(chatWire), { headers })).status).toBe(200);
  }
  expect((await call(`${chatWire.path}?key=${gateway.token}`, question(chatWire), NO_KEY)).status).toBe(200);
});

test.for(['refused', 'no_reply', 'context_length'])(
  'an agent whose last call was %s ends so, with any code',
  (kind) => {
    const failure = new ModelError(kind, 'Why.');
    const endings = [ending(failure, 0), ending(failure, 1), ending(undefined, 137, { stoppedBy: failure })];
    expect(endings).toEqual(Array(3).fill({ kind, detail: 'Why.' }));
  },
);
