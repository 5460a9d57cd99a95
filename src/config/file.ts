import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { parse, type Tags } from 'yaml';
import { InputError } from '../support/errors.js';
import { displayPath, readTextIfPresent } from '../support/files.js';
import { isRecord, Schema } from '../support/schema.js';
import { parseYaml } from '../support/yaml.js';
import { type ConfigFile, configSchema } from './schema.js';

export type Variables = Record<string, string | undefined>;

interface Shape {
  type?: string;
  enum?: readonly unknown[];
  properties?: Record<string, Shape>;
  items?: Shape;
}

const configFormat = new Schema<ConfigFile>(configSchema);

/** Reads one config file over those that it extends. Its paths come back absolute. */
export async function readConfigFile(file: string, variables: Variables, chain: string[] = []): Promise<ConfigFile> {
  const shown = displayPath(file);
  if (chain.includes(file)) throw new InputError(`${shown} extends itself. Remove one of the "extends" keys.`);
  const text = isFolder(file) ? undefined : await readTextIfPresent(file);
  if (text === undefined) {
    const namedBy = chain.at(-1);
    const fix = namedBy ? `Mend "extends" in ${displayPath(namedBy)}.` : 'Check the path given to --config.';
    throw new InputError(`${shown} ${isFolder(file) ? 'is a folder' : 'does not exist'}. ${fix}`);
  }
  const expand = (value: string) => expandVariables(value, variables, shown);
  const config = configFormat.parse(normalize(parseAsWritten(text, shown) ?? {}, configSchema, expand), shown);
  for (const key of ['extends', 'workspace', 'dataset', 'runs'] as const) {
    const value = config[key];
    if (value) config[key] = path.resolve(path.dirname(file), value.replace(/^~(?=\/)/, homedir()));
  }
  if (!config.extends) return config;
  return overlay(await readConfigFile(config.extends, variables, [...chain, file]), config);
}

export function isFolder(file: string): boolean {
  return existsSync(`${file}/`);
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

/** Leaves numbers as text for the schema to judge, since the task 007 is not the task 7. */
function parseAsWritten(text: string, file: string): unknown {
  // Only for its errors, which are worded for the user.
  parseYaml(text, file);
  const customTags = (tags: Tags) => tags.filter((tag) => typeof tag === 'string' || !/:(int|float)$/.test(tag.tag));
  return parse(text, { customTags, merge: true, logLevel: 'error' });
}

/** Fills in variables, and reads each value as the schema means it: `k: ${K}` is a number, task 17 a name. */
function normalize(value: unknown, shape: Shape | undefined, expand: (text: string) => string): unknown {
  if (!shape) return value;
  if (Array.isArray(value)) return value.map((item) => normalize(item, shape.items, expand));
  if (isRecord(value)) {
    const entries = Object.entries(value).filter(([key, item]) => item !== null || !shape.properties?.[key]);
    return Object.fromEntries(entries.map(([key, item]) => [key, normalize(item, shape.properties?.[key], expand)]));
  }
  if (typeof value !== 'string') return value;
  const text = expand(value);
  if (shape.properties?.name) return { name: text };
  const isNumeric = shape.type === 'number' || shape.type === 'integer';
  return isNumeric && text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : text;
}

function expandVariables(text: string, variables: Variables, file: string): string {
  return text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const value = variables[name] || (fallback ?? variables[name]);
    if (value !== undefined) return value;
    throw new InputError(`${file} uses \${${name}}, which is not set. Export it, or put it in a .env file.`);
  });
}
