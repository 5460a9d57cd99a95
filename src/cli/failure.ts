import { EXIT, Interrupted } from '../support/errors.js';
import { toUserFacingError } from '../support/user-facing-error.js';
import type { Invocation } from './invocation.js';

/** Says what went wrong, and returns the exit code. */
export function reportFailure(error: unknown, { terminal, signal }: Invocation): number {
  const { message, exitCode } = describeFailure(error, signal);
  if (signal.aborted || error instanceof Interrupted) terminal.note(message);
  else terminal.error(message);
  return exitCode;
}

/** Only a fault of ahe's own gets a stack trace. */
export function describeFailure(error: unknown, signal: AbortSignal): { message: string; exitCode: number } {
  if (signal.aborted) return new Interrupted('Interrupted. Finished work is kept: run the same command to continue.');
  const stack = (error as Error | undefined)?.stack;
  const message = `ahe has a bug. Finished trials are kept. Please report this:\n${stack ?? error}`;
  return toUserFacingError(error) ?? { message, exitCode: EXIT.infrastructure };
}
