import { posix } from 'node:path';
import { PassThrough } from 'node:stream';
import { extract } from 'tar-stream';
import { oneLine, shellQuote } from '../../support/text/text.js';
import type { Sandbox } from '../sandbox.js';
import { type ArchiveEntry, type DownloadLimits, LimitReached, tooLargeError } from './folder-writer.js';

const ABSENT = 64;
/** Room for an entry's header, long name and padding. */
const OVERHEAD_PER_ENTRY = 2048;
const ARCHIVE_PADDING = 10_240;
const MAX_LISTING_BYTES = 16 * 2 ** 20;

/** Prints a letter for the kind, the name and a NUL, for `$1` and all below it. The other arguments are globs. */
const WALK = `walk() {
  name=$1; shift
  for glob; do case $name in $glob|*/$glob) return;; esac; done
  if [ -d "$name" ]; then
    printf 'd%s\\0' "$name"
    for child in "$name"/* "$name"/.[!.]* "$name"/..?*; do
      if [ -h "$child" ]; then printf 'o%s\\0' "$child"; elif [ -e "$child" ]; then walk "$child" "$@"; fi
    done
  elif [ ! -f "$name" ]; then printf 'o%s\\0' "$name"
  elif [ -x "$name" ]; then printf 'x%s\\0' "$name"
  else printf 'f%s\\0' "$name"
  fi
}`;

interface Sink<T> extends AsyncIterable<T> {
  write(bytes: Buffer): unknown;
  end(nothing: undefined): unknown;
}

/** Reads what is at a path in a sandbox: with `tar`, or where the image has none, a file at a time. */
export class SandboxReader {
  found?: 'file' | 'folder';
  #exitCode = 0;
  #stderr = '';
  #interruption?: unknown;

  constructor(
    private readonly sandbox: Pick<Sandbox, 'spawn'>,
    private readonly path: string,
    private readonly exclude: string[],
    private readonly limits: DownloadLimits,
    private readonly signal: AbortSignal,
  ) {}

  async *entries(): AsyncGenerator<ArchiveEntry> {
    for await (const entry of this.#read()) {
      this.found ??= entry.type === 'directory' ? 'folder' : 'file';
      yield entry;
    }
  }

  async *#read(): AsyncGenerator<ArchiveEntry> {
    const excluded = this.exclude.map((glob) => shellQuote(`--exclude=${glob}`)).join(' ');
    // The last variable keeps macOS from adding its own files.
    const tar = `COPYFILE_DISABLE=1 tar -c $follow -f - ${excluded} "$top"`;
    for await (const content of this.#output(tar, extract())) {
      const { name, type, mode, linkname, size } = content.header;
      yield { name, type, mode, linkname, content: this.#content(content, size) };
      content.resume();
    }
    if (this.#exitCode === ABSENT) return;
    // A small BusyBox has a tar with no --exclude.
    if (!this.found) yield* this.#walk();
    // GNU tar gives 1 for a file that changed while it was read.
    else if (this.#exitCode > 1) throw this.#unreadableError();
  }

  async *#walk(): AsyncGenerator<ArchiveEntry> {
    const listing: Buffer[] = [];
    const walk = `${WALK}; walk "$top" ${this.exclude.map(shellQuote).join(' ')}`;
    let listed = 0;
    for await (const chunk of this.#output<Buffer>(walk, new PassThrough())) {
      listed += chunk.length;
      if (listed > MAX_LISTING_BYTES) throw new LimitReached('its list of files is too long');
      listing.push(chunk);
    }
    for (const [, kind, name = ''] of `${Buffer.concat(listing)}`.matchAll(/([dfxo])([^\0]*)\0/gy)) {
      if (kind === 'd' || kind === 'o') yield { name, type: kind === 'd' ? 'directory' : 'other' };
      else yield { name, type: 'file', mode: kind === 'x' ? 0o755 : 0o644, content: this.#file(name) };
    }
  }

  async *#file(name: string): AsyncGenerator<Buffer> {
    yield* this.#output<Buffer>(`cat ${shellQuote(name)}`, new PassThrough());
    if (this.#exitCode !== 0) throw this.#unreadableError();
  }

  #unreadableError(): LimitReached {
    return new LimitReached(`it could not all be read (${this.#stderr || `exit code ${this.#exitCode}`})`);
  }

  async *#content(chunks: AsyncIterable<unknown>, size = 0): AsyncGenerator<Buffer> {
    let left = size;
    try {
      for await (const chunk of chunks as AsyncIterable<Buffer>) {
        left -= chunk.length;
        yield chunk;
      }
    } catch {
      throw this.#archiveError();
    }
    if (left > 0) throw this.#archiveError();
  }

  #archiveError(): unknown {
    return this.#interruption ?? new LimitReached('its archive is garbled');
  }

  /** Runs `command` where `$top` is the folder or file. A link at the path itself is followed. */
  async *#output<T>(command: string, sink: Sink<T>): AsyncGenerator<T> {
    const [whole, folder] = [shellQuote(this.path), shellQuote(posix.dirname(this.path))];
    const enter = `if [ -d ${whole} ]; then cd ${whole} || exit 2; top=. follow=
      elif [ -f ${whole} ]; then cd ${folder} || exit 2; top=./${shellQuote(posix.basename(this.path))} follow=-h
      else exit ${ABSENT}; fi`;
    // This ends an archive whose entries are endless, though none of them is written.
    let room = this.limits.maxBytes + this.limits.maxEntries * OVERHEAD_PER_ENTRY + ARCHIVE_PADDING;
    const end = (interruption?: unknown) => {
      if (room < 0) return;
      room = -1;
      this.#interruption = interruption;
      sink.end(undefined);
    };
    const onOutput = (bytes: Buffer) => {
      if (bytes.length > room) return end(tooLargeError(this.limits));
      room -= bytes.length;
      if (bytes.length > 0) sink.write(bytes);
    };
    const abort = () => end(this.signal.reason);
    const program = await this.sandbox.spawn(`${enter}; ${command}`, { user: 'root', cwd: '/', onOutput });
    program.stdin.end();
    program.exitCode.then(() => end(), end);
    this.signal.addEventListener('abort', abort);
    if (this.signal.aborted) abort();
    try {
      yield* sink;
      if (this.#interruption) throw this.#interruption;
      this.#exitCode = await program.exitCode;
      this.#stderr = oneLine(program.stderr(), 200);
    } catch {
      throw this.#archiveError();
    } finally {
      room = -1;
      this.signal.removeEventListener('abort', abort);
      await program.close();
    }
  }
}
