import type Docker from 'dockerode';
import { KEEP_ALIVE, newSandboxName } from '../../image-sandbox.js';
import type { SandboxMachine } from '../../shell/machine.js';
import { engineFailure, withEngineTimeout } from '../engine/engine.js';
import { ContainerMachine, removeContainer } from './container.js';
import { shareFiles } from './share-files.js';

/**
 * The tests hold one capability that the agent lacks, so the kernel keeps the agent's processes out of their files and
 * memory. Those can still send them signals, and reach into a command that the tests run as another user.
 */
const SPARE_CAPABILITY = 'LEASE';
const SAME_SETTINGS = [
  ...['NanoCpus', 'Memory', 'MemorySwap', 'PidsLimit', 'Ulimits', 'DeviceRequests'],
  ...['CapDrop', 'SecurityOpt', 'GroupAdd'],
] as const;

interface Settings {
  defaultUser: string;
  labels: Record<string, string>;
  lacksTar: boolean;
  sharesProcesses: boolean;
  signal: AbortSignal;
  remove(removal: () => Promise<unknown>): Promise<void>;
}

/** The machine of `SandboxMachine.startSecond`: a container like `first`, with the folders of `first` in place of its own. */
export async function startSecondContainer(
  docker: Docker,
  first: Docker.Container,
  settings: Settings,
): Promise<SandboxMachine> {
  const name = newSandboxName();
  const second = docker.getContainer(name);
  const machine = new ContainerMachine(second, settings.defaultUser, () =>
    settings.remove(() => removeContainer(second)),
  );
  if (settings.lacksTar) machine.copyThroughEngine();
  try {
    const details = await withEngineTimeout(() => first.inspect());
    const { Id, Image, Config, HostConfig } = details;
    await withEngineTimeout(() =>
      docker.createContainer({
        name,
        Image,
        Entrypoint: KEEP_ALIVE,
        Env: Config.Env,
        User: '0',
        WorkingDir: '/',
        Labels: settings.labels,
        Healthcheck: { Test: ['NONE'] },
        HostConfig: {
          ...Object.fromEntries(SAME_SETTINGS.map((key) => [key, HostConfig[key as keyof Docker.HostConfig]])),
          CapAdd: [...(HostConfig.CapAdd ?? []), ...(settings.sharesProcesses ? [SPARE_CAPABILITY] : [])],
          NetworkMode: `container:${Id}`,
          PidMode: settings.sharesProcesses ? `container:${Id}` : undefined,
        },
      }),
    );
    await withEngineTimeout(() => second.start());
    // The engine leaves a command's streams open if it is killed together with a container that shares its processes.
    second.wait().then(
      () => machine.closeChannels(),
      () => {},
    );
    await shareFiles(docker, details, await withEngineTimeout(() => second.inspect()), settings.signal);
    return machine;
  } catch (error) {
    await machine.destroy();
    throw engineFailure('start a second container for the tests', error);
  }
}
