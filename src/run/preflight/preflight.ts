import path from 'node:path';
import { type LoadedHarness, loadHarness } from '../../agent/agent.js';
import { builtInLayout, chooseLayout } from '../../agent/layouts.js';
import { type Agent, hasHarness } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import { isFolder } from '../../config/file.js';
import { unpricedModel } from '../../config/models/models.js';
import { MINED_TASKS } from '../../config/project.js';
import type { BudgetLimits } from '../../config/schema/schema.js';
import { type Dataset, loadDataset, type UnusableTask } from '../../dataset/dataset.js';
import { type Split, splitTasks } from '../../dataset/split.js';
import { withAgentSeconds } from '../../dataset/task/agent-time.js';
import { type Task, variablesOf, verifierEnvironmentsOf } from '../../dataset/task/task.js';
import { TaskChecker } from '../../evaluation/checks/checks.js';
import { findTasksOwnRules } from '../../evaluation/checks/own-rules.js';
import { agentBundleFor } from '../../external/bundle.js';
import { layoutSpecFor } from '../../harness/external/spec.js';
import type { Layout, Outline } from '../../harness/harness.js';
import { subfolderOf } from '../../harness/profiles/profiles.js';
import { harnessId, type Snapshot } from '../../harness/snapshot.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import { openBackend } from '../../sandbox/open.js';
import { SandboxError } from '../../sandbox/sandbox.js';
import { isGitSource } from '../../support/dataset-source.js';
import { InfrastructureError, InputError } from '../../support/errors.js';
import type { Emit, Role } from '../../support/events.js';
import { warnThrough } from '../../support/events.js';
import { displayPath, isInside } from '../../support/files.js';
import { bullets, count, didYouMean, listSome } from '../../support/text.js';
import type { WarningCode } from '../../support/warning.js';
import { configSecretsOf, hideHarnessSecrets, type SecretSettings, withPassedSecrets } from '../secrets/secrets.js';
import { pinnedSandbox, type RunSelector } from './pinned.js';

const MOST_TASKS_SHOWN = 10;
/** Two runs of a solution are the fewest that can show it to be flaky. */
const DEFAULT_REPEATS = 2;

/** What every command that runs trials is given. */
export interface CommandContext {
  config: Config;
  emit: Emit;
  signal: AbortSignal;
}

type ProjectFolders = Pick<Config, 'workspace' | 'runs' | 'holdout'> & SecretSettings & { dataset?: string };

export async function loadWorkspace(config: Config): Promise<Outline> {
  const layout = await chooseLayout(config);
  return readAndLoad(config, layout, layout.load);
}

/** Ready for ahe's own agent to run. */
export function loadOwnWorkspace(folders: ProjectFolders): Promise<LoadedHarness> {
  return readAndLoad(folders, builtInLayout, async (files) => ({
    ...(await loadHarness(withPassedSecrets(folders, files))),
    id: harnessId(files),
  }));
}

async function readAndLoad<T>(
  folders: ProjectFolders,
  layout: Layout,
  load: (files: Snapshot) => Promise<T>,
): Promise<T> {
  const { workspace, runs, dataset, holdout } = folders;
  for (const [folder, flag] of [
    [runs, '--runs-dir'],
    [dataset, '--dataset'],
    [holdout, '--holdout'],
  ] as const) {
    if (typeof folder !== 'string' || isGitSource(folder)) continue;
    if (!isInside(workspace, folder) || !layout.covers(workspace, path.relative(workspace, folder))) continue;
    throw new InputError(
      `${displayPath(folder)} lies inside the workspace, where the agent's harness could read it. ` +
        `Give ${flag} a folder outside it, or --workspace a folder that holds only the harness.`,
    );
  }
  const files = await layout.read(workspace, { hide: (saved) => hideHarnessSecrets(folders, saved, workspace) });
  return load(files).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`The workspace ${displayPath(workspace)} does not load.\n${error.message}`);
  });
}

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

