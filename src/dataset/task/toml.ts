import type { FromSchema } from 'json-schema-to-ts';
import { parse, TomlError } from 'smol-toml';
import { InputError } from '../../support/errors.js';
import { Schema } from '../../support/formats/schema.js';

const positive = { type: 'number', exclusiveMinimum: 0 } as const;
const notNegative = { type: 'number', minimum: 0 } as const;
const text = { type: 'string' } as const;
const word = { type: 'string', minLength: 1 } as const;
const texts = { type: 'array', items: text } as const;
const table = { type: 'object' } as const;
const user = { type: ['string', 'integer'] } as const;
const env = { type: 'object', additionalProperties: { type: ['string', 'number', 'boolean'] } } as const;
const networkMode = { enum: ['public', 'no-network', 'allowlist'] } as const;

const mcpServer = {
  type: 'object',
  required: ['name'],
  properties: {
    name: word,
    transport: { enum: ['stdio', 'sse', 'streamable-http', 'http'] },
    command: text,
    args: texts,
    url: text,
    headers: { type: 'object', additionalProperties: text },
  },
} as const;

const healthcheck = {
  type: 'object',
  required: ['command'],
  properties: {
    command: word,
    interval_sec: notNegative,
    timeout_sec: positive,
    start_period_sec: notNegative,
    start_interval_sec: notNegative,
    retries: { type: 'integer', minimum: 0 },
  },
} as const;

const environment = {
  type: 'object',
  properties: {
    build_timeout_sec: positive,
    docker_image: text,
    workdir: text,
    skills_dir: text,
    cpus: positive,
    memory_mb: positive,
    storage_mb: positive,
    memory: text,
    storage: text,
    gpus: { type: 'integer', minimum: 0 },
    gpu_types: texts,
    tpu: table,
    os: text,
    network_mode: networkMode,
    allow_internet: { type: 'boolean' },
    env,
    healthcheck,
    mcp_servers: { type: 'array', items: mcpServer },
  },
} as const;

const agent = { type: 'object', properties: { timeout_sec: positive, user, network_mode: networkMode } } as const;

const collect = {
  type: 'object',
  required: ['command'],
  properties: { command: word, service: word, timeout_sec: positive, user },
} as const;

const verifier = {
  type: 'object',
  properties: {
    ...agent.properties,
    env,
    environment_mode: { enum: ['shared', 'separate'] },
    environment,
    collect: { type: 'array', items: collect },
  },
} as const;

const artifact = {
  type: ['string', 'object'],
  minLength: 1,
  required: ['source'],
  properties: { source: word, destination: text, exclude: texts, service: word },
} as const;
const artifacts = { type: 'array', items: artifact } as const;

const step = {
  type: 'object',
  required: ['name'],
  properties: {
    name: word,
    agent,
    verifier,
    healthcheck,
    artifacts,
    min_reward: { type: ['number', 'object'], additionalProperties: { type: 'number' } },
  },
} as const;

/** Harbor ignores keys that it does not know, so this does too. */
const taskTomlSchema = {
  type: 'object',
  properties: {
    task: { type: 'object', properties: { name: word } },
    metadata: table,
    agent,
    verifier,
    solution: { type: 'object', properties: { env } },
    environment,
    artifacts,
    steps: { type: 'array', items: step },
    multi_step_reward_strategy: { enum: ['mean', 'final'] },
  },
} as const;

export type TaskToml = FromSchema<typeof taskTomlSchema>;
export type EnvironmentToml = NonNullable<TaskToml['environment']>;
export type StepToml = NonNullable<TaskToml['steps']>[number];
export const taskTomlFormat = new Schema<TaskToml>(taskTomlSchema);

export function parseTaskToml(text: string, file: string): TaskToml {
  try {
    return taskTomlFormat.parse(parse(text), file);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split('\n')[0];
    throw new InputError(`${file}:${error.line}:${error.column}: ${cause}. Fix that line and try again.`);
  }
}

/** Parts of the Harbor format that no backend runs, each with the key that asks for it. */
export function unsupportedFeatures(toml: TaskToml): string[] {
  const scopes = [['', toml] as const, ...(toml.steps ?? []).map((each) => [`steps.${each.name}.`, each] as const)];
  const tables = scopes.flatMap(([scope, { agent, verifier }]): [string, EnvironmentToml | undefined][] => [
    [`${scope}agent`, { network_mode: agent?.network_mode }],
    [`${scope}verifier`, { network_mode: verifier?.network_mode }],
    [`${scope}verifier.environment`, verifier?.environment],
  ]);
  return [['environment', toml.environment] as const, ...tables].flatMap(([key, settings = {}]) => [
    ...(settings.network_mode === 'allowlist' ? [`a host allowlist (${key}.network_mode)`] : []),
    ...(settings.tpu ? [`a TPU (${key}.tpu)`] : []),
    ...(/^linux$/i.test(settings.os ?? 'linux') ? [] : [`${osName(settings.os)} (${key}.os)`]),
  ]);
}

function osName(os = ''): string {
  return /^windows$/i.test(os) ? 'Windows' : `the operating system "${os}"`;
}
