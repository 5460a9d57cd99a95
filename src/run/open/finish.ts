// A command writes its report once the run is finished. If it is killed in between, the user has seen no result,
// so the same command must come back to this run, and not pay for a new one.

import { existsSync } from 'node:fs';
import { unlink } from 'node:fs/promises';
import path from 'node:path';
import type { Emit } from '../../support/events.js';
import type { Usage } from '../../support/usage.js';
import type { Run } from '../run.js';

export async function finishRun(run: Run, reportFile: string | undefined): Promise<void> {
  // An earlier process's report would be taken for the final one. If it cannot be removed, writing it will fail too.
  if (reportFile) await unlink(path.join(run.dir, reportFile)).catch(() => {});
  await run.save({ status: 'finished' });
}

export function lacksReport({ dir, state }: Run, reportFile: string | undefined): boolean {
  return state.status === 'finished' && reportFile !== undefined && !existsSync(path.join(dir, reportFile));
}

/** A command writes the report of each run for which it gets `run_opened`, so this has the missing one written. */
export async function reopenIfReportMissing(run: Run, reportFile: string | undefined, spent: Usage, emit: Emit) {
  if (!lacksReport(run, reportFile)) return;
  const { name, state } = run;
  await run.exclusively(async () =>
    emit({ type: 'run_opened', name, resumed: true, sandbox: state.inputs.sandbox, spent }),
  );
}
