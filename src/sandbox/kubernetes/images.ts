import Docker from 'dockerode';
import { messageOf } from '../../support/errors.js';
import { oneLine } from '../../support/text/text.js';
import { type AgentBundle, platformOf } from '../agent-bundle.js';
import type { BuildControl } from '../build.js';
import { obtainBundleImage } from '../docker/bundle/image.js';
import { findEndpoint } from '../docker/engine/endpoint.js';
import { withEngineTimeout } from '../docker/engine/engine.js';
import { type DockerImage, imageTag, obtainImage } from '../docker/image/image.js';
import { pushImage } from '../docker/transfer/push.js';
import type { Environment } from '../environment.js';
import { BuildError } from '../sandbox.js';
import { SharedWork } from '../shared-work.js';

const PROBE_TIMEOUT_MS = 10_000;
const SLOW_PUSH_MS = 5_000;

interface Engine {
  docker: Docker;
  architecture: string;
}

/** Makes images with the user's Docker engine, and puts them where the cluster can pull them. */
export class ImagePublisher {
  #engine?: Engine;
  readonly #pushes = new SharedWork<string>();
  #hasNotified = false;

  constructor(
    private readonly registry: string | undefined,
    /** The nodes', as Kubernetes and Docker both name it. */
    private readonly architecture: string,
    private readonly notify: (message: string) => void,
  ) {}

  /** Why the task's image cannot be made and pushed, or that of `bundle`. */
  async refusal(bundle?: AgentBundle): Promise<string | undefined> {
    const reason = await this.#whyCannotPush().catch(messageOf);
    const image = bundle ? `The image of ${bundle.name}` : 'Its image';
    return reason && `${image} has to be built and pushed for Kubernetes, but ${reason}`;
  }

  async build(given: Environment, signal: AbortSignal, control: BuildControl): Promise<DockerImage & { name: string }> {
    const { docker, architecture } = await this.#connect();
    const environment =
      architecture === this.architecture ? given : { ...given, platform: `linux/${this.architecture}` };
    return { ...(await obtainImage(docker, environment, signal, control)), name: imageTag(environment) };
  }

  async publishBundle(bundle: AgentBundle, signal: AbortSignal): Promise<string> {
    // A node runs only images of its own processor, whatever the engine's is.
    const platform = platformOf(this.architecture);
    if (!platform)
      throw new BuildError(`${bundle.name} needs amd64 or arm64 nodes, and these are ${this.architecture}.`);
    return this.push(await obtainBundleImage((await this.#connect()).docker, bundle, platform, signal), signal);
  }

  /** Gives the image's name by digest. It is pushed once, however many pods wait for it. */
  push(name: string, signal: AbortSignal): Promise<string> {
    return this.#pushes.once(name, () => {
      const timer = setTimeout(() => this.#notifySlowPush(), SLOW_PUSH_MS);
      return this.#connect()
        .then(({ docker }) => pushImage(docker, name, `${this.registry?.replace(/\/+$/, '')}/${name}`, signal))
        .finally(() => clearTimeout(timer));
    });
  }

  #notifySlowPush(): void {
    if (!this.#hasNotified) this.notify(`Pushing images to ${this.registry}. Later runs push only what has changed.`);
    this.#hasNotified = true;
  }

  async #whyCannotPush(): Promise<string | undefined> {
    if (!this.registry) return 'no registry is named: pass --registry, or set kubernetes.registry in ahe.yaml.';
    await this.#connect();
    return undefined;
  }

  async #connect(): Promise<Engine> {
    if (this.#engine) return this.#engine;
    const { description, options } = await findEndpoint(process.env);
    const docker = new Docker(options);
    // The types lack the argument that dockerode takes here.
    const ask = docker.version as (options: object) => Promise<Docker.DockerVersion>;
    const { Arch } = await withEngineTimeout(
      (abortSignal) => ask.call(docker, { abortSignal }),
      PROBE_TIMEOUT_MS,
    ).catch((error) => {
      const cause = oneLine(messageOf(error), 200);
      throw new Error(`no Docker engine answers at ${description} (${cause}): start one, or set DOCKER_HOST.`);
    });
    this.#engine = { docker, architecture: Arch };
    return this.#engine;
  }
}
