import { setMaxListeners } from 'node:events';
import { deferred, unlessAborted } from '../support/async/waiting.js';
import { messageOf, UserFacingError } from '../support/errors.js';
import { type Warn, withoutRepeats } from '../support/warning.js';
import type { AgentBundle, BundleBuildContext, InstalledBundle } from './agent-bundle.js';
import type { BuildQueue } from './build.js';
import { BuildClock, type BuildControl, buildFailure } from './build.js';
import { BundleCache } from './bundle-cache.js';
import type { Driver, Reporter } from './driver.js';
import type { Environment } from './environment.js';
import { buildKey } from './environment.js';
import { BuildError, type Sandbox, SandboxError } from './sandbox.js';
import { SharedWork } from './shared-work.js';

/** An open backend, as the rest of ahe uses it. */
export interface SandboxBackend {
  /** For messages and stored records. To decide something, ask for a fact such as `isolates`. */
  readonly name: string;
  /** It keeps an agent's commands away from the user's files and processes. */
  readonly isolates: boolean;
  /** One sentence for each feature that this backend cannot honour, naming it and the way out. */
  refusals(environment: Environment): Promise<string[]>;
  /** Builds the environment and installs its bundle, so that `start` need not wait. Only a real build or pull is queued. */
  prepare(environment: Environment, signal: AbortSignal, enqueue: BuildQueue): Promise<void>;
  /** Starts a fresh sandbox. The environment is built on first use, once however many trials wait for it. */
  start(environment: Environment, signal: AbortSignal): Promise<Sandbox>;
  /** Removes what `ahe` processes that have died left behind, and describes each thing removed. */
  removeLeftovers(): Promise<string[]>;
  /** Removes the bundles that are kept between runs and that no run is using, and describes each thing removed. */
  removeBundles(): Promise<string[]>;
  /** Stops any sandbox still running and frees what `start` cached. */
  close(): Promise<void>;
}

export interface BackendOptions extends Reporter, Pick<SandboxBackend, 'name' | 'isolates'> {
  /** Told how pulls and long builds are going. */
  report?: BuildControl['report'];
  /** The folder whose .npmrc an agent's install follows. By default, the current one. */
  projectDir?: string;
}

const isBuildError = (error: unknown) => error instanceof BuildError;

function environmentForInstall(environment: Environment, bundle: AgentBundle): Environment {
  const { name, contextDir, contextHash, image, platform, workdir, compose, buildTimeoutMs } = environment;
  const files = { name, contextDir, contextHash, image, platform, workdir, compose, buildTimeoutMs };
  return { ...files, bundle, isIdle: true, network: 'public', env: {}, users: [], scripts: [] };
}

/** Adds to a driver what every backend needs: shared builds, and knowing which sandboxes are still running. */
export class Backend<Built> implements SandboxBackend {
  readonly name: string;
  readonly isolates: boolean;
  readonly #builds = new SharedWork<Built>(isBuildError);
  readonly #bundles: BundleCache;
  readonly #imageBundles = new SharedWork<AgentBundle>(isBuildError);
  readonly #installs = new SharedWork<unknown>();
  readonly #launches = new Set<Promise<Sandbox>>();
  readonly #closing = new AbortController();
  readonly #warnOnce: Warn;

