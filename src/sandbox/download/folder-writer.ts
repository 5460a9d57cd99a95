import {
  appendFileSync,
  closeSync,
  copyFileSync,
  lstatSync,
  mkdirSync,
  openSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import path from 'node:path';
import { hasCode } from '../../support/errors.js';
import { usableBytesAt } from '../../support/files/disk.js';

/** One more than a run stops at, so that no file from a sandbox brings it there. */
const RESERVES_LEFT_FREE = 2;

/** A name that clashes with another, or that this file system cannot have. */
const BAD_NAME = ['EEXIST', 'EISDIR', 'EPERM', 'ENOTDIR', 'ENAMETOOLONG', 'EILSEQ', 'EINVAL', 'ERR_INVALID_ARG_VALUE'];

/** Ends a download early. Its message completes "The copy is not whole, because". */
export class LimitReached extends Error {}

/** A limit of this machine's, which says nothing about the files. */
export class HostLimitReached extends LimitReached {}

export interface DownloadLimits {
  maxBytes: number;
  maxEntries: number;
}

export function tooLargeError({ maxBytes }: DownloadLimits): LimitReached {
  return new LimitReached(`it is larger than ${Number((maxBytes / 2 ** 20).toPrecision(4))} MB`);
}

/** In the terms of a tar header. */
export interface ArchiveEntry {
  name: string;
  type?: string | null;
  mode?: number;
  linkname?: string | null;
  content?: AsyncIterable<Buffer>;
}

/**
 * Writes untrusted entries into a folder, and never through a link. It writes synchronously: a sandbox cannot be told
 * to slow down, so whatever was not written before its next chunk is read would pile up in memory.
 */
export class SafeFolderWriter {
  bytes = 0;
  skipped = 0;
  #entries = 0;
  readonly #folders = new Set<string>();
  readonly #sizes = new Map<string, number>();
  readonly #links = new Map<string, string>();

  constructor(
    private readonly root: string,
    private readonly limits: DownloadLimits,
    private readonly keepsAllLinks = false,
  ) {}

  async add(entry: ArchiveEntry): Promise<void> {
    if (this.#entries === 0) mkdirSync(this.root, { recursive: true });
    this.#count();
    await this.#skippingBadNames(() => this.#place(entry));
  }

  /** Links come last, so that no folder on the way to one can turn out to be a link itself. */
  async finish(): Promise<void> {
    for (const [file, target] of this.#links) {
      await this.#skippingBadNames(async () => {
        symlinkSync(target, file);
        return true;
      });
    }
  }

  #count(): void {
    const { maxEntries } = this.limits;
    if (++this.#entries > maxEntries) throw new LimitReached(`it has more than ${maxEntries} files and folders`);
    this.#requireRoom(0, 0);
  }

  #requireRoom(more: number, written: number): void {
    if (this.bytes + written + more > this.limits.maxBytes) throw tooLargeError(this.limits);
    if (more >= usableBytesAt(this.root, RESERVES_LEFT_FREE)) {
      throw new HostLimitReached(`the disk that holds ${this.root} is nearly full`);
    }
  }

  async #skippingBadNames(place: () => Promise<boolean>): Promise<void> {
    const placed = await place().catch((error) => (hasCode(error, ...BAD_NAME) ? false : Promise.reject(error)));
    if (!placed) this.skipped += 1;
  }

  async #place({ name, type, mode = 0, linkname, content }: ArchiveEntry): Promise<boolean> {
    const parts = partsOf(name);
    if (!parts) return false;
    if (type === 'directory') return this.#makeFolders(parts);
    if (parts.length === 0 || !this.#makeFolders(parts.slice(0, -1))) return false;
    const file = path.join(this.root, ...parts);
    const isKeptLink =
      type === 'symlink' && linkname && (this.keepsAllLinks || staysInside(linkname, parts.length - 1));
    if (isKeptLink) this.#links.set(file, linkname);
    else if (type === 'file' && content) await this.#write(file, mode, content);
    else if (type === 'link') return this.#copy(path.join(this.root, ...(partsOf(linkname ?? '') ?? [])), file);
    else return false;
    return true;
  }

  #makeFolders(parts: string[]): boolean {
    let folder = this.root;
    for (const [index, part] of parts.entries()) {
      folder = path.join(folder, part);
      if (this.#folders.has(folder)) continue;
      const present = lstatSync(folder, { throwIfNoEntry: false });
      if (present && !present.isDirectory()) return false;
      if (index < parts.length - 1) this.#count();
      if (!present) mkdirSync(folder);
      this.#folders.add(folder);
    }
    return true;
  }

  async #write(file: string, mode: number, content: AsyncIterable<Buffer>): Promise<void> {
    this.#remove(file);
    const handle = openSync(file, 'wx', mode & 0o100 ? 0o755 : 0o644);
    let written = 0;
    try {
      for await (const chunk of content) {
        this.#requireRoom(chunk.length, written);
        appendFileSync(handle, chunk);
        written += chunk.length;
      }
    } catch (error) {
      this.#remove(file);
      throw error;
    } finally {
      closeSync(handle);
    }
    this.#record(file, written);
  }

  /** A hard link becomes a copy, which counts towards the limit as it would fill the next sandbox. */
  #copy(original: string, file: string): boolean {
    const size = this.#sizes.get(original);
    if (size === undefined || original === file) return false;
    this.#requireRoom(size, 0);
    this.#remove(file);
    copyFileSync(original, file);
    this.#record(file, size);
    return true;
  }

  #record(file: string, size: number): void {
    this.bytes += size;
    this.#sizes.set(file, size);
  }

  #remove(file: string): void {
    this.#sizes.delete(file);
    if (lstatSync(file, { throwIfNoEntry: false })) unlinkSync(file);
  }
}

function partsOf(name: string): string[] | undefined {
  const parts = name.split('/').filter((part) => part !== '' && part !== '.');
  return name.startsWith('/') || parts.some((part) => part === '..' || part.includes(path.sep)) ? undefined : parts;
}

/** Only a leading `..` is safe: after a name, it climbs from wherever that name leads. */
function staysInside(target: string, depth: number): boolean {
  const rest = target.replace(/^(\.\.(\/|$))+/, '');
  return Math.ceil((target.length - rest.length) / 3) <= depth && partsOf(rest) !== undefined;
}
