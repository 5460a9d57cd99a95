import { InputError } from '../support/errors.js';
import { measuredPolicy } from './measured/measured.js';
import type { Policy } from './policy.js';
import { specPolicy } from './spec.js';

export function getPolicy(name: string | undefined): Policy {
  const policy = [measuredPolicy, specPolicy].find((each) => each.name === name);
  if (policy) return policy;
  throw new InputError(`This ahe has no policy named ${name}. Upgrade it.`);
}
