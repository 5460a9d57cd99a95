// Works out a stored run's verdicts again from its trials, for `ahe verify-manifest` and the library's `verifyRun`.

import type { Config } from '../../config/config.js';
import { listRuns, requireRun } from '../../run/run.js';
import type { Warn } from '../../support/warning.js';
import { getPolicy } from '../../verdict/registry.js';
import type { readPolicy } from '../evolve/own-policy/own-policy.js';
import { rejudgeEvolveRun } from '../evolve/verify/rejudge.js';
import { rejudgePruneRun } from '../experiments/prune/rejudge.js';
import type { RunVerification } from './run-verification.js';

interface VerifyRunRequest {
  /** What the caller says judged the run. Only a run that a caller's own policy judged needs it. */
  policy?: ReturnType<typeof readPolicy>;
  /** Calls `verify` with the project's config, which only a `prune` run needs. */
  withConfig(verify: (config: Config) => Promise<RunVerification>): Promise<RunVerification>;
}

export async function verifyStoredRun(
  runsDir: string,
  name: string,
  { policy, withConfig }: VerifyRunRequest,
): Promise<RunVerification> {
  const run = await requireRun(runsDir, name);
  if (run.state.kind === 'prune') return withConfig((config) => rejudgePruneRun(run, config));
  return rejudgeEvolveRun(run, policy && (policy.own ?? getPolicy(policy.like)));
}

/** The name of the newest run that has verdicts, unless only the program whose policy judged it can work them out. */
export async function findRunToVerify(runsDir: string, onDamaged: Warn): Promise<string | undefined> {
  const runs = await listRuns(runsDir, { onDamaged });
  const run = runs.find(({ state }) => state.kind === 'evolve' || (state.kind === 'prune' && state.rounds.length > 0));
  return run?.state.inputs.policy_like === undefined ? run?.name : undefined;
}
