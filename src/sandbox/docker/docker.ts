// The Docker backend: one container for each trial, or a Compose project for a task that has sidecars.

import Docker from 'dockerode';
import { hasCode, messageOf } from '../../support/errors.js';
import { count, oneLine } from '../../support/text/text.js';
import type { Warning } from '../../support/warning.js';
import type { InstalledBundle } from '../agent-bundle.js';
import { type AgentBundle, type Platform, platformOf } from '../agent-bundle.js';
import type { BuildControl } from '../build.js';
import type { Driver, DriverConnection, Reporter } from '../driver.js';
import { caveat } from '../driver.js';
import type { Environment } from '../environment.js';
import { imageRefusals } from '../image-sandbox.js';
import { BuildError, type Sandbox } from '../sandbox.js';
import { abandonedFolders, removeFolder } from '../temp-folders.js';
import { installBundleVolume, removeUnusedBundles } from './bundle/bundle.js';
import { ComposeFiles } from './compose/files.js';
import { obtainImages } from './compose/images.js';
import { MAIN_SERVICE } from './compose/model.js';
import { withProxies } from './compose/plan.js';
import { type EngineInfo, unenforcedLimits } from './container/settings.js';
import { findEndpoint } from './engine/endpoint.js';
import { engineFailure, withEngineTimeout } from './engine/engine.js';
import { findProxies, type Proxies } from './engine/proxies.js';
import { EngineWatch } from './engine/watch.js';
import { type DockerImage, obtainImage } from './image/image.js';
import { type DockerBuild, launchContainer } from './launch.js';
import { removeAbandoned } from './leftovers.js';

const PROBE_TIMEOUT_MS = 10_000;

export async function connect(reporter: Reporter): Promise<DriverConnection> {
  const { description, options } = await findEndpoint(process.env);
  const docker = new Docker(options);
  // The types lack the argument that dockerode takes here.
  const ask = docker.info as (options: object) => Promise<EngineInfo>;
  const info = await withEngineTimeout((abortSignal) => ask.call(docker, { abortSignal }), PROBE_TIMEOUT_MS).catch(
    (error) => {
      const fix = hasCode(error, 'EACCES')
        ? 'Add yourself to the docker group, or use rootless Docker.'
        : 'Start Docker, or point DOCKER_HOST at a running engine.';
      throw new Error(`no engine answers at ${description}: ${oneLine(messageOf(error), 200)}. ${fix}`);
    },
  );
  if (info.OSType !== 'linux') throw new Error(`${description} does not run Linux containers. Switch it to them.`);
  const detail = `Docker ${info.ServerVersion} at ${description}`;
  const engine = new EngineWatch(docker, reporter);
  return { driver: engine.withRetries(new DockerDriver(docker, info, engine, await findProxies())), detail };
}

class DockerDriver implements Driver<DockerBuild> {
  readonly #composeFiles = new ComposeFiles({ ...process.env });

  constructor(
    private readonly docker: Docker,
    private readonly info: EngineInfo,
    private readonly engine: EngineWatch,
    private readonly proxies: Proxies,
  ) {}

  async refusals(environment: Environment): Promise<string[]> {
    // A compose file may name the image itself.
    const refusals = environment.compose && !environment.image ? [] : imageRefusals('Docker', environment);
    if (environment.compose) refusals.push(...(await this.#composeFiles.refusals(environment)));
    if (environment.gpus && !this.info.Runtimes?.nvidia) {
      refusals.push('gpus needs a Docker engine with the nvidia runtime: install the NVIDIA Container Toolkit.');
    }
    for (const key of unenforcedLimits(this.info, environment))
      refusals.push(`This Docker engine cannot enforce ${key}: give it cgroups, or remove the key.`);
    return refusals;
  }

  async caveats({ cpus = 0, gpus, gpuTypes = [] }: Environment): Promise<Warning[]> {
    const { NCPU } = this.info;
    return [
      ...(cpus > NCPU
        ? [caveat('cpus', `Docker has ${count(NCPU, 'CPU')}, so a task whose cpus is higher gets only that many.`)]
        : []),
      ...(gpus
        ? [caveat('gpus', "Docker gives every trial the engine's first GPUs, so trials that run at once share them.")]
        : []),
      ...(gpus && gpuTypes.length > 0 ? [caveat('gpu_types', 'Docker does not check gpu_types.')] : []),
    ];
  }

  async build(environment: Environment, signal: AbortSignal, control: BuildControl): Promise<DockerBuild> {
    const obtain = (wanted: Environment) => obtainImage(this.docker, wanted, signal, control);
    if (!environment.compose) return { image: await obtain(environment) };
    const { cli, model } = await this.#composeFiles.get(environment);
    const images = await obtainImages(
      { docker: this.docker, cli, enqueue: control.enqueue, obtain },
      model,
      environment,
      signal,
    );
    return {
      image: images[MAIN_SERVICE] as DockerImage,
      compose: { cli, model: withProxies(model, this.proxies), images },
    };
  }

  platformOf({ image }: DockerBuild): Platform | undefined {
    return platformOf(image.architecture);
  }

  imageIdOf({ image }: DockerBuild): string {
    return image.id;
  }

  async installBundle(bundle: AgentBundle, signal: AbortSignal, ofImage?: Platform): Promise<InstalledBundle> {
    const { Architecture } = this.info;
    // A 32-bit image runs on the engine's own processor.
    const platform = ofImage ?? platformOf(Architecture);
    if (!platform)
      throw new BuildError(`${bundle.name} needs an x86-64 or ARM64 Docker engine, and this one is ${Architecture}.`);
    return installBundleVolume(this.docker, bundle, platform, signal);
  }

  removeBundles(): Promise<string[]> {
    return removeUnusedBundles(this.docker);
  }

  launch(
    whole: DockerBuild,
    environment: Environment,
    bundle: InstalledBundle | undefined,
    signal: AbortSignal,
  ): Promise<Sandbox> {
    const built: DockerBuild = environment.isIdle ? { image: whole.image } : whole;
    return launchContainer(
      { docker: this.docker, info: this.info, engine: this.engine },
      built,
      // A compose file's services have theirs already.
      built.compose ? environment : { ...environment, env: { ...this.proxies, ...environment.env } },
      bundle,
      signal,
    );
  }

  async removeLeftovers(): Promise<string[]> {
    const removed = await removeAbandoned(this.docker).catch((error) => {
      throw engineFailure('remove leftover containers', error);
    });
    // A bundle is put together in such a folder.
    for (const folder of await abandonedFolders('docker')) {
      await removeFolder(folder);
      removed.push(`folder ${folder}`);
    }
    return removed;
  }
}
