// The values that flags and library options accept. Every command loads this, so it imports little.

import { CLI_NAMES } from '../../config/agent-clis.js';
import { PERMISSION_MODES } from '../../config/schema/permissions.js';
import { configSchema } from '../../config/schema/schema.js';
import { IN_PLACE_CHOICES } from '../../sandbox/registry.js';
import { getPolicy, POLICY_SUMMARIES } from '../../verdict/registry.js';

const keys = configSchema.properties;

export const SETTING_CHOICES = {
  agent: keys.agent.properties.name.enum,
  agentCli: CLI_NAMES,
  sandbox: keys.sandbox.enum,
  inPlaceSandbox: IN_PLACE_CHOICES,
  policy: keys.policy.enum,
  goal: keys.goal.enum,
  keep: keys.keep.enum,
  permissionMode: PERMISSION_MODES,
};

/** Each policy's own words for itself, so that a new one needs no change to the CLI. */
export const POLICY_HELP = `how changes are judged, by default measured: ${POLICY_SUMMARIES}`;

export const isPooledPolicy = (name: string) => getPolicy(name).isPooled;

export interface NumberRange {
  minimum: number;
  maximum: number;
}

export const SETTING_RANGES = {
  k: keys.k,
  concurrency: keys.concurrency,
  iterations: keys.iterations,
  variants: keys.variants,
  holdout: keys.holdout,
  minedTasks: { minimum: 1, maximum: 1000 },
} satisfies Record<string, NumberRange>;

export function isConfigKey(key: string): boolean {
  return Object.hasOwn(keys, key);
}
