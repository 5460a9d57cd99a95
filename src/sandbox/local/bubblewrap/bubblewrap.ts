// The bubblewrap backend: a private root folder with the host's programs mounted into it, in namespaces of its own.

import { mkdir, realpath, rm } from 'node:fs/promises';
import path from 'node:path';
import { hasCode, messageOf } from '../../../support/errors.js';
import { ifPresent, isInside } from '../../../support/files/files.js';
import { count, oneLine } from '../../../support/text/text.js';
import type { Warning } from '../../../support/warning.js';
import { buildFailure } from '../../build.js';
import type { DriverConnection, DriverOptions } from '../../driver.js';
import { caveat } from '../../driver.js';
import type { Environment } from '../../environment.js';
import type { BundlePaths } from '../../sandbox.js';
import { removeFolder, runProgram } from '../../temp-folders.js';
import type { BuildPlan } from '../dockerfile/dockerfile.js';
import {
  type ExtraMounts,
  LocalDriver,
  type LocalMachine,
  type LocalRuntime,
  type ResourceLimits,
  USE_DOCKER,
} from '../local.js';
import { INFO_FD, INIT_SCRIPT, ISOLATION, PIPES, startBwrap } from './bwrap.js';
import { CpuPool } from './cpus.js';
import { findHostView, type HostView, mountArguments, writeSystemFiles } from './host-view.js';
import { localBinArguments } from './local-bin.js';
import { type StartBwrap, startSecondBwrap } from './second-bwrap.js';
import { describeSystemFiles } from './system-files.js';
import { userFolderArguments } from './user-folder.js';

const PROBE_TIMEOUT_MS = 10_000;
/** `ulimit -d` counts memory that is only reserved, and Node 26 reserves this much for code before it starts. */
const SPARE_MB = 512;
const PROGRAMS = '/.ahe/programs';
const KERNEL_FOLDERS = ['--proc', '/proc', '--dev', '/dev'];

export async function connect({ name, hiddenPaths }: DriverOptions): Promise<DriverConnection> {
  if (process.platform !== 'linux') throw new Error('it runs only on Linux.');
  const bwrap = (...args: string[]) => runProgram('bwrap', args, { timeout: PROBE_TIMEOUT_MS });
  try {
    const { stdout: version } = await bwrap('--version');
    await bwrap(...ISOLATION, '--ro-bind', '/', '/', ...KERNEL_FOLDERS, 'true');
    const runtime = new BubblewrapRuntime(await findHostView(), await CpuPool.ofThisProcess(), hiddenPaths);
    return { driver: new LocalDriver(name, runtime), detail: version.trim() };
  } catch (error) {
    if (hasCode(error, 'ENOENT')) throw new Error('bwrap is not installed. Install the bubblewrap package.');
    const cause = oneLine((error as { stderr?: string }).stderr || messageOf(error), 200);
    throw new Error(
      `bwrap cannot make a sandbox (${cause}). It needs unprivileged user namespaces, which most containers ` +
        'forbid, and which Ubuntu 24.04 allows only to a program with an AppArmor profile.',
    );
  }
}

class BubblewrapRuntime implements LocalRuntime {
  readonly baseEnv: Record<string, string>;

  constructor(
    private readonly view: HostView,
    private readonly cpuPool: CpuPool,
    private readonly hiddenPaths: string[],
  ) {
    // tar would try to restore owners, as it takes itself for root, and the sandbox has only one user.
    this.baseEnv = { PATH: view.searchPath, HOME: '/root', LANG: 'C.UTF-8', TAR_OPTIONS: '--no-same-owner' };
  }

  async refusals(_environment: Environment, plan: BuildPlan): Promise<string[]> {
    const readOnly = [...this.view.mounts.map((mount) => mount.target), ...Object.keys(this.view.links)];
    const refusals = plan.steps
      .filter((step) => step.kind !== 'run' && readOnly.some((folder) => isInside(folder, step.target)))
      .map((step) => `\`${step.line}\` writes to a system folder, which bubblewrap keeps read-only: ${USE_DOCKER}.`);
    return [...new Set(refusals)];
  }

