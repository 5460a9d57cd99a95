// A run may be judged by a policy that a program passed to the library. The run records only its name.

import { InputError } from '../support/errors.js';
import { shellWord } from '../support/text/text.js';
import { isPolicyName } from '../verdict/registry.js';
import type { Run } from './run.js';

export function isOwnPolicy(name: string | undefined): boolean {
  return name !== undefined && !isPolicyName(name);
}

/** The name of the shipped policy by which a run's cap and final comparison are sized. */
export function sizingPolicyOf({ policy, policy_like }: { policy?: string; policy_like?: unknown }) {
  return typeof policy_like === 'string' ? policy_like : policy;
}

/** Refuses to continue a run without the caller's policy that judges it. `policy` is the name of the one that was given. */
export function requireOwnPolicy(run: Run | undefined, policy?: string): void {
  const needed = run?.state.inputs.policy;
  if (!run || !isOwnPolicy(needed) || needed === policy) return;
  throw new InputError(
    `The run ${run.name} is judged by the policy "${needed}", which a program passed to the library, so only that program can continue it. ` +
      `Call evolve({ run: ${JSON.stringify(run.name)}, policy }) with the same policy, or start a new run with --run and another name. ` +
      `\`ahe status ${shellWord(run.name)}\`, \`ahe report\` and \`ahe adopt\` work without the policy.`,
  );
}
