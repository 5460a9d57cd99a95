// Copies files out of a sandbox, within limits, and trusting nothing that it sends.

import { posix } from 'node:path';
import type { Sandbox } from '../sandbox.js';
import { HostLimitReached, LimitReached, SafeFolderWriter } from './folder-writer.js';
import { SandboxReader } from './sandbox-reader.js';

const MAX_BYTES = 512 * 2 ** 20;
const MAX_ENTRIES = 100_000;
const TIMEOUT_MS = 600_000;

export interface DownloadOptions {
  /** Globs as `tar --exclude` takes them, such as `*.pyc` or `node_modules`. */
  exclude?: string[];
  maxBytes?: number;
  maxEntries?: number;
  timeoutMs?: number;
  /** Keeps links that lead outside too. Nothing on the host may then follow the copy's links. */
  keepsAllLinks?: boolean;
  signal?: AbortSignal;
}

export interface DownloadResult {
  /** What is at the path in the sandbox. It is absent when that is neither a file nor a folder. */
  found?: 'file' | 'folder';
  /** Why the copy is not whole, as in "it is larger than 512 MB". The files that did arrive are whole. */
  cutShort?: string;
  /** It was time or this machine's disk that ran out, which says nothing about the files. */
  isHostsFault: boolean;
  bytes: number;
  /** How many devices, pipes, links that lead outside and names that this machine refuses were left out. */
  skipped: number;
}

/**
 * Copies a folder's contents into `hostDir`, or a file to its own name there, reading as root. `hostDir` is made
 * once there is something to copy. The sandbox is not trusted: its `tar` may be the agent's.
 */
export async function download(
  sandbox: Pick<Sandbox, 'spawn' | 'paths'>,
  path: string,
  hostDir: string,
  options: DownloadOptions = {},
): Promise<DownloadResult> {
  const { exclude = [], maxBytes = MAX_BYTES, maxEntries = MAX_ENTRIES, timeoutMs = TIMEOUT_MS } = options;
  options.signal?.throwIfAborted();
  const timeout = new AbortController();
  const timer = setTimeout(
    () => timeout.abort(new HostLimitReached(`it took more than ${timeoutMs / 1000} s`)),
    timeoutMs,
  );
  const signal = AbortSignal.any([timeout.signal, ...(options.signal ? [options.signal] : [])]);
  const limits = { maxBytes, maxEntries };
  const reader = new SandboxReader(sandbox, posix.resolve(sandbox.paths.workdir, path), exclude, limits, signal);
  const writer = new SafeFolderWriter(hostDir, limits, options.keepsAllLinks);
  let limit: LimitReached | undefined;
  try {
    for await (const entry of reader.entries()) {
      signal.throwIfAborted();
      await writer.add(entry);
    }
  } catch (error) {
    const cause = signal.aborted ? signal.reason : error;
    if (!(cause instanceof LimitReached)) throw cause;
    limit = cause;
  } finally {
    clearTimeout(timer);
  }
  await writer.finish();
  const { bytes, skipped } = writer;
  return {
    found: reader.found,
    cutShort: limit?.message,
    isHostsFault: limit instanceof HostLimitReached,
    bytes,
    skipped,
  };
}
