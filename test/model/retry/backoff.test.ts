import { afterEach, expect, test, vi } from 'vitest';
import { retryWaitMs } from '../../../src/model/retry/backoff.js';

afterEach(() => {
  vi.restoreAllMocks();
});

test('waits double up to a cap, less some jitter', () => {
  const random = vi.spyOn(Math, 'random').mockReturnValue(0);
  expect([0, 1, 2, 6, 5000].map((retries) => retryWaitMs(retries))).toEqual([500, 1000, 2000, 30_000, 30_000]);
  random.mockReturnValue(1);
  expect(retryWaitMs(0)).toBe(375);
});

test.each([
  [{ 'retry-after': '7' }, 7000],
  [{ 'retry-after': '0' }, 0],
  [{ 'retry-after': '7', 'retry-after-ms': '250' }, 250],
  [{ 'retry-after': '86400' }, 120_000],
  [{ 'retry-after': new Date(9000).toUTCString() }, 9000],
  [{ 'retry-after': 'soon' }, 500],
  [{ 'retry-after': '-1' }, 500],
  [{}, 500],
])('the headers %j mean %i ms', (headers, waitMs) => {
  vi.spyOn(Math, 'random').mockReturnValue(0);
  vi.spyOn(Date, 'now').mockReturnValue(0);
  expect(retryWaitMs(0, new Headers(headers))).toBe(waitMs);
});
