// The process backend: plain processes in a temporary folder, with no isolation.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { messageOf } from '../../../support/errors.js';
import type { Warning } from '../../../support/warning.js';
import type { DriverConnection, DriverOptions } from '../../driver.js';
import { caveat } from '../../driver.js';
import type { Environment } from '../../environment.js';
import type { ShellChannel } from '../../shell/shell.js';
import { runProgram } from '../../temp-folders.js';
import type { BuildPlan } from '../dockerfile/dockerfile.js';
import { type ExtraMounts, LocalDriver, type LocalRuntime, type ResourceLimits, USE_DOCKER } from '../local.js';
import { PIPED_BASH, readingPipes } from '../pipes.js';
import { findHardCodedPaths } from './hard-coded-paths.js';
import { hasBackgroundProcesses, killTagged, TAG_NAME } from './tagged-processes.js';

const USE_ISOLATION = 'use --sandbox docker or --sandbox bubblewrap';

export async function connect({ name }: DriverOptions): Promise<DriverConnection> {
  const runtime = new ProcessRuntime();
  const version = await runProgram('bash', ['--norc', '-c', 'echo "$BASH_VERSION"'], {
    env: runtime.baseEnv,
    timeout: 10_000,
  }).catch((error) => {
    throw new Error(`bash does not run (${messageOf(error)}). Install it, or add it to PATH.`);
  });
  return { driver: new LocalDriver(name, runtime), detail: `bash ${version.stdout.trim()}, no isolation` };
}

class ProcessRuntime implements LocalRuntime {
  readonly baseEnv = {
    PATH: `${path.dirname(process.execPath)}:${process.env.PATH ?? '/usr/bin:/bin'}`,
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
  };

  async refusals(environment: Environment, plan: BuildPlan): Promise<string[]> {
    const portably = 'write relative paths, $(dirname "$0") and ${AHE_LOGS:-/logs}';
    return [
      ...(environment.network === 'no-network'
        ? [`The process sandbox cannot enforce no-network: ${USE_ISOLATION}.`]
        : []),
      ...(await findHardCodedPaths(environment, plan)).map(
        (finding) => `${finding}, which the process sandbox does not have: ${USE_ISOLATION}, or ${portably}.`,
      ),
    ];
  }

  /** Nearly every published task sets these limits, and very few depend on them, so they are no reason to refuse. */
  caveats({ cpus, memoryMb }: ResourceLimits): Warning[] {
    return Object.entries({ cpus, memory_mb: memoryMb })
      .filter(([, limit]) => limit !== undefined)
      .map(([key]) =>
        caveat(
          key,
          `The process sandbox cannot enforce ${key}, so tasks run without that limit. To keep it, ${USE_DOCKER}.`,
        ),
      );
  }

  locate(root: string, inContainer: string): string {
    return path.resolve(root, `.${inContainer}`);
  }

  async prepareRoot(root: string): Promise<void> {
    for (const name of ['home', 'tmp']) await mkdir(path.join(root, name));
  }

  async boot(root: string, _limits: ResourceLimits, { userFolder }: ExtraMounts) {
    const user = userFolder
      ? { PATH: process.env.PATH ?? this.baseEnv.PATH, HOME: homedir() }
      : { HOME: path.join(root, 'home') };
    const env = { ...this.baseEnv, ...user, TMPDIR: path.join(root, 'tmp'), [TAG_NAME]: root };
    const dialect = process.platform === 'linux' ? PIPED_BASH : undefined;
    const shells = new Set<ChildProcess>();
    let started = 0;
    const runBash = async (script: string): Promise<ShellChannel> => {
      const stem = path.join(root, '..', `shell-${++started}`);
      // A session of its own keeps it from the terminal, and Ctrl-C from it.
      const child = spawn('bash', ['--norc', '-c', script, 'bash', stem], { cwd: root, env, detached: true });
      await once(child, 'spawn');
      shells.add(child.once('exit', () => shells.delete(child)));
      const { stdin, stdout, stderr } = child;
      const close = () => {
        for (const stream of [stdin, stdout, stderr]) stream.destroy();
      };
      const channel = { stdin, stdout, stderr, close };
      return dialect ? readingPipes(channel, stem) : channel;
    };
    const pids = () => [...shells].flatMap(({ pid }) => pid ?? []);
    const background = async () => ((await hasBackgroundProcesses(root, pids)) ? ('some' as const) : ('none' as const));
    const destroy = async () => {
      // With the shells gone first, one look at the machine's processes is usually enough.
      const families = pids();
      await Promise.all([...shells].map((child) => child.kill('SIGKILL') && once(child, 'exit')));
      await killTagged(root, families);
    };
    return { dialect, runBash, background, destroy };
  }

  killLeftovers(root: string): Promise<number> {
    return killTagged(root);
  }
}
