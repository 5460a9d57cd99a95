import { type ExecResult, SandboxError } from '../sandbox/sandbox.js';
import { oneLine } from '../support/text.js';
import type { Machine } from './machine.js';

export const CHORE_TIMEOUT_MS = 120_000;

/** Runs a script of ahe's own in the task's folder, and returns what it printed. `aim` completes "Cannot ...". */
export async function runChore(
  { sandbox, user }: Pick<Machine, 'sandbox' | 'user'>,
  script: string,
  aim: string,
  signal: AbortSignal,
): Promise<string> {
  const result = await sandbox.exec(script, { timeoutMs: CHORE_TIMEOUT_MS, user, signal });
  if (result.exitCode !== 0) throw new SandboxError(`Cannot ${aim}: ${complaintOf(result)}.`);
  return result.stdout;
}

export function complaintOf({ timedOut, stderr, exitCode }: ExecResult): string {
  return timedOut ? 'it timed out' : oneLine(stderr, 300) || `exit code ${exitCode}`;
}
