import { type AblationReport, ablate, comparisonsIn } from '../../../workflows/experiments/ablate/ablate.js';
import { COMPARISON_NOTE } from '../../../workflows/experiments/comparison/text.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { withMonitoring } from '../../monitoring/monitoring.js';
import { renderComparisonBlock, renderSpendingRows } from '../../render/experiments/comparison.js';
import type { Line } from '../../terminal/terminal.js';

interface Flags extends SharedFlags {
  harness?: string;
  seed?: string;
}

export async function ablateCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const config = await configFor(flags, invocation);
  await withMonitoring(config, invocation, async (invocation) => {
    const report = await runWorkflow(config, invocation, (command) =>
      ablate(command, { ...flags, runName: flags.run }),
    );
    printResult(flags, invocation, report, render);
  });
}

function render(report: AblationReport): Line[] {
  return [
    '',
    ...comparisonsIn(report).flatMap(({ title, comparison }) => renderComparisonBlock(title, comparison)),
    COMPARISON_NOTE,
    '',
    ...renderSpendingRows([report]),
  ];
}
