import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_WAIT_MS = 500;
const MAX_BACKOFF_MS = 30_000;
const MAX_REQUESTED_WAIT_MS = 120_000;
const JITTER = 0.25;

/** How long to wait before the next attempt, given how many retries came before and the last response's headers. */
export function retryWaitMs(earlierRetries: number, headers?: Headers): number {
  const requested = requestedWaitMs(headers);
  if (requested !== undefined) return requested;
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** earlierRetries, MAX_BACKOFF_MS);
  return Math.round(backoff * (1 - JITTER * Math.random()));
}

export function requestedWaitMs(headers: Headers | undefined): number | undefined {
  const secondsOrDate = headers?.get('retry-after') || 'none';
  const seconds = Number(secondsOrDate);
  const requested = [
    Number(headers?.get('retry-after-ms') || 'none'),
    Number.isNaN(seconds) ? Date.parse(secondsOrDate) - Date.now() : seconds * 1000,
  ].find((waitMs) => waitMs >= 0);
  return requested && Math.ceil(Math.min(requested, MAX_REQUESTED_WAIT_MS));
}

/** Throws the signal's own reason when aborted. */
export function abortableSleep(waitMs: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.max(0, waitMs), undefined, { signal }).catch(() => signal.throwIfAborted());
}
