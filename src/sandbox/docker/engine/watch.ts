import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { messageOf } from '../../../support/errors.js';
import { oneLine } from '../../../support/text/text.js';
import { outageWarning } from '../../../support/warning.js';
import type { Driver, Reporter } from '../../driver.js';
import { SandboxError } from '../../sandbox.js';
import { engineStatusOf, withEngineTimeout } from './engine.js';

const PING_TIMEOUT_MS = 10_000;
/** Long enough for an upgrade of the engine. */
const DEFAULT_TIMING = { limitMs: 300_000, pingEveryMs: 500 };
/** Work that is cut off more often than this may be what brings the engine down. */
const MAX_RESTARTS = 2;

type Removal = () => Promise<unknown>;

/** Waits out a restart of the engine, which would otherwise use up every trial's attempts in an instant. */
export class EngineWatch {
  #downSince?: number;
  #outages = 0;
  readonly #pendingRemovals = new Set<Removal>();

  constructor(
    private readonly docker: Docker,
    private readonly reporter: Reporter,
    private readonly timing = DEFAULT_TIMING,
  ) {}

  /** The same driver, but what fails while the engine is down is done again once it is back. */
  withRetries<Built>(driver: Driver<Built>): Driver<Built> {
    return {
      refusals: (environment) => driver.refusals(environment),
      caveats: driver.caveats?.bind(driver),
      removeLeftovers: driver.removeLeftovers?.bind(driver),
      removeBundles: driver.removeBundles?.bind(driver),
      discard: driver.discard?.bind(driver),
      build: (environment, signal, control) =>
        this.#retryAfterRestart(() => driver.build(environment, signal, control), signal, control.untimed),
      platformOf: driver.platformOf?.bind(driver),
      imageIdOf: driver.imageIdOf?.bind(driver),
      installBundle: (bundle, signal, platform) =>
        this.#retryAfterRestart(() => driver.installBundle(bundle, signal, platform), signal),
      launch: (built, environment, bundle, signal) =>
        this.#retryAfterRestart(() => driver.launch(built, environment, bundle, signal), signal),
      close: async () => {
        if (this.#pendingRemovals.size > 0 && (await this.#pingFailure()) === undefined) await this.#retryRemovals();
        await driver.close?.();
      },
    };
  }

  /** One that fails is made again later, as a cleanup spares what belongs to a living process. */
  async remove(removal: Removal): Promise<void> {
    try {
      await removal();
    } catch (error) {
      if (engineStatusOf(error) !== 404) this.#pendingRemovals.add(removal);
      throw error;
    }
  }

  async #retryAfterRestart<T>(
    work: () => Promise<T>,
    signal: AbortSignal,
    untimed = (wait: Promise<void>) => wait,
  ): Promise<T> {
    for (let restarts = 0; ; restarts += 1) {
      try {
        const result = await work();
        await this.#noteUp();
        return result;
      } catch (error) {
        const failure = signal.aborted ? undefined : await this.#pingFailure();
        if (failure === undefined) throw error;
        if (restarts === MAX_RESTARTS) throw new SandboxError(`The Docker engine keeps stopping (${failure}).`);
        await untimed(this.#untilUp(failure, signal));
      }
    }
  }

  async #untilUp(failure: string, signal: AbortSignal): Promise<void> {
    const { limitMs, pingEveryMs } = this.timing;
    const limit = `${limitMs / 1000} s`;
    if (this.#downSince === undefined) {
      this.#downSince = performance.now();
      this.#outages += 1;
      const text = `The Docker engine has stopped answering (${failure}). Trials wait up to ${limit} for it.`;
      this.reporter.warn(outageWarning('docker_outage', 'docker', this.#outages, text));
    }
    const deadline = this.#downSince + limitMs;
    do {
      if (performance.now() >= deadline)
        throw new SandboxError(`The Docker engine has not answered for ${limit} (${failure}). Start it.`);
      await sleep(pingEveryMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    } while ((await this.#pingFailure()) !== undefined);
    await this.#noteUp();
  }

  async #noteUp(): Promise<void> {
    if (this.#downSince === undefined) return;
    this.#downSince = undefined;
    this.reporter.notify('The Docker engine answers again, so the work goes on.');
    await this.#retryRemovals();
  }

  /** Why the engine does not answer, if it does not. */
  #pingFailure(): Promise<string | undefined> {
    // The types lack the argument that dockerode takes here.
    const ping = this.docker.ping as (options: object) => Promise<unknown>;
    return withEngineTimeout((abortSignal) => ping.call(this.docker, { abortSignal }), PING_TIMEOUT_MS).then(
      () => undefined,
      (error) => oneLine(messageOf(error), 200),
    );
  }

  async #retryRemovals(): Promise<void> {
    const removals = [...this.#pendingRemovals];
    this.#pendingRemovals.clear();
    await Promise.allSettled(removals.map((removal) => this.remove(removal)));
  }
}
