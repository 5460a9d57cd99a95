// What every function that stands for a command does around its work.

import type { SchemaObject } from 'ajv';
import type { ConfigFile } from '../config/schema/schema.js';
import type { CommandContext } from '../run/context.js';
import { InputError } from '../support/errors.js';
import type { AheEvent } from '../support/events.js';
import { Schema } from '../support/formats/schema.js';
import { redact } from '../support/secrets.js';
import { toUserFacingError } from '../support/user-facing-error.js';
import { isConfigKey } from '../workflows/project/choices.js';
import { loadProject, parseConfigOption } from '../workflows/project/project.js';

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
  const isMisplaced = (key: string) => isConfigKey(key) && !Object.hasOwn(format.definition.properties, key);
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
  return parseConfigOption(config, dir);
}

interface ConfigOptions {
  /** By default, all of the options' `config`. */
  settings?: ConfigFile;
  /** No model is called, so the variables of the model's settings need not be set. */
  isOffline?: boolean;
}

/** Gives the result as `--json` prints it, and a failure as the command words it. */
export async function callWorkflow<T>(
  options: ProjectOptions,
  work: (command: CommandContext) => Promise<T>,
  { settings = settingsOf(options), isOffline }: ConfigOptions = {},
): Promise<T> {
  const { dir = '.', onEvent = () => {}, signal = new AbortController().signal } = options;
  try {
    signal.throwIfAborted();
    const config = await loadProject({ dir, settings, isOffline });
    const result = await work({ config, emit: onEvent, signal });
    return JSON.parse(redact(JSON.stringify(result), config.secrets));
  } catch (error) {
    signal.throwIfAborted();
    throw toUserFacingError(error) ?? error;
  }
}
