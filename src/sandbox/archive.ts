import { realpathSync } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { PassThrough, pipeline, type Readable } from 'node:stream';
import dockerignore from '@balena/dockerignore';
import tar from 'tar-fs';
import { messageOf } from '../support/errors.js';
import { ifPresent, readTextIfPresent } from '../support/files/files.js';
import { SandboxError } from './sandbox.js';

/** A task's `environment/` folder, less what its `.dockerignore` leaves out. */
export interface BuildContext {
  /** Files, links and folders, relative to the context. */
  entries: string[];
  pack(mode?: (mode: number) => number): Readable;
}

/** A host folder as a tar archive in which everyone may read, and run, what the owner may. */
export async function packReadable(hostDir: string): Promise<Readable> {
  const root = await realpath(hostDir).catch((error) => {
    throw new SandboxError(`Cannot copy ${hostDir} into the sandbox: ${messageOf(error)}`);
  });
  return pack(root, { mode: readableByAll });
}

/** A host file or folder as a tar archive in which it is called `name`, and is as readable as with `packReadable`. */
export function packAs(source: string, name: string, ignore: (file: string) => boolean): Readable {
  const base = path.basename(source);
  const rename = (entry: string) => name + entry.slice(base.length);
  return pack(path.dirname(source), { entries: [base], rename, ignore, mode: readableByAll });
}

/** A tar archive of one empty folder, in which everyone may write. */
export function packEmptyFolder(name: string): Readable {
  return pack(realpathSync(tmpdir()), { rename: () => name, ignore: () => true, mode: () => 0o777 });
}

/** Host folders as one tar archive, by their paths in it. Everyone may read, and run, what the owner may. */
export function packTogether(folders: Record<string, string>): Readable {
  const parts = Object.entries(folders);
  const add = (index: number, pack?: tar.Pack): tar.Pack => {
    const [place = '', root = ''] = parts[index] ?? [];
    const isLast = index === parts.length - 1;
    return tar.pack(root, {
      pack,
      finalize: isLast,
      finish: (archive) => isLast || add(index + 1, archive),
      strict: false,
      map: (header) => {
        const mode = header.mode & 0o100 ? 0o755 : 0o644;
        return { ...header, name: path.posix.join(place, header.name), uid: 0, gid: 0, mode };
      },
    });
  };
  return pipeline(add(0) as unknown as Readable, new PassThrough(), () => {});
}

/** `alwaysSent` names files that are needed even when they are ignored. */
export async function readBuildContext(contextDir: string, alwaysSent: string[] = []): Promise<BuildContext> {
  const root = await realpath(contextDir);
  const patterns = (await readTextIfPresent(path.join(root, '.dockerignore'))) ?? '';
  // The package's types describe an ES module, though it is a CommonJS one.
  const rules = (dockerignore as unknown as typeof dockerignore.default)({ ignorecase: false }).add(patterns);
  const entries = await listNotIgnored(root, '', (entry) => alwaysSent.includes(entry) || !rules.ignores(entry));
  const kept = new Set(entries);
  return { entries, pack: (mode) => pack(root, { mode, ignore: (file) => !kept.has(path.relative(root, file)) }) };
}

export async function hasFiles(folder: string): Promise<boolean> {
  return ((await ifPresent(readdir(folder))) ?? []).length > 0;
}

/** Ignored folders are searched too, since a `!` pattern can bring back a file inside one. */
async function listNotIgnored(root: string, below: string, keep: (entry: string) => boolean): Promise<string[]> {
  const kept: string[][] = [];
  for (const child of await readdir(path.join(root, below), { withFileTypes: true })) {
    const entry = path.posix.join(below, child.name);
    const inside = child.isDirectory() ? await listNotIgnored(root, entry, keep) : [];
    if (inside.length > 0 || keep(entry)) kept.push([entry], inside);
  }
  return kept.flat();
}

/** A container's root may write to a read-only file or folder. A sandbox with no real root needs the mode to say so. */
export function writableByOwner(mode: number): number {
  return mode | 0o200;
}

function readableByAll(mode: number): number {
  return writableByOwner(mode) | (mode & 0o100 ? 0o555 : 0o444);
}

interface PackOptions {
  entries?: string[];
  rename?(entry: string): string;
  mode?(mode: number): number;
  ignore?(file: string): boolean;
}

function pack(root: string, options: PackOptions): Readable {
  const settings = {
    umask: 0,
    strict: false,
    entries: options.entries,
    ignore: options.ignore,
    map: (header: tar.Headers) => ({
      ...header,
      name: options.rename?.(header.name) ?? header.name,
      uid: 0,
      gid: 0,
      mode: options.mode?.(header.mode) ?? header.mode,
    }),
  };
  // tar-fs has streams of its own kind. A failure reaches the reader as an error on the stream returned.
  return pipeline(tar.pack(root, settings) as unknown as Readable, new PassThrough(), () => {});
}
