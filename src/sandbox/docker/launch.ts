import path from 'node:path';
import type Docker from 'dockerode';
import { messageOf } from '../../support/errors.js';
import { currentOwner } from '../../support/process-owner.js';
import { oneLine, shellQuote } from '../../support/text/text.js';
import type { InstalledBundle } from '../agent-bundle.js';
import { buildFailure } from '../build.js';
import type { Environment } from '../environment.js';
import { checkUsersAndCopyFiles, IMAGE_PATHS, inspectImage, newSandboxName } from '../image-sandbox.js';
import { type Network, type Sandbox, SandboxError, ServicesError } from '../sandbox.js';
import { ShellSandbox } from '../shell/shell-sandbox.js';
import { BUNDLE_MOUNT, BUNDLE_PATHS } from './bundle/image.js';
import { ComposeProject } from './compose/compose.js';
import { areTestsReachableByAgent, canTraceProcesses } from './compose/exposure.js';
import type { ComposeFile } from './compose/files.js';
import { MAIN_SERVICE } from './compose/model.js';
import { bytesWrittenIn, ContainerMachine, OWNER_LABEL, removeContainer, TASK_LABEL } from './container/container.js';
import { NetworkSwitch } from './container/network.js';
import { startSecondContainer } from './container/second-container.js';
import { containerSettings, type EngineInfo, MAX_PROCESSES } from './container/settings.js';
import { engineFailure, engineStatusOf, withEngineTimeout } from './engine/engine.js';
import type { EngineWatch } from './engine/watch.js';
import type { DockerImage } from './image/image.js';
import { removeSandbox, SANDBOX_LABEL } from './leftovers.js';

const INSPECT_TIMEOUT_MS = 10_000;

interface Engine {
  docker: Docker;
  info: EngineInfo;
  engine: EngineWatch;
}

export interface DockerBuild {
  /** That of the sandbox itself. */
  image: DockerImage;
  compose?: ComposeFile & { images: Record<string, DockerImage> };
}

export async function launchContainer(
  { docker, info, engine }: Engine,
  built: DockerBuild,
  environment: Environment,
  bundle: InstalledBundle | undefined,
  signal: AbortSignal,
): Promise<Sandbox> {
  const { image, compose } = built;
  const name = newSandboxName();
  const labels = { [OWNER_LABEL]: currentOwner(), [TASK_LABEL]: environment.name, [SANDBOX_LABEL]: name };
  const container = docker.getContainer(name);
  const isAlone = !compose && !environment.switchesNetwork;
  const remove = () => engine.remove(() => (isAlone ? removeContainer(container) : removeSandbox(docker, name)));
  const main = compose?.model.services[MAIN_SERVICE];
  const defaultUser = main?.user ?? image.user;
  const machine = new ContainerMachine(container, defaultUser, remove);
  if (compose) machine.background = async () => ((await areTestsReachableByAgent(container)) ? 'essential' : undefined);
  machine.startSecond = (sharesProcesses) =>
    startSecondContainer(docker, container, {
      defaultUser,
      labels,
      lacksTar: machine.extract !== undefined,
      sharesProcesses: sharesProcesses && !(compose && canTraceProcesses(compose.model)),
      remove: (removal) => engine.remove(removal),
      signal,
    });
  const workdir = path.posix.resolve('/', environment.workdir ?? main?.working_dir ?? image.workdir);
  const sandbox = new ShellSandbox(machine, { workdir, ...IMAGE_PATHS, ...(bundle && { bundle: BUNDLE_PATHS }) });
  const maximums = { cpus: info.NCPU, processes: info.PidsLimit ? MAX_PROCESSES : undefined };
  const project =
    compose &&
    new ComposeProject(docker, compose.cli, compose.model, {
      name,
      environment,
      labels,
      bundleVolume: bundle?.source,
      maximums,
      images: compose.images,
    });
  const networks = new NetworkSwitch(docker, name, labels);
  const setNetwork = (network: Network) => project?.setNetwork(network) ?? networks.set(container, network);
  try {
    if (project) {
      await project.start(signal);
    } else {
      const settings = { name, Labels: labels, ...containerSettings(info, image, environment, workdir, bundle) };
      if (environment.switchesNetwork && environment.network === 'public') {
        settings.HostConfig = { ...settings.HostConfig, NetworkMode: await networks.publicNetwork() };
      }
      // The engine would go on running an image's HEALTHCHECK, which the agent may have edited, beside the tests.
      await withEngineTimeout(() => docker.createContainer({ ...settings, Healthcheck: { Test: ['NONE'] } }));
      await withEngineTimeout(() => container.start());
    }
    await prepare(sandbox, machine, environment);
    return Object.assign(
      sandbox,
      { bytesOnDisk: () => bytesWrittenIn(container) },
      environment.switchesNetwork && { setNetwork },
      project && { service: (service: string) => project.shellIn(service) },
    );
  } catch (error) {
    // A project's error has the log of the service that failed.
    const fault = error instanceof ServicesError ? undefined : await imageFault(error, container);
    await sandbox.stop();
    throw fault ? buildFailure(environment, fault) : engineFailure(`start a container for ${environment.name}`, error);
  }
}

async function prepare(sandbox: ShellSandbox, machine: ContainerMachine, environment: Environment): Promise<void> {
  const { workdir } = sandbox.paths;
  const found = await inspectImage(sandbox);
  if (!found.includes('tar')) machine.copyThroughEngine();
  if (found.includes('tests')) await sandbox.saveImageTests();
  await checkUsersAndCopyFiles(sandbox, environment);
  if (environment.storageMb === undefined) return;
  const report = await sandbox.runInternal('measure free disk space', `df -Pk ${shellQuote(workdir)}`);
  const freeMb = Math.floor(Number(/(\d+)\s+\d+%/.exec(report)?.[1]) / 1024);
  if (freeMb < environment.storageMb) {
    const need = `${environment.name} has storage_mb = ${environment.storageMb}`;
    throw new SandboxError(`${need}, and Docker has ${freeMb} MB free. Free some, as with \`docker system prune\`.`);
  }
}

/** Why the task itself is to blame for a container that would not start, if it is. */
async function imageFault(error: unknown, container: Docker.Container): Promise<string | undefined> {
  const cause = oneLine(messageOf(error), 300);
  if (/"sh": executable file not found/.test(cause)) return 'its image has no sh. Add one, such as BusyBox.';
  const lack = /its image has neither bash nor \w+/.exec(cause)?.[0];
  if (lack) return `${lack}. Add either in the Dockerfile.`;
  if (/unable to find (user|group)/.test(cause)) return `${cause}. Add the user in the Dockerfile.`;
  if (messageOf(error).includes(BUNDLE_MOUNT) && /not a directory/.test(messageOf(error))) {
    return `its image has a file in the way of ${BUNDLE_MOUNT}, where the agent's programs go. Move it in the Dockerfile.`;
  }
  if (engineStatusOf(error) === 400) return `${cause}. Fix task.toml or the Dockerfile.`;
  const state = (await withEngineTimeout(() => container.inspect(), INSPECT_TIMEOUT_MS).catch(() => undefined))?.State;
  // Higher codes come from signals, and so from outside.
  if (state?.Status !== 'exited' || state.ExitCode > 128) return undefined;
  return `its container exited at once with code ${state.ExitCode}. An ENTRYPOINT must end by running its arguments.`;
}
