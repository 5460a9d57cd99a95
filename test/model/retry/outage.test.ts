import { afterEach, expect, test, vi } from 'vitest';
import { connectModel } from '../../../src/model/connect.js';
import { ProviderStates } from '../../../src/model/retry/provider-state.js';
import { InfrastructureError } from '../../../src/support/errors.js';
import { newWarningFilter } from '../../../src/support/warning.js';
import { openServed, question } from '../../external/gateway/trial.js';
import { answer, reset, serve, stream, TASK } from '../server.js';
import { chatWire } from '../wires.js';

const HOUR_MS = 3_600_000;
const PATIENT = { retries: 1, outageWaitMs: 2 * HOUR_MS };
const DONE = stream(chatWire.events({ text: 'Done.' }));
const DOWN = answer(500, 'Down', { 'retry-after-ms': '0' });
const isProbe = ({ tools }) => tools?.[0].function.name === 'ping';

afterEach(() => void vi.restoreAllMocks());

function skipAhead(ms: number): void {
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + ms);
}

/** A server that has answered once, and from then on gives `state.reply`. */
async function proven(context, settings = PATIENT) {
  const state = { reply: DONE };
  const served = await serve(context, 'chat', [(...args) => state.reply(...args)], settings);
  await served.ask();
  served.requests.length = 0;
  state.reply = DOWN;
  return { ...served, state };
}

test('a server that has never answered is not waited for, as its address may be wrong', async (context) => {
  const { failure, requests } = await serve(context, 'chat', [DOWN], PATIENT);
  expect(await failure()).toMatchObject({ kind: 'unavailable', message: expect.stringContaining('model.base_url') });
  expect(requests).toHaveLength(2);
});

test('in an outage all calls wait behind one probe, and the user is told once of each turn', async (context) => {
  const { ask, requests, state } = await proven(context);
  const news: string[] = [];
  let sentBefore = 0;
  let lateReply: ReturnType<typeof ask>;
  const onWarning = ({ message }) => {
    news.push(message);
    sentBefore = requests.length;
    lateReply = ask([{ role: 'user', content: 'Late.' }], options);
    state.reply = (response, body) => {
      if (!isProbe(body)) return DOWN(response);
      state.reply = DONE;
      DONE(response);
    };
  };
  const options = { onWarning, onNotice: (message) => news.push(message) };

  const replies = await Promise.all(Array.from({ length: 8 }, () => ask([TASK], options)));

  expect([...replies, await lateReply].map(({ message }) => message.content)).toEqual(Array(9).fill('Done.'));
  expect(news).toEqual([expect.stringContaining('has stopped answering'), expect.stringContaining('answers again')]);
  expect(requests.filter(({ body }) => isProbe(body))).toHaveLength(2);
  const later = requests.slice(sentBefore);
  expect(later.findIndex(({ raw }) => raw.includes('Late.'))).toBeGreaterThan(
    later.findIndex(({ body }) => isProbe(body)),
  );
});

test('a later outage does not read like the first, as a repeated warning is not shown', async (context) => {
  const { ask, state } = await proven(context);
  const warnings: string[] = [];
  const onWarning = ({ message }) => {
    warnings.push(message);
    state.reply = DONE;
  };

  await ask([TASK], { onWarning });
  state.reply = DOWN;
  await ask([TASK], { onWarning });

  expect(warnings).toEqual([expect.stringMatching(/clocks stopped\.$/), expect.stringContaining('This is outage 2.')]);
});

test("a second server's outage is not taken for a repeat of the first's", async (context) => {
  const warnings = [];
  for (const { ask, state } of [await proven(context), await proven(context)]) {
    const onWarning = (warning) => {
      warnings.push(warning);
      state.reply = DONE;
    };
    await ask([TASK], { onWarning });
  }

  expect(warnings.map(newWarningFilter())).toEqual([true, true]);
});

