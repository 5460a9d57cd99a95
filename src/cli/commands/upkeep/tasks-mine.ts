import { EXIT } from '../../../support/errors.js';
import { mineTasks } from '../../../workflows/mine/mine.js';
import { reportOfMining } from '../../../workflows/mine/report.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { renderMining } from '../../render/mining.js';

interface Flags extends Omit<SharedFlags, 'model'> {
  /** False with `--no-model`. */
  model?: string | false;
  out?: string;
  count?: number;
  restore?: boolean;
}

export async function tasksMineCommand({ model, restore, ...flags }: Flags, invocation: Invocation): Promise<void> {
  const usesModel = model !== false && !restore;
  const config = await configFor({ ...flags, model: model || undefined }, invocation, { isOffline: !usesModel });
  const { out, count, budgetUsd } = flags;
  const request = { dir: process.cwd(), out, count, budgetUsd, usesModel, restoreOnly: restore };
  const result = await runWorkflow(config, invocation, (command) => mineTasks(command, request));
  printResult(flags, invocation, reportOfMining(result), () => renderMining(result));
  if (result.stoppedBy) throw result.stoppedBy;
  if (result.tasks.length === 0) process.exitCode = EXIT.checkFailed;
}
