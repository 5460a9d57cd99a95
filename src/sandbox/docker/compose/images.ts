import path from 'node:path';
import type Docker from 'dockerode';
import { isInside } from '../../../support/files/files.js';
import { redact } from '../../../support/secrets.js';
import { dockerProxySecrets } from '../../../support/services/docker-proxies.js';
import { oneLine } from '../../../support/text/text.js';
import type { BuildQueue } from '../../build.js';
import { buildFailure } from '../../build.js';
import type { Environment } from '../../environment.js';
import { SandboxError } from '../../sandbox.js';
import { type DockerImage, findImage, imageTag } from '../image/image.js';
import { REGISTRY_OUTAGE } from '../transfer/registry-errors.js';
import { type ComposeCli, lastLine } from './cli.js';
import { type ComposeBuild, type ComposeModel, type ComposeService, MAIN_SERVICE, withoutUnset } from './model.js';

export interface Builders {
  docker: Docker;
  cli: ComposeCli;
  enqueue: BuildQueue;
  /** Gives an image as for a task with no compose file. */
  obtain(environment: Environment): Promise<DockerImage>;
}

/** The image of each service. One that is built never takes the name in the file, which may be another image's. */
export async function obtainImages(
  builders: Builders,
  model: ComposeModel,
  environment: Environment,
  signal: AbortSignal,
) {
  const images: Record<string, DockerImage> = {};
  const byName = new Map<string | undefined, DockerImage>();
  // A service may run an image that another builds, and may be built from that of `main`.
  const rank = ([name, { build }]: [string, ComposeService]) => (build ? 0 : 2) + (name === MAIN_SERVICE ? 0 : 1);
  for (const [name, service] of Object.entries(model.services).sort((a, b) => rank(a) - rank(b))) {
    const image = service.build
      ? await build(builders, name, { ...service, build: service.build }, environment, signal)
      : (byName.get(service.image) ?? (await builders.obtain({ ...environment, image: service.image })));
    images[name] = image;
    byName.set(service.image, image);
    if (name === MAIN_SERVICE) byName.set(imageTag(environment), image);
  }
  return images;
}

async function build(
  { docker, cli, enqueue, obtain }: Builders,
  name: string,
  { build: written, platform }: ComposeService & { build: ComposeBuild },
  environment: Environment,
  signal: AbortSignal,
): Promise<DockerImage> {
  const { context, tags: _, ...options } = { ...written, args: withoutUnset(written.args) } as ComposeBuild;
  const buildSettings = JSON.stringify([path.relative(environment.contextDir, context), options, platform]);
  if (buildSettings === JSON.stringify(['', { dockerfile: 'Dockerfile', args: {} }, undefined])) {
    return obtain({ ...environment, image: undefined });
  }
  // The hash covers only `contextDir`. For files beyond it, the builder's own cache decides.
  const isHashed = [context, path.resolve(context, options.dockerfile ?? '.')].every((place) =>
    isInside(environment.contextDir, place),
  );
  const contextHash = JSON.stringify([environment.contextHash, buildSettings, isHashed || context]);
  const tag = imageTag({ ...environment, contextHash });
  const known = isHashed && (await findImage(docker, tag));
  if (known) return known;
  // Without the buildx plugin, a failed build leaves one stopped container, which `docker container prune` removes.
  const services = { [name]: { image: tag, platform, build: { context, ...options } } };
  const { ok, log: printed } = await enqueue(() => cli.apply('ahe', { services }, ['build'], signal));
  const image = ok && (await findImage(docker, tag));
  if (image) return image;
  const log = redact(printed, await dockerProxySecrets(process.env));
  const cause = `service ${name}: ${oneLine(lastLine(log), 500)}`;
  if (REGISTRY_OUTAGE.test(cause)) {
    throw new SandboxError(`Docker cannot reach the registry for ${environment.name}, ${cause}. Check the network.`);
  }
  throw buildFailure(environment, `${cause}. Fix its Dockerfile.`, log);
}
