// Reads the user's repository: its commits, its files at each, and what each file is for.

import { InputError } from '../../../support/errors.js';
import { type Git, GitFailure, gitIn, readBlobs } from '../../../support/git.js';
import { count } from '../../../support/text/text.js';
import type { CommitFiles } from './commit-files.js';

const NEWEST_COMMITS = 3000;
/** Each task holds a copy of the project, which is put together in memory. */
const MAX_TREE_MB = 500;
const MERGED_MESSAGES = 10;

export interface Commit {
  hash: string;
  /** Its first parent. */
  parent: string;
  /** Its place among HEAD's first parents, from 1 for the oldest. Unlike dates, these never tie. */
  position: number;
  message: string;
  isMerge: boolean;
  /** The files that differ from its first parent's. */
  paths: string[];
}

/** Reads a repository's history, from `dir` down, with commands that write nothing. */
export class GitHistory {
  private constructor(
    readonly dir: string,
    readonly head: string,
    readonly isShallow: boolean,
    private readonly git: Git,
  ) {}

  static async open(dir: string): Promise<GitHistory> {
    const git = gitIn(dir);
    const answer = await git(['rev-parse', '--is-shallow-repository', 'HEAD^{commit}']).catch((error) => {
      if (!(error instanceof GitFailure)) throw error;
      if (!/not a git repository|unknown revision/.test(error.message)) throw error;
      throw new InputError(
        `${dir} is not a git repository with a commit. Tasks are mined from history: run this in a clone of your project.`,
      );
    });
    const [isShallow, head = ''] = answer.trim().split('\n');
    return new GitHistory(dir, head, isShallow === 'true', git);
  }

  /** HEAD and its first parents, newest first. The very first commit fixed nothing, and is left out. */
  async history(): Promise<Commit[]> {
    const total = Number(await this.git(['rev-list', '--first-parent', '--count', this.head, '--']));
    const commits = (await this.#log(['--first-parent', `--max-count=${NEWEST_COMMITS}`, this.head])).flatMap(
      ({ hash, parents: [parent, merged], message }, index): Commit[] =>
        parent ? [{ hash, parent, position: total - index, message, isMerge: Boolean(merged), paths: [] }] : [],
    );
    if (commits.length === 0) return [];
    const pairs = commits.map(({ hash, parent }) => `${hash} ${parent}\n`).join('');
    const flags = ['--stdin', '-r', '-z', '--name-only', '--no-renames', '--relative', '--ignore-submodules'];
    const byHash = new Map(commits.map((commit) => [commit.hash, commit]));
    let current: Commit | undefined;
    for (const field of (await this.git(['diff-tree', ...flags], pairs)).split('\0').filter(Boolean)) {
      if (byHash.has(field)) current = byHash.get(field);
      else current?.paths.push(field);
    }
    return commits;
  }

  /** A merge's own message seldom says what was done, so those of the merged commits follow it. */
  async messageOf({ hash, parent, message, isMerge }: Commit): Promise<string> {
    if (!isMerge) return message;
    const merged = await this.#log(['--no-merges', `--max-count=${MERGED_MESSAGES}`, `${parent}..${hash}`]);
    return [message, ...merged.reverse().map((each) => each.message)].join('\n\n');
  }

  /** `git archive` would leave out the files marked export-ignore, and rewrite others. */
  async treeOf(commit: string, isWanted: (path: string) => boolean = () => true): Promise<CommitFiles> {
    const listing = await this.git(['ls-tree', '-r', '-z', '--long', commit]);
    const entries = [...listing.matchAll(/(\d+) blob (\w+) +(\d+)\t([^\0]+)\0/g)]
      .map(([, mode = '', id = '', size, path = '']) => ({ mode, id, size: Number(size), path }))
      .filter(({ path }) => isWanted(path));
    const megabytes = Math.ceil(entries.reduce((sum, { size }) => sum + size, 0) / 2 ** 20);
    if (megabytes > MAX_TREE_MB) {
      throw new InputError(
        `The project holds ${count(megabytes, 'megabyte')} at ${commit.slice(0, 8)}, and a task can hold ${MAX_TREE_MB}. ` +
          'Run this in the folder of one package, which is then mined alone.',
      );
    }
    const blobs = await readBlobs(
      this.dir,
      entries.map(({ id }) => id),
    );
    return new Map(entries.map(({ mode, path }, index) => [path, { mode, data: blobs[index] ?? Buffer.alloc(0) }]));
  }

  async has(commit: string): Promise<boolean> {
    return !(await this.git(['cat-file', '--batch-check'], `${commit}\n`)).includes('missing');
  }

  async isOnABranch(commit: string): Promise<boolean> {
    if (!(await this.has(commit))) return false;
    const elsewhere = ['--not', this.head, '--branches', '--remotes', '--tags'];
    return !(await this.git(['rev-list', '--count', commit, ...elsewhere, '--'])).match(/[1-9]/);
  }

  async #log(range: string[]) {
    const text = await this.git(['rev-list', '--encoding=UTF-8', '--format=%P%n%B%x00', ...range, '--']);
    return [...text.matchAll(/commit (\w+)\n(.*)\n([^\0]*)\0/g)].map(([, hash = '', parents = '', message = '']) => ({
      hash,
      parents: parents.split(' '),
      message: message.replaceAll('\r', '').trim(),
    }));
  }
}
