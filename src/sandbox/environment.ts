import type { AgentBundle } from './agent-bundle.js';
import type { Network, TestNeeds } from './sandbox.js';

/** What a task asks of its sandbox. */
export interface Environment {
  /** The task's name, for labels and messages. */
  name: string;
  /** The task's `environment/` folder. It may be absent, and need not hold a Dockerfile. */
  contextDir: string;
  /** Changes whenever anything in `contextDir` does. */
  contextHash: string;
  /** A prebuilt image, which beats the Dockerfile. */
  image?: string;
  /** Such as `linux/amd64`, when the image is built for other machines than the Docker engine's. */
  platform?: string;
  workdir?: string;
  env: Record<string, string>;
  cpus?: number;
  memoryMb?: number;
  /** Free disk that the task needs; not a cap. */
  storageMb?: number;
  gpus?: number;
  /** Any of these will do. */
  gpuTypes?: string[];
  /** The network that the sandbox starts with. */
  network: Network;
  /** `setNetwork` will be called. */
  switchesNetwork?: boolean;
  /** A compose file in `contextDir`, whose service `main` is the sandbox, and the values for its `${NAME}`s. */
  compose?: { file: string; variables: Record<string, string> };
  /** Neither the image's ENTRYPOINT nor the compose file is started, so only commands change its files. */
  isIdle?: boolean;
  /** The longest that the sandbox can be needed. A backend may end it after that, in case ahe has died. */
  lifetimeMs?: number;
  /** `isolateTests` will be called, with this among its needs. */
  isolatesTests?: Pick<TestNeeds, 'endsBackground'>;
  /** Every user that commands will ask to run as. */
  users: string[];
  buildTimeoutMs: number;
  /** Host files that will be used inside the sandbox: the instruction, tests and solution. */
  scripts: string[];
  /** What the agent needs in the sandbox. The task has no say in it. */
  bundle?: AgentBundle;
}

/** Environments with the same key share one build. */
export function buildKey({
  contextHash,
  image,
  workdir,
  compose,
  contextDir,
  cpus,
  memoryMb,
  gpus,
}: Environment): string {
  // A compose file is filled in with the task's folder and limits.
  return JSON.stringify([contextHash, image, workdir, compose && [compose, contextDir, cpus, memoryMb, gpus]]);
}
