import { EXIT } from '../../support/errors.js';
import { mineTasks } from '../../workflows/mine/mine.js';
import { configure, configureOffline, type Invocation, present, withSession } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { renderMining } from '../render/mining.js';

interface Flags extends Omit<SharedFlags, 'model'> {
  /** False with `--no-model`. */
  model?: string | false;
  out?: string;
  count?: number;
  restore?: boolean;
}

export async function mineCommand({ model, restore, ...flags }: Flags, invocation: Invocation): Promise<void> {
  const usesModel = model !== false && !restore;
  const config = await (usesModel ? configure : configureOffline)({ ...flags, model: model || undefined }, invocation);
  const { out, count, budgetUsd } = flags;
  const request = { dir: process.cwd(), out, count, budgetUsd, usesModel, restoreOnly: restore };
  const result = await withSession(config, invocation, (session) => mineTasks(session, request));
  const { tasks, rejected, added, settings, usage, stoppedBy } = result;
  present(flags, invocation, { dir: result.out, tasks, rejected, added, settings, usage }, () => renderMining(result));
  if (stoppedBy) throw stoppedBy;
  if (tasks.length === 0) process.exitCode = EXIT.checkFailed;
}
