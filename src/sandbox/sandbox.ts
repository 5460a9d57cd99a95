// A sandbox is the machine that one trial runs in. This file says what a running one can do, on every backend.
// `open.ts` opens a backend from `registry.ts`, and `driver.ts` is what a new backend implements.

import type { Writable } from 'node:stream';
import { withLog } from '../support/text/build-log.js';

export type Network = 'public' | 'no-network';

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

/** A bundle as commands see it. */
export interface BundlePaths {
  /** A program that runs Node with its arguments, whatever libraries the image has. Its `process.execPath` may not run. */
  node: string;
  /** That Node itself, which runs only on an image's own glibc. Absent where there is no image. */
  plainNode?: string;
  /** Runs the glibc program that is its first argument, even in an image without glibc. Absent where there is no image. */
  loader?: string;
  /** The copy of the folder that `fetch` gave. */
  programs: string;
}

/** How an agent's command finds what was installed for it. */
export interface InstalledAgent {
  env: Record<string, string>;
  /** The libraries that were installed for a program in the workspace. */
  nodeModules?: string;
  /** What the install put in its home folder. */
  home?: string;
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
  /** What its bundle's `setUp` gave. */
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

/** The sandbox or its engine failed. This says nothing about the agent. */
export class SandboxError extends Error {}

/** The tests could not be kept from a process that was left running. It may be that process's own doing. */
export class IsolationError extends SandboxError {}

/** The task's environment cannot be built as written, so another attempt would fail too. */
export class BuildError extends SandboxError {
  /** The message is `summary`, which gives the cause and the fix, followed by the end of the build's `log`. */
  constructor(
    readonly summary: string,
    readonly log?: string,
  ) {
    super(withLog(summary, log ?? ''));
  }
}

/** A task's services did not start. If one of them `hasFailed`, the engine is not to blame. */
export class ServicesError extends SandboxError {
  constructor(
    message: string,
    readonly hasFailed: boolean,
  ) {
    super(message);
  }
}
