import type { Environment } from '../../sandbox/environment.js';
import type { Network } from '../../sandbox/sandbox.js';
import { InputError } from '../../support/errors.js';
import { displayPath, readSmallText } from '../../support/files/files.js';
import { type Env, milliseconds, type TaskFolder } from '../task-folder/task-folder.js';
import type { EnvironmentToml } from './toml.js';

const DEFAULT_BUILD_SEC = 600;
const COMPOSE_FILES = ['docker-compose.yaml', 'docker-compose.yml'];

export interface TaskMcpServer {
  name: string;
  transport: 'stdio' | 'sse' | 'streamable-http';
  command?: string;
  args?: string[];
  url?: string;
  headers?: Env;
}

export interface HealthCheck {
  command: string;
  timeoutMs: number;
  intervalMs: number;
  /** Failures in this time do not count. */
  startPeriodMs: number;
  startIntervalMs: number;
  retries: number;
}

/** What will be done in a sandbox. */
interface EnvironmentUsage {
  name: string;
  /** The folder that it is built from. */
  context: string;
  phases: readonly { user?: string; network: Network }[];
  lifetimeMs: number;
  scripts: string[];
}

export async function readEnvironment(
  folder: TaskFolder,
  toml: EnvironmentToml,
  use: EnvironmentUsage,
): Promise<Environment> {
  const { name, context, phases, lifetimeMs, scripts } = use;
  const env = folder.expandVariables(toml.env);
  const network = networkOf(toml);
  await requireReadable(folder, context, toml);
  return {
    name,
    contextDir: folder.forSandbox(context),
    contextHash: folder.hash(context),
    image: toml.docker_image,
    workdir: toml.workdir,
    env,
    compose: await composeIn(folder, context, env),
    cpus: toml.cpus,
    memoryMb: megabytes(folder, toml, 'memory'),
    storageMb: megabytes(folder, toml, 'storage'),
    gpus: toml.gpus || undefined,
    gpuTypes: toml.gpu_types,
    network,
    switchesNetwork: phases.some((phase) => phase.network !== network),
    users: [...new Set(phases.flatMap(({ user }) => user ?? []))],
    buildTimeoutMs: milliseconds(toml.build_timeout_sec ?? DEFAULT_BUILD_SEC),
    lifetimeMs,
    scripts,
  };
}

/** They are read when the image is built, by which time other tasks have been paid for. */
async function requireReadable(folder: TaskFolder, context: string, toml: EnvironmentToml): Promise<void> {
  if (!folder.has(`${context}/Dockerfile`)) return;
  const file = folder.at(`${context}/Dockerfile`);
  await readSmallText(folder.at(`${context}/.dockerignore`));
  const isEmpty = !/^\s*[^#\s]/m.test((await readSmallText(file)) ?? '');
  if (!isEmpty || toml.docker_image || context !== 'environment') return;
  throw new InputError(`${displayPath(file)} is empty. Start it with a FROM line, or delete it.`);
}

export function definesImage(folder: TaskFolder, context: string): boolean {
  return ['Dockerfile', ...COMPOSE_FILES].some((file) => folder.has(`${context}/${file}`));
}

/** `phase` is the mode that a phase asks for, if any. */
export function networkOf(toml: EnvironmentToml, phase?: EnvironmentToml['network_mode']): Network {
  const mode = phase ?? toml.network_mode ?? (toml.allow_internet === false ? 'no-network' : 'public');
  return mode === 'public' ? mode : 'no-network';
}

export function healthCheckOf(toml: EnvironmentToml['healthcheck']): HealthCheck | undefined {
  return (
    toml && {
      command: toml.command,
      timeoutMs: milliseconds(toml.timeout_sec ?? 30),
      intervalMs: milliseconds(toml.interval_sec ?? 5),
      startPeriodMs: milliseconds(toml.start_period_sec ?? 0),
      startIntervalMs: milliseconds(toml.start_interval_sec ?? 5),
      retries: toml.retries ?? 3,
    }
  );
}

export function longestWaitMs(check: HealthCheck | undefined): number {
  return check
    ? check.startPeriodMs + check.startIntervalMs + (check.retries + 1) * (check.timeoutMs + check.intervalMs)
    : 0;
}

export function mcpServersOf(folder: TaskFolder, toml: EnvironmentToml): TaskMcpServer[] {
  return (toml.mcp_servers ?? []).map(({ name, transport = 'sse', command, args, url, headers }) => {
    if (transport === 'stdio' && command) return { name, transport, command, args };
    if (transport !== 'stdio' && url)
      return { name, transport: transport === 'http' ? 'streamable-http' : transport, url, headers };
    const key = transport === 'stdio' ? 'command' : 'url';
    throw folder.badSetting(`the MCP server ${name} has no ${key}, which the transport ${transport} needs. Add it.`);
  });
}

/** Of the host's variables, a compose file gets only those that it names. `$$` is its way to write a dollar sign. */
async function composeIn(folder: TaskFolder, context: string, env: Env): Promise<Environment['compose']> {
  const { variables } = folder;
  for (const name of COMPOSE_FILES) {
    const text = await readSmallText(folder.at(`${context}/${name}`));
    if (text === undefined) continue;
    const names = text.replace(/^[ \t]*#.*|\$\$/gm, '').match(/(?<=\$\{?)[A-Za-z_]\w*/g) ?? [];
    const named = names.flatMap((each) => (typeof variables[each] === 'string' ? [[each, variables[each]]] : []));
    return { file: folder.forSandbox(`${context}/${name}`), variables: { ...Object.fromEntries(named), ...env } };
  }
  return undefined;
}

/** Reads `memory_mb = 2048`, or the older `memory = "2G"`. */
function megabytes(folder: TaskFolder, toml: EnvironmentToml, resource: 'memory' | 'storage'): number | undefined {
  const stated = toml[`${resource}_mb`];
  const legacy = toml[resource];
  if (legacy === undefined) return stated;
  const [, amount, unit = ''] = /^\s*(\d+(?:\.\d+)?)\s*([KMG])\s*$/i.exec(legacy) ?? [];
  const parsed = Math.ceil(Number(amount) * 1024 ** ('KMG'.indexOf(unit.toUpperCase()) - 1));
  if (amount && (stated === undefined || stated === parsed)) return parsed;
  const cause = amount ? `disagrees with ${resource}_mb` : 'is not a number followed by G, M or K';
  throw folder.badSetting(`environment.${resource} = "${legacy}" ${cause}. Set only ${resource}_mb.`);
}
