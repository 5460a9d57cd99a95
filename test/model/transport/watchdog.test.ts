import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Watchdog } from '../../../src/model/transport/watchdog.js';

const LIMITS = { timeoutMs: 1_200_000, idleTimeoutMs: 300_000 };

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

test('silence counts only once the reply has begun, and from the last bytes', () => {
  const watchdog = new Watchdog(LIMITS, new AbortController().signal);
  watchdog.bytesArrived();
  vi.advanceTimersByTime(310_000);
  watchdog.replyBegan();
  vi.advanceTimersByTime(299_000);
  watchdog.bytesArrived();
  vi.advanceTimersByTime(299_000);
  expect(watchdog.signal.aborted).toBe(false);
  vi.advanceTimersByTime(1000);
  expect(watchdog.signal.reason.message).toContain('stalled for 300 s');
});

test('a stopped watchdog leaves no timer or listener', () => {
  const { signal } = new AbortController();
  const watchdog = new Watchdog(LIMITS, signal);
  watchdog.replyBegan();
  watchdog.stop();
  expect([vi.getTimerCount(), getEventListeners(signal, 'abort').length]).toEqual([0, 0]);
});
