import path from 'node:path';
import type { CommandContext } from '../run/context.js';
import { mineTasks } from '../workflows/mine/mine.js';
import { type MiningReport, reportOfMining } from '../workflows/mine/report.js';
import { SETTING_RANGES } from '../workflows/project/choices.js';
import {
  booleanSchema,
  callWorkflow,
  checkOptions,
  optionsFormat,
  PROJECT_OPTIONS,
  type ProjectOptions,
  textSchema,
} from './call.js';

export interface MineOptions extends ProjectOptions {
  /** Where the tasks go. The default is `.ahe/tasks`. */
  out?: string;
  /** How many tasks to aim for. The default is 60. */
  count?: number;
  /** Only writes the tasks that `mined.json` lists. */
  restore?: boolean;
  /** False takes commit messages as the instructions, which costs nothing. */
  model?: boolean;
}

const count = { type: 'integer', ...SETTING_RANGES.minedTasks };
const format = optionsFormat({
  ...PROJECT_OPTIONS,
  out: textSchema,
  count,
  restore: booleanSchema,
  model: booleanSchema,
});

/** `ahe tasks mine`, in the repository that holds `dir`. If a budget stops it, it saves its tasks and then throws. */
export async function mineApi(options: MineOptions = {}): Promise<MiningReport> {
  checkOptions('mine', format, options);
  const { out, count, restore: restoreOnly, model = true, config } = options;
  const usesModel = model && !restoreOnly;
  const work = async (command: CommandContext) => {
    const dir = command.config.cwd;
    const request = { dir, out: out && path.resolve(dir, out), count, usesModel, restoreOnly };
    const result = await mineTasks(command, { ...request, budgetUsd: config?.budget?.usd });
    if (result.stoppedBy) throw result.stoppedBy;
    return reportOfMining(result);
  };
  return callWorkflow(options, work, { isOffline: !usesModel });
}
