// What a command reads and checks before it spends anything. This file opens the sandbox backend and checks the prices.
// The tasks and the workspace have files of their own.

import path from 'node:path';
import type { Config } from '../../config/config.js';
import { unpricedModel } from '../../config/models/models.js';
import type { BudgetLimits } from '../../config/schema/schema.js';
import type { Task } from '../../dataset/task/task.js';
import { TaskChecker } from '../../evaluation/checks/checks.js';
import { agentBundleFor } from '../../external/bundle.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import { openBackend } from '../../sandbox/open.js';
import { SandboxError } from '../../sandbox/sandbox.js';
import { InfrastructureError, InputError } from '../../support/errors.js';
import type { Role } from '../../support/events.js';
import { warnThrough } from '../../support/events.js';
import type { CommandContext } from '../context.js';
import type { RunFinder } from '../finder.js';
import { pinnedSandbox } from './pinned.js';

/** Two runs of a solution are the fewest that can show it to be flaky. */
const DEFAULT_REPEATS = 2;

/** Dollars cannot be counted without a price. */
export function requirePrices(config: Config, budget: BudgetLimits | undefined, roles: readonly Role[]): void {
  const unpriced = budget?.usd && roles.map((role) => unpricedModel(config, role)).find(Boolean);
  if (!unpriced) return;
  throw new InputError(
    `A budget in dollars needs the model's price. Set ${unpriced}.price in ahe.yaml, ` +
      'such as {input: 1.25, output: 10} for a million tokens, or use --budget-trials.',
  );
}

/** Runs `agent.install` for one task, or finds that it has been run, and says how that went. */
export async function checkAgentInstall({ agent }: Config, task: Task, backend: SandboxBackend, signal: AbortSignal) {
  const bundle = agent.name === 'command' ? agentBundleFor(agent) : undefined;
  await backend
    .prepare({ ...task.environment, bundle }, signal, (work) => work())
    .catch((error) => {
      throw error instanceof SandboxError ? new InfrastructureError(error.message) : error;
    });
  return `agent.install works in the sandbox of ${task.name}, and is kept for later runs`;
}

export async function withBackend<T>(
  { config, emit }: CommandContext,
  runs: RunFinder | undefined,
  work: (backend: SandboxBackend) => Promise<T>,
): Promise<T> {
  const pinned = runs && (await pinnedSandbox(config, runs));
  const hiddenPaths = [config.root, config.runs, config.dataset, config.workspace];
  if (typeof config.holdout === 'string') hiddenPaths.push(config.holdout);
  const backend = await openBackend(pinned?.name ?? config.sandbox, {
    hiddenPaths,
    kubernetes: config.kubernetes,
    projectDir: config.root,
    warn: warnThrough(emit),
    notify: (message) => emit({ type: 'notice', message }),
    report: (progress) => emit({ type: 'image_progress', ...progress }),
  }).catch((error) => {
    if (!pinned || !(error instanceof InfrastructureError)) throw error;
    throw new InfrastructureError(
      `${error.message}\nThe run ${pinned.run} needs it. Run the same command once it is back, or pass --sandbox for a new run.`,
    );
  });
  try {
    await backend.removeLeftovers();
    return await work(backend);
  } finally {
    await backend.close();
  }
}

export function checkCacheDir(config: Config): string {
  return path.join(config.runs, '.checks');
}

export function createTaskChecker(
  { config, emit }: CommandContext,
  backend: SandboxBackend,
  repeats = DEFAULT_REPEATS,
) {
  return new TaskChecker({ backend, emit, repeats, secrets: config.secrets, cacheDir: checkCacheDir(config) });
}
