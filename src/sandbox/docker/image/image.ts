// Gets a task's image into the Docker engine, by a pull or a build.

import path from 'node:path';
import type Docker from 'dockerode';
import { readSmallText, sha256 } from '../../../support/files/files.js';
import { redact } from '../../../support/secrets.js';
import { dockerProxySecrets } from '../../../support/services/docker-proxies.js';
import { oneLine, shellWord } from '../../../support/text/text.js';
import { readBuildContext } from '../../archive.js';
import type { BuildControl } from '../../build.js';
import { buildFailure } from '../../build.js';
import type { Environment } from '../../environment.js';
import { DEPENDENCIES_FOLDER, type DependencyInstall, readInstall, withDockerfile } from '../../install/install.js';
import { BuildError, SandboxError } from '../../sandbox.js';
import { SharedWork } from '../../shared-work.js';
import { engineFailure, engineStatusOf, withEngineTimeout } from '../engine/engine.js';
import { type EngineEvent, readEngineEvents } from '../engine/events.js';
import { findProxies } from '../engine/proxies.js';
import { findLogin } from '../transfer/credentials.js';
import { pullImage } from '../transfer/pull.js';
import { parseReference } from '../transfer/reference.js';
import { REGISTRY_OUTAGE } from '../transfer/registry-errors.js';
import { baseImagesOf } from './base-images.js';
import { buildWithCli, needsBuildKit } from './buildkit.js';
import { dependencyImageTag, makeDependencyImage } from './dependency-image.js';

/** A shorter build is not worth a word. */
const LONG_BUILD_MS = 10_000;
const NO_CONTROL: BuildControl = { untimed: (work) => work, enqueue: (work) => work(), report: () => {} };

const INSTALLS = new WeakMap<Docker, SharedWork<void>>();

export interface DockerImage {
  id: string;
  user: string;
  workdir: string;
  /** Such as `amd64`. An engine that emulates runs images of other processors than its own. */
  architecture: string;
}

export function imageTag(environment: Environment): string {
  return `ahe-environment:${sha256(environment.contextHash + (environment.platform ?? '')).slice(0, 32)}`;
}

/** Uses the image that the engine already has, and otherwise pulls or builds it. */
export async function obtainImage(
  docker: Docker,
  environment: Environment,
  signal: AbortSignal,
  control = NO_CONTROL,
): Promise<DockerImage> {
  const name = environment.image ?? imageTag(environment);
  try {
    const known = await findImage(docker, name);
    if (known) return known;
    const install = environment.image ? undefined : await readInstall(environment.contextDir);
    if (install) await buildOnDependencies(docker, environment, install, signal, control);
    else {
      await control.enqueue(() =>
        environment.image
          ? pull(docker, { name, platform: environment.platform }, environment, signal, control)
          : build(docker, environment, signal, control),
      );
    }
    const made = await findImage(docker, name);
    if (made) return made;
    throw new Error('the engine stopped before the image was complete');
  } catch (error) {
    throw engineFailure(`prepare the image of ${environment.name}`, error);
  }
}

export async function findImage(docker: Docker, name: string): Promise<DockerImage | undefined> {
  try {
    const { Id, Config, Architecture } = await withEngineTimeout(() => docker.getImage(name).inspect());
    return { id: Id, user: Config?.User || 'root', workdir: Config?.WorkingDir || '/', architecture: Architecture };
  } catch (error) {
    // A name that is not valid gives 400, and pulling it will say what is wrong.
    if (engineStatusOf(error) === 404 || engineStatusOf(error) === 400) return undefined;
    throw error;
  }
}

async function buildOnDependencies(
  docker: Docker,
  environment: Environment,
  install: DependencyInstall,
  signal: AbortSignal,
  control: BuildControl,
): Promise<void> {
  const tag = dependencyImageTag(install);
  const installs = INSTALLS.get(docker) ?? new SharedWork();
  INSTALLS.set(docker, installs);
  await installs.once(install.key, async () => {
    if (await findImage(docker, tag)) return;
    const before = { dockerfile: install.before, part: DEPENDENCIES_FOLDER, backend: 'docker' } as const;
    const base = await withDockerfile({ ...environment, contextHash: install.key }, before, (each) =>
      obtainImage(docker, each, signal, control),
    );
    await control.enqueue(() => makeDependencyImage(docker, base, install, environment, signal));
  });
  const after = { dockerfile: `FROM ${tag}${install.after}`, backend: 'docker' } as const;
  await withDockerfile(environment, after, (each) => control.enqueue(() => build(docker, each, signal, control)));
}

