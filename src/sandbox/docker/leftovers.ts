import type Docker from 'dockerode';
import { isAlive } from '../../support/process-owner.js';
import { OWNER_LABEL, removeContainer, TASK_LABEL } from './container/container.js';
import { engineStatusOf, withEngineTimeout } from './engine/engine.js';

/** Its value is the same on all that belongs to one sandbox. */
export const SANDBOX_LABEL = 'ahe.sandbox';

type Labels = Record<string, string>;

/** Removes the containers, networks and volumes of one sandbox, with no time to shut down. */
export function removeSandbox(docker: Docker, name: string): Promise<string[]> {
  return removeLabelled(docker, `${SANDBOX_LABEL}=${name}`, () => true);
}

/** Removes those of every `ahe` that has died, and describes each. */
export function removeAbandoned(docker: Docker): Promise<string[]> {
  // A build's container has the blank label of the dependency image that it starts from.
  return removeLabelled(docker, OWNER_LABEL, ({ [OWNER_LABEL]: owner }) => owner !== '' && !isAlive(owner ?? ''));
}

async function removeLabelled(
  docker: Docker,
  label: string,
  shouldRemove: (labels: Labels) => boolean,
): Promise<string[]> {
  const filters = { label: [label] };
  const removed: string[] = [];
  const remove = async (description: string, labels: Labels = {}, call: () => Promise<unknown>) => {
    if (!shouldRemove(labels)) return;
    await withEngineTimeout(call).then(
      () => removed.push(`${description} of ${labels[TASK_LABEL]}`),
      // Another cleanup got there first, or is still removing the containers that use it.
      (error) => ([403, 404, 409].includes(engineStatusOf(error) ?? 0) ? undefined : Promise.reject(error)),
    );
  };
  const containers = await withEngineTimeout(() => docker.listContainers({ all: true, filters }));
  await Promise.all(
    containers.map(({ Id, Labels }) =>
      remove(`container ${Id.slice(0, 12)}`, Labels, () => removeContainer(docker.getContainer(Id))),
    ),
  );
  for (const { Id, Name, Labels } of await withEngineTimeout(() => docker.listNetworks({ filters }))) {
    await remove(`network ${Name}`, Labels, () => docker.getNetwork(Id).remove());
  }
  for (const { Name, Labels } of (await withEngineTimeout(() => docker.listVolumes({ filters }))).Volumes ?? []) {
    await remove(`volume ${Name}`, Labels, () => docker.getVolume(Name).remove());
  }
  return removed;
}
