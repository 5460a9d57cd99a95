import { posix } from 'node:path';
import { milliseconds, type TaskFolder } from '../task-folder/task-folder.js';
import type { TaskToml } from './toml.js';

const DEFAULT_COLLECT_SEC = 60;

/** A file or folder that is taken from the sandbox once the agent has stopped. */
export interface Artifact {
  source: string;
  /** Where it is kept, below the trial's `artifacts/`. */
  destination: string;
  exclude?: string[];
  /** A sidecar, if it is not in the agent's own container. */
  service?: string;
}

/** Runs before the artifacts are taken. */
export interface CollectCommand {
  command: string;
  timeoutMs: number;
  user?: string;
  service?: string;
}

export function artifactsOf(folder: TaskFolder, entries: TaskToml['artifacts'] = []): Artifact[] {
  return entries.map((entry) => {
    const { source, destination, exclude, service } = typeof entry === 'string' ? bare(entry) : entry;
    const climbing = [source, destination].find((each) => each?.split('/').includes('..') || each?.includes('\0'));
    if (climbing) throw folder.badSetting(`the artifact path "${climbing}" holds ".." or a NUL. Give a direct path.`);
    const tidy = posix.normalize(source).replace(/\/$/, '');
    if (!tidy) throw folder.badSetting('an artifact cannot be all of "/". Name a file or folder.');
    return { source: tidy, destination: posix.join('.', destination || tidy), exclude, service: sidecar(service) };
  });
}

export function collectCommandsOf(verifier: TaskToml['verifier']): CollectCommand[] {
  return (verifier?.collect ?? []).map(({ command, service, timeout_sec, user }) => ({
    command,
    timeoutMs: milliseconds(timeout_sec ?? DEFAULT_COLLECT_SEC),
    user: user?.toString(),
    service: sidecar(service),
  }));
}

function bare(source: string): Partial<Artifact> & { source: string } {
  return { source };
}

function sidecar(service: string | undefined): string | undefined {
  return service === 'main' ? undefined : service;
}
