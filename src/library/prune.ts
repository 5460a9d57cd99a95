import { type PrunePlan, planPrune } from '../workflows/experiments/prune/plan/plan.js';
import { prune } from '../workflows/experiments/prune/prune.js';
import type { PruneReport } from '../workflows/experiments/prune/result.js';
import {
  booleanSchema,
  callWorkflow,
  checkOptions,
  optionsFormat,
  RUN_OPTIONS,
  type RunOptions,
  settingsOf,
  textSchema,
} from './call.js';

export interface PruneOptions extends RunOptions {
  /** Removes the parts that harm or only cost, once the lean harness is confirmed. */
  apply?: boolean;
  /** Removes them on a new git branch of this name, and leaves the work tree alone. */
  branch?: string;
  /** The ids of parts to remove as well, such as one that was never exercised. */
  remove?: readonly string[];
  skipCheck?: boolean;
}

const remove = { type: 'array', items: textSchema };
const format = optionsFormat({
  ...RUN_OPTIONS,
  apply: booleanSchema,
  branch: textSchema,
  remove,
  skipCheck: booleanSchema,
  plan: booleanSchema,
});

/**
 * `ahe prune`. A removal that was not confirmed or not delivered is told in `outcome` and `problem`, beside the
 * measurements. With `plan`, it spends nothing.
 */
export function pruneApi(options: PruneOptions & { plan: true }): Promise<PrunePlan>;
export function pruneApi(options?: PruneOptions & { plan?: false }): Promise<PruneReport>;
export function pruneApi(options: PruneOptions & { plan?: boolean }): Promise<PruneReport | PrunePlan>;
export async function pruneApi(options: PruneOptions & { plan?: boolean } = {}): Promise<PruneReport | PrunePlan> {
  checkOptions('prune', format, options);
  const { run: runName, apply, branch, remove, skipCheck, plan } = options;
  // A run remembers which of its limits came from ahe.yaml, so these are kept out of the config.
  const { budget, ...settings } = settingsOf(options);
  const request = { runName, budget, apply, branch, remove, shouldCheck: !skipCheck };
  return callWorkflow<PruneReport | PrunePlan>(options, (command) => (plan ? planPrune : prune)(command, request), {
    settings,
  });
}
