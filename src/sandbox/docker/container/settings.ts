import type Docker from 'dockerode';
import type { InstalledBundle } from '../../agent-bundle.js';
import type { Environment } from '../../environment.js';
import { KEEP_ALIVE } from '../../image-sandbox.js';
import { bundleMount } from '../bundle/bundle.js';
import type { DockerImage } from '../image/image.js';

/** Stops a fork bomb short of the host's own limit. */
export const MAX_PROCESSES = 8192;

export interface EngineInfo {
  ServerVersion: string;
  OSType: string;
  Architecture: string;
  NCPU: number;
  MemoryLimit?: boolean;
  CpuCfsQuota?: boolean;
  PidsLimit?: boolean;
  Runtimes?: Record<string, unknown>;
  CgroupVersion?: string;
  /** Only Podman has it. */
  BuildahVersion?: string;
}

/** The keys of task.toml for which the engine would only warn, and run the container with no limit. */
export function unenforcedLimits(info: EngineInfo, { memoryMb, cpus }: Environment): string[] {
  // Podman answers by looking for cgroup v1's files. On v2 it sets both limits, or else refuses the container.
  if (info.BuildahVersion && info.CgroupVersion === '2') return [];
  return [
    ...(memoryMb !== undefined && info.MemoryLimit === false ? ['memory_mb'] : []),
    ...(cpus !== undefined && info.CpuCfsQuota === false ? ['cpus'] : []),
  ];
}

export function containerSettings(
  info: EngineInfo,
  image: DockerImage,
  environment: Environment,
  workdir: string,
  bundle?: InstalledBundle,
): Docker.ContainerCreateOptions {
  const { cpus, memoryMb, gpus, network } = environment;
  return {
    Image: image.id,
    ...(environment.isIdle ? { Entrypoint: KEEP_ALIVE } : { Cmd: KEEP_ALIVE }),
    WorkingDir: workdir,
    Env: Object.entries({ ...environment.env, AHE_LOGS: '/logs' }).map(([name, value]) => `${name}=${value}`),
    HostConfig: {
      // The engine refuses a limit above what it has.
      NanoCpus: cpus && Math.round(Math.min(cpus, info.NCPU) * 1e9),
      // As under Harbor, swap is left to the engine, which allows as much again.
      Memory: memoryMb && Math.round(memoryMb * 2 ** 20),
      PidsLimit: info.PidsLimit ? MAX_PROCESSES : undefined,
      NetworkMode: network === 'no-network' ? 'none' : undefined,
      DeviceRequests: gpus ? [{ Driver: 'nvidia', Count: gpus, Capabilities: [['gpu']] }] : undefined,
      Mounts: bundle && [bundleMount(bundle)],
    },
  };
}
