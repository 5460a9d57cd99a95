import { existsSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../support/errors.js';
import { displayPath, readTextIfPresent, sha256 } from '../support/files.js';
import { slugOf } from '../support/slug.js';
import { digestFiles } from './digests.js';
import { megabytes, networkOf, parseTaskToml, type TaskToml, unsupportedFeatures } from './task-toml.js';

const DEFAULT_TIMEOUT_SEC = 600;
/** Well inside what a timer can hold; a task that asks for more means "no limit". */
const LONGEST_TIMEOUT_SEC = 7 * 24 * 3600;

type Env = Record<string, string>;
type Variables = Record<string, string | undefined>;

export interface Task {
  name: string;
  /** The name as one safe path segment, distinct from every other name's. */
  slug: string;
  dir: string;
  /** Changes whenever any file of the task does. */
  checksum: string;
  instruction: string;
  category?: string;
  hasSolution: boolean;
  agent: { timeoutMs?: number; user?: string };
  verifier: { timeoutMs: number; user?: string; env: Env };
  solutionEnv: Env;
  environment: {
    name: string;
    contextDir: string;
    contextHash: string;
    image?: string;
    workdir?: string;
    env: Env;
    cpus?: number;
    memoryMb?: number;
    storageMb?: number;
    network: 'public' | 'no-network';
    users: string[];
    buildTimeoutMs: number;
    scripts: string[];
  };
}

/** A task folder whose `task.toml` has been read, which is enough to know its name. */
export interface TaskEntry {
  name: string;
  dir: string;
  toml: TaskToml;
}

export async function readTaskEntry(dir: string): Promise<TaskEntry> {
  const toml = parseTaskToml(await requiredFile(dir, 'task.toml'), displayPath(path.join(dir, 'task.toml')));
  return { name: toml.task?.name ?? path.basename(dir), dir, toml };
}

export async function loadTask({ name, dir, toml }: TaskEntry, variables: Variables): Promise<Task> {
  const file = displayPath(path.join(dir, 'task.toml'));
  refuseUnsupported(dir, toml);
  const instruction = withoutCanary(await requiredFile(dir, 'instruction.md'));
  if (!instruction) throw new InputError(`${displayPath(dir)}/instruction.md is empty. Write the task in it.`);
  await requiredFile(dir, 'tests/test.sh');
  const digests = await digestFiles(dir);
  const agent = { timeoutMs: milliseconds(toml.agent?.timeout_sec), user: toml.agent?.user?.toString() };
  const verifier = {
    timeoutMs: milliseconds(toml.verifier?.timeout_sec) ?? DEFAULT_TIMEOUT_SEC * 1000,
    user: toml.verifier?.user?.toString(),
    env: fillEnv(toml.verifier?.env, variables, file),
  };
  return {
    name,
    slug: slugOf(name),
    dir,
    checksum: sha256(JSON.stringify(digests)),
    instruction,
    category: toml.metadata?.category?.toString(),
    hasSolution: existsSync(path.join(dir, 'solution', 'solve.sh')),
    agent,
    verifier,
    solutionEnv: fillEnv(toml.solution?.env, variables, file),
    environment: {
      name,
      contextDir: path.join(dir, 'environment'),
      contextHash: sha256(JSON.stringify(digests.filter((entry) => entry.path.startsWith('environment/')))),
      image: toml.environment?.docker_image,
      workdir: toml.environment?.workdir,
      env: fillEnv(toml.environment?.env, variables, file),
      cpus: toml.environment?.cpus,
      memoryMb: megabytes(toml, 'memory', file),
      storageMb: megabytes(toml, 'storage', file),
      network: networkOf(toml) === 'public' ? 'public' : 'no-network',
      users: [agent.user, verifier.user].filter((user) => user !== undefined),
      buildTimeoutMs: milliseconds(toml.environment?.build_timeout_sec) ?? DEFAULT_TIMEOUT_SEC * 1000,
      scripts: digests
        .filter((entry) => /^(instruction\.md$|tests\/|solution\/)/.test(entry.path))
        .map((entry) => path.join(dir, entry.path)),
    },
  };
}

function refuseUnsupported(dir: string, toml: TaskToml): void {
  const features = unsupportedFeatures(toml);
  const compose = ['yaml', 'yml'].map((end) => `environment/docker-compose.${end}`);
  features.push(...compose.filter((file) => existsSync(path.join(dir, file))).map((file) => `sidecars (${file})`));
  if (features.length === 0) return;
  throw new InputError(`${displayPath(dir)} needs ${features.join(', ')}, which ahe does not support.`);
}

async function requiredFile(dir: string, relative: string): Promise<string> {
  const text = await readTextIfPresent(path.join(dir, relative));
  if (text !== undefined) return text;
  throw new InputError(`${displayPath(dir)} has no ${relative}. Add it; \`ahe tasks new\` makes an example.`);
}

/** Benchmarks mark their files so that they can be kept out of training data. The model does not see the mark. */
function withoutCanary(instruction: string): string {
  return instruction.replace(/^(?:[ \t]*(?:#|<!--).*canary.*(?:\n\s*|$))+/i, '').trim();
}

function milliseconds(seconds: number | undefined): number | undefined {
  return seconds === undefined ? undefined : Math.ceil(Math.min(seconds, LONGEST_TIMEOUT_SEC) * 1000);
}

/** As in Harbor, a value is filled from the host only when all of it is `${VAR}` or `${VAR:-default}`. */
function fillEnv(env: Record<string, unknown> = {}, variables: Variables, file: string): Env {
  const entries = Object.entries(env).map(([key, value]) => {
    const [, name, fallback] = /^\$\{([^}:]+)(?::-(.*))?\}$/.exec(String(value)) ?? [];
    const filled = name ? (variables[name] ?? fallback) : String(value);
    if (filled !== undefined) return [key, filled];
    throw new InputError(`${file}: ${key} comes from \${${name}}, which is not set. Export it, or put it in .env.`);
  });
  return Object.fromEntries(entries);
}
