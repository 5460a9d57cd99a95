import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { Config } from '../../config/config.js';
import type { PermissionMode } from '../../config/schema/permissions.js';
import { openInPlace } from '../../sandbox/open.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isFolder, readTextIfPresent } from '../../support/files/files.js';
import { conversationsDir } from './conversation.js';

export async function resolveWorkFolder(dir: string): Promise<string> {
  if (isFolder(dir)) return realpath(dir);
  throw new InputError(`${displayPath(path.resolve(dir))} is not a folder. Give --dir the folder to work on.`);
}

/** The agent gets the folder, but not the keys, nor the means to change its own permissions or its record. */
export async function openFolderSandbox(config: Config, folder: string, mode: PermissionMode) {
  const { file, runs, secrets } = config;
  const hidden = [process.cwd(), config.root].map((dir) => path.join(dir, '.env')).filter((env) => !isFolder(env));
  const settings = file && (await readTextIfPresent(file));
  if (settings && secrets.some((secret) => settings.includes(secret))) hidden.push(file);
  const guarded = [runs, conversationsDir(runs), ...(file ? [file] : [])];
  return openInPlace(config.sandbox, { folder, isReadOnly: mode === 'plan', hidden, readOnly: guarded });
}
