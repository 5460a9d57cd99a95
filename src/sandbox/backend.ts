import { setMaxListeners } from 'node:events';
import { messageOf, UserFacingError } from '../support/errors.js';
import { printable } from '../support/text.js';
import { deferred, unlessAborted } from '../support/waiting.js';
import { type Warn, type Warning, withoutRepeats } from '../support/warning.js';
import type { AgentBundle, BundleBuildContext, Platform } from './agent-bundle.js';
import { BuildClock, type BuildControl } from './build-clock.js';
import { withLog } from './build-log.js';
import { BundleCache, type InstalledBundle } from './bundle-cache.js';
import { SharedInstalls } from './install/install.js';
import {
  type BackendName,
  BuildError,
  type BuildQueue,
  type Environment,
  type Sandbox,
  type SandboxBackend,
  SandboxError,
} from './sandbox.js';

const SHOWN_LOG_CHARACTERS = 3_000;

/** One way of making sandboxes. `Built` is what building an environment leaves, such as an image. */
export interface Driver<Built> {
  readonly name: BackendName;
  refusals(environment: Environment): Promise<string[]>;
  /** One sentence for each feature that is only approximated. They name no task, so that each is said once. */
  caveats(environment: Environment): Promise<Warning[]>;
  build(environment: Environment, signal: AbortSignal, control: BuildControl): Promise<Built>;
  /** What its programs are for, on a backend that can emulate another processor than its own. */
  platformOf?(built: Built): Platform | undefined;
  /** The same for builds with the same files. By default, only those of one environment count as such. */
  imageIdOf?(built: Built): string;
  installBundle(bundle: AgentBundle, signal: AbortSignal, platform?: Platform): Promise<InstalledBundle>;
  /** Leaves nothing behind when it fails. */
  launch(
    built: Built,
    environment: Environment,
    bundle: InstalledBundle | undefined,
    signal: AbortSignal,
  ): Promise<Sandbox>;
  discard?(built: Built): Promise<void>;
  removeLeftovers(): Promise<string[]>;
  removeBundles?(): Promise<string[]>;
  /** Called once every sandbox has been stopped. */
  close?(): Promise<void>;
}

export interface DriverConnection {
  driver: Driver<unknown>;
  /** The engine and its version. */
  detail: string;
}

export function buildFailure(environment: Environment, cause: string, log = ''): BuildError {
  const tail = printable(log.slice(-SHOWN_LOG_CHARACTERS)).trim();
  const message = `The environment of ${environment.name} cannot be built: ${cause}`;
  return new BuildError(withLog(message, tail));
}

/** Environments with the same key share one build. */
export function buildKey({
  contextHash,
  image,
  workdir,
  compose,
  contextDir,
  cpus,
  memoryMb,
  gpus,
}: Environment): string {
  // A compose file is filled in with the task's folder and limits.
  return JSON.stringify([contextHash, image, workdir, compose && [compose, contextDir, cpus, memoryMb, gpus]]);
}

function environmentForInstall(environment: Environment, bundle: AgentBundle): Environment {
  const { name, contextDir, contextHash, image, platform, workdir, compose, buildTimeoutMs } = environment;
  const files = { name, contextDir, contextHash, image, platform, workdir, compose, buildTimeoutMs };
  return { ...files, bundle, isIdle: true, network: 'public', env: {}, users: [], scripts: [] };
}

/** Adds to a driver what every backend needs: shared builds, and knowing which sandboxes are still running. */
export class Backend<Built> implements SandboxBackend {
  readonly name: BackendName;
  readonly #builds = new Map<string, Promise<Built>>();
  readonly #bundles: BundleCache;
  readonly #imageBundles = new Map<string, Promise<AgentBundle>>();
  readonly #installs = new SharedInstalls<unknown>();
  readonly #launches = new Set<Promise<Sandbox>>();
  readonly #closing = new AbortController();
  readonly #warnOnce: Warn;

  constructor(
    private readonly driver: Driver<Built>,
    warn: Warn,
    private readonly notify: (message: string) => void = () => {},
    private readonly report: BuildControl['report'] = () => {},
    private readonly projectDir = process.cwd(),
  ) {
    this.name = driver.name;
    this.#warnOnce = withoutRepeats(warn);
    this.#bundles = new BundleCache(
      (bundle, platform) => driver.installBundle(bundle, this.#closing.signal, platform),
      notify,
    );
    setMaxListeners(0, this.#closing.signal);
  }

  refusals(environment: Environment): Promise<string[]> {
    return this.driver.refusals(environment);
  }

  removeLeftovers(): Promise<string[]> {
    return this.driver.removeLeftovers();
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
      // A kit's `fetch` may have its own word for the user.
      if (error instanceof SandboxError || (environment.bundle && error instanceof UserFacingError)) throw error;
      throw new SandboxError(`Cannot start a sandbox for ${environment.name}: ${messageOf(error)}`, { cause: error });
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new SandboxError('The sandbox backend has been closed.'));
    await Promise.allSettled([...this.#launches].map(async (launch) => (await launch).stop()));
    await Promise.allSettled(this.#imageBundles.values());
    const builds = [...this.#builds.values()];
    this.#builds.clear();
    await Promise.allSettled(builds.map((build) => build.then((built) => this.driver.discard?.(built))));
    await this.#bundles.release();
    await this.driver.close?.();
  }

  async #prepare(environment: Environment, signal: AbortSignal, enqueue: BuildQueue) {
    const refusals = await this.refusals(environment);
    if (refusals.length > 0) throw new BuildError(`${environment.name} cannot run here. ${refusals.join(' ')}`);
    for (const caveat of await this.driver.caveats(environment)) this.#warnOnce(caveat);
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

  /** Like a build, the making of a kit belongs to the backend, and is not tried again if it cannot succeed. */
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
    const known = this.#imageBundles.get(key);
    if (known) return known;
    const { signal } = this.#closing;
    const context: BundleBuildContext = {
      backend: this.name,
      task: environment.name,
      image,
      projectDir: this.projectDir,
      signal,
      notify: this.notify,
      start: (tools) => this.#start(built, environmentForInstall(environment, tools), signal),
      once: <T>(key: string, work: () => Promise<T>) => this.#installs.once({ key }, work) as Promise<T>,
    };
    const building = enqueue(() => buildInImage(context));
    this.#imageBundles.set(key, building);
    building.catch((error) => error instanceof BuildError || this.#imageBundles.delete(key));
    return building;
  }

  /** A build belongs to the backend, so a trial that gives up waiting does not spoil it for the others. */
  #sharedBuild(environment: Environment, enqueue: BuildQueue): Promise<Built> {
    this.#closing.signal.throwIfAborted();
    const key = buildKey(environment);
    const known = this.#builds.get(key);
    if (known) return known;
    const build = this.#buildWithTimeout(environment, enqueue);
    this.#builds.set(key, build);
    build.catch((error) => error instanceof BuildError || this.#builds.delete(key));
    return build;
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
        report: this.report,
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
