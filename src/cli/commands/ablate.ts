import { type AblationReport, ablate } from '../../experiments/ablate.js';
import { configure, type Invocation, present, withSession } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { BASIS, comparisonBlock, receiptRows } from '../render/comparison.js';
import { withReports } from '../reporting.js';
import type { Line } from '../terminal.js';

interface Flags extends SharedFlags {
  harness?: string;
  seed?: string;
}

export async function ablateCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const config = await configure(flags, invocation);
  await withReports(config, invocation, async (invocation) => {
    const report = await withSession(config, invocation, (session) =>
      ablate(session, { ...flags, runName: flags.run }),
    );
    present(flags, invocation, report, render);
  });
}

function render(report: AblationReport): Line[] {
  return [
    '',
    ...comparisonBlock(`From ${report.seed} to ${report.harness}`, report.whole),
    ...report.components.flatMap(({ component, alone, left_out }) => [
      ...comparisonBlock(`The seed, given only ${component}`, alone),
      ...comparisonBlock(`The harness, with ${component} left out`, left_out),
    ]),
    BASIS,
    '',
    ...receiptRows([report]),
  ];
}
