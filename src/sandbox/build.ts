import type { ImageProgress } from '../support/events.js';
import { endOfLog } from '../support/text/build-log.js';
import type { Environment } from './environment.js';
import { BuildError } from './sandbox.js';

/** Runs `work` once fewer than the allowed number of builds are running. */
export type BuildQueue = <T>(work: () => Promise<T>) => Promise<T>;

/** What a driver can ask of the backend while it builds. */
export interface BuildControl {
  /** Stops the build's clock for work that has a limit of its own, such as a pull. */
  untimed<T>(work: Promise<T>): Promise<T>;
  /** Queues the real work of a build or pull, with the clock paused. Calls must not be nested. */
  enqueue: BuildQueue;
  report(progress: ImageProgress): void;
}

/** `cause` completes "The environment cannot be built:", and ends with the fix. */
export function buildFailure(environment: Environment, cause: string, log = ''): BuildError {
  const tail = endOfLog(log);
  return new BuildError(`The environment of ${environment.name} cannot be built: ${cause}`, tail || undefined);
}

/** A timer that can be paused. */
export class BuildClock {
  #timer?: NodeJS.Timeout;
  #since = 0;
  #pauses = 0;

  constructor(
    private leftMs: number,
    private readonly onTimeout: () => void,
  ) {
    this.#run();
  }

  async untimed<T>(work: Promise<T>): Promise<T> {
    this.stop();
    try {
      return await work;
    } finally {
      if (--this.#pauses === 0) this.#run();
    }
  }

  stop(): void {
    if (this.#pauses++ > 0) return;
    clearTimeout(this.#timer);
    this.leftMs -= performance.now() - this.#since;
  }

  #run(): void {
    this.#since = performance.now();
    this.#timer = setTimeout(this.onTimeout, Math.max(0, this.leftMs));
  }
}
