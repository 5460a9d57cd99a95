import path from 'node:path';
import { type Agent, hasHarness } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import { MINED_TASKS } from '../../config/project.js';
import { type Dataset, loadDataset, type UnusableTask } from '../../dataset/dataset.js';
import { type Split, splitTasks } from '../../dataset/split.js';
import { withAgentSeconds } from '../../dataset/task/agent-time.js';
import { type Task, variablesOf, verifierEnvironmentsOf } from '../../dataset/task/task.js';
import { agentBundleFor } from '../../external/bundle.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isFolder } from '../../support/files/files.js';
import { bullets, count, didYouMean, listSome } from '../../support/text/text.js';
import { configSecretsOf } from '../secrets/secrets.js';

const MAX_TASKS_SHOWN = 10;

export async function readTasks(config: Config): Promise<Dataset> {
  const { dataset: dir, tasks: include, exclude_tasks: exclude, where, variables } = config;
  const secrets = configSecretsOf(config);
  if (dir === path.join(config.root, MINED_TASKS) && !isFolder(dir)) {
    throw new InputError(
      `There are no tasks in ${displayPath(dir)} yet. Run \`ahe tasks mine\` to make them from this repository's history, or pass --dataset.`,
    );
  }
  const dataset = await loadDataset({ dir, include, exclude, where, variables, rewardKey: config.reward_key });
  const tasks = dataset.tasks.map((task) => withAgentSeconds(task, config.limits?.task_seconds));
  return markUnusable({ ...dataset, tasks }, (task) => {
    // A proxy's login is a secret too, but one that Docker gives to every container.
    const [name] =
      variablesOf(task).find(
        ([name, value]) => !/_proxy$/i.test(name) && secrets.some((secret) => value.includes(secret)),
      ) ?? [];
    return name && `it would put your model key in the sandbox, as ${name}. Give it a key of its own.`;
  });
}

/** The tasks to evolve on, and those that only the final comparison sees. */
export async function readSplit(config: Config): Promise<Split> {
  const { holdout, holdout_seed: seed, critical_tasks: pinned } = config;
  const { tasks, unusable } = await readTasks(config);
  refuseUnusableTasks(unusable);
  refuseUnknownCriticalTasks(config, tasks);
  if (typeof holdout !== 'string') return splitTasks(tasks, { share: holdout, seed, pinned });
  if (!isFolder(holdout)) {
    throw new InputError(
      `holdout is ${displayPath(holdout)}, which is not a folder. Give a folder of tasks, or a share such as 0.25.`,
    );
  }
  const other = await readTasks({ ...config, dataset: holdout, tasks: undefined, where: undefined });
  refuseUnusableTasks(other.unusable);
  const shared = other.tasks.filter((held) =>
    tasks.some(({ name, checksum }) => name === held.name || checksum === held.checksum),
  );
  if (shared.length === 0) return { training: tasks, heldOut: other.tasks };
  throw new InputError(
    `${displayPath(holdout)} shares tasks with the training set, so they would not be unseen: ` +
      `${listSome(shared.map(({ name }) => name))}. Remove them from one of the two.`,
  );
}

export function refuseUnknownCriticalTasks({ critical_tasks: critical = [] }: Config, tasks: readonly Task[]): void {
  const names = tasks.map(({ name }) => name);
  const unknown = critical.find((task) => !names.includes(task));
  if (unknown === undefined) return;
  const hint = didYouMean(unknown, names) ?? 'Remove it from ahe.yaml.';
  throw new InputError(`critical_tasks names ${unknown}, which is not among this run's tasks. ${hint}`);
}

/** With `agent`, the backend must also be able to give each sandbox the agent's programs. */
export function markUnsupportedTasks(dataset: Dataset, backend: SandboxBackend, agent?: Agent): Promise<Dataset> {
  const bundle = agent && hasHarness(agent) && agent.name !== 'ahe' ? agentBundleFor(agent) : undefined;
  return markUnusable(dataset, async (task) => {
    const refusals = [...(await backend.refusals({ ...task.environment, bundle }))];
    for (const environment of verifierEnvironmentsOf(task)) {
      const own = (await backend.refusals(environment)).filter((refusal) => !refusals.includes(refusal));
      refusals.push(...own.map((refusal) => `For its separate verifier: ${refusal}`));
    }
    return [...new Set(refusals)].join(' ');
  });
}

async function markUnusable(
  dataset: Dataset,
  problemOf: (task: Task) => string | undefined | Promise<string>,
): Promise<Dataset> {
  const sorted: Dataset = { tasks: [], unusable: [...dataset.unusable] };
  for (const task of dataset.tasks) {
    const problem = await problemOf(task);
    if (problem) sorted.unusable.push({ name: task.name, problem });
    else sorted.tasks.push(task);
  }
  return sorted;
}

export function refuseUnusableTasks(unusable: readonly UnusableTask[]): void {
  const [first] = unusable;
  if (!first) return;
  const lines = unusable.slice(0, MAX_TASKS_SHOWN).map(({ name, problem }) => `${name}: ${problem}`);
  const more = unusable.length > lines.length ? '`ahe tasks check` lists them all. ' : '';
  throw new InputError(
    `${count(unusable.length, 'task')} cannot be used:\n${bullets(lines)}\n` +
      `${more}To go on without a task, pass --exclude-task NAME. Nothing was spent.`,
  );
}

export function allTasksOf({ training, heldOut }: Split): Task[] {
  return [...training, ...heldOut];
}

/** Refuses the tasks if the backend cannot run one of them with the config's agent. */
export async function requireSupportedTasks({ agent }: Config, tasks: Task[], backend: SandboxBackend): Promise<void> {
  refuseUnusableTasks((await markUnsupportedTasks({ tasks, unusable: [] }, backend, agent)).unusable);
}
