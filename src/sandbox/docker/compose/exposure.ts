import { posix } from 'node:path';
import type Docker from 'dockerode';
import { IMAGE_PATHS } from '../../image-sandbox.js';
import { engineFailure, withEngineTimeout } from '../engine/engine.js';
import type { ComposeModel } from './model.js';

/**
 * Whether ending the processes of `main` would leave its tests or reward within the agent's reach: through a folder
 * that a sidecar may share, a health check that the engine goes on running, or a process that root may not kill.
 */
export async function areTestsReachableByAgent(main: Docker.Container): Promise<boolean> {
  const { Config, HostConfig, Mounts } = await withEngineTimeout(() => main.inspect()).catch((error) => {
    throw engineFailure('inspect the sandbox', error);
  });
  const guarded = [`${IMAGE_PATHS.tests}/`, `${IMAGE_PATHS.logs}/verifier/`];
  const mounted = Mounts.map(({ Destination }) => posix.join(Destination, '/'));
  return (
    mounted.some((mount) => guarded.some((folder) => folder.startsWith(mount) || mount.startsWith(folder))) ||
    (Config.Healthcheck?.Test?.[0] ?? 'NONE') !== 'NONE' ||
    Boolean(HostConfig.CapDrop?.length)
  );
}

/** Whether a service could get into any process that it can see. */
export function canTraceProcesses({ services }: ComposeModel): boolean {
  return Object.values(services).some(({ cap_add = [] }) => cap_add.some((name) => /SYS_PTRACE$/i.test(name)));
}
