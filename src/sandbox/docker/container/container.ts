// A running container as a machine that can start shells.

import { PassThrough, type Readable } from 'node:stream';
import type Docker from 'dockerode';
import { withKillAllCommand } from '../../shell/background.js';
import type { SandboxMachine } from '../../shell/machine.js';
import type { ShellChannel } from '../../shell/shell.js';
import { engineFailure, withEngineTimeout } from '../engine/engine.js';

export const OWNER_LABEL = 'ahe.owner';
export const TASK_LABEL = 'ahe.task';
const EXTRACT_TIMEOUT_MS = 600_000;

export function removeContainer(container: Docker.Container): Promise<unknown> {
  return withEngineTimeout(() => container.remove({ force: true, v: true }));
}

export async function bytesWrittenIn(container: Docker.Container): Promise<number> {
  // The types lack the size.
  const details = await withEngineTimeout(() => container.inspect({ size: true } as Docker.ContainerInspectOptions));
  return (details as { SizeRw?: number }).SizeRw ?? 0;
}

export class ContainerMachine implements SandboxMachine {
  extract?: SandboxMachine['extract'];
  archive?: SandboxMachine['archive'];
  background?: SandboxMachine['background'];
  startSecond?: SandboxMachine['startSecond'];
  readonly #channels = new Set<ShellChannel>();

  constructor(
    private readonly container: Docker.Container,
    private readonly defaultUser: string,
    /** Removes the container, and whatever came with it. */
    private readonly remove: () => Promise<unknown> = () => removeContainer(container),
  ) {}

  /** `root` goes by number, which needs no entry in the image's /etc/passwd. */
  account(user = this.defaultUser): string {
    return user === 'root' ? '0' : user;
  }

  runBash(script: string, account: string, bash = 'bash'): Promise<ShellChannel> {
    return this.#run([bash, '--norc', '-c', withKillAllCommand(script)], account);
  }

  runSh(script: string, account: string): Promise<ShellChannel> {
    return this.#run(['sh', '-c', withKillAllCommand(script)], account);
  }

  async #run(command: string[], account: string): Promise<ShellChannel> {
    const attach = { AttachStdin: true, AttachStdout: true, AttachStderr: true };
    const settings = { ...attach, Cmd: command, User: account, WorkingDir: '/' };
    const [exec, socket] = await withEngineTimeout(async () => {
      const exec = await this.container.exec(settings);
      return [exec, await exec.start({ hijack: true, stdin: true })] as const;
    }).catch((error) => {
      throw engineFailure('run a command in the sandbox', error);
    });
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const inspect = () => withEngineTimeout(() => exec.inspect()).catch(() => undefined);
    const wasCut = async () => (await inspect())?.Running ?? false;
    const exitCode = async () => (await inspect())?.ExitCode ?? undefined;
    const channel = { stdin: socket, stdout, stderr, wasCut, exitCode, close: () => void socket.destroy() };
    this.#channels.add(channel);
    this.container.modem.demuxStream(socket, stdout, stderr);
    socket.once('end', channel.close).once('close', () => {
      this.#channels.delete(channel);
      stdout.end();
      stderr.end();
    });
    return channel;
  }

  /** For an image without `tar`. It is several times slower. */
  copyThroughEngine(): void {
    this.archive = async (path) => (await withEngineTimeout(() => this.container.getArchive({ path }))) as Readable;
    this.extract = async (archive: Readable, path: string) => {
      await withEngineTimeout(() => this.container.putArchive(archive, { path }), EXTRACT_TIMEOUT_MS).catch((error) => {
        throw engineFailure(`copy files to ${path}`, error);
      });
    };
  }

  async isRunning(): Promise<boolean> {
    return (await withEngineTimeout(() => this.container.inspect())).State.Running;
  }

  async destroy(): Promise<void> {
    // If the engine is down, the container keeps its owner's label and a later cleanup removes it.
    await this.remove().catch(() => {});
    this.closeChannels();
  }

  closeChannels(): void {
    for (const channel of this.#channels) channel.close();
  }
}
