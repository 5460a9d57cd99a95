import { EXIT } from '../../../support/errors.js';
import type { DoctorCheck } from '../../../workflows/doctor/check.js';
import { checkSetup } from '../../../workflows/doctor/doctor.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult } from '../../invocation.js';
import type { Line, Tone } from '../../terminal/terminal.js';

const TONES: Record<DoctorCheck['status'], Tone> = { ok: 'green', absent: 'dim', failed: 'red' };

export async function doctorCommand(flags: SharedFlags & { offline?: boolean }, invocation: Invocation): Promise<void> {
  const options = { isOffline: flags.offline, signal: invocation.signal };
  const report = await checkSetup(() => configFor(flags, invocation), options);
  printResult(flags, invocation, report, ({ checks }) => checks.map(renderCheck));
  if (!report.ok) process.exitCode = EXIT.checkFailed;
}

function renderCheck({ check, status, detail }: DoctorCheck): Line {
  return [
    { text: status.padEnd(8), tone: TONES[status] },
    check.padEnd(12),
    detail.replaceAll('\n', `\n${' '.repeat(20)}`),
  ];
}
