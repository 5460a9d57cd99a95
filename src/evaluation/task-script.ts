import type { ExecOptions, ExecResult, Sandbox } from '../sandbox/sandbox.js';
import { shellQuote } from '../support/text.js';

export const HOUSEKEEPING = { timeoutMs: 120_000, user: 'root', cwd: '/' };

/** Runs `test.sh` or `solve.sh` as Harbor does: directly, so that its shebang counts, with both streams as one. */
export async function runTaskScript(sandbox: Sandbox, script: string, options: ExecOptions): Promise<ExecResult> {
  const quoted = shellQuote(script);
  await sandbox.exec(`chmod +x ${quoted}`, { ...HOUSEKEEPING, signal: options.signal });
  return sandbox.exec(`exec 2>&1; ${quoted}`, options);
}
