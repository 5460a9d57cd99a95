import path from 'node:path';
import { runDemo, SCRIPTED_NOTICE } from '../../../demo/demo.js';
import { type SharedFlags, settingsFromFlags } from '../../flags/settings.js';
import { type Invocation, printResult, withProgress } from '../../invocation.js';
import { withMonitoring } from '../../monitoring/monitoring.js';
import { renderRunSummary } from '../../render/evolve/summary.js';
import type { Line } from '../../terminal/terminal.js';

export async function demoCommand(flags: SharedFlags, invocation: Invocation): Promise<void> {
  const notice: Line = [{ text: SCRIPTED_NOTICE, tone: 'yellow' }];
  invocation.terminal.note(notice);
  const settings = settingsFromFlags(flags);
  await withMonitoring({ runs: settings.runs ?? path.resolve('runs'), secrets: [] }, invocation, async (invocation) => {
    const summary = await withProgress(
      invocation,
      (emit) => runDemo({ runName: flags.run, flags: settings, emit, signal: invocation.signal }),
      { isBrief: true },
    );
    printResult(flags, invocation, { ...summary, scripted: true, notice: SCRIPTED_NOTICE }, () => [
      // Its workspace is a copy under runs/, which nobody means to commit.
      ...renderRunSummary({ ...summary, adoption: { ...summary.adoption, ignored: [] } }),
      '',
      notice,
    ]);
  });
}