async function pull(
  docker: Docker,
  { name, platform }: { name: string; platform?: string },
  environment: Environment,
  signal: AbortSignal,
  { untimed, report }: BuildControl,
): Promise<void> {
  await untimed(pullImage(docker, name, signal, { platform, report, stallMs: environment.buildTimeoutMs })).catch(
    (error) => {
      throw error instanceof BuildError ? buildFailure(environment, error.message) : error;
    },
  );
}

async function build(
  docker: Docker,
  environment: Environment,
  signal: AbortSignal,
  control: BuildControl,
): Promise<void> {
  const { contextDir, platform, name } = environment;
  const dockerfile = (await readSmallText(path.join(contextDir, 'Dockerfile'))) ?? '';
  const logins: Record<string, unknown> = {};
  for (const base of baseImagesOf(dockerfile)) {
    const wanted = { name: base.name, platform: base.platform ?? platform };
    if (!(await findImage(docker, base.name))) await pull(docker, wanted, environment, signal, control);
    // The engine pulls for itself if what it has is for another platform.
    const login = wanted.platform ? await findLogin(parseReference(base.name).registry) : undefined;
    if (login?.credentials) logins[login.credentials.serveraddress] = login.credentials;
  }
  const context = await readBuildContext(contextDir, ['Dockerfile', '.dockerignore']);
  const registryconfig = {
    base64: Buffer.from(JSON.stringify(logins)).toString('base64').replaceAll('+', '-').replaceAll('/', '_'),
  };
  const options: object = {
    t: imageTag(environment),
    forcerm: true,
    abortSignal: signal,
    registryconfig,
    // The builder keeps these out of the image, its history and its cache keys.
    buildargs: await findProxies(),
    ...(platform && { platform }),
  };
  let step: string | undefined;
  let isLong = false;
  const reportState = (state: 'started' | 'running' | 'done' | 'failed') =>
    isLong && control.report({ action: 'build', name, state, step });
  const timer = setTimeout(() => {
    isLong = true;
    reportState('started');
  }, LONG_BUILD_MS);
  const onEvent = ({ stream = '' }: EngineEvent) => {
    step = /^(?:Step |#\d+ \[(?:\S+ )? *)(\d+\/\d+)/m.exec(stream)?.[1] ?? step;
    reportState('running');
  };
  try {
    const wanted = { tag: imageTag(environment), contextDir, platform };
    const isForBuildKit = needsBuildKit(dockerfile);
    const byCli = isForBuildKit ? await buildWithCli(wanted, signal, (stream) => onEvent({ stream })) : undefined;
    const { failure, log } =
      byCli ?? (await readEngineEvents(() => docker.buildImage(context.pack(), options), signal, onEvent));
    if (failure !== undefined) {
      const secrets = await dockerProxySecrets(process.env);
      const lacksBuildKit = !byCli && (isForBuildKit || /requires BuildKit/.test(failure));
      throw buildErrorOf(environment, oneLine(redact(failure, secrets), 500), redact(log, secrets), lacksBuildKit);
    }
    reportState('done');
  } catch (error) {
    reportState('failed');
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Advice that cannot be guessed comes before the engine's words, as a list of trials shows only a message's start. */
function buildErrorOf(environment: Environment, failure: string, log: string, lacksBuildKit: boolean): SandboxError {
  if (REGISTRY_OUTAGE.test(failure)) {
    const advice = 'Check the network, or load the image into the engine yourself.';
    return new SandboxError(`Docker cannot reach the registry for ${environment.name}. ${advice} It says: ${failure}`);
  }
  if (!lacksBuildKit) return buildFailure(environment, `${failure}. Fix the Dockerfile.`, log);
  const lines = [
    'it needs BuildKit. Install the docker command with buildx.',
    `Or build it first: docker build -t ${imageTag(environment)} ${shellWord(environment.contextDir)}`,
    `The classic builder says: ${failure}`,
  ];
  return buildFailure(environment, lines.join('\n'), log);
}