  caveats({ cpus = 1, memoryMb }: ResourceLimits): Warning[] {
    const { size } = this.cpuPool;
    const exactly = `For the exact limit, ${USE_DOCKER}.`;
    return [
      ...(cpus > size
        ? [
            caveat(
              'cpus',
              `This machine has ${count(size, 'CPU')}, so a task whose cpus is higher gets only that many.`,
            ),
          ]
        : []),
      ...(Number.isInteger(cpus)
        ? []
        : [caveat('part of a CPU', `bubblewrap rounds cpus up to a whole number. ${exactly}`)]),
      ...(memoryMb === undefined
        ? []
        : [
            caveat(
              'memory_mb',
              `bubblewrap applies memory_mb, plus ${SPARE_MB} MB, to each process, not to their sum. ${exactly}`,
            ),
          ]),
    ];
  }

  locate(_root: string, inContainer: string): string {
    return inContainer;
  }

  locateBundle(): BundlePaths {
    return { node: this.view.node, programs: PROGRAMS };
  }

  prepareRoot(root: string): Promise<void> {
    return writeSystemFiles(root, this.view);
  }

  /** bwrap makes its mount points while it can still see the host, so a link on the way to one could lead there. */
  async checkRoot(root: string, environment: Environment): Promise<void> {
    for (const target of [PIPES, ...this.view.mounts.map((mount) => mount.target)]) {
      const mountPoint = path.join(root, target);
      if ((await ifPresent(realpath(mountPoint))) === mountPoint) continue;
      throw buildFailure(environment, `it moves ${target}, which bubblewrap needs in its place: ${USE_DOCKER}.`);
    }
  }

  async boot(root: string, { network, cpus, memoryMb }: ResourceLimits, extras: ExtraMounts): Promise<LocalMachine> {
    const { userFolder, programs } = extras;
    // `checkRoot` has seen to the folder above it, but the build could have left a link here.
    if (programs) await removeFolder(path.join(root, PROGRAMS));
    const own = cpus === undefined ? undefined : this.cpuPool.take(Math.ceil(cpus));
    const memoryLimit = memoryMb === undefined ? '' : `ulimit -d ${Math.ceil((memoryMb + SPARE_MB) * 1024)} || exit; `;
    const start: StartBwrap = async ({ bwrap, root, mounts, descriptors }) => {
      const pipes = path.join(root, '..', 'pipes');
      // A root whose build has just been finished has had pipes before.
      await rm(pipes, { recursive: true, force: true });
      await mkdir(pipes);
      const command = [
        ...(own ? ['taskset', '--cpu-list', own.list] : []),
        ...[...bwrap, '--info-fd', String(INFO_FD), '--bind', root, '/'],
        ...[...(await mountArguments(this.view, this.hiddenPaths)), ...KERNEL_FOLDERS, ...mounts],
        ...(await localBinArguments(extras, this.hiddenPaths)),
        ...(programs ? ['--ro-bind', programs, PROGRAMS] : []),
        ...['--ro-bind', pipes, PIPES, '--chdir', '/'],
        ...Object.entries(this.baseEnv).flatMap(([name, value]) => ['--setenv', name, value]),
        ...['bash', '--norc', '-c', `umask 022; ${memoryLimit}${INIT_SCRIPT}`],
      ];
      return startBwrap(command, pipes, descriptors);
    };
    try {
      const hasOwnNetwork = network === 'no-network';
      const instance = await start({
        bwrap: ['bwrap', ...ISOLATION, ...(hasOwnNetwork ? ['--unshare-net'] : [])],
        root,
        mounts: userFolder ? await userFolderArguments(userFolder, path.dirname(root)) : [],
      });
      const first = { root, pid: instance.pid, hasOwnNetwork, view: this.view };
      const describe = () => describeSystemFiles(root, this.view);
      const atStart = await describe();
      return {
        ...instance,
        // A second sandbox makes those files anew.
        background: async () => ((await describe()) === atStart ? undefined : 'essential'),
        startSecond: (sharesProcesses) => startSecondBwrap(first, sharesProcesses, start),
        destroy: () => instance.destroy().finally(own?.release),
      };
    } catch (error) {
      own?.release();
      throw error;
    }
  }
}
