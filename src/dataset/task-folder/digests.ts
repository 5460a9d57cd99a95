import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { readlink, stat } from 'node:fs/promises';
import path from 'node:path';
import { ifPresent, sha256, type TreeEntry, walk } from '../../support/files/files.js';

/** A stream costs many times the reading of a small file, and a dataset has thousands. */
const MAX_UNSTREAMED_BYTES = 2 ** 16;
const IGNORED = /^\.git$|(^|\/)(\.DS_Store|__pycache__)$/;
/** Tasks may share these through links, which are followed. Any other link reaches the sandbox as a link. */
const PARTS =
  /^(task\.toml|environment|steps(\/[^/]+)?|(steps\/[^/]+\/)?(instruction\.md|tests|solution)|steps\/[^/]+\/workdir)$/;
const BYTE_ORDER_MARK = /^(efbbbf|fffe|feff)/;

export interface TaskFile {
  path: string;
  digest: string;
  size: number;
  /** What was noticed while it was read. */
  hasCrlf?: boolean;
  hasByteOrderMark?: boolean;
}

export const isIgnored = (relative: string) => IGNORED.test(relative);
export const isFollowed = (relative: string) => PARTS.test(relative);

/** A digest of each file of a task, as it is saved. */
export async function digestFiles(dir: string): Promise<TaskFile[]> {
  const files = [];
  for await (const entry of filesOf(dir)) {
    const file = path.join(dir, entry.path);
    const read = entry.isLink ? { digest: `link to ${await readlink(file)}`, size: 0 } : await digestFile(file);
    files.push({ path: entry.path, ...read });
  }
  return files;
}

/** The digest that the file would have with other content. */
export function digestWith({ digest }: TaskFile, content: Buffer): string {
  return digest.replace(/\w+$/, sha256(content));
}

async function* filesOf(dir: string, below = ''): AsyncGenerator<TreeEntry> {
  for await (const entry of walk(dir, isIgnored, below)) {
    const target = entry.isLink && isFollowed(entry.path) && (await ifPresent(stat(path.join(dir, entry.path))));
    if (!target) yield entry;
    else if (target.isDirectory()) yield* filesOf(dir, entry.path);
    else yield { ...entry, isLink: false };
  }
}

async function digestFile(file: string): Promise<Omit<TaskFile, 'path'>> {
  const hash = createHash('sha256');
  const { size, mode } = statSync(file);
  let [hasCrlf, hasByteOrderMark] = [false, undefined as boolean | undefined];
  const chunks: AsyncIterable<Buffer> | Buffer[] =
    size > MAX_UNSTREAMED_BYTES ? createReadStream(file) : [readFileSync(file)];
  for await (const chunk of chunks) {
    hash.update(chunk);
    hasCrlf ||= chunk.includes('\r\n');
    hasByteOrderMark ??= BYTE_ORDER_MARK.test(chunk.toString('hex', 0, 3));
  }
  const isExecutable = (mode & 0o100) !== 0;
  return {
    digest: `${isExecutable ? 'executable ' : ''}${hash.digest('hex')}`,
    size,
    hasCrlf,
    hasByteOrderMark,
  };
}
