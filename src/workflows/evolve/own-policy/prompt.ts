import type { Config } from '../../../config/config.js';
import { renderPrompt } from '../../../support/assets.js';
import type { Policy } from '../../../verdict/policy.js';
import { getPolicy } from '../../../verdict/registry.js';
import { isCheckedPolicy } from './types.js';

/** What the Evolve Agent is told of how its changes are judged. */
export function describeJudging(policy: Policy, { goal, cost_percent_per_point: percent }: Config): string {
  const ofPolicy = isCheckedPolicy(policy) ? 'evolver/judging-own' : getPolicy(policy.name).prompt;
  const usual = renderPrompt(goal === 'cost' ? 'evolver/judging-cost' : ofPolicy, { percent });
  const description = isCheckedPolicy(policy) && policy.description?.trim();
  return description ? `${usual}\n\nThe user's own rule decides which changes stay:\n\n${description}` : usual;
}
