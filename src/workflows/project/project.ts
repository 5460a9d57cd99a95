// What the commands and the library do before any workflow: find the project, and read its config or a stored run.

import path from 'node:path';
import { type Config, loadConfig } from '../../config/config.js';
import { configFormat, withAbsolutePaths } from '../../config/file.js';
import { loadOfflineConfig } from '../../config/offline.js';
import { checkPermissionsAndHooks } from '../../config/permission-rules.js';
import type { ConfigFile } from '../../config/schema/schema.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isFolder } from '../../support/files/files.js';

export interface ProjectRequest {
  /** Where `ahe.yaml` and `.env` are looked for, and where relative paths start. */
  dir: string;
  /** A config file to read in place of `ahe.yaml`. */
  file?: string;
  /** These beat the file's. */
  settings: ConfigFile;
  /** No model will be called, so the variables that the model's settings name need not be set. */
  isOffline?: boolean;
}

export async function loadProject({ dir, file, settings, isOffline }: ProjectRequest): Promise<Config> {
  const cwd = path.resolve(dir);
  if (!isFolder(cwd)) throw new InputError(`${displayPath(cwd)} is not a folder. Give dir the project's folder.`);
  return (isOffline ? loadOfflineConfig : loadConfig)({ cwd, file, flags: settings, env: process.env });
}

/** Checks the keys of `ahe.yaml` that a program passes as `config`, and resolves their paths from `dir`. */
export function parseConfigOption(given: Omit<ConfigFile, 'extends'>, dir: string): ConfigFile {
  if (typeof given.policy === 'object')
    throw new InputError('config: policy only names a shipped policy. Pass your own as evolve({ policy }).');
  const settings = configFormat.parse(given, 'config');
  if (settings.extends) throw new InputError('config: only a file can use extends. Put that key in ahe.yaml.');
  checkPermissionsAndHooks(settings, 'config');
  return withAbsolutePaths(settings, path.resolve(dir));
}