  constructor(
    private readonly driver: Driver<Built>,
    private readonly options: BackendOptions,
  ) {
    this.name = options.name;
    this.isolates = options.isolates;
    this.#warnOnce = withoutRepeats(options.warn);
    this.#bundles = new BundleCache(
      (bundle, platform) => driver.installBundle(bundle, this.#closing.signal, platform),
      options.notify,
    );
    setMaxListeners(0, this.#closing.signal);
  }

  refusals(environment: Environment): Promise<string[]> {
    return this.driver.refusals(environment);
  }

  async removeLeftovers(): Promise<string[]> {
    return (await this.driver.removeLeftovers?.()) ?? [];
  }

  async removeBundles(): Promise<string[]> {
    return (await this.driver.removeBundles?.()) ?? [];
  }

  async prepare(environment: Environment, signal: AbortSignal, enqueue: BuildQueue): Promise<void> {
    await this.#prepare(environment, signal, enqueue);
  }

  async start(environment: Environment, signal: AbortSignal): Promise<Sandbox> {
    try {
      const { built, bundle } = await this.#prepare(environment, signal, (work) => work());
      return await this.#start(built, { ...environment, bundle }, signal);
    } catch (error) {
      signal.throwIfAborted();
      // A bundle's `fetch` may throw an error that is already worded for the user.
      if (error instanceof SandboxError || (environment.bundle && error instanceof UserFacingError)) throw error;
      throw new SandboxError(`Cannot start a sandbox for ${environment.name}: ${messageOf(error)}`, { cause: error });
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new SandboxError('The sandbox backend has been closed.'));
    await Promise.allSettled([...this.#launches].map(async (launch) => (await launch).stop()));
    await Promise.allSettled(this.#imageBundles.takeAll());
    const builds = this.#builds.takeAll();
    await Promise.allSettled(builds.map((build) => build.then((built) => this.driver.discard?.(built))));
    await this.#bundles.release();
    await this.driver.close?.();
  }

  async #prepare(environment: Environment, signal: AbortSignal, enqueue: BuildQueue) {
    const refusals = await this.refusals(environment);
    if (refusals.length > 0) throw new BuildError(`${environment.name} cannot run here. ${refusals.join(' ')}`);
    for (const caveat of (await this.driver.caveats?.(environment)) ?? []) this.#warnOnce(caveat);
    signal.throwIfAborted();
    this.#closing.signal.throwIfAborted();
    const built = await unlessAborted(this.#sharedBuild(environment, enqueue), signal);
    const bundle =
      environment.bundle &&
      (await unlessAborted(this.#bundleForImage(environment.bundle, built, environment, enqueue), signal));
    await this.#installedBundle(bundle, built, signal);
    return { bundle, built };
  }

  async #installedBundle(
    bundle: AgentBundle | undefined,
    built: Built,
    signal: AbortSignal,
  ): Promise<InstalledBundle | undefined> {
    this.#closing.signal.throwIfAborted();
    return bundle && unlessAborted(this.#bundles.get(bundle, this.driver.platformOf?.(built)), signal);
  }

  async #start(built: Built, environment: Environment, signal: AbortSignal): Promise<Sandbox> {
    const { bundle } = environment;
    const sandbox = await this.#launch(built, environment, await this.#installedBundle(bundle, built, signal), signal);
    try {
      await this.#bundles.check(sandbox, environment, signal);
      const installed = await bundle?.setUp?.(sandbox, signal);
      signal.throwIfAborted();
      return installed ? { ...sandbox, installed } : sandbox;
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  /** Like a build, the making of a bundle belongs to the backend, and is not tried again if it cannot succeed. */
  async #bundleForImage(
    bundle: AgentBundle,
    built: Built,
    environment: Environment,
    enqueue: BuildQueue,
  ): Promise<AgentBundle> {
    const { buildInImage } = bundle;
    if (!buildInImage) return bundle;
    const image = this.driver.imageIdOf?.(built) ?? buildKey(environment);
    const key = JSON.stringify([bundle.key, image]);
    const { signal } = this.#closing;
    const context: BundleBuildContext = {
      backend: this.name,
      task: environment.name,
      image,
      projectDir: this.options.projectDir ?? process.cwd(),
      signal,
      notify: this.options.notify,
      start: (installer) => this.#start(built, environmentForInstall(environment, installer), signal),
      once: <T>(key: string, work: () => Promise<T>) => this.#installs.once(key, work) as Promise<T>,
    };
    return this.#imageBundles.once(key, () => enqueue(() => buildInImage(context)));
  }

  /** A build belongs to the backend, so a trial that gives up waiting does not spoil it for the others. */
  #sharedBuild(environment: Environment, enqueue: BuildQueue): Promise<Built> {
    this.#closing.signal.throwIfAborted();
    return this.#builds.once(buildKey(environment), () => this.#buildWithTimeout(environment, enqueue));
  }

  async #buildWithTimeout(environment: Environment, enqueue: BuildQueue): Promise<Built> {
    const deadline = new AbortController();
    const seconds = environment.buildTimeoutMs / 1000;
    const late = `it took more than ${seconds} s. Raise environment.build_timeout_sec in task.toml.`;
    const clock = new BuildClock(environment.buildTimeoutMs, () => deadline.abort(buildFailure(environment, late)));
    const signal = AbortSignal.any([deadline.signal, this.#closing.signal]);
    try {
      return await this.driver.build(environment, signal, {
        untimed: (work) => clock.untimed(work),
        enqueue: (work) => {
          const turn = deferred();
          void clock.untimed(turn.promise);
          return enqueue(async () => {
            turn.resolve();
            signal.throwIfAborted();
            return work();
          });
        },
        report: this.options.report ?? (() => {}),
      });
    } catch (error) {
      signal.throwIfAborted();
      throw error;
    } finally {
      clock.stop();
    }
  }

  #launch(
    built: Built,
    environment: Environment,
    bundle: InstalledBundle | undefined,
    signal: AbortSignal,
  ): Promise<Sandbox> {
    this.#closing.signal.throwIfAborted();
    const givenUp = AbortSignal.any([signal, this.#closing.signal]);
    const launch: Promise<Sandbox> = this.driver.launch(built, environment, bundle, givenUp).then((sandbox) => ({
      paths: sandbox.paths,
      exec: (command, options) => sandbox.exec(command, options),
      spawn: (command, options) => sandbox.spawn(command, options),
      upload: (hostDir, path) => sandbox.upload(hostDir, path),
      setNetwork: sandbox.setNetwork?.bind(sandbox),
      warmUp: sandbox.warmUp?.bind(sandbox),
      service: sandbox.service?.bind(sandbox),
      isolateTests: sandbox.isolateTests?.bind(sandbox),
      bytesOnDisk: sandbox.bytesOnDisk?.bind(sandbox),
      stop: () => sandbox.stop().finally(() => this.#launches.delete(launch)),
    }));
    this.#launches.add(launch);
    launch.catch(() => this.#launches.delete(launch));
    return launch;
  }
}
