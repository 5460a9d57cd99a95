import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { messageOf } from '../../support/errors.js';
import { oneLine } from '../../support/text.js';
import { outageWarning, type Warn } from '../../support/warning.js';
import type { Driver } from '../backend.js';
import { SandboxError } from '../sandbox.js';
import { inTime, statusOf } from './engine.js';

const PING_TIMEOUT_MS = 10_000;
/** Long enough for an upgrade of the engine. */
const PATIENCE = { limitMs: 300_000, pingEveryMs: 500 };
/** Work that is cut off more often than this may be what brings the engine down. */
const MOST_RESTARTS = 2;

export interface EngineNews {
  warn: Warn;
  notify(message: string): void;
}

type Removal = () => Promise<unknown>;

/** Waits out a restart of the engine, which would otherwise use up every trial's attempts in an instant. */
export class EngineWatch {
  #downSince?: number;
  #outages = 0;
  readonly #owed = new Set<Removal>();

  constructor(
    private readonly docker: Docker,
    private readonly news: EngineNews,
    private readonly patience = PATIENCE,
  ) {}

  /** The same driver, but what fails while the engine is down is done again once it is back. */
  around<Built>(driver: Driver<Built>): Driver<Built> {
    return {
      name: driver.name,
      refusals: (environment) => driver.refusals(environment),
      caveats: (environment) => driver.caveats(environment),
      removeLeftovers: () => driver.removeLeftovers(),
      removeBundles: driver.removeBundles?.bind(driver),
      discard: driver.discard?.bind(driver),
      build: (environment, signal, control) =>
        this.#persist(() => driver.build(environment, signal, control), signal, control.untimed),
      platformOf: driver.platformOf?.bind(driver),
      imageIdOf: driver.imageIdOf?.bind(driver),
      installBundle: (bundle, signal, platform) =>
        this.#persist(() => driver.installBundle(bundle, signal, platform), signal),
      launch: (built, environment, bundle, signal) =>
        this.#persist(() => driver.launch(built, environment, bundle, signal), signal),
      close: async () => {
        if (this.#owed.size > 0 && (await this.#silence()) === undefined) await this.#removeOwed();
        await driver.close?.();
      },
    };
  }

  /** One that fails is made again later, as a sweep spares what belongs to a living process. */
  async remove(removal: Removal): Promise<void> {
    try {
      await removal();
    } catch (error) {
      if (statusOf(error) !== 404) this.#owed.add(removal);
      throw error;
    }
  }

  async #persist<T>(work: () => Promise<T>, signal: AbortSignal, untimed = (wait: Promise<void>) => wait): Promise<T> {
    for (let restarts = 0; ; restarts += 1) {
      try {
        const result = await work();
        await this.#noteUp();
        return result;
      } catch (error) {
        const silence = signal.aborted ? undefined : await this.#silence();
        if (silence === undefined) throw error;
        if (restarts === MOST_RESTARTS) throw new SandboxError(`The Docker engine keeps stopping (${silence}).`);
        await untimed(this.#untilUp(silence, signal));
      }
    }
  }

  async #untilUp(silence: string, signal: AbortSignal): Promise<void> {
    const { limitMs, pingEveryMs } = this.patience;
    const limit = `${limitMs / 1000} s`;
    if (this.#downSince === undefined) {
      this.#downSince = performance.now();
      this.#outages += 1;
      const text = `The Docker engine has stopped answering (${silence}). Trials wait up to ${limit} for it.`;
      this.news.warn(outageWarning('docker_outage', 'docker', this.#outages, text));
    }
    const deadline = this.#downSince + limitMs;
    do {
      if (performance.now() >= deadline)
        throw new SandboxError(`The Docker engine has not answered for ${limit} (${silence}). Start it.`);
      await sleep(pingEveryMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    } while ((await this.#silence()) !== undefined);
    await this.#noteUp();
  }

  async #noteUp(): Promise<void> {
    if (this.#downSince === undefined) return;
    this.#downSince = undefined;
    this.news.notify('The Docker engine answers again, so the work goes on.');
    await this.#removeOwed();
  }

  /** Why the engine does not answer, if it does not. */
  #silence(): Promise<string | undefined> {
    // The types lack the argument that dockerode takes here.
    const ping = this.docker.ping as (options: object) => Promise<unknown>;
    return inTime((abortSignal) => ping.call(this.docker, { abortSignal }), PING_TIMEOUT_MS).then(
      () => undefined,
      (error) => oneLine(messageOf(error), 200),
    );
  }

  async #removeOwed(): Promise<void> {
    const removals = [...this.#owed];
    this.#owed.clear();
    await Promise.allSettled(removals.map((removal) => this.remove(removal)));
  }
}
