// `ahe verify-manifest`: judges manifests by given results or by new trials, or else checks a run's verdicts.
// The code for runs and trials is loaded only when it is needed.

import { agentOf } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import type { ConfigFile } from '../../config/schema/schema.js';
import { outstandingManifests } from '../../manifests/manifests.js';
import type { CommandContext } from '../../run/context.js';
import type { Warn } from '../../support/warning.js';
import type { ExperimentCost } from '../experiments/experiments.js';
import type { RunVerification } from './run-verification.js';
import type { VerifyOptions, VerifyReport } from './verify.js';
import { verifyManifests } from './verify.js';

export interface VerifyManifestRequest extends Pick<VerifyOptions, 'results' | 'baseline' | 'apply' | 'dryRun'> {
  manifests: readonly string[];
  runName?: string;
  /** In place of the config's agent. */
  agent?: ConfigFile['agent'];
}

/** Whether the request is about manifests, and so cannot be about a run. */
export function isAboutManifests({ manifests, results, apply }: VerifyManifestRequest): boolean {
  return manifests.length > 0 || results !== undefined || Boolean(apply);
}

/** With no manifest to judge, it checks the verdicts of the named run, or of the newest one. */
export async function verifyManifestsOrRun(
  config: Config,
  request: VerifyManifestRequest,
  onDamaged: Warn,
): Promise<VerifyReport | RunVerification> {
  const { runName, agent, ...options } = request;
  const { workspace, runs, profile, critical_tasks: criticalTasks } = config;
  if (!isAboutManifests(request) && (runName !== undefined || (await outstandingManifests(workspace)).length === 0)) {
    const { findRunToVerify, verifyStoredRun } = await import('./verify-run.js');
    const name = runName ?? (await findRunToVerify(runs, onDamaged));
    if (name !== undefined) return verifyStoredRun(runs, name, { withConfig: (verify) => verify(config) });
  }
  return verifyManifests({
    ...options,
    workspace,
    profile,
    criticalTasks,
    agent: agent ? agentOf(agent) : config.agent,
  });
}

/** `--measure`. There is no `cost` if there was no change to measure. */
export async function verifyByNewTrials(
  command: CommandContext,
  { manifests, runName, apply, dryRun }: VerifyManifestRequest,
): Promise<{ report: VerifyReport; cost?: ExperimentCost }> {
  const { measureChanges } = await import('../experiments/measure/measure.js');
  const { workspace, agent, profile } = command.config;
  let cost: ExperimentCost | undefined;
  const report = await verifyManifests({
    ...{ manifests, workspace, agent, profile, apply, dryRun },
    async measure(entries, otherEntries) {
      const measured = await measureChanges(command, { entries, otherEntries }, runName);
      cost = measured.receipt;
      return measured.changes;
    },
  });
  return { report, cost };
}
