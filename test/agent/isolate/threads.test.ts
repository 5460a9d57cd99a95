import { expect, onTestFinished, test, vi } from 'vitest';
import { loadHarness } from '../../../src/agent/agent.js';
import { startCode } from '../../../src/agent/isolate/load.js';
import { MAX_THREADS } from '../../../src/agent/isolate/worker/trial-thread.js';
import { LimitTracker } from '../../../src/agent/loop/limit-tracker.js';
import { argumentProblems } from '../../../src/agent/tools/tools.js';
import { withMiddleware } from '../fixtures.js';

const HOUR_MS = 3_600_000;
const loading = loadHarness(withMiddleware({ m: 'export default { beforeModel(ctx) { while (ctx.step === 0); } };' }));

/** A trial whose hook spins for as long as `isSpinning` says so. */
async function trial(parent?: LimitTracker) {
  const harness = await loading;
  const limitTracker = new LimitTracker({ steps: 1, seconds: 600 }, parent);
  const { middleware, close } = await startCode(harness, harness.bundle, limitTracker);
  onTestFinished(() => close().then(() => limitTracker.close()));
  const hook = (isSpinning = () => false) =>
    middleware[0].beforeModel({
      get step() {
        return isSpinning() ? 0 : 1;
      },
    });
  return { limitTracker, hook };
}

/** `waiter` calls its hook while `spinner` spins for what the clock takes to be an hour. */
async function spinAnHour(spinner, waiter) {
  const now = performance.now.bind(performance);
  let [rounds, waited] = [0, undefined];
  onTestFinished(() => void vi.restoreAllMocks());
  await spinner.hook(() => {
    waited ??= waiter.hook();
    if (++rounds === 10) vi.spyOn(performance, 'now').mockImplementation(() => now() + HOUR_MS);
    return rounds < 10;
  });
  await waited;
}

test("a trial's code runs while another's spins", async () => {
  const [spinner, other] = [await trial(), await trial()];
  let [isDone, work] = [false, undefined];
  const spinning = spinner.hook(() => {
    work ??= other.hook().then(() => (isDone = true));
    return !isDone;
  });
  await expect(spinning).resolves.toEqual({});
  await work;
});

test('when trials outnumber the threads, only the one that spins is charged for it', async () => {
  const trials = [];
  while (trials.length <= MAX_THREADS) trials.push(await trial());
  const [spinner, neighbour] = [trials[0], trials.at(-1)];
  await spinAnHour(spinner, neighbour);
  expect(spinner.limitTracker.remaining.seconds).toBe(0);
  expect(neighbour.limitTracker.remaining.seconds).toBeGreaterThan(0);
});

test("waiting for its own sub-agent's code does not stop a trial's clock", async () => {
  const main = await trial();
  await spinAnHour(await trial(main.limitTracker), main);
  expect(main.limitTracker.remaining.seconds).toBe(0);
});

test("a pattern in a tool's schema is matched off the main thread", async () => {
  const { limitTracker } = await trial();
  const inputSchema = { type: 'object', properties: { text: { type: 'string', pattern: '^(a+)+$' } } };
  const tool = { name: 'probe', origin: 'workspace', inputSchema };
  const checking = argumentProblems(tool, { text: `${'a'.repeat(22)}!` }, limitTracker);
  expect(await Promise.race([checking, new Promise((resolve) => setImmediate(resolve, 'free'))])).toBe('free');
  expect(await checking).toEqual(['text must match pattern "^(a+)+$"']);
});
