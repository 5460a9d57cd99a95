// The files of a task: their checksum, and a copy with Unix line ends for a task that was saved on Windows.

import { existsSync } from 'node:fs';
import path from 'node:path';
import type { EnvVariables } from '../../support/env-variables.js';
import { InputError } from '../../support/errors.js';
import { displayPath, readSmallText, sha256 } from '../../support/files/files.js';
import { copyOfTask } from './copy.js';
import { digestFiles, digestWith } from './digests.js';
import { restoredFiles } from './windows-files.js';

/** Well inside what a timer can hold; a task that asks for more means "no limit". */
const MAX_TIMEOUT_SEC = 7 * 24 * 3600;

export type Env = Record<string, string>;

/** A task's files, and the host's variables that its settings may draw on. Paths are relative to the task. */
export class TaskFolder {
  private constructor(
    readonly dir: string,
    readonly variables: EnvVariables,
    private readonly digests: readonly { path: string; digest: string }[],
    /** Where sandboxes get the files of a task that was saved with Windows line ends. */
    readonly copyDir?: string,
  ) {}

  static async read(dir: string, variables: EnvVariables): Promise<TaskFolder> {
    const files = await digestFiles(dir);
    const restored = await restoredFiles(dir, files);
    const digests = files.map((file) => {
      const content = restored.get(file.path);
      return { path: file.path, digest: content ? digestWith(file, content) : file.digest };
    });
    const folder = new TaskFolder(dir, variables, digests);
    if (restored.size === 0) return folder;
    return new TaskFolder(dir, variables, digests, await copyOfTask(dir, restored, folder.hash()));
  }

  /** The place to copy or build from. */
  forSandbox(relative: string): string {
    return path.join(this.copyDir ?? this.dir, relative);
  }

  at(relative: string): string {
    return path.join(this.dir, relative);
  }

  has(relative: string): boolean {
    return existsSync(this.at(relative));
  }

  filesMatching(pattern: RegExp): string[] {
    return this.digests.filter((entry) => pattern.test(entry.path)).map((entry) => this.at(entry.path));
  }

  /** Of one folder, or of the whole task. */
  hash(folder?: string): string {
    return sha256(JSON.stringify(this.digests.filter((entry) => !folder || entry.path.startsWith(`${folder}/`))));
  }

  /** As in Harbor, a value is filled from the host only when all of it is `${VAR}` or `${VAR:-default}`. */
  expandVariables(env: Record<string, unknown> = {}): Env {
    const entries = Object.entries(env).map(([key, value]) => {
      const [, name, fallback] = /^\$\{([^}:]+)(?::-(.*))?\}$/.exec(String(value)) ?? [];
      const filled = name ? (this.variables[name] ?? fallback) : String(value);
      if (filled !== undefined) return [key, filled];
      throw this.badSetting(`${key} comes from \${${name}}, which is not set. Export it, or put it in .env.`);
    });
    return Object.fromEntries(entries);
  }

  badSetting(problem: string): InputError {
    return new InputError(`${displayPath(this.at('task.toml'))}: ${problem}`);
  }
}

export async function requiredFile(dir: string, relative: string): Promise<string> {
  const text = await readSmallText(path.join(dir, relative));
  if (text !== undefined) return text;
  throw new InputError(`${displayPath(dir)} has no ${relative}. Add it; \`ahe tasks new\` makes an example.`);
}

export function milliseconds(seconds: number): number {
  return Math.ceil(Math.min(seconds, MAX_TIMEOUT_SEC) * 1000);
}
