// An agent's bundle in Docker. It is imported as an image, and copied once into a volume that containers share.

import type Docker from 'dockerode';
import type { AgentBundle, InstalledBundle, Platform } from '../../agent-bundle.js';
import { removeContainer } from '../container/container.js';
import { runHelperContainer } from '../container/helper-container.js';
import { engineFailure, engineStatusOf, withEngineTimeout } from '../engine/engine.js';
import { BUNDLE_LABEL, BUNDLE_MOUNT, BUNDLE_REPOSITORY, copyOutCommand, obtainBundleImage } from './image.js';

/** Gives a volume that holds the bundle, and that every container can share. */
export async function installBundleVolume(
  docker: Docker,
  bundle: AgentBundle,
  platform: Platform,
  signal: AbortSignal,
): Promise<InstalledBundle> {
  const purpose = `install ${bundle.name}`;
  const image = await obtainBundleImage(docker, bundle, platform, signal);
  const volume = image.replace(':', '-');
  const mounts = [volumeMount(volume, '/out', { [BUNDLE_LABEL]: bundle.name })];
  const command = copyOutCommand('/out');
  // While this container exists, the engine lets nobody remove the volume or the image.
  const holder = await runHelperContainer(docker, { purpose, label: bundle.name, image, command, mounts }, signal);
  return { source: volume, release: async () => void (await removeContainer(holder)) };
}

export function bundleMount({ source }: InstalledBundle): Docker.MountSettings {
  return { ...volumeMount(source, BUNDLE_MOUNT), ReadOnly: true };
}

/** The engine makes the volume if it is absent. Without `NoCopy`, it would fill it from the container's image. */
function volumeMount(volume: string, target: string, labels: Record<string, string> = {}): Docker.MountSettings {
  const options = { NoCopy: true, Labels: labels, DriverConfig: { Name: 'local', Options: {} } };
  return { Type: 'volume', Source: volume, Target: target, VolumeOptions: options };
}

/** Removes the bundles that no run is using, and describes each thing removed. */
export async function removeUnusedBundles(docker: Docker): Promise<string[]> {
  const removed: string[] = [];
  const remove = (description: string, call: () => Promise<unknown>) =>
    withEngineTimeout(call).then(
      () => removed.push(description),
      // It is gone already, or in use.
      (error) => (engineStatusOf(error) === 404 || engineStatusOf(error) === 409 ? undefined : Promise.reject(error)),
    );
  try {
    const { Volumes } = await withEngineTimeout(() =>
      docker.listVolumes({ filters: { name: [`^${BUNDLE_REPOSITORY}-[0-9a-f]{32}$`] } }),
    );
    for (const { Name, Labels } of Volumes ?? []) {
      await remove(`volume ${Name} of ${Labels?.[BUNDLE_LABEL] ?? "an agent's programs"}`, () =>
        docker.getVolume(Name).remove(),
      );
    }
    // By label, since of two runs that made the same bundle at once, one is left with an image that has no name.
    for (const { Id, RepoTags } of await withEngineTimeout(() =>
      docker.listImages({ filters: { label: [BUNDLE_LABEL] } }),
    )) {
      const names = (RepoTags ?? []).filter((name) => name !== '<none>:<none>');
      for (const name of names.length > 0 ? names.filter((name) => name.startsWith(`${BUNDLE_REPOSITORY}:`)) : [Id]) {
        await remove(`image ${name}`, () => docker.getImage(name).remove());
      }
    }
  } catch (error) {
    throw engineFailure("remove the agents' programs", error);
  }
  return removed;
}
