import { lstat, readdir, readFile, readlink, realpath } from 'node:fs/promises';
import path from 'node:path';
import { hasCode, InputError } from '../support/errors.js';
import { displayPath, ifPresent, isAtOrBelow, isInside } from '../support/files/files.js';
import { gitIn, readBlob } from '../support/git.js';

const MAX_LINKS = 40;
const KINDS_BY_MODE: Record<string, Kind> = {
  '040000': 'folder',
  '120000': 'link',
  '100644': 'file',
  '100755': 'file',
};

type Kind = 'file' | 'folder' | 'link';

/** A folder on disk or at a commit, listed only as far as it is asked about. No path that it is given holds a link. */
export interface FileTree {
  dir: string;
  list(folder: string): Promise<ReadonlyMap<string, Kind>>;
  /** Every file and link that git does not ignore. Where git cannot say, those in the folders that pass `isWanted`. */
  projectFiles(isWanted: (folder: string) => Promise<boolean>): Promise<string[]>;
  size(file: string): Promise<number>;
  read(file: string): Promise<Buffer>;
  target(link: string): Promise<string>;
}

function memoize<T>(work: (folder: string) => Promise<T>): (folder: string) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (folder) => {
    const answer = answers.get(folder) ?? work(folder);
    answers.set(folder, answer);
    return answer;
  };
}

export function treeOnDisk(dir: string, edits: ReadonlyMap<string, Buffer | undefined> = new Map()): FileTree {
  const unignored = memoize(unignoredFiles);
  const tree: FileTree = {
    dir,
    list: memoize(async (folder) => {
      const kinds = new Map<string, Kind>();
      for (const entry of (await ifPresent(readdir(path.join(dir, folder), { withFileTypes: true }))) ?? []) {
        if (entry.isSymbolicLink()) kinds.set(entry.name, 'link');
        else if (entry.isDirectory()) kinds.set(entry.name, 'folder');
        else if (entry.isFile()) kinds.set(entry.name, 'file');
      }
      for (const [file, content] of edits) {
        if (!isAtOrBelow(folder, file)) continue;
        const [name = '', deeper] = path.posix.relative(folder, file).split('/');
        if (content) kinds.set(name, deeper ? 'folder' : 'file');
        else if (!deeper) kinds.delete(name);
      }
      return kinds;
    }),
    projectFiles: async (isWanted) => [
      ...((await unignored(dir)) ?? (await treeFilesBelow(tree, '', isWanted))),
      ...edits.keys(),
    ],
    size: async (file) => edits.get(file)?.length ?? (await lstat(path.join(dir, file))).size,
    read: async (file) => edits.get(file) ?? readFile(path.join(dir, file)),
    target: (link) => readlink(path.join(dir, link)),
  };
  return tree;
}

/** Nothing if the folder is in no repository, or git ignores all of it. */
async function unignoredFiles(dir: string): Promise<string[] | undefined> {
  const listing = await gitIn(dir)(['ls-files', '-z', '--cached', '--others', '--exclude-standard']).catch((error) =>
    error instanceof InputError ? '' : Promise.reject(error),
  );
  return listing ? listing.split('\0') : undefined;
}

export async function treeFilesBelow(tree: FileTree, folder: string, isWanted: (folder: string) => Promise<boolean>) {
  const files: string[] = [];
  const unlessClosed = (error: unknown) => (hasCode(error, 'EACCES') ? false : Promise.reject(error));
  for (const [name, kind] of await tree.list(folder)) {
    const place = path.posix.join(folder, name);
    if (kind !== 'folder') files.push(place);
    else if (await isWanted(place).catch(unlessClosed))
      for (const file of await treeFilesBelow(tree, place, isWanted)) files.push(file);
  }
  return files;
}

export function treeAt(dir: string, commit: string): FileTree {
  const blobs = new Map<string, { hash: string; size: number }>();
  const read = (file: string) => readBlob(dir, blobs.get(file)?.hash ?? '');
  return {
    dir,
    list: memoize(async (folder) => {
      const listing = await gitIn(dir)(['ls-tree', '-l', '-z', commit, '--', `./${folder && `${folder}/`}`]);
      const kinds = new Map<string, Kind>();
      for (const [, mode = '', hash = '', size, file = ''] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)) {
        const kind = KINDS_BY_MODE[mode];
        if (kind) kinds.set(path.posix.basename(file), kind);
        blobs.set(file, { hash, size: Number(size) });
      }
      return kinds;
    }),
    projectFiles: async () => (await gitIn(dir)(['ls-tree', '-r', '-z', '--name-only', commit])).split('\0'),
    size: async (file) => blobs.get(file)?.size ?? 0,
    read,
    target: async (link) => (await read(link)).toString(),
  };
}

/** Where a path really is, or would be if it were made. A link is followed only while it stays in the tree. */
export async function resolveInTree(
  tree: FileTree,
  place: string,
): Promise<{ real: string; kind?: 'file' | 'folder' }> {
  let ahead = place.split('/').filter(Boolean);
  let real: string[] = [];
  let kind: Kind | undefined = 'folder';
  let link = place;
  const refusal = (why: string) =>
    new InputError(
      `${displayPath(path.join(tree.dir, link))} is a link that ${why}. Replace it with a copy of what it points to.`,
    );
  for (let links = 0, name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    if (name === '..') {
      if (real.pop() === undefined) throw refusal('leads out of the workspace');
      continue;
    }
    kind = kind === 'folder' ? (await tree.list(real.join('/'))).get(name) : undefined;
    if (kind !== 'link') {
      real.push(name);
      continue;
    }
    link = [...real, name].join('/');
    links += 1;
    if (links > MAX_LINKS) throw refusal('leads in a circle');
    let target = await tree.target(link);
    if (path.isAbsolute(target)) {
      const root = [tree.dir, await realpath(tree.dir)].find((each) => isInside(each, target));
      if (!root) throw refusal('leads out of the workspace');
      [real, target] = [[], path.relative(root, target)];
    }
    ahead = [...target.split('/').filter((each) => each && each !== '.'), ...ahead];
    kind = 'folder';
  }
  return { real: real.join('/'), kind };
}
