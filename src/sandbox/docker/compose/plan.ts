import type { Environment } from '../../environment.js';
import { IMAGE_PATHS, KEEP_ALIVE } from '../../image-sandbox.js';
import { BUNDLE_MOUNT } from '../bundle/image.js';
import { type Proxies, withNoProxy } from '../engine/proxies.js';
import type { DockerImage } from '../image/image.js';
import {
  type ComposeModel,
  type ComposeMount,
  type ComposeService,
  HOST_LOGS,
  LOG_FOLDERS,
  MAIN_SERVICE,
  mapValues,
  mountsOf,
  withoutUnset,
} from './model.js';

const BUNDLE_VOLUME = 'ahe-kit';
/** `internal` alone leaves the host in reach, at the address that it has on the bridge. */
const NO_INTERNET = { internal: true, driver_opts: { 'com.docker.network.bridge.inhibit_ipv4': 'true' } };
/** These would clash between trials, act on the host, or have been dealt with by now. */
const DROPPED = ['build', 'container_name', 'develop', 'logging', 'platform', 'ports', 'profiles', 'pull_policy'];

export interface ProjectSettings {
  /** The name of the project, and of the container of `main`. */
  name: string;
  environment: Environment;
  labels: Record<string, string>;
  images: Record<string, DockerImage>;
  /** Where the engine has its copy of each mounted path. */
  copies: Map<string, string>;
  bundleVolume?: string;
  maximums: { cpus: number; processes?: number };
}

/** The task's model as one trial's own project, which shares no name, port or file with another. */
export function planProject(model: ComposeModel, settings: ProjectSettings): ComposeModel {
  const { name, labels, environment, bundleVolume } = settings;
  const hasNoInternet = environment.network === 'no-network' || environment.switchesNetwork;
  const services = mapValues(model.services, (service, key) => {
    const planned = planService(service, key, model, settings);
    return key === MAIN_SERVICE ? planMain(planned, settings) : planned;
  });
  const joined = Object.values(services).flatMap((service) => Object.keys(service.networks ?? {}));
  const planNetwork = (key: string) => ({
    labels,
    ...((hasNoInternet || model.networks?.[key]?.internal) && NO_INTERNET),
  });
  return {
    services,
    networks: Object.fromEntries(joined.map((key) => [key, planNetwork(key)])),
    volumes: {
      ...mapValues(model.volumes, (_, key) => ({ name: `${name}_${key}`, labels })),
      ...(bundleVolume && { [BUNDLE_VOLUME]: { name: bundleVolume, external: true } }),
    },
    configs: mapValues(model.configs, ({ content = '-' }) => ({ content })),
  };
}

/** Compose would add the proxies itself, and then send to them what one service asks of another. */
export function withProxies(model: ComposeModel, proxies: Proxies): ComposeModel {
  const hosts = Object.entries(model.services).flatMap(([name, service]) => [
    name,
    service.container_name ?? name,
    ...Object.values(service.networks ?? {}).flatMap((network) => network?.aliases ?? []),
  ]);
  const shared = withNoProxy(proxies, hosts);
  const services = mapValues(model.services, (service) => ({
    ...service,
    environment: { ...shared, ...withoutUnset(service.environment) },
  }));
  return { ...model, services };
}

/** The services that have a way out when the network is public. */
export function servicesWithInternet(model: ComposeModel): string[] {
  return Object.entries(model.services)
    .filter(([, service]) => networksOf(service).some((key) => !model.networks?.[key]?.internal))
    .map(([name]) => name);
}

/** Docker's default bridge is shared by all trials, so a service that asks for it gets the project's. */
function networksOf({ network_mode: mode, networks }: ComposeService): string[] {
  return mode === 'bridge' || mode === 'default' ? ['default'] : Object.keys(networks ?? {});
}

function planService(
  service: ComposeService,
  name: string,
  model: ComposeModel,
  settings: ProjectSettings,
): ComposeService {
  const { replicas, resources: { limits = {} } = {} } = service.deploy ?? {};
  const networks = networksOf(service).map((key) => {
    const aliases = [...(service.networks?.[key]?.aliases ?? []), service.container_name ?? name];
    return [key, { aliases: [...new Set(aliases)] }];
  });
  return {
    ...Object.fromEntries(Object.entries(service).filter(([key, value]) => !DROPPED.includes(key) && value !== null)),
    image: settings.images[name]?.id,
    labels: settings.labels,
    environment: withoutUnset(service.environment),
    ...(networks.length > 0 && { network_mode: undefined, networks: Object.fromEntries(networks) }),
    volumes: mountsOf(service, model).flatMap((mount) => planMount(mount, settings)),
    configs: service.configs?.filter(({ source }) => !model.configs?.[source]?.file),
    secrets: undefined,
    // Compose refuses a limit that is given in both of its forms.
    deploy: undefined,
    scale: replicas ?? service.scale,
    cpus: Math.min(Number(limits.cpus ?? service.cpus ?? 0), settings.maximums.cpus),
    mem_limit: limits.memory ?? service.mem_limit,
    pids_limit: limits.pids ?? service.pids_limit ?? settings.maximums.processes,
  };
}

function planMount(mount: ComposeMount, { copies }: ProjectSettings): ComposeMount[] {
  if (mount.type !== 'bind') return [mount];
  const source = copies.get(mount.source ?? '');
  return source ? [{ type: 'bind', source, target: mount.target, read_only: mount.read_only }] : [];
}

/** Where task.toml and the compose file disagree, task.toml holds. */
function planMain(service: ComposeService, settings: ProjectSettings): ComposeService {
  const { cpus, memoryMb, gpus, env, workdir } = settings.environment;
  const memory = memoryMb && Math.round(memoryMb * 2 ** 20);
  const logs = LOG_FOLDERS.flatMap((name) =>
    planMount({ type: 'bind', source: `${HOST_LOGS}/${name}`, target: `${IMAGE_PATHS.logs}/${name}` }, settings),
  );
  const bundle = {
    type: 'volume',
    source: BUNDLE_VOLUME,
    target: BUNDLE_MOUNT,
    read_only: true,
    volume: { nocopy: true },
  };
  const added = [...logs, ...(settings.bundleVolume ? [bundle] : [])];
  const devices = [{ driver: 'nvidia', count: gpus, capabilities: ['gpu'] }];
  return {
    ...service,
    container_name: settings.name,
    scale: undefined,
    // A sandbox that has died must stay dead, or the trial would be scored.
    restart: 'no',
    command: service.command ?? KEEP_ALIVE,
    environment: { ...service.environment, ...env, AHE_LOGS: IMAGE_PATHS.logs },
    volumes: [...(service.volumes ?? []).filter(({ target }) => !added.some((own) => own.target === target)), ...added],
    ...(workdir && { working_dir: workdir.replace(/^\/?/, '/') }),
    ...(cpus && { cpus: Math.min(cpus, settings.maximums.cpus) }),
    ...(memory && { mem_limit: memory, memswap_limit: undefined }),
    ...(gpus && { deploy: { resources: { reservations: { devices } } } }),
  };
}
