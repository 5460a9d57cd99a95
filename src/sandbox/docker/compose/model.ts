/** The service that is the sandbox. */
export const MAIN_SERVICE = 'main';
export const LOG_FOLDERS = ['agent', 'verifier', 'artifacts'];
/** Harbor keeps a trial's logs on the host, and older tasks mount them. This stands for that place. */
export const HOST_LOGS = '/ahe-logs';

type Values = Record<string, string | null>;

/** A compose file as `compose config` gives it: merged, in the long syntax, with absolute paths. */
export interface ComposeModel {
  services: Record<string, ComposeService>;
  networks?: Record<string, ComposeResource>;
  volumes?: Record<string, ComposeResource>;
  configs?: Record<string, ComposeResource>;
  secrets?: Record<string, ComposeResource>;
}

export interface ComposeService {
  [key: string]: unknown;
  image?: string;
  build?: ComposeBuild;
  command?: string[] | null;
  container_name?: string;
  depends_on?: Record<string, { condition: string }>;
  environment?: Values;
  network_mode?: string;
  networks?: Record<string, { aliases?: string[]; ipv4_address?: string; ipv6_address?: string } | null>;
  volumes?: ComposeMount[];
  volumes_from?: string[];
  configs?: FileReference[];
  secrets?: FileReference[];
  cap_add?: string[];
  security_opt?: string[];
  post_start?: { privileged?: boolean }[];
  ipc?: string;
  pid?: string;
  user?: string;
  working_dir?: string;
  cpus?: number | string;
  deploy?: {
    replicas?: number;
    resources?: {
      limits?: { cpus?: number | string; memory?: string; pids?: number };
      reservations?: { devices?: { capabilities?: string[] }[] };
    };
  };
}

export interface ComposeBuild {
  [key: string]: unknown;
  context: string;
  dockerfile?: string;
  args?: Values;
}

export interface ComposeMount {
  [key: string]: unknown;
  type: string;
  source?: string;
  target: string;
  read_only?: boolean;
}

interface FileReference {
  source: string;
  target?: string;
}

export interface ComposeResource {
  [key: string]: unknown;
  internal?: boolean;
  file?: string;
}

export function mapValues<In, Out>(record: Record<string, In> = {}, change: (value: In, key: string) => Out) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** Compose would fill a variable that has no value from its own environment. */
export function withoutUnset(values: Values = {}): Values {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));
}

export function isLogFolder(source = ''): boolean {
  return LOG_FOLDERS.some((name) => source === `${HOST_LOGS}/${name}`);
}

/** A config or secret that comes from a file is a bind mount by another name. */
export function mountsOf(service: ComposeService, model: ComposeModel): ComposeMount[] {
  const granted = (kind: 'configs' | 'secrets', folder: string) =>
    (service[kind] ?? []).flatMap(({ source: name, target = name }) => {
      const source = model[kind]?.[name]?.file;
      const place = target.startsWith('/') ? target : `${folder}/${target}`;
      return source ? [{ type: 'bind', source, target: place, read_only: true }] : [];
    });
  return [...(service.volumes ?? []), ...granted('configs', ''), ...granted('secrets', '/run/secrets')];
}
