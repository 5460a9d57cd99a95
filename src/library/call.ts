// What every function that stands for a command does around its work.

import path from 'node:path';
import type { SchemaObject } from 'ajv';
import { type Config, loadConfig } from '../config/config.js';
import { configFormat, isFolder, withAbsolutePaths } from '../config/file.js';
import { loadOfflineConfig } from '../config/offline.js';
import { checkPermissionsAndHooks } from '../config/permission-rules.js';
import { type ConfigFile, configSchema } from '../config/schema/schema.js';
import type { CommandContext } from '../run/preflight/preflight.js';
import { InputError } from '../support/errors.js';
import type { AheEvent } from '../support/events.js';
import { displayPath } from '../support/files.js';
import { Schema } from '../support/schema.js';
import { redact } from '../support/secrets.js';
import { toUserFacingError } from '../support/user-facing.js';

export interface ProjectOptions {
  /** The project's folder, where `ahe.yaml` and `.env` are read and relative paths start. The default is the current one. */
  dir?: string;
  /** Keys of `ahe.yaml`, which beat the file's. */
  config?: Omit<ConfigFile, 'extends'>;
  onEvent?(event: AheEvent): void;
  /** Aborting throws the signal's reason, and leaves the work ready to resume. */
  signal?: AbortSignal;
}

export interface RunOptions extends ProjectOptions {
  /** The run's name. By default, an unfinished run with the same inputs is continued, or else a new one begun. */
  run?: string;
}

export const textSchema = { type: 'string', pattern: '\\S' } as const;
export const textListSchema = { type: 'array', minItems: 1, items: textSchema } as const;
export const booleanSchema = { type: 'boolean' } as const;

/** For callers that no compiler checks. A misspelt option would otherwise be dropped, and money spent without it. */
export function optionsFormat(properties: Record<string, SchemaObject>, required: string[] = []): Schema<unknown> {
  return new Schema({ type: 'object', additionalProperties: false, required, properties });
}

export const PROJECT_OPTIONS = { dir: textSchema, config: { type: 'object' }, onEvent: {}, signal: {} };
export const RUN_OPTIONS = { ...PROJECT_OPTIONS, run: textSchema };

export function checkOptions(name: string, format: Schema<unknown>, options: ProjectOptions): void {
  const isMisplaced = (key: string) =>
    Object.hasOwn(configSchema.properties, key) && !Object.hasOwn(format.definition.properties, key);
  const misplaced = 'config' in format.definition.properties && Object.keys(options ?? {}).find(isMisplaced);
  if (misplaced)
    throw new InputError(`${name}(): ${misplaced} is a key of ahe.yaml. Pass it as { config: { ${misplaced} } }.`);
  format.parse(options, `${name}()`);
  const { onEvent, signal } = options;
  if (onEvent !== undefined && typeof onEvent !== 'function')
    throw new InputError(`${name}(): onEvent must be a function`);
  if (signal !== undefined && typeof signal?.throwIfAborted !== 'function')
    throw new InputError(`${name}(): signal must be an AbortSignal`);
}

export function settingsOf({ dir = '.', config = {} }: ProjectOptions): ConfigFile {
  if (typeof config.policy === 'object')
    throw new InputError('config: policy only names a shipped policy. Pass your own as evolve({ policy }).');
  const settings = configFormat.parse(config, 'config');
  if (settings.extends) throw new InputError('config: only a file can use extends. Put that key in ahe.yaml.');
  checkPermissionsAndHooks(settings, 'config');
  return withAbsolutePaths(settings, path.resolve(dir));
}

interface ConfigOptions {
  /** By default, all of the options' `config`. */
  settings?: ConfigFile;
  /** No model is called, so the variables of the model's settings need not be set. */
  isOffline?: boolean;
}

/** Gives the result as `--json` prints it, and a failure as the command words it. */
export async function inSession<T>(
  options: ProjectOptions,
  work: (session: CommandContext) => Promise<T>,
  { settings: flags = settingsOf(options), isOffline }: ConfigOptions = {},
): Promise<T> {
  const { dir = '.', onEvent = () => {}, signal = new AbortController().signal } = options;
  const cwd = path.resolve(dir);
  if (!isFolder(cwd)) throw new InputError(`${displayPath(cwd)} is not a folder. Give dir the project's folder.`);
  try {
    signal.throwIfAborted();
    const config: Config = await (isOffline ? loadOfflineConfig : loadConfig)({ cwd, flags, env: process.env });
    const result = await work({ config, emit: onEvent, signal });
    return JSON.parse(redact(JSON.stringify(result), config.secrets));
  } catch (error) {
    signal.throwIfAborted();
    throw toUserFacingError(error) ?? error;
  }
}
