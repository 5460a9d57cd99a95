import path from 'node:path';
import { commandToContinue } from '../../../report/status/continue-command.js';
import { analysisStatus, otherRuns, readRunStatus } from '../../../report/status/status.js';
import { displayPath } from '../../../support/files/files.js';
import { findRunOrAnalysis } from '../../../workflows/project/run-or-analysis.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult } from '../../invocation.js';
import { renderAnalysisStatus, renderStatus } from '../../render/status.js';

export async function statusCommand(flags: SharedFlags, invocation: Invocation): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  const { warn } = invocation.terminal;
  const { dir, run, analysis } = await findRunOrAnalysis(config, flags.run, warn);
  if (!run) return printResult(flags, invocation, analysisStatus(dir, analysis), renderAnalysisStatus);

  const runsDir = path.dirname(dir);
  const place = [
    ...(flags.config ? ['--config', flags.config] : []),
    ...(flags.runsDir || runsDir !== config.runs ? ['--runs-dir', displayPath(runsDir)] : []),
  ];
  const status = await readRunStatus(run, config);
  const report = {
    ...status,
    continue_with: commandToContinue(status, place),
    other_runs: await otherRuns(dir, runsDir, warn),
  };
  printResult(flags, invocation, report, () => renderStatus(report, Date.now()));
}
