import { statSync } from 'node:fs';
import type { Environment } from '../../sandbox/environment.js';
import type { Network } from '../../sandbox/sandbox.js';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';
import { type Env, milliseconds, requiredFile, type TaskFolder } from '../task-folder/task-folder.js';
import { type Artifact, artifactsOf, type CollectCommand, collectCommandsOf } from './artifacts.js';
import {
  definesImage,
  type HealthCheck,
  healthCheckOf,
  longestWaitMs,
  networkOf,
  readEnvironment,
} from './environment.js';
import type { EnvironmentToml, StepToml, TaskToml } from './toml.js';

const DEFAULT_VERIFIER_SEC = 600;
/** For a separate verifier to be given the artifacts. */
const COPYING_MS = 3600_000;

export interface TaskVerifier {
  /** The value of `reward.json` that decides, if `ahe.yaml` names one. */
  rewardKey?: string;
  timeoutMs: number;
  user?: string;
  network: Network;
  env: Env;
  /** Host folders, each laid over the one before. */
  testDirs: string[];
  collect: CollectCommand[];
  /** A sandbox of its own. Without one, the tests run in the agent's. */
  separate?: { environment: Environment; healthCheck?: HealthCheck };
}

/** One instruction, and the tests that judge the work done on it. */
export interface TaskStep {
  /** Only for one of a task's `[[steps]]`. */
  stepName?: string;
  instruction: string;
  /** A host folder that is laid over the working directory first. Its `setup.sh` is then run. */
  workdirFiles?: string;
  healthCheck?: HealthCheck;
  agent: { timeoutMs?: number; user?: string; network: Network };
  verifier: TaskVerifier;
  artifacts: Artifact[];
  solutionDir?: string;
  /** The trial goes no further if any of these rewards is lower. */
  minRewards: Record<string, number>;
}

/** Reads one of the `[[steps]]`, whose settings beat the task's, or without one the task as its own only step. */
export async function readStep(folder: TaskFolder, name: string, toml: TaskToml, step?: StepToml): Promise<TaskStep> {
  const own = (part: string) => (step ? `steps/${step.name}/${part}` : part);
  const layers = (part: string) => [...new Set([part, own(part)])].filter((each) => folder.has(each));
  const instruction = withoutCanary(await requiredFile(folder.dir, own('instruction.md')));
  if (!instruction) {
    throw new InputError(`${displayPath(folder.at(own('instruction.md')))} is empty. Write the task in it.`);
  }
  const verifier = await readVerifier(folder, name, toml, step, layers('tests'));
  // A separate verifier's image may bring its own.
  if (!verifier.separate && layers('tests/test.sh').length === 0) await requiredFile(folder.dir, own('tests/test.sh'));
  const script = layers('tests/test.sh').at(-1);
  if (script && statSync(folder.at(script)).size === 0) {
    throw new InputError(`${displayPath(folder.at(script))} is empty. Write the tests in it.`);
  }
  const agent = { ...toml.agent, ...step?.agent };
  const solution = layers('solution').findLast((each) => folder.has(`${each}/solve.sh`));
  const { min_reward: least = {} } = step ?? {};
  return {
    stepName: step?.name,
    instruction,
    workdirFiles: step && folder.has(own('workdir')) ? folder.forSandbox(own('workdir')) : undefined,
    healthCheck: healthCheckOf(step?.healthcheck),
    agent: {
      timeoutMs: agent.timeout_sec && milliseconds(agent.timeout_sec),
      user: agent.user?.toString(),
      network: networkOf(toml.environment ?? {}, agent.network_mode),
    },
    verifier,
    artifacts: artifactsOf(folder, [...(toml.artifacts ?? []), ...(step?.artifacts ?? [])]),
    solutionDir: solution && folder.forSandbox(solution),
    minRewards: typeof least === 'number' ? { reward: least } : least,
  };
}

async function readVerifier(
  folder: TaskFolder,
  name: string,
  toml: TaskToml,
  step: StepToml | undefined,
  tests: string[],
): Promise<TaskVerifier> {
  const settings = { ...toml.verifier, ...step?.verifier };
  const isSeparate = (modeOf(folder, step?.verifier) ?? modeOf(folder, toml.verifier)) === 'separate';
  const environment = (isSeparate && settings.environment) || toml.environment || {};
  const verifier: TaskVerifier = {
    timeoutMs: milliseconds(settings.timeout_sec ?? DEFAULT_VERIFIER_SEC),
    user: settings.user?.toString(),
    network: networkOf(environment, settings.network_mode),
    env: folder.expandVariables({ ...toml.verifier?.env, ...step?.verifier?.env }),
    testDirs: tests.map((each) => folder.forSandbox(each)),
    collect: [toml.verifier, step?.verifier].flatMap(collectCommandsOf),
  };
  if (!isSeparate) return verifier;
  const { context, docker_image } = imageOfVerifier(folder, toml, settings.environment, tests);
  const healthCheck = healthCheckOf(settings.environment?.healthcheck);
  const lifetimeMs = longestWaitMs(healthCheck) + COPYING_MS + verifier.timeoutMs;
  const use = { name: `${name}'s verifier`, context, phases: [verifier], lifetimeMs, scripts: [] };
  const separate = { environment: await readEnvironment(folder, { ...environment, docker_image }, use), healthCheck };
  return { ...verifier, separate };
}

function modeOf(folder: TaskFolder, verifier: TaskToml['verifier']): 'shared' | 'separate' | undefined {
  if (!verifier?.environment) return verifier?.environment_mode;
  if (verifier.environment_mode !== 'shared') return 'separate';
  throw folder.badSetting('environment_mode = "shared" contradicts [verifier.environment]. Remove one of them.');
}

/** The verifier's own `docker_image`, or else what its tests build, or else the agent's environment afresh. */
function imageOfVerifier(folder: TaskFolder, toml: TaskToml, own: EnvironmentToml | undefined, tests: string[]) {
  const built = tests.findLast((each) => definesImage(folder, each));
  if (own?.docker_image) return { context: built ?? tests.at(-1) ?? 'tests', docker_image: own.docker_image };
  return built ? { context: built } : { context: 'environment', docker_image: toml.environment?.docker_image };
}

/** Benchmarks mark their files so that they can be kept out of training data. The model does not see the mark. */
function withoutCanary(instruction: string): string {
  return instruction.replace(/^(?:[ \t]*(?:#|<!--).*canary.*(?:\n\s*|$))+/i, '').trim();
}
