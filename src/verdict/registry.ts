// The policies that judge a round's changes. Everything in verdict/ is pure: a policy asks a `Lab` for its trials.
// To add one, export a `ShippedPolicy` from a file in this folder and list it here. The config's `policy`, `--policy`
// and their help follow from this list.

import { InputError } from '../support/errors.js';
import { measuredPolicy } from './measured/measured.js';
import type { ShippedPolicy } from './policy.js';
import { specPolicy } from './spec.js';

const POLICIES = [measuredPolicy, specPolicy] as const;

export type PolicyName = (typeof POLICIES)[number]['name'];
export const POLICY_NAMES: readonly PolicyName[] = POLICIES.map(({ name }) => name);

/** As in "measured estimates each change's effect; spec goes by which tasks pass in one evaluation". */
export const POLICY_SUMMARIES = POLICIES.map(({ name, summary }) => `${name} ${summary}`).join('; ');

export function isPolicyName(name: unknown): name is PolicyName {
  return POLICY_NAMES.some((each) => each === name);
}

export function getPolicy(name: string | undefined): ShippedPolicy {
  const policy = POLICIES.find((each) => each.name === name);
  if (policy) return policy;
  throw new InputError(`This version of ahe has no policy named ${name}. Upgrade ahe.`);
}
