import path from 'node:path';
import type { AgentConfig, ConfigFile } from '../../config/schema/schema.js';
import { locateDataset } from '../../support/services/dataset-source.js';

/** The flags that stand for keys of `ahe.yaml`, and those that most commands share. */
export interface SharedFlags
  extends Pick<ConfigFile, 'sandbox' | 'policy' | 'k' | 'concurrency' | 'goal' | 'keep' | 'holdout' | 'variants'> {
  agent?: AgentConfig['name'];
  agentCommand?: string;
  budgetUsd?: number;
  budgetTrials?: number;
  budgetMinutes?: number;
  config?: string;
  workspace?: string;
  dataset?: string;
  runsDir?: string;
  model?: string;
  baseUrl?: string;
  task?: string[];
  excludeTask?: string[];
  where?: Record<string, string[]>;
  profile?: string;
  registry?: string;
  image?: string;
  setupCommand?: string;
  testCommand?: string;
  run?: string;
  json?: boolean;
}

export function budgetFromFlags({ budgetUsd, budgetTrials, budgetMinutes }: SharedFlags): ConfigFile['budget'] {
  const limits = { usd: budgetUsd, trials: budgetTrials, minutes: budgetMinutes };
  return Object.values(limits).some(Boolean) ? limits : undefined;
}

export function settingsFromFlags(flags: SharedFlags): ConfigFile {
  const absolute = (given?: string) => given && path.resolve(given);
  const datasetOf = (given: string) => locateDataset(given, process.cwd());
  const { agent: name, agentCommand: command, sandbox, policy, goal, keep, holdout, variants, k, concurrency } = flags;
  const mine = { image: flags.image, setup_command: flags.setupCommand, test_command: flags.testCommand };
  return {
    workspace: absolute(flags.workspace),
    dataset: flags.dataset && datasetOf(flags.dataset),
    runs: absolute(flags.runsDir),
    tasks: flags.task,
    exclude_tasks: flags.excludeTask,
    where: flags.where,
    model: { name: flags.model, base_url: flags.baseUrl },
    mine: Object.values(mine).some(Boolean) ? mine : undefined,
    budget: budgetFromFlags(flags),
    kubernetes: flags.registry === undefined ? undefined : { registry: flags.registry },
    agent: command === undefined ? name && { name } : { name: name ?? 'command', command },
    holdout: typeof holdout === 'string' ? datasetOf(holdout) : holdout,
    ...{ sandbox, policy, goal, keep, variants, k, concurrency },
  };
}
