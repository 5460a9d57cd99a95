import pLimit, { type LimitFunction } from 'p-limit';
import { type Task, verifierEnvironmentsOf } from '../../dataset/task/task.js';
import type { AgentBundle } from '../../sandbox/agent-bundle.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import type { BuildQueue } from '../../sandbox/build.js';
import type { Environment } from '../../sandbox/environment.js';
import { buildKey } from '../../sandbox/environment.js';

const MIN_BUILDS_AT_ONCE = 4;
/** With fewer builds than this for each slot, a cold start on many slots would wait on a queue of builds. */
const BUILDS_PER_SLOT = 1 / 2;

/** Builds and pulls the images of one batch, in the order asked and outside its slots. */
export class ImagePrebuilder {
  readonly #prepared = new Map<string, Promise<void>>();
  readonly #lookups: LimitFunction;
  readonly #builds: LimitFunction;

  constructor(
    private readonly backend: SandboxBackend,
    slots: number,
  ) {
    this.#lookups = pLimit(Math.max(MIN_BUILDS_AT_ONCE, slots));
    this.#builds = pLimit(Math.max(MIN_BUILDS_AT_ONCE, Math.ceil(slots * BUILDS_PER_SLOT)));
  }

  /** Resolves after a failure too: starting the sandbox then reports it, as that task's own error. */
  whenReady(task: Task, bundle: AgentBundle | undefined, signal: AbortSignal): Promise<unknown> {
    const environments = [{ ...task.environment, bundle }, ...verifierEnvironmentsOf(task)];
    return Promise.all(
      environments.map((environment) => {
        const key = JSON.stringify([buildKey(environment), environment.bundle?.key]);
        const prepared = this.#prepared.get(key) ?? this.#prepare(environment, signal);
        this.#prepared.set(key, prepared);
        return prepared;
      }),
    );
  }

  /** An image that has to be built gives up its place among the look-ups, so one that is there never waits for it. */
  async #prepare(environment: Environment, signal: AbortSignal): Promise<void> {
    const release = await acquire(this.#lookups);
    const enqueue: BuildQueue = (work) => {
      release();
      return this.#builds(work);
    };
    if (!signal.aborted) await this.backend.prepare(environment, signal, enqueue).catch(() => {});
    release();
  }
}

/** Waits for a place, and gives the way to leave it. */
function acquire(limit: LimitFunction): Promise<() => void> {
  return new Promise((enter) => void limit(() => new Promise<void>(enter)));
}
