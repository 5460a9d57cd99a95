// The driver of the backends that need no image. A task's Dockerfile is carried out in a folder once, and each trial
// gets a copy. A `LocalRuntime`, such as bubblewrap's, says how to run a command there.

import { lstat, mkdir, realpath, statfs } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ifPresent } from '../../support/files/files.js';
import type { Warning } from '../../support/warning.js';
import type { AgentBundle, InstalledBundle } from '../agent-bundle.js';
import type { BuildControl } from '../build.js';
import type { Driver, UserFolder } from '../driver.js';
import { caveat } from '../driver.js';
import type { Environment } from '../environment.js';
import { DEPENDENCIES_FOLDER, type DependencyInstall, readInstall, withDockerfile } from '../install/install.js';
import type { BundlePaths } from '../sandbox.js';
import { BuildError, type Sandbox, SandboxError } from '../sandbox.js';
import { SharedWork } from '../shared-work.js';
import type { SandboxMachine } from '../shell/machine.js';
import { logFoldersScript } from '../shell/scripts.js';
import { ShellSandbox } from '../shell/shell-sandbox.js';
import { abandonedFolders, bytesIn, copyFolder, makeFolder, removeFolder } from '../temp-folders.js';
import { applySteps } from './dockerfile/apply-steps.js';
import { type BuildPlan, type BuildStep, readBuildPlan } from './dockerfile/dockerfile.js';

export const USE_DOCKER = 'use --sandbox docker';

export type ResourceLimits = Pick<Environment, 'network' | 'cpus' | 'memoryMb'>;

/** The host folders that a sandbox gets beside its root. */
export interface ExtraMounts {
  userFolder?: UserFolder;
  /** A bundle's programs. */
  programs?: string;
  /** It runs an agent's install, and no trial. */
  isInstalling?: boolean;
}

export type LocalMachine = Omit<SandboxMachine, 'account' | 'startSecond'> & {
  startSecond?(sharesProcesses: boolean): Promise<LocalMachine>;
};

/** A way to run commands on this machine, with the host folder `root` as the sandbox's files. */
export interface LocalRuntime {
  /** The variables that a Dockerfile can count on, such as PATH. */
  readonly baseEnv: Record<string, string>;
  /** What this runtime cannot do, beyond the things that need an image, which `LocalDriver` refuses itself. */
  refusals(environment: Environment, plan: BuildPlan): Promise<string[]>;
  /** Where commands find what a container would have at `path`. */
  locate(root: string, path: string): string;
  /** Gives a way to start shells. The root's parent folder is free for the runtime's own files. */
  boot(root: string, limits: ResourceLimits, extras: ExtraMounts): Promise<LocalMachine>;

  caveats?(limits: ResourceLimits): Warning[];
  /** Where commands find this machine's Node and the host folder `programs`, if not at their own paths. */
  locateBundle?(programs: string): BundlePaths;
  /** Fills an empty root with what a base image would bring. */
  prepareRoot?(root: string): Promise<void>;
  /** Throws if a build has left the root unfit to start from. */
  checkRoot?(root: string, environment: Environment): Promise<void>;
  /** Ends what a dead owner left running, and says how many processes that was. */
  killLeftovers?(root: string): Promise<number>;
}

interface Template {
  folder: string;
  plan: BuildPlan;
  /** The steps after a shared install are done for each sandbox, or each task would keep a copy of the dependencies. */
  stepsLeft: BuildStep[];
}

export class LocalDriver implements Driver<Template> {
  readonly #installs = new SharedWork<string>();

  constructor(
    private readonly name: string,
    private readonly runtime: LocalRuntime,
  ) {}

  async refusals(environment: Environment): Promise<string[]> {
    const plan = await readBuildPlan(environment, this.runtime.baseEnv);
    const users = [...new Set(environment.users)].filter((user) => !isRoot(user));
    return [
      ...plan.needsImage.map((feature) => `${feature} needs a real image: ${USE_DOCKER}.`),
      ...users.map((user) => `Running as the user "${user}" needs a container: ${USE_DOCKER}.`),
      ...(environment.compose ? [`A compose file needs containers: ${USE_DOCKER}.`] : []),
      ...(environment.gpus ? [`gpus needs a container: ${USE_DOCKER}.`] : []),
      ...(environment.switchesNetwork
        ? [`A network_mode that changes between phases needs a container: ${USE_DOCKER}.`]
        : []),
      ...(await storageRefusals(environment)),
      ...(await this.runtime.refusals(environment, plan)),
    ];
  }

