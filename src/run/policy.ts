// A run may be judged by a policy that a program passed to the library. The run records only its name.

import type { Config } from '../config/config.js';
import { configSchema } from '../config/schema/schema.js';
import { InputError } from '../support/errors.js';
import { shellWord } from '../support/text.js';
import { listRuns, type Run } from './run.js';

const SHIPPED_POLICIES: readonly string[] = configSchema.properties.policy.enum;

export function isOwnPolicy(name: string | undefined): boolean {
  return name !== undefined && !SHIPPED_POLICIES.includes(name);
}

/** The name of the shipped policy by which a run's cap and final comparison are sized. */
export function sizingPolicyOf({ policy, policy_like }: { policy?: string; policy_like?: unknown }) {
  return typeof policy_like === 'string' ? policy_like : policy;
}

/**
 * Refuses to go on without the policy that a run needs. With no name given, that is the workspace's newest run if it is
 * unfinished: starting another in its place would pay for every trial again.
 */
export async function requireOwnPolicy(config: Config, given: { named?: Run; runName?: string; policy?: string }) {
  const { named, runName, policy } = given;
  const run = named ?? (runName === undefined && policy === undefined ? await newestUnfinished(config) : undefined);
  const needed = run?.state.inputs.policy;
  if (!run || !isOwnPolicy(needed) || needed === policy) return;
  throw new InputError(
    `The run ${run.name} is judged by the policy "${needed}", which a program passed to the library, so only that program can continue it. ` +
      `Call evolve({ run: ${JSON.stringify(run.name)}, policy }) with the same policy, or start a new run with --run and another name. ` +
      `\`ahe status ${shellWord(run.name)}\`, \`ahe report\` and \`ahe adopt\` work without the policy.`,
  );
}

async function newestUnfinished(config: Config): Promise<Run | undefined> {
  const runs = await listRuns(config.runs, { ...config, onDamaged() {} });
  const run = runs.find(({ state, userWorkspace }) => state.kind === 'evolve' && userWorkspace === config.workspace);
  return run?.state.status === 'unfinished' ? run : undefined;
}
