import { layoutOf } from '../agent/layouts.js';
import { type AgentWithHarness, hasHarness, isCli } from '../config/agent.js';
import type { Config } from '../config/config.js';
import { modelSettings } from '../config/models/models.js';
import type { Task } from '../dataset/task/task.js';
import { describeInstall } from '../external/agent-install/agent-install.js';
import { versionOf } from '../external/bundle.js';
import { layoutSpecFor } from '../harness/external/spec.js';
import type { Layout, LayoutSpec } from '../harness/harness.js';
import type { ModelSettings } from '../model/model.js';
import { InputError } from '../support/errors.js';
import { getPolicy } from '../verdict/registry.js';
import type { RunInputs, RunState } from './state.js';

/** The server's address, its key and its prices may change during a run. What the model is asked for may not. */
export async function runInputsOf(
  config: Config,
  tasks: readonly Task[],
  sandbox: string,
  model?: ModelSettings,
): Promise<RunInputs> {
  const { agent } = config;
  const spec = await layoutSpecFor(config);
  // The mode is for `ahe run`: a trial has nobody to ask.
  const { mode: _mode, ...rules } = config.permissions ?? {};
  return {
    agent: agent.name,
    agent_version: isCli(agent) ? versionOf(agent) : undefined,
    agent_command: spec?.command,
    agent_install: agent.name === 'command' && agent.install ? describeInstall(agent.install) : undefined,
    layout: spec && { profile: { ...spec.profile }, is_whole: spec.is_whole, is_assumed: spec.is_assumed },
    tasks: checksumsOf(tasks),
    model: model && {
      name: model.name,
      api: model.api,
      reasoning_effort: model.reasoningEffort,
      temperature: model.temperature,
      max_output_tokens: model.maxOutputTokens,
      context_tokens: model.contextTokens,
      images: model.images,
      fallbacks: model.fallbacks?.map(({ name }) => name),
    },
    limits: model && config.limits,
    permissions: model && Object.keys(rules).length > 0 ? rules : undefined,
    hooks: model && config.hooks,
    passed_values: model && [...new Set([...(config.pass_secrets ?? []), ...(config.plain_values ?? [])])].sort(),
    reward_key: config.reward_key,
    sandbox,
    k: config.k,
  };
}

/** The agent's model, for a plan. A plan compares it with those of stored runs and never calls it, so it needs no key. */
export function keylessModelSettings(config: Config): ModelSettings {
  return modelSettings({ ...config, model: { ...config.model, api_key: 'unused' } }, 'agent');
}

/** As it was when the run began, whatever the config says now. */
export function layoutOfRun({ state: { inputs } }: { state: RunState }): Layout {
  return layoutOf(inputs.layout && ({ ...inputs.layout, command: inputs.agent_command } as unknown as LayoutSpec));
}

/** The config's agent, unless it has no harness, or the config asks of it what cannot be enforced. */
export function requireHarnessedAgent({ agent, permissions, hooks }: Config): AgentWithHarness {
  if (!hasHarness(agent)) throw new InputError(`The ${agent.name} agent has no harness. Use it with \`ahe eval\`.`);
  const { mode: _mode, ...rules } = permissions ?? {};
  const [key] = Object.entries({ permissions: rules, hooks }).find(([, set = {}]) => Object.keys(set).length > 0) ?? [];
  if (agent.name === 'ahe' || !key) return agent;
  throw new InputError(
    `ahe.yaml sets ${key}, which ahe cannot enforce on the ${agent.name} agent: it runs its own tools. ` +
      "Remove that key, or move it into the agent's own settings.",
  );
}

export function checksumsOf(tasks: readonly Task[]): Record<string, string> {
  return Object.fromEntries(tasks.map(({ name, checksum }) => [name, checksum]));
}

/** The further inputs of an evolving run. */
export function judgingInputsOf({ policy, goal }: Config, heldOut: readonly Task[], ownPolicy?: string) {
  const judgedBy = ownPolicy === undefined ? { policy } : { policy: ownPolicy, policy_like: policy };
  return { ...judgedBy, goal, held_out: heldOut.length > 0 ? checksumsOf(heldOut) : undefined };
}

export function requireSuitablePolicy({ policy, goal, variants, keep }: Config, ownPolicy?: string): void {
  const feature =
    (goal === 'cost' && '--goal cost') || (variants > 1 && '--variants') || (keep === 'proven' && '--keep proven');
  if (getPolicy(policy).isPooled || !feature) return;
  const fix = ownPolicy === undefined ? 'Pass --policy measured.' : 'Give it isPooled, or wrap the measured policy.';
  throw new InputError(
    `${feature} needs each change judged alone, which the ${ownPolicy ?? policy} policy does not do. ${fix}`,
  );
}
