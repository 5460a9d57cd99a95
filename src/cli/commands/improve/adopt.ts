import { adoptRun } from '../../../workflows/adopt/adopt.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult, runWorkflow } from '../../invocation.js';
import { renderAdoption, renderDiff } from '../../render/evolve/adoption.js';

interface Flags extends SharedFlags {
  dryRun?: boolean;
  keepMine?: boolean;
  branch?: string;
}

export async function adoptCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  const { run: runName, branch, keepMine, dryRun } = flags;
  const request = { runName, workspace: flags.workspace && config.workspace, branch, keepMine, dryRun };
  const result = await runWorkflow(config, invocation, (command) => adoptRun(command, request));
  printResult(flags, invocation, result.report, (report) => [
    ...(report.diff ? renderDiff(report.diff) : []),
    ...renderAdoption(report, report.run, result.summaryFile, result.isPruning),
  ]);
}
