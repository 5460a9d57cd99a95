import type { ImageProgress } from '../support/events.js';
import type { BuildQueue } from './sandbox.js';

/** What a driver has of the backend while it builds. */
export interface BuildControl {
  /** Stops the build's clock for work that has a limit of its own, such as a pull. */
  untimed<T>(work: Promise<T>): Promise<T>;
  /** Queues the real work of a build or pull, with the clock held. Never nested. */
  enqueue: BuildQueue;
  report(progress: ImageProgress): void;
}

/** A timer that can be held. */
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
