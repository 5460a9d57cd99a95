import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Throttle } from '../../../src/model/retry/throttle.js';
import { runs, SEED } from '../../support/faults.js';

const CALL_MS = 1000;
const REFUSAL_MS = 10;
const RETRY_MS = 500;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const enter = (throttle: Throttle, signal = new AbortController().signal) => throttle.enter(signal, () => {});

/** Trials that call without end, against a server that refuses a call when `refuses` says so. */
function crowd(trials: number) {
  const throttle = new Throttle();
  const server = { refuses: (_busy: number) => false, busy: 0, news: [] as string[] };
  let tally = { replies: 0, refusals: 0 };
  async function trial(index: number) {
    await sleep((index * CALL_MS) / trials);
    for (;;) {
      const turn = await enter(throttle);
      if (server.refuses(server.busy)) {
        await sleep(REFUSAL_MS);
        tally.refusals += 1;
        if (throttle.refused(turn)) server.news.push('limited');
        await sleep(RETRY_MS);
      } else {
        server.busy += 1;
        await sleep(CALL_MS);
        server.busy -= 1;
        tally.replies += 1;
        if (throttle.answered()) server.news.push('recovered');
      }
    }
  }
  for (let index = 0; index < trials; index += 1) void trial(index);
  /** Per second, of simulated time. */
  async function during(seconds: number) {
    tally = { replies: 0, refusals: 0 };
    await vi.advanceTimersByTimeAsync(seconds * 1000);
    return { replies: tally.replies / seconds, refusals: tally.refusals / seconds };
  }
  return { server, during };
}

test.for([2, 8, 24])(
  '48 trials settle near a server that takes %i calls, and speed up once it takes all',
  async (room) => {
    const { server, during } = crowd(48);
    server.refuses = (busy) => busy >= room;
    await during(10);

    const limited = await during(60);
    expect(limited.replies).toBeGreaterThan(0.7 * room);
    // Left to retry by themselves, the other trials would be refused twice a second each.
    expect(limited.refusals).toBeLessThan(0.15 * 2 * (48 - room));
    expect(server.news).toEqual(['limited']);

    server.refuses = () => false;
    await during(30);
    expect(await during(5)).toEqual({ replies: 48, refusals: 0 });
    expect(server.news).toEqual(['limited', 'recovered']);
  },
);

test('refusals at random, which fewer calls would not mend, do not choke the run', async () => {
  const { server, during } = crowd(48);
  const draws = fc.sample(fc.noBias(fc.nat(9)), { seed: SEED, numRuns: 4000 });
  let calls = 0;
  server.refuses = () => draws[calls++ % draws.length] < 3;
  expect((await during(60)).replies).toBeGreaterThan(48 / 3);
});

test("one call's Retry-After holds the others, which then go in order", async () => {
  const throttle = new Throttle();
  throttle.refused(await enter(throttle), 5000);
  const sent: string[] = [];
  const impatient = new AbortController();
  void enter(throttle).then(() => sent.push('first'));
  const givenUp = enter(throttle, impatient.signal).catch((reason) => reason);
  void enter(throttle).then(() => sent.push('third'));

  await vi.advanceTimersByTimeAsync(4999);
  impatient.abort('gone');
  expect([await givenUp, sent]).toEqual(['gone', []]);

  await vi.advanceTimersByTimeAsync(1);
  expect(sent).toEqual(['first', 'third']);
  expect(vi.getTimerCount()).toBe(0);
});

test('however calls end, none is left waiting', async () => {
  const call = fc.record({
    startMs: fc.nat(50),
    takesMs: fc.nat(50),
    ending: fc.constantFrom('answered', 'refused', 'refused', 'refused', 'leave'),
    quietMs: fc.nat(20),
    abortMs: fc.option(fc.nat(100)),
  });
  const property = fc.asyncProperty(fc.array(call, { maxLength: 40, size: 'max' }), async (calls) => {
    const throttle = new Throttle();
    let ended = 0;
    for (const { startMs, takesMs, ending, quietMs, abortMs } of calls) {
      const caller = new AbortController();
      if (abortMs !== null) setTimeout(() => caller.abort(), abortMs);
      void sleep(startMs).then(async () => {
        const turn = await enter(throttle, caller.signal).catch(() => undefined);
        if (turn) await sleep(takesMs).then(() => throttle[ending](turn, quietMs));
        ended += 1;
      });
    }
    await vi.runAllTimersAsync();
    expect(ended).toBe(calls.length);
  });
  await fc.assert(property, runs(50));
});
