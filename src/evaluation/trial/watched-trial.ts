import type { Task } from '../../dataset/task/task.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { deferred } from '../../support/async/waiting.js';

/** A trial under way, and what the disk watch has found out about it. */
export class WatchedTrial {
  readonly sandboxes = new Set<Sandbox>();
  readonly stopping: AbortController = new AbortController();
  /** Resolved once its sandboxes are removed. */
  readonly ended = deferred();
  /** Of the last sandbox that was stopped. */
  removal?: Promise<void>;
  /** Why it fails, if it is the one that filled a disk. */
  fault?: string;
  /** A disk was full while it ran, so a failure says nothing about its agent. */
  metFullDisk = false;

  constructor(readonly task: Task) {}

  /** The same backend, whose sandboxes count as this trial's for as long as they exist. */
  trackSandboxesOf(backend: SandboxBackend, beforeStop: (sandbox: Sandbox) => Promise<void>): SandboxBackend {
    const start: SandboxBackend['start'] = async (environment, signal) => {
      const sandbox = await backend.start(environment, signal);
      const stop = sandbox.stop.bind(sandbox);
      this.sandboxes.add(sandbox);
      sandbox.stop = async () => {
        await beforeStop(sandbox);
        this.removal = stop().finally(() => this.sandboxes.delete(sandbox));
        await this.removal;
      };
      return sandbox;
    };
    return Object.assign(Object.create(backend), { start });
  }
}
