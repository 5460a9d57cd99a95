// A running pod as a machine that can start shells. The other files here describe a pod, start it and watch it.

import { once } from 'node:events';
import { finishesWithin } from '../../../support/async/waiting.js';
import { KILLED, type Sandbox, SandboxError } from '../../sandbox.js';
import { END_OWN_PROCESSES, withKillAllCommand } from '../../shell/background.js';
import type { SandboxMachine } from '../../shell/machine.js';
import type { ShellChannel } from '../../shell/shell.js';
import type { Cluster } from '../cluster/cluster.js';
import { openExec } from '../cluster/exec.js';
import { MAIN_CONTAINER } from './manifest.js';
import { whyPodEnded } from './status.js';
import { asUser } from './users.js';
import type { PodState } from './watch.js';

/** A pod's streams end a moment before its node reports why. */
const STATUS_WAIT_MS = 5_000;

export async function removePod(cluster: Cluster, state: PodState): Promise<void> {
  const target = { namespace: cluster.namespace, name: state.name };
  // If the cluster is away, the pod has its deadline, and a later cleanup removes it.
  const deleted = await cluster.call('delete pods', () => cluster.core.deleteNamespacedPod(target)).catch(() => {});
  if (!deleted) state.update(undefined, true);
}

export function podEndedError({ name, endReason }: PodState): SandboxError {
  return new SandboxError(`The pod ${name} ${endReason}.`);
}

export class PodMachine implements SandboxMachine {
  startSecond?: SandboxMachine['startSecond'];
  readonly #channels = new Set<ShellChannel>();
  #brokenConnections = 0;
  #isStopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly state: PodState,
    private readonly defaultUser: string,
    private readonly container = MAIN_CONTAINER,
  ) {
    void state.ended.promise.then(() => this.#closeChannels());
  }

  account(user = this.defaultUser): string {
    return user === '0' ? 'root' : user;
  }

  runBash(script: string, account: string, bash = 'bash'): Promise<ShellChannel> {
    return this.#run(asUser(account, [bash, '--norc', '-c', withKillAllCommand(script)]));
  }

  runSh(script: string, account: string): Promise<ShellChannel> {
    return this.#run(asUser(account, ['sh', '-c', withKillAllCommand(script)]));
  }

  async #run(command: string[]): Promise<ShellChannel> {
    if (this.state.endReason) throw podEndedError(this.state);
    const target = { pod: this.state.name, container: this.container };
    const channel = await openExec(this.cluster, target, command, () => this.#brokenConnections++);
    this.#channels.add(channel);
    channel.stdout.once('close', () => this.#channels.delete(channel));
    if (this.state.endReason || this.#isStopped) channel.close();
    return channel;
  }

  /** The cluster is asked too, since the watch has no news while it is away. */
  async isRunning(): Promise<boolean> {
    const { cluster, state } = this;
    if (await finishesWithin(state.ended.promise, STATUS_WAIT_MS)) return false;
    const query = { namespace: cluster.namespace, fieldSelector: `metadata.name=${state.name}` };
    const [pod] = (await cluster.call('list pods', () => cluster.core.listNamespacedPod(query), 1)).items;
    return pod !== undefined && !whyPodEnded(pod);
  }

  async destroy(): Promise<void> {
    if (this.container !== MAIN_CONTAINER) await this.#endOwnProcesses().catch(() => {});
    this.#isStopped = true;
    this.#closeChannels();
    if (this.container === MAIN_CONTAINER) await removePod(this.cluster, this.state);
  }

  /** An ephemeral container cannot be removed. */
  async #endOwnProcesses(): Promise<void> {
    const { stdout, stderr } = await this.#run(['sh', '-c', END_OWN_PROCESSES]);
    stderr.resume();
    await finishesWithin(once(stdout.resume(), 'close'), STATUS_WAIT_MS);
  }

  /** Lets no result out of a pod that is being ended, nor one that a broken connection made up. */
  withPodChecks(sandbox: Sandbox): Sandbox {
    return {
      paths: sandbox.paths,
      exec: (command, options) =>
        this.failIfPodEnded(
          sandbox.exec(command, options),
          ({ exitCode, timedOut }) => exitCode === KILLED && !timedOut,
        ),
      spawn: async (command, options) => {
        const program = await this.failIfPodEnded(sandbox.spawn(command, options));
        const exitCode = this.failIfPodEnded(program.exitCode, (code) => code === KILLED);
        exitCode.catch(() => {});
        return { ...program, exitCode };
      },
      upload: (hostDir, path) => this.failIfPodEnded(sandbox.upload(hostDir, path)),
      isolateTests: async (needs) => {
        const second = await this.failIfPodEnded(Promise.resolve(sandbox.isolateTests?.(needs)));
        return second && this.withPodChecks(second);
      },
      stop: () => sandbox.stop(),
    };
  }

  /** A failure is held back until the cluster has had time to name its cause. */
  async failIfPodEnded<T>(work: Promise<T>, wasKilled?: (result: T) => boolean): Promise<T> {
    const breaksBefore = this.#brokenConnections;
    const result = await work.catch(async (error) => {
      if (!(error instanceof SandboxError) || this.#isStopped) throw error;
      // With its streams still open, the pod is not the cause.
      if (this.#channels.size === 0) await finishesWithin(this.state.ended.promise, STATUS_WAIT_MS);
      throw this.state.endReason ? podEndedError(this.state) : error;
    });
    if (this.state.endReason) throw podEndedError(this.state);
    if (this.#brokenConnections === breaksBefore || !wasKilled?.(result)) return result;
    throw new SandboxError(`The connection to the pod ${this.state.name} broke while a command ran.`);
  }

  #closeChannels(): void {
    for (const channel of this.#channels) channel.close();
  }
}
