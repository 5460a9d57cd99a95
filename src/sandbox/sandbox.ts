import type { Writable } from 'node:stream';
import type { AgentBundle, BundlePaths, InstalledAgent } from './agent-bundle.js';

export const BACKEND_NAMES = ['docker', 'kubernetes', 'bubblewrap', 'process'] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

export type Network = 'public' | 'no-network';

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

export interface SandboxExecOptions {
  timeoutMs: number;
  /** Relative to the workdir, which is the default. */
  cwd?: string;
  env?: Record<string, string>;
  /** `root` always works, and means the most privileged user that the backend has. */
  user?: string;
  /** Without it, the command reads end of file. */
  stdin?: string;
  /** Aborting kills the command's process group, waits until it is dead, then throws the signal's reason. */
  signal?: AbortSignal;
}

/** The exit code of a command that timed out, met SIGKILL or lost its shell. */
export const KILLED = 137;

export interface SandboxExecResult {
  stdout: string;
  stderr: string;
  exitCode: number;
  timedOut: boolean;
  /** The middle of a stream was dropped, and a marker in its place says how much. */
  truncated: boolean;
}

export interface SpawnOptions extends Pick<SandboxExecOptions, 'cwd' | 'env' | 'user'> {
  /** Takes stdout as it comes. None of it is kept. */
  onOutput(bytes: Buffer): void;
}

/** A program that runs beside a sandbox's commands. When it ends, so does the rest of its process group. */
export interface SpawnedProgram {
  stdin: Writable;
  /** What it has written so far, cut as a command's output is. */
  stderr(): string;
  /** Settles after the last of its output. Rejects with `SandboxError` if the sandbox has gone. */
  exitCode: Promise<number>;
  /** Kills its process group, and waits until that is dead. Safe to call twice, and on a dead sandbox. */
  close(): Promise<void>;
}

/** What a task's tests need of the processes that run in its sandbox. */
export interface TestNeeds {
  user?: string;
  /** The tests have no use for them, so they may be ended. */
  endsBackground?: boolean;
  /** Asked only if some are running. */
  looksAtProcesses(): Promise<boolean>;
}

/** One trial's machine. A command that fails is a result; a sandbox that is gone throws `SandboxError`. */
export interface Sandbox {
  /** Gets ready for `user`'s first command while the model thinks. A failure is left for that command to meet. */
  warmUp?(user?: string): void;
  /** Absolute paths as commands see them. `logs` is also in `AHE_LOGS`; the last three start absent. */
  readonly paths: {
    workdir: string;
    logs: string;
    tests: string;
    solution: string;
    harness: string;
    bundle?: BundlePaths;
    /** Where the image's `/` is, on a backend that may have it elsewhere. */
    root?: string;
  };
  /** What its kit's `setUp` gave. */
  readonly installed?: InstalledAgent;
  /** Runs `bash -c command`, or `sh -c` if there is no bash, in its own process group. Background children outlive it. */
  exec(command: string, options: SandboxExecOptions): Promise<SandboxExecResult>;
  /** Starts a command as `exec` does, but with no time limit and with its streams left open. */
  spawn(command: string, options: SpawnOptions): Promise<SpawnedProgram>;
  /**
   * Makes `path` an exact copy of a host folder that every user can read, replacing whatever was there. At `tests`,
   * the copy is laid over what the image had there.
   */
  upload(hostDir: string, path: string): Promise<void>;
  /** Only for an environment that `switchesNetwork`. It holds for sidecars too, which still reach each other. */
  setNetwork?(network: Network): Promise<void>;
  /** A sidecar of the compose file. It ends with this sandbox. */
  service?(name: string): Promise<Pick<Sandbox, 'paths' | 'exec' | 'spawn'>>;
  /**
   * Puts `tests` and `logs/verifier` out of the reach of every process that runs now. If the tests can do without
   * those, they are ended. Otherwise it gives a second sandbox for the tests, on this one's files and network but with
   * those two folders of its own. Throws `IsolationError` if the backend can do neither.
   */
  isolateTests?(needs: TestNeeds): Promise<Sandbox | undefined>;
  /** The space that its files take, less its image's. Measured from outside, so it works on a full disk. */
  bytesOnDisk?(): Promise<number>;
  /** Ends every process and removes every file. Safe to call twice, and on a dead sandbox. */
  stop(): Promise<void>;
}

/** Runs `work` once one of a limited number of places is free. */
export type BuildQueue = <T>(work: () => Promise<T>) => Promise<T>;

export interface SandboxBackend {
  readonly name: BackendName;
  /** One sentence for each feature that this backend cannot honour, naming it and the way out. */
  refusals(environment: Environment): Promise<string[]>;
  /** Builds the environment and installs its kit, so that `start` need not wait. Only a real build or pull takes a turn. */
  prepare(environment: Environment, signal: AbortSignal, enqueue: BuildQueue): Promise<void>;
  /** Starts a fresh sandbox. The environment is built on first use, once however many trials wait for it. */
  start(environment: Environment, signal: AbortSignal): Promise<Sandbox>;
  /** Removes what `ahe` processes that have died left behind, and describes each thing removed. */
  removeLeftovers(): Promise<string[]>;
  /** Removes the kits that the backend keeps between runs and that no run is using, and describes each thing removed. */
  removeBundles(): Promise<string[]>;
  /** Stops any sandbox still running and frees what `start` cached. */
  close(): Promise<void>;
}

/** The sandbox or its engine failed. This says nothing about the agent. */
export class SandboxError extends Error {}

/** The tests could not be kept from a process that was left running. It may be that process's own doing. */
export class IsolationError extends SandboxError {}

/** The task's environment cannot be built as written, so another attempt would fail too. */
export class BuildError extends SandboxError {}

/** A task's services did not start. If one of them `hasFailed`, the engine is not to blame. */
export class ServicesError extends SandboxError {
  constructor(
    message: string,
    readonly hasFailed: boolean,
  ) {
    super(message);
  }
}
