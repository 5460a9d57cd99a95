import { finishesWithin } from '../../support/async/waiting.js';
import { messageOf } from '../../support/errors.js';
import { SandboxError } from '../sandbox.js';
import type { SandboxMachine } from './machine.js';
import { POSIX } from './posix.js';
import { BASH, type ShellJob } from './scripts.js';
import { type RunningJob, Shell, type Streams } from './shell.js';

/** A shell that is not ready this soon after its job is being held by a background child. */
const REUSE_WAIT_MS = 50;
/** With the job's group empty, a late shell more likely means a busy machine, which a new shell would only load more. */
const LONG_REUSE_WAIT_MS = 1_000;
/** By then the trials that began together have all sent their first request. */
const WARM_UP_AFTER_MS = 500;

/** The shells of one sandbox. A job takes an idle shell of its account, or else a new one. */
export class ShellPool {
  /** The path of the image's bash, once it is known. */
  bash?: string;
  readonly #idle = new Map<Shell, string>();
  /** For each account, the wait for the shell of its last job. */
  readonly #releases = new Map<string, Promise<unknown>>();
  #isStopped = false;
  #lacksBash = false;
  #hasOpened = false;

  constructor(private readonly machine: SandboxMachine) {}

  async start(job: Omit<ShellJob, 'input'>, user: string | undefined, streams: Streams): Promise<RunningJob> {
    const account = this.machine.account(user);
    if (![...this.#idle.values()].includes(account)) await this.#releases.get(account);
    for (;;) {
      const reused = this.#takeIdle(account);
      const shell = reused ?? (await this.#open(account));
      const running = await shell.start(job, streams);
      if (running) {
        void running.exitCode.then(() => this.#release(shell, account, running));
        return running;
      }
      if (!reused) throw new SandboxError('The sandbox died before a command could start.');
    }
  }

  warmUp(user: string | undefined): void {
    const open = async () => {
      const account = this.machine.account(user);
      if (this.#hasOpened) return;
      const opening = this.#open(account).then((shell) => this.#idle.set(shell, account));
      this.#releases.set(account, Promise.allSettled([opening]));
    };
    setTimeout(() => open().catch(() => {}), WARM_UP_AFTER_MS).unref();
  }

  /** Throws `SandboxError` if the sandbox can no longer start a shell. */
  async requireAlive(): Promise<void> {
    (await this.#open(this.machine.account('root'))).close();
  }

  /** Says whether they are sure to have ended. The shells go too, since a process could have left a job in one. */
  async endAllProcesses(): Promise<boolean> {
    const { machine } = this;
    const root = machine.account('root');
    await this.#releases.get(root);
    const last = machine.endProcesses ? undefined : (this.#takeIdle(root) ?? (await this.#open(root)));
    for (const shell of this.#idle.keys()) shell.close();
    this.#idle.clear();
    this.#releases.clear();
    await machine.endProcesses?.();
    return last?.endAll() ?? true;
  }

  /** Refuses every later job. The shells end with their machine. */
  stop(): void {
    this.#isStopped = true;
  }

  #takeIdle(account: string): Shell | undefined {
    const [shell] = [...this.#idle].find(([, owner]) => owner === account && !this.#isStopped) ?? [];
    if (shell) this.#idle.delete(shell);
    return shell;
  }

  #release(shell: Shell, account: string, job: RunningJob): void {
    const idle = shell.ready.then((ready) => ready && this.#idle.set(shell, account));
    this.#releases.set(account, finishesWithin(idle, job.endedAlone() ? LONG_REUSE_WAIT_MS : REUSE_WAIT_MS));
  }

  async #open(account: string): Promise<Shell> {
    if (this.#isStopped) throw new SandboxError('The sandbox has been stopped.');
    this.#hasOpened = true;
    try {
      return await this.#openBashOrSh(account);
    } catch (error) {
      throw error instanceof SandboxError ? error : new SandboxError(`The sandbox is gone: ${messageOf(error)}`);
    }
  }

  /** Bash is tried and not looked for, so that an image which has it pays nothing. */
  async #openBashOrSh(account: string): Promise<Shell> {
    const runSh = this.machine.runSh?.bind(this.machine);
    if (!this.#lacksBash || !runSh) {
      try {
        return await Shell.open(this.machine.dialect ?? BASH, (script) =>
          this.machine.runBash(script, account, this.bash),
        );
      } catch (error) {
        if (!runSh || this.#isStopped) throw error;
      }
    }
    const shell = await Shell.open(POSIX, (script) => runSh(script, account));
    this.#lacksBash = true;
    return shell;
  }
}
