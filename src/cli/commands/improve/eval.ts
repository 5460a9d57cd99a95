import { REPORT_FILE } from '../../../report/site/write.js';
import { evaluate } from '../../../workflows/eval/eval.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { withMonitoring } from '../../monitoring/monitoring.js';
import { renderEval } from '../../render/evolve/summary.js';

export async function evalCommand(flags: SharedFlags, invocation: Invocation): Promise<void> {
  const config = await configFor(flags, invocation);
  await withMonitoring(config, invocation, async (invocation) => {
    const summary = await runWorkflow(config, invocation, (command) => evaluate(command, flags.run, REPORT_FILE));
    printResult(flags, invocation, summary, renderEval);
  });
}