/** Dollars cannot be counted without a price. */
export function requirePrices(config: Config, budget: BudgetLimits | undefined, roles: readonly Role[]): void {
  const unpriced = budget?.usd && roles.map((role) => unpricedModel(config, role)).find(Boolean);
  if (!unpriced) return;
  throw new InputError(
    `A budget in dollars needs the model's price. Set ${unpriced}.price in ahe.yaml, ` +
      'such as {input: 1.25, output: 10} for a million tokens, or use --budget-trials.',
  );
}

/** With `agent`, the backend must also be able to give each sandbox the agent's programs. */
export function markUnsupportedTasks(dataset: Dataset, backend: SandboxBackend, agent?: Agent): Promise<Dataset> {
  const kit = agent && hasHarness(agent) && agent.name !== 'ahe' ? agentBundleFor(agent) : undefined;
  return markUnusable(dataset, async (task) => {
    const refusals = [...(await backend.refusals({ ...task.environment, bundle: kit }))];
    for (const environment of verifierEnvironmentsOf(task)) {
      const own = (await backend.refusals(environment)).filter((refusal) => !refusals.includes(refusal));
      refusals.push(...own.map((refusal) => `For its separate verifier: ${refusal}`));
    }
    return [...new Set(refusals)].join(' ');
  });
}

/** Runs `agent.install` for one task, or finds that it has been run, and says how that went. */
export async function checkAgentInstall({ agent }: Config, task: Task, backend: SandboxBackend, signal: AbortSignal) {
  const kit = agent.name === 'command' ? agentBundleFor(agent) : undefined;
  await backend
    .prepare({ ...task.environment, bundle: kit }, signal, (work) => work())
    .catch((error) => {
      throw error instanceof SandboxError ? new InfrastructureError(error.message) : error;
    });
  return `agent.install works in the sandbox of ${task.name}, and is kept for later runs`;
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
  const lines = unusable.slice(0, MOST_TASKS_SHOWN).map(({ name, problem }) => `${name}: ${problem}`);
  const more = unusable.length > lines.length ? '`ahe tasks check` lists them all. ' : '';
  throw new InputError(
    `${count(unusable.length, 'task')} cannot be used:\n${bullets(lines)}\n` +
      `${more}To go on without a task, pass --exclude-task NAME. Nothing was spent.`,
  );
}

export async function withBackend<T>(
  { config, emit }: CommandContext,
  selector: RunSelector | undefined,
  work: (backend: SandboxBackend) => Promise<T>,
): Promise<T> {
  const pinned = selector && (await pinnedSandbox(config, selector));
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

/** Points out, before any spend, where the agent would get other rules than those of these harnesses. */
export async function warnOfMaskedRules(
  { config, emit, signal }: CommandContext,
  backend: SandboxBackend,
  tasks: readonly Task[],
  harnesses: readonly Snapshot[],
): Promise<void> {
  const spec = await layoutSpecFor(config);
  if (!spec || spec.is_assumed) return;
  const warn = (code: WarningCode, message: string) => emit({ type: 'warning', code, message });
  const optIn = 'set `checkout = true` under [metadata] in its task.toml';
  const setting = { backend, signal, cacheDir: checkCacheDir(config), concurrency: config.concurrency };
  const masked = await findTasksOwnRules(tasks, spec, setting);
  if (masked.length > 0) {
    const files = [...new Set(masked.flatMap((each) => each.files))];
    warn(
      'checkout_rules_loaded',
      `The agent will load ${listSome(files)} from the folder of ${listSome(masked.map(({ task }) => task))}, beside the harness. ` +
        `That can mask a change: a rule that the harness drops may still apply. If a task is a checkout of this project, ${optIn}, ` +
        'and the harness replaces those files. If they are part of the task, set `checkout = false`.',
    );
  }
  const nested = harnesses.flatMap((files) => [...files.keys()]).filter((file) => subfolderOf(spec.profile, file));
  if (masked.length > 0 || nested.length === 0 || tasks.some(({ isCheckout }) => isCheckout)) return;
  warn(
    'nested_rules_unused',
    `No task is a checkout of this project, so the agent will not find ${listSome([...new Set(nested)])} in a subfolder. ` +
      `Run \`ahe tasks mine\`, or if a task is one, ${optIn}.`,
  );
}
