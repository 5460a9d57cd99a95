// Harnesses in git. This file reads a user's work tree. The others commit to it, make branches in it, and keep a
// run's own repository. git itself is started by support/git.ts.

import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';
import { type Git, GitFailure, gitIn, readBlob } from '../../support/git.js';

export interface FileChange {
  file: string;
  /** A rename is a deletion and a creation. */
  kind: 'create' | 'update' | 'delete';
}

const KINDS: Record<string, FileChange['kind']> = { A: 'create', D: 'delete' };

/** So that git takes no character of a path for a wildcard. */
export function literalPathspecs(files: readonly string[]): string[] {
  return files.map((file) => `:(literal)${file}`);
}

/** The files that match and have uncommitted edits or are untracked, by their paths from the top of the repository. */
export async function uncommittedFiles(git: Git, pathspecs: readonly string[]): Promise<string[]> {
  const status = ['--no-optional-locks', 'status', '--porcelain', '-z', '--no-renames', '-uall'];
  return (await git([...status, '--', ...pathspecs])).split('\0').flatMap((entry) => entry.slice(3) || []);
}

/** A user's workspace as git sees it. It may be any folder of a repository, and paths are relative to it. */
export class WorkTree {
  private constructor(
    private readonly git: Git,
    private readonly dir: string,
    /** The top of the repository. */
    readonly root: string,
  ) {}

  static async find(dir: string): Promise<WorkTree | undefined> {
    const git = gitIn(dir);
    const answer = await git(['rev-parse', '--is-inside-work-tree', '--show-cdup']).catch((error) => {
      if (error instanceof GitFailure && /not a git repository/i.test(error.message)) return '';
      throw error;
    });
    const [isInside, up = ''] = answer.split('\n');
    return isInside === 'true' ? new WorkTree(git, dir, path.resolve(dir, up)) : undefined;
  }

  static async require(dir: string): Promise<WorkTree> {
    const tree = await WorkTree.find(dir);
    if (tree) return tree;
    throw new InputError(
      `${displayPath(dir)} is not in a git repository. Run \`git init\` there, and commit the harness.`,
    );
  }

  /** The commit's hash, if the repository has it. */
  async resolve(ref: string): Promise<string | undefined> {
    return this.#outputIfSucceeds(['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]);
  }

  /** Where the work in hand left `ref`, so that what has landed on `ref` since is not taken for part of it. */
  async forkPoint(ref: string): Promise<string> {
    const commit = await this.resolve(ref);
    if (!commit)
      throw new InputError(`git knows no commit ${ref}. Check the name; in CI, fetch it first (fetch-depth: 0).`);
    return (await this.#outputIfSucceeds(['merge-base', commit, 'HEAD'])) ?? commit;
  }

  /** From a commit to the files as they stand, staged or not, new ones included. With no commit, all are new. */
  async changesSince(commit: string | undefined): Promise<FileChange[]> {
    const tracked = commit ? await this.#diff([commit]) : [];
    const listing = await this.git([
      'ls-files',
      '-z',
      '--others',
      '--exclude-standard',
      ...(commit ? [] : ['--cached']),
    ]);
    const changes = new Map(tracked.map((change) => [change.file, change]));
    for (const file of listing.split('\0').filter(Boolean))
      changes.set(file, { file, kind: changes.has(file) ? 'update' : 'create' });
    return [...changes.values()].sort((a, b) => (a.file < b.file ? -1 : 1));
  }

  async changesIn(commit: string): Promise<FileChange[]> {
    const parent =
      (await this.resolve(`${commit}^`)) ?? (await this.git(['hash-object', '-t', 'tree', '/dev/null'])).trim();
    return this.#diff([parent, commit]);
  }

  /** A file as checking out `commit` would write it, line ends included. */
  async fileAt(commit: string, file: string): Promise<Buffer | undefined> {
    const object = `${commit}:./${file}`;
    if ((await this.#outputIfSucceeds(['cat-file', '-t', object])) !== 'blob') return undefined;
    return readBlob(this.dir, object, '--filters');
  }

  async hasFolderAt(commit: string): Promise<boolean> {
    return (await this.#outputIfSucceeds(['cat-file', '-t', `${commit}:./`])) === 'tree';
  }

  async filesAt(commit: string, folder: string): Promise<string[]> {
    return (await this.git(['ls-tree', '-r', '-z', '--name-only', commit, '--', folder])).split('\0').filter(Boolean);
  }

  /** Newest first. */
  async commitsTouching(file: string, filter: 'any' | 'adding' = 'any'): Promise<string[]> {
    const only = filter === 'adding' ? ['--diff-filter=A'] : [];
    const log = await this.#outputIfSucceeds([
      'log',
      '--format=%H',
      '--no-show-signature',
      '--max-count=100',
      ...only,
      '--',
      `:(literal)${file}`,
    ]);
    return log?.split('\n').filter(Boolean) ?? [];
  }

  /** Whether `commit` has a parent that a shallow clone left out, so that all its files look new. */
  async isShallowBoundary(commit: string): Promise<boolean> {
    if (await this.resolve(`${commit}^`)) return false;
    return /^tree \w+\nparent /.test(await this.git(['cat-file', 'commit', commit]));
  }

  /** What a file was when it was last committed, though it may have been deleted since. */
  async lastKindOf(file: string): Promise<'link' | 'executable' | 'plain'> {
    const log = ['log', '-1', '--format=', '--no-show-signature', '--raw', '--root', '--no-renames'];
    const [, was, is] =
      /^:(\d+) (\d+)/.exec((await this.#outputIfSucceeds([...log, '--', `:(literal)${file}`])) ?? '') ?? [];
    const mode = Number(is) ? is : was;
    return mode === '120000' ? 'link' : mode === '100755' ? 'executable' : 'plain';
  }

  /** The files with staged edits. Those staged `partly` have been edited again since. */
  async staged(): Promise<{ wholly: string[]; partly: string[] }> {
    const staged = (await this.#diff(['--cached'])).map(({ file }) => file);
    const edited = new Set((await this.#diff([])).map(({ file }) => file));
    return { wholly: staged.filter((file) => !edited.has(file)), partly: staged.filter((file) => edited.has(file)) };
  }

  async stage(files: readonly string[]): Promise<void> {
    if (files.length > 0) await this.git(['update-index', '--add', '--remove', '--', ...files]);
  }

  userName(): Promise<string | undefined> {
    return this.#outputIfSucceeds(['config', '--get', 'user.name']);
  }

  async #diff(sides: readonly string[]): Promise<FileChange[]> {
    const output = await this.git(['diff', '--name-status', '--no-renames', '--relative', '-z', ...sides, '--']);
    return [...output.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status = '', file = '']) => ({
      file,
      kind: KINDS[status] ?? 'update',
    }));
  }

  async #outputIfSucceeds(args: readonly string[]): Promise<string | undefined> {
    try {
      return (await this.git(args)).trim();
    } catch (error) {
      if (error instanceof GitFailure) return undefined;
      throw error;
    }
  }
}
