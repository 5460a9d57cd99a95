// Reads one Harbor task: its task.toml, its steps and the environment that it asks for.

import path from 'node:path';
import type { Environment } from '../../sandbox/environment.js';
import type { EnvVariables } from '../../support/env-variables.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isInside } from '../../support/files/files.js';
import { slugOf } from '../../support/files/slug.js';
import { type Env, requiredFile, TaskFolder } from '../task-folder/task-folder.js';
import { healthCheckOf, longestWaitMs, mcpServersOf, readEnvironment, type TaskMcpServer } from './environment.js';
import { type MinedMetadata, minedIn } from './mined.js';
import { readStep, type TaskStep } from './step.js';
import { parseTaskToml, type TaskToml, unsupportedFeatures } from './toml.js';

/** For an agent whose task sets no time. */
export const DEFAULT_SECONDS = 3600;
/** Waits for a model that is down or rate-limited are not the agent's time, but its sandbox must outlast them. */
const MODEL_WAITS_MS = 12 * 3600_000;
const SCRIPTS = /^(steps\/[^/]+\/)?(instruction\.md$|tests\/|solution\/)|^steps\/[^/]+\/workdir\/setup\.sh$/;

/** It has the fields of its first step, which for most tasks is the only one. The health check is the environment's. */
export interface Task extends TaskStep {
  name: string;
  /** The name as one safe path segment, distinct from every other name's. */
  slug: string;
  dir: string;
  /** Of a task saved with Windows line ends: a copy without them, in which its other host paths lie. */
  copyDir?: string;
  /** Changes whenever any file of the task does. */
  checksum: string;
  category?: string;
  /** Its working directory is a checkout of the project, so the harness under test takes the place of the checkout's. */
  isCheckout?: boolean;
  mined?: MinedMetadata;
  /** How long its author expects the work to take. */
  estimatedSeconds?: number;
  /** For every step. */
  hasSolution: boolean;
  solutionEnv: Env;
  mcpServers: TaskMcpServer[];
  /** A folder of skills inside the sandbox. */
  skillsDir?: string;
  environment: Environment;
  /** Its `[[steps]]`, if it has any. */
  steps?: TaskStep[];
  rewardStrategy: 'mean' | 'final';
}

/** A task folder whose `task.toml` has been read, which is enough to know its name. */
export interface TaskEntry {
  name: string;
  dir: string;
  toml: TaskToml;
}

export async function readTaskEntry(dir: string): Promise<TaskEntry> {
  const toml = parseTaskToml(await requiredFile(dir, 'task.toml'), displayPath(path.join(dir, 'task.toml')));
  return { name: toml.task?.name ?? path.basename(dir), dir, toml };
}

export async function loadTask({ name, dir, toml }: TaskEntry, variables: EnvVariables): Promise<Task> {
  const features = unsupportedFeatures(toml).join(', ');
  if (features) throw new InputError(`${displayPath(dir)} needs ${features}, which ahe does not support.`);
  const folder = await TaskFolder.read(dir, variables);
  const named = await readNamedSteps(folder, name, toml);
  const first = named[0] ?? (await readStep(folder, name, toml));
  const steps = [first, ...named.slice(1)];
  const settings = toml.environment ?? {};
  const healthCheck = healthCheckOf(settings.healthcheck);
  const environment = await readEnvironment(folder, settings, {
    name,
    context: 'environment',
    phases: steps.flatMap(({ agent, verifier }) => (verifier.separate ? [agent] : [agent, verifier])),
    lifetimeMs: steps.reduce((sum, step) => sum + longestMs(step), longestWaitMs(healthCheck) + MODEL_WAITS_MS),
    scripts: folder.filesMatching(SCRIPTS),
  });
  if (!environment.compose) refuseSidecars(folder, steps);
  return {
    ...first,
    name,
    slug: slugOf(name),
    dir,
    copyDir: folder.copyDir,
    checksum: folder.hash(),
    category: toml.metadata?.category?.toString(),
    isCheckout: typeof toml.metadata?.checkout === 'boolean' ? toml.metadata.checkout : undefined,
    mined: minedIn(toml.metadata),
    estimatedSeconds: estimateIn(toml.metadata),
    hasSolution: steps.every(({ solutionDir }) => solutionDir),
    solutionEnv: folder.expandVariables(toml.solution?.env),
    mcpServers: mcpServersOf(folder, settings),
    skillsDir: settings.skills_dir,
    environment,
    healthCheck,
    steps: named.length > 0 ? named : undefined,
    rewardStrategy: toml.multi_step_reward_strategy ?? 'mean',
  };
}

/** One of a task's host paths as the user knows it, for a message that asks them to edit it. */
export function displayInTask({ dir, copyDir }: Task, file: string): string {
  return displayPath(copyDir && isInside(copyDir, file) ? path.join(dir, path.relative(copyDir, file)) : file);
}

export function stepsOf(task: Task): TaskStep[] {
  return task.steps ?? [task];
}

/** The environments of the verifiers that do not share the agent's. */
export function verifierEnvironmentsOf(task: Task): Environment[] {
  return stepsOf(task).flatMap(({ verifier }) => verifier.separate?.environment ?? []);
}

/** Every variable that the task would set in any of its sandboxes. */
export function variablesOf(task: Task): [name: string, value: string][] {
  const environments = [task.environment, ...verifierEnvironmentsOf(task)];
  return [
    ...environments.flatMap(({ env, compose }) => [env, compose?.variables ?? {}]),
    ...stepsOf(task).map(({ verifier }) => verifier.env),
    task.solutionEnv,
  ].flatMap(Object.entries);
}

async function readNamedSteps(folder: TaskFolder, task: string, toml: TaskToml): Promise<TaskStep[]> {
  const steps: TaskStep[] = [];
  for (const step of toml.steps ?? []) {
    if (/^\.\.?$|[/\\\p{Cc}]/u.test(step.name))
      throw folder.badSetting(`the step name ${JSON.stringify(step.name)} is not a folder's name. Rename it.`);
    if (steps.some(({ stepName }) => stepName === step.name))
      throw folder.badSetting(`two steps are named "${step.name}". Rename one.`);
    steps.push(await readStep(folder, task, toml, step));
  }
  return steps;
}

function estimateIn(metadata: TaskToml['metadata'] = {}): number | undefined {
  const { estimated_duration_sec: seconds, expert_time_estimate_min: minutes } = metadata;
  return [Number(seconds), Number(minutes) * 60].find((each) => each > 0);
}

function longestMs({ healthCheck, agent, verifier }: TaskStep): number {
  const collecting = verifier.collect.reduce((sum, { timeoutMs }) => sum + timeoutMs, 0);
  return longestWaitMs(healthCheck) + (agent.timeoutMs ?? DEFAULT_SECONDS * 1000) + collecting + verifier.timeoutMs;
}

function refuseSidecars(folder: TaskFolder, steps: readonly TaskStep[]): void {
  const uses = steps.flatMap(({ artifacts, verifier }) => [...artifacts, ...verifier.collect]);
  const service = uses.find((use) => use.service)?.service;
  if (!service) return;
  throw folder.badSetting(
    `service = "${service}" names a sidecar, but the task has none. Add environment/docker-compose.yaml.`,
  );
}
