// Calls to the Docker engine. The other files here find it, read its replies and wait out its restarts.

import { finishesWithin } from '../../../support/async/waiting.js';
import { messageOf } from '../../../support/errors.js';
import { oneLine } from '../../../support/text/text.js';
import { SandboxError } from '../../sandbox.js';

const CALL_TIMEOUT_MS = 120_000;

/** dockerode has no deadline of its own, and a frozen engine must not freeze a run. */
export async function withEngineTimeout<T>(
  call: (abortSignal: AbortSignal) => Promise<T>,
  ms = CALL_TIMEOUT_MS,
): Promise<T> {
  const timeout = new AbortController();
  const answer = call(timeout.signal);
  if (await finishesWithin(answer, ms)) return answer;
  timeout.abort();
  throw new Error(`no answer in ${ms / 1000} s`);
}

/** The HTTP status with which the engine refused a call. There is none when it could not be reached. */
export function engineStatusOf(error: unknown): number | undefined {
  return error instanceof Error && 'statusCode' in error ? Number(error.statusCode) : undefined;
}

export function engineFailure(action: string, error: unknown): SandboxError {
  if (error instanceof SandboxError) return error;
  const advice = engineStatusOf(error) ? '' : ' Check that the Docker engine is running.';
  return new SandboxError(`Docker could not ${action}: ${oneLine(messageOf(error), 500)}.${advice}`, { cause: error });
}
