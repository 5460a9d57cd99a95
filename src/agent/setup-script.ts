import { SandboxError, type SandboxExecResult } from '../sandbox/sandbox.js';
import { oneLine } from '../support/text/text.js';
import type { AgentMachine } from './machine.js';

export const SETUP_TIMEOUT_MS = 120_000;

/** Runs a script of ahe's own in the task's folder, and returns what it printed. `purpose` completes "Cannot ...". */
export async function runSetupScript(
  { sandbox, user }: Pick<AgentMachine, 'sandbox' | 'user'>,
  script: string,
  purpose: string,
  signal: AbortSignal,
): Promise<string> {
  const result = await sandbox.exec(script, { timeoutMs: SETUP_TIMEOUT_MS, user, signal });
  if (result.exitCode !== 0) throw new SandboxError(`Cannot ${purpose}: ${describeExecFailure(result)}.`);
  return result.stdout;
}

export function describeExecFailure({ timedOut, stderr, exitCode }: SandboxExecResult): string {
  return timedOut ? 'it timed out' : oneLine(stderr, 300) || `exit code ${exitCode}`;
}