test('past the limit, every waiting call stops the run', async (context) => {
  const { failure } = await proven(context);
  const options = { onWarning: () => skipAhead(3 * HOUR_MS) };
  for (const error of await Promise.all([failure([TASK], options), failure([TASK], options)])) {
    expect(error).toBeInstanceOf(InfrastructureError);
    expect(error.message).toMatch(/7200 s, the limit in model.outage_wait_sec \(HTTP 500: Down\)/);
  }
});

test('another call probes when the one that did is given up', async (context) => {
  const { ask, state } = await proven(context);
  const calls = [new AbortController(), new AbortController()].map((caller) => {
    const onWarning = () => {
      state.reply = DONE;
      caller.abort('given up');
    };
    return ask([TASK], { signal: caller.signal, onWarning }).then(({ stop }) => stop, String);
  });
  expect((await Promise.all(calls)).sort()).toEqual(['end', 'given up']);
});

test('a request that alone makes the server fail is no outage', async (context) => {
  const { failure, state, requests, warnings } = await proven(context);
  state.reply = (response, body) => (isProbe(body) ? DONE : DOWN)(response);
  expect(await failure()).toMatchObject({ kind: 'unavailable', message: expect.stringContaining('other requests') });
  expect(requests.filter(({ body }) => !isProbe(body))).toHaveLength(4);
  expect(warnings).toEqual([]);
});

test('models that are connected together back off together', async (context) => {
  const busy = answer(429, 'Slow down', { 'retry-after': '120' });
  const { host, requests } = await serve(context, 'chat', [busy]);
  const settings = { name: 'm', api: 'chat', baseUrl: `http://${host}/v1`, timeoutMs: HOUR_MS, idleTimeoutMs: HOUR_MS };
  const providers = new ProviderStates();
  const ask = (name) => {
    const caller = new AbortController();
    const options = { signal: caller.signal, onUsage() {}, onHold: () => caller.abort({ kind: 'held' }) };
    const model = connectModel({ ...settings, name, retries: 0 }, providers);
    return model.complete({ system: '', messages: [TASK], tools: [] }, options).catch(({ kind }) => kind);
  };
  expect([await ask('m'), await ask('m'), await ask('other')]).toEqual(['unavailable', 'held', 'unavailable']);
  expect(requests).toHaveLength(2);
});

test("an outage takes none of an external agent's time, steps or tokens", async (context) => {
  const broken = reset(chatWire.opening(''));
  const onEvent = ({ type }) => type === 'warning' && skipAhead(HOUR_MS);
  const limits = { steps: 10, seconds: 1800, tokens: 1000 };
  const replies = [DONE, broken, DOWN, DOWN, DONE];
  const { call, limitTracker, usages } = await openServed(context, replies, PATIENT, { limits, onEvent });
  const before = performance.now();

  for (let calls = 0; calls < 2; calls += 1)
    expect((await call('/v1/chat/completions', question(chatWire))).text).toContain('[DONE]');

  expect(performance.now() - before).toBeGreaterThan(HOUR_MS);
  expect(limitTracker.signal.aborted).toBe(false);
  expect(limitTracker.remaining).toMatchObject({ steps: 8, tokens: 1000 - 2 * 120 });
  expect(limitTracker.remaining.seconds).toBeGreaterThan(0);
  // The budget pays for the broken attempt and the probe too.
  expect(usages()).toHaveLength(4);
});

test('once a reply has broken off before an external agent, later breaks are retried unseen', async (context) => {
  const broken = reset(chatWire.opening('Let me'));
  const { call, gateway } = await openServed(context, [broken, broken, DONE]);

  expect((await call('/v1/chat/completions', question(chatWire))).text).toMatch(/Let me[\s\S]*broke off/);
  expect(gateway.lastFailure).toMatchObject({ kind: 'unavailable' });

  const { text } = await call('/v1/chat/completions', question(chatWire));
  expect(text).toMatch(/\[DONE\]\n\n$/);
  expect(text).not.toContain('Let me');
  expect(gateway.lastFailure).toBeUndefined();
});
