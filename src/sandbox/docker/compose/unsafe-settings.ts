import path from 'node:path';
import { isRecord } from '../../../support/formats/schema.js';
import type { Environment } from '../../environment.js';
import { IMAGE_NAME } from '../../image-sandbox.js';
import { AllowedHostFiles } from './allowed-files.js';
import {
  type ComposeBuild,
  type ComposeModel,
  type ComposeResource,
  type ComposeService,
  isLogFolder,
  MAIN_SERVICE,
  mountsOf,
} from './model.js';

const words = (text: string) => new Set(text.trim().split(/\s+/));

// These lists say what is allowed, so that a key which Compose gains later is refused until it has been weighed.
const SERVICE_KEYS = words(`
  attach build cap_add cap_drop command configs container_name cpu_shares cpus depends_on deploy develop dns dns_opt
  dns_search domainname entrypoint environment expose extra_hosts group_add healthcheck hostname image init ipc labels
  links logging mem_limit mem_reservation mem_swappiness memswap_limit network_mode networks pid pids_limit platform
  ports post_start profiles pull_policy read_only restart scale secrets security_opt shm_size stdin_open
  stop_grace_period stop_signal sysctls tmpfs tty ulimits user volumes volumes_from working_dir`);
const BUILD_KEYS = words(`
  args context dockerfile dockerfile_inline extra_hosts labels no_cache platforms pull shm_size tags target ulimits`);
/** Docker's default capabilities, and three whose reach ends at the container's own namespaces and limits. */
const CAPABILITIES = words(`
  AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID
  SYS_CHROOT IPC_LOCK NET_ADMIN SYS_PTRACE`);
const RESOURCES = {
  networks: { keys: words('name labels internal attachable driver'), driver: 'bridge' },
  volumes: { keys: words('name labels driver'), driver: 'local' },
  configs: { keys: words('name labels file content'), driver: undefined },
  secrets: { keys: words('name labels file'), driver: undefined },
};

/** What would let a trial reach the host or another trial, each as a clause that names it. */
export function unsafeSettingsOf(model: ComposeModel, environment: Environment): string[] {
  const folder = new AllowedHostFiles(environment.contextDir);
  const services = Object.entries(model.services).flatMap(([name, service]) =>
    [
      ...settingFaults(service, name === MAIN_SERVICE && Boolean(environment.gpus)),
      ...mountFaults(service, model, folder),
      ...(service.build ? buildFaults(service.build, folder) : []),
    ].map((fault) => `service ${name} has ${fault}`),
  );
  const resources = Object.entries(RESOURCES).flatMap(([kind, { keys, driver }]) =>
    Object.entries<ComposeResource>(model[kind as keyof typeof RESOURCES] ?? {}).flatMap(([name, resource]) => {
      const foreign = resource.driver && resource.driver !== driver ? [`driver: ${resource.driver}`] : [];
      return [...keysBeyond(keys, resource), ...foreign].map((fault) => `${kind}.${name} has ${fault}`);
    }),
  );
  return [...services, ...resources];
}

function settingFaults(service: ComposeService, hasGpus: boolean): string[] {
  const unless = (allowed: RegExp, key: string, values: (string | undefined)[] = []) =>
    values.filter((value) => value && !allowed.test(value)).map((value) => `${key}: ${value}`);
  const devices = service.deploy?.resources?.reservations?.devices ?? [];
  const joins = Object.values(service.networks ?? {});
  return [
    ...keysBeyond(SERVICE_KEYS, service),
    ...unless(IMAGE_NAME, 'image', [service.image]),
    ...unless(/^(none$|bridge$|default$|service:)/, 'network_mode', [service.network_mode]),
    ...unless(/^(private$|shareable$|none$|service:)/, 'ipc', [service.ipc]),
    ...unless(/^service:/, 'pid', [service.pid]),
    ...unless(/^(?!container:)/, 'volumes_from', service.volumes_from),
    ...unless(/^no-new-privileges([:=]true)?$/, 'security_opt', service.security_opt),
    ...(service.cap_add ?? [])
      .filter((name) => !CAPABILITIES.has(name.toUpperCase().replace(/^CAP_/, '')))
      .map((name) => `cap_add: ${name}`),
    ...(service.post_start?.some((hook) => hook.privileged) ? ['a privileged post_start'] : []),
    ...(devices.every(({ capabilities }) => hasGpus && capabilities?.includes('gpu')) ? [] : ['reserved devices']),
    ...(joins.some((join) => join?.ipv4_address || join?.ipv6_address) ? ['a fixed IP address'] : []),
  ];
}

function mountFaults(service: ComposeService, model: ComposeModel, folder: AllowedHostFiles): string[] {
  return mountsOf(service, model).flatMap(({ type, source = '' }) => {
    if (type !== 'bind') return type === 'volume' || type === 'tmpfs' ? [] : [`a mount of type ${type}`];
    const fault = isLogFolder(source) ? undefined : folder.fault(source);
    return fault ? [`a mount of ${source}, which is ${fault}`] : [];
  });
}

function buildFaults(build: ComposeBuild, folder: AllowedHostFiles): string[] {
  const faults = keysBeyond(BUILD_KEYS, build).map((key) => `build.${key}`);
  const places = { 'build context': build.context, Dockerfile: path.resolve(build.context, build.dockerfile ?? '.') };
  for (const [role, place] of Object.entries(places)) {
    const fault = folder.fault(place);
    if (fault) return [...faults, `the ${role} ${place}, which is ${fault}`];
  }
  return faults;
}

function keysBeyond(allowed: Set<string>, settings: object): string[] {
  const isSet = (value: unknown) => Boolean(value) && !(isRecord(value) && Object.keys(value).length === 0);
  return Object.entries(settings)
    .filter(([key, value]) => !allowed.has(key) && !key.startsWith('x-') && isSet(value))
    .map(([key]) => key);
}
