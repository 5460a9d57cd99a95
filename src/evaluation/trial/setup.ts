import { existsSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentMachine } from '../../agent/machine.js';
import type { HealthCheck } from '../../dataset/task/environment.js';
import type { TaskStep } from '../../dataset/task/step.js';
import type { SandboxExecResult } from '../../sandbox/sandbox.js';
import { redact } from '../../support/secrets.js';
import { clip, count, oneLine } from '../../support/text/text.js';
import { mergeIntoFolder, SetupError } from './task-script.js';

const QUOTED_CHARS = 600;

/** Lays a step's files over the working directory, and runs the `setup.sh` among them. */
export async function setUpStep(
  machine: AgentMachine,
  step: TaskStep,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<void> {
  const { sandbox, user, secrets } = machine;
  if (!step.workdirFiles) return;
  await mergeIntoFolder(sandbox, step.workdirFiles, sandbox.paths.workdir, signal);
  if (!existsSync(path.join(step.workdirFiles, 'setup.sh'))) return;
  const result = await sandbox.exec('exec 2>&1; "$BASH" "$PWD/setup.sh"', { timeoutMs, user, signal });
  if (result.exitCode !== 0) throw new SetupError('setup_script', `setup.sh ${describeFailedCommand(result, secrets)}`);
}

/** As in Docker: one success is enough, and failures count only once the start period is over. */
export async function waitUntilHealthy(
  machine: AgentMachine,
  check: HealthCheck | undefined,
  signal: AbortSignal,
): Promise<void> {
  if (!check) return;
  const { sandbox, user, secrets } = machine;
  const startPeriodEnd = performance.now() + check.startPeriodMs;
  for (let failures = 0; ; ) {
    const isStarting = performance.now() < startPeriodEnd;
    const result = await sandbox.exec(check.command, { timeoutMs: check.timeoutMs, user, signal });
    if (result.exitCode === 0) return;
    if (!isStarting && ++failures >= check.retries) {
      const command = oneLine(redact(check.command, secrets), 100);
      throw new SetupError(
        'health_check',
        `the health check failed ${count(failures, 'time')}: \`${command}\` ${describeFailedCommand(result, secrets)}`,
      );
    }
    await sleep(isStarting ? check.startIntervalMs : check.intervalMs, undefined, { signal });
  }
}

export function describeFailedCommand(
  { timedOut, exitCode, stdout, stderr }: SandboxExecResult,
  secrets: readonly string[],
): string {
  const printed = oneLine(clip(redact(`${stdout}\n${stderr}`, secrets), QUOTED_CHARS));
  return `${timedOut ? 'timed out' : `exited with code ${exitCode}`} and printed${printed ? `: ${printed}` : ' nothing'}`;
}
