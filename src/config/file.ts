import path from 'node:path';
import type { EnvVariables } from '../support/env-variables.js';
import { InputError } from '../support/errors.js';
import { displayPath, isFolder, readTextIfPresent } from '../support/files/files.js';
import { isRecord, Schema } from '../support/formats/schema.js';
import { parseYaml } from '../support/formats/yaml.js';
import { absoluteFolder, locateDataset } from '../support/services/dataset-source.js';
import { overlayAgent } from './agent.js';
import { checkPermissionsAndHooks } from './permission-rules.js';
import { type ConfigFile, configSchema } from './schema/schema.js';

interface Shape {
  type?: string | readonly string[];
  enum?: readonly unknown[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  items?: Shape;
}

const SANDBOX_COMMANDS: Shape[] = [
  configSchema.properties.agent.properties.command,
  configSchema.properties.agent.properties.install,
  configSchema.properties.mine.properties.setup_command,
  configSchema.properties.mine.properties.test_command,
];

export const configFormat = new Schema<ConfigFile>(configSchema);

/** Reads one config file over those that it extends. Its paths come back absolute. */
export async function readConfigFile(
  file: string,
  options: { variables: EnvVariables; withoutModels?: boolean },
  chain: string[] = [],
): Promise<ConfigFile> {
  const shown = displayPath(file);
  if (chain.includes(file)) throw new InputError(`${shown} extends itself. Remove one of the "extends" keys.`);
  const text = isFolder(file) ? undefined : await readTextIfPresent(file);
  if (text === undefined) {
    const namedBy = chain.at(-1);
    const fix = namedBy ? `Fix "extends" in ${displayPath(namedBy)}.` : 'Check the path given to --config.';
    throw new InputError(`${shown} ${isFolder(file) ? 'is a folder' : 'does not exist'}. ${fix}`);
  }
  const expand = (value: string) => expandVariables(value, options.variables, shown);
  // Numbers stay text for the schema to judge, since the task 007 is not the task 7.
  const written = parseYaml(text, shown, { numbersAsText: true }) ?? {};
  const skipped = options.withoutModels &&
    isRecord(written) && { ...written, model: null, models: null, debugger: null, evolver: null, notify: null };
  const config = withAbsolutePaths(
    configFormat.parse(normalize(skipped || written, configSchema, expand), shown),
    path.dirname(file),
  );
  checkPermissionsAndHooks(config, shown);
  if (!config.extends) return config;
  return overlayConfig(await readConfigFile(config.extends, options, [...chain, file]), config);
}

export function withAbsolutePaths(given: ConfigFile, from: string): ConfigFile {
  const config = { ...given };
  for (const key of ['extends', 'workspace', 'dataset', 'runs', 'profile', 'holdout'] as const) {
    const value = config[key];
    if (!value || typeof value !== 'string' || (key === 'profile' && /^[\w-]+$/.test(value))) continue;
    config[key] = (key === 'dataset' || key === 'holdout' ? locateDataset : absoluteFolder)(value, from);
  }
  return config;
}

export function overlayConfig(base: ConfigFile, top: ConfigFile): ConfigFile {
  const agent = overlayAgent(base.agent, top.agent);
  return { ...overlay(base, top), ...(agent && { agent }) };
}

/** Maps merge key by key; anything else that `top` sets replaces what is below. */
export function overlay<T extends object>(base: T, top: T): T {
  const merged = { ...base } as Record<string, unknown>;
  for (const [key, value] of Object.entries(top)) {
    const below = merged[key];
    if (value !== undefined) merged[key] = isRecord(below) && isRecord(value) ? overlay(below, value) : value;
  }
  return merged as T;
}

/** Fills in variables, and reads each value as the schema means it: `k: ${K}` is a number, task 17 a name. */
function normalize(value: unknown, shape: Shape | undefined, expand: (text: string) => string): unknown {
  // Filled in here, ${OPENAI_API_KEY} would put the real key in the sandbox.
  if (!shape || SANDBOX_COMMANDS.includes(shape)) return value;
  if (Array.isArray(value)) return value.map((item) => normalize(item, shape.items, expand));
  if (isRecord(value)) {
    const other = typeof shape.additionalProperties === 'object' ? shape.additionalProperties : undefined;
    const shapeOf = (key: string) => shape.properties?.[key] ?? other;
    const entries = Object.entries(value).filter(([key, item]) => item !== null || !shapeOf(key));
    return Object.fromEntries(entries.map(([key, item]) => [key, normalize(item, shapeOf(key), expand)]));
  }
  if (typeof value !== 'string') return value;
  const text = expand(value);
  if (shape.properties?.name) return { name: text };
  if (shape.type === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  const isNumeric = [shape.type].flat().some((type) => type === 'number' || type === 'integer');
  return isNumeric && text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : text;
}

function expandVariables(text: string, variables: EnvVariables, file: string): string {
  return text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const value = variables[name] || (fallback ?? variables[name]);
    if (value !== undefined) return value;
    throw new InputError(`${file} uses \${${name}}, which is not set. Export it, or put it in a .env file.`);
  });
}
