import path from 'node:path';
import { runDemo, SCRIPTED_NOTICE } from '../../demo/demo.js';
import { attend } from '../attend.js';
import { type Invocation, present, withProgress } from '../invocation.js';
import { configFromFlags, type SharedFlags } from '../options.js';
import { renderRun } from '../render/summary.js';
import type { Line } from '../terminal.js';

export async function demoCommand(flags: SharedFlags, invocation: Invocation): Promise<void> {
  const notice: Line = [{ text: SCRIPTED_NOTICE, tone: 'yellow' }];
  invocation.terminal.note(notice);
  const settings = configFromFlags(flags);
  await attend({ runs: settings.runs ?? path.resolve('runs'), secrets: [] }, invocation, async (invocation) => {
    const summary = await withProgress(
      invocation,
      (emit) => runDemo({ runName: flags.run, flags: settings, emit, signal: invocation.signal }),
      { isBrief: true },
    );
    present(flags, invocation, { ...summary, scripted: true, notice: SCRIPTED_NOTICE }, () => [
      // Its workspace is a copy under runs/, which nobody means to commit.
      ...renderRun({ ...summary, adoption: { ...summary.adoption, ignored: [] } }),
      '',
      notice,
    ]);
  });
}
