import type { Sandbox, SandboxExecOptions, SandboxExecResult } from '../../sandbox/sandbox.js';
import { runFileScript, SYSTEM_PATH_FIRST } from '../../sandbox/shell/scripts.js';
import { oneLine, shellQuote } from '../../support/text/text.js';

export const AS_ROOT = { timeoutMs: 120_000, user: 'root', cwd: '/' };
const NEEDS_ROOT = 'only root can make it executable';

/** Which of a task's own preparations failed. */
export type SetupCode = 'services' | 'health_check' | 'copy_files' | 'setup_script';

export class SetupError extends Error {
  constructor(
    readonly code: SetupCode,
    message: string,
  ) {
    super(message);
  }
}

/** Runs `test.sh` or `solve.sh` as Harbor does: directly, so that its shebang counts, with both streams as one. */
export async function runTaskScript(
  sandbox: Sandbox,
  script: string,
  options: SandboxExecOptions,
): Promise<SandboxExecResult> {
  const quoted = shellQuote(script);
  const run = `exec 2>&1; ${runFileScript(script)}`;
  // Most users can do this themselves, which saves a round trip. The script cannot write to this stderr.
  const allow = `[ -x ${quoted} ] || ${SYSTEM_PATH_FIRST} chmod +x ${quoted} 2>/dev/null || { echo ${NEEDS_ROOT} >&2; exit 1; }`;
  const result = await sandbox.exec(`${allow}; ${run}`, options);
  if (!result.stderr.includes(NEEDS_ROOT)) return result;
  await sandbox.exec(`${SYSTEM_PATH_FIRST} chmod +x ${quoted}`, { ...AS_ROOT, signal: options.signal });
  return sandbox.exec(run, options);
}

/** Copies a host folder's contents into a folder of the sandbox, and leaves the rest of that folder as it is. */
export async function mergeIntoFolder(
  sandbox: Sandbox,
  hostDir: string,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  const staging = `${sandbox.paths.logs}/.incoming`;
  await sandbox.upload(hostDir, staging);
  const [from, to] = [staging, folder].map(shellQuote);
  const copy = `${SYSTEM_PATH_FIRST}; umask 022; mkdir -p ${to} && cp -RPf ${from}/. ${to} && rm -rf ${from}`;
  const { exitCode, stderr } = await sandbox.exec(copy, { ...AS_ROOT, signal });
  if (exitCode !== 0)
    throw new SetupError('copy_files', `files cannot be copied to ${folder}: ${oneLine(stderr, 300)}`);
}