  async caveats(environment: Environment): Promise<Warning[]> {
    const { baseImage } = await readBuildPlan(environment, this.runtime.baseEnv);
    const standIn = `The ${this.name} sandbox uses this machine's programs in place of the image ${baseImage}.`;
    return [
      ...(baseImage ? [caveat(`image ${baseImage}`, standIn)] : []),
      ...(this.runtime.caveats?.(environment) ?? []),
    ];
  }

  async build(environment: Environment, signal: AbortSignal, { enqueue }: BuildControl): Promise<Template> {
    const plan = await readBuildPlan(environment, this.runtime.baseEnv);
    const fill = (steps: BuildStep[], from: Environment, install?: DependencyInstall) =>
      this.#filledFolder(async (root) => {
        await mkdir(root);
        await this.runtime.prepareRoot?.(root);
        await this.#apply(steps, root, from, signal, install);
      });
    const install = await readInstall(environment.contextDir);
    if (!install) {
      const whole = () => fill(plan.steps, environment);
      const isSlow = plan.steps.some((step) => step.kind === 'run');
      return { folder: await (isSlow ? enqueue(whole) : whole()), plan, stepsLeft: [] };
    }
    const shared = plan.steps.findIndex((step) => step.kind === 'run' && step.isInstall) + 1;
    const before = { dockerfile: install.before, part: DEPENDENCIES_FOLDER, backend: this.name };
    const folder = await this.#installs.once(install.key, () =>
      enqueue(() => withDockerfile(environment, before, (from) => fill(plan.steps.slice(0, shared), from, install))),
    );
    const stepsLeft = plan.steps.slice(shared);
    return { folder, plan, stepsLeft };
  }

  async installBundle(bundle: AgentBundle, signal: AbortSignal): Promise<InstalledBundle> {
    if (!bundle.fetch) {
      const empty = await makeFolder(this.name);
      return { source: empty, release: () => removeFolder(empty) };
    }
    const arch = process.arch === 'arm64' ? 'arm64' : 'x64';
    if (!bundle.isPortable && (process.platform !== 'linux' || process.arch !== arch)) {
      throw new BuildError(
        `${bundle.name} is installed for Linux on x86-64 or ARM64, which this machine is not: ${USE_DOCKER}.`,
      );
    }
    return { source: await realpath(await bundle.fetch({ arch }, signal)), release: async () => {} };
  }

  async launch(
    { folder: template, plan, stepsLeft }: Template,
    environment: Environment,
    bundle: InstalledBundle | undefined,
    signal: AbortSignal,
  ): Promise<Sandbox> {
    const folder = await this.#filledFolder(async (root) => {
      await copyFolder(rootOf(template), root);
      if (stepsLeft.length > 0) await this.#apply(stepsLeft, root, environment, signal);
    });
    const env = { ...plan.env, ...environment.env };
    const paths = {
      ...this.#paths(rootOf(folder), plan.workdir),
      ...(bundle && { bundle: this.#locateBundle(bundle.source) }),
    };
    const extras = { programs: bundle?.source, isInstalling: environment.isIdle };
    const sandbox = new ShellSandbox(await this.#bootInFolder(folder, environment, extras), paths, env);
    try {
      if ((await ifPresent(lstat(path.join(rootOf(folder), 'tests'))))?.isDirectory()) await sandbox.saveImageTests();
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
    return Object.assign(sandbox, { bytesOnDisk: () => bytesIn(folder) });
  }

  /** A sandbox that works in place on one of the user's folders. Stopping it removes only its own files. */
  async openInPlace(userFolder: UserFolder): Promise<Sandbox> {
    const folder = await this.#filledFolder(async (root) => {
      await mkdir(root);
      await this.runtime.prepareRoot?.(root);
    });
    // The user's folder may itself be /logs or /tests.
    const paths = { ...this.#paths(rootOf(folder), '/', '/.ahe'), workdir: userFolder.folder };
    const sandbox = new ShellSandbox(await this.#bootInFolder(folder, { network: 'public' }, { userFolder }), paths);
    try {
      await sandbox.runInternal('make the log folders', logFoldersScript(paths.logs));
      return sandbox;
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  discard(template: Template): Promise<void> {
    return removeFolder(template.folder);
  }

  async removeLeftovers(): Promise<string[]> {
    const removed: string[] = [];
    for (const folder of await abandonedFolders(this.name)) {
      const killed = await this.runtime.killLeftovers?.(rootOf(folder));
      await removeFolder(folder);
      removed.push(killed ? `folder ${folder} and the processes running in it` : `folder ${folder}`);
    }
    return removed;
  }

  async #apply(
    steps: BuildStep[],
    root: string,
    environment: Environment,
    signal: AbortSignal,
    install?: DependencyInstall,
  ) {
    // As with Docker, the task's limits are for its trials and not for its build.
    const sandbox = new ShellSandbox(await this.#boot(root, { network: 'public' }), this.#paths(root, '/'));
    const locate = (inContainer: string) => this.runtime.locate(root, inContainer);
    await applySteps(steps, { sandbox, locate }, environment, signal, install).finally(() => sandbox.stop());
    await this.runtime.checkRoot?.(root, environment);
  }

  async #filledFolder(fill: (root: string) => Promise<void>): Promise<string> {
    const folder = await makeFolder(this.name);
    try {
      await fill(rootOf(folder));
      return folder;
    } catch (error) {
      await removeFolder(folder);
      throw error;
    }
  }

  /** Boots a machine that takes `folder` with it when it ends. */
  async #bootInFolder(folder: string, limits: ResourceLimits, extras: ExtraMounts): Promise<SandboxMachine> {
    const machine = await this.#boot(rootOf(folder), limits, extras).catch(async (error) => {
      await removeFolder(folder);
      throw error;
    });
    return { ...machine, destroy: () => machine.destroy().finally(() => removeFolder(folder)) };
  }

  async #boot(root: string, limits: ResourceLimits, extras: ExtraMounts = {}): Promise<SandboxMachine> {
    const account = (user = 'root') => {
      if (isRoot(user)) return 'root';
      throw new SandboxError(`The ${this.name} sandbox cannot run a command as the user "${user}": ${USE_DOCKER}.`);
    };
    const withAccount = ({ startSecond, ...machine }: LocalMachine): SandboxMachine => ({
      ...machine,
      account,
      startSecond: startSecond && ((sharesProcesses) => startSecond(sharesProcesses).then(withAccount)),
    });
    return withAccount(await this.runtime.boot(root, limits, extras));
  }

  #locateBundle(programs: string): BundlePaths {
    return this.runtime.locateBundle?.(programs) ?? { node: process.execPath, programs };
  }

  #paths(root: string, workdir: string, parent = ''): Sandbox['paths'] {
    const at = (inContainer: string) => this.runtime.locate(root, inContainer);
    return {
      workdir: at(workdir),
      logs: at(`${parent}/logs`),
      tests: at(`${parent}/tests`),
      solution: at(`${parent}/solution`),
      harness: at(`${parent}/harness`),
      root: at('/'),
    };
  }
}

function rootOf(folder: string): string {
  return path.join(folder, 'root');
}

function isRoot(user: string): boolean {
  return user === 'root' || user === '0';
}

async function storageRefusals({ storageMb }: Environment): Promise<string[]> {
  if (storageMb === undefined) return [];
  const { bavail, bsize } = await statfs(tmpdir());
  const freeMb = Math.floor((bavail * bsize) / 2 ** 20);
  if (freeMb >= storageMb) return [];
  return [`storage_mb = ${storageMb} is more than the ${freeMb} MB free in ${tmpdir()}: free some, or set TMPDIR.`];
}
