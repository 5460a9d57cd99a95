// What git remembers of files that are gone. With no history, nothing was removed.

import path from 'node:path';
import { relativeAncestorsOf } from '../../support/files/files.js';
import { type Git, GitFailure, gitIn } from '../../support/git.js';

/** These bound the time that an old, large repository takes. */
const MAX_COMMITS = 2000;
const MAX_RENAME_SEARCHES = 10;
/** With fewer commits, a clone may be shallow, or the project may have been started from a copy. */
const MIN_IN_LONG = 20;

export interface FileRemoval {
  place: string;
  commit: string;
}

export class RemovalHistory {
  readonly #git: Git;
  /** By last name, newest first. */
  readonly #removals = new Map<string, FileRemoval[]>();
  readonly #parents = new Map<string, string>();
  readonly #renames = new Map<string, Map<string, string>>();

  private constructor(dir: string) {
    const git = gitIn(dir);
    this.#git = (args, input) =>
      git(args, input).catch((failure) => (failure instanceof GitFailure ? '' : Promise.reject(failure)));
  }

  static async of(dir: string): Promise<RemovalHistory> {
    const history = new RemovalHistory(dir);
    await history.#read();
    return history;
  }

  get isLong(): boolean {
    return this.#parents.size >= MIN_IN_LONG;
  }

  /** The latest removal of a file, or of a file in a folder, whose path ends with these names. */
  removalsOf(ending: string): FileRemoval[] {
    return (this.#removals.get(path.posix.basename(ending)) ?? []).filter(({ place }) =>
      `/${place}`.endsWith(`/${ending}`),
    );
  }

  /** The name that a file got in the commit that removed it. */
  async renameOf({ place, commit }: FileRemoval): Promise<string | undefined> {
    if (!this.#renames.has(commit) && this.#renames.size < MAX_RENAME_SEARCHES) {
      const options = ['-r', '-z', '--relative', '-M', '-l200', '--name-status', '--diff-filter=R'];
      const listing = await this.#git(['diff-tree', ...options, this.#parents.get(commit) ?? '', commit]);
      const pairs = [...listing.matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g)];
      this.#renames.set(commit, new Map(pairs.map(([, from = '', to = '']) => [from, to])));
    }
    return this.#renames.get(commit)?.get(place);
  }

  async #read(): Promise<void> {
    const [settings, commits] = await Promise.all([
      this.#git(['config', '--list', '--name-only']),
      this.#git(['rev-list', '--first-parent', '--parents', `--max-count=${MAX_COMMITS}`, 'HEAD', '--']),
    ]);
    // A partial clone would download what it lacks.
    if (/^(remote\..*\.promisor|extensions\.partialclone)$/m.test(settings)) return;
    for (const [, commit = '', parent = ''] of commits.matchAll(/^(\w+) (\w+)/gm)) this.#parents.set(commit, parent);
    if (this.#parents.size === 0) return;
    const options = ['--stdin', '-r', '-z', '--relative', '--no-renames', '--name-only', '--diff-filter=D'];
    const pairs = [...this.#parents].map((pair) => `${pair.join(' ')}\n`).join('');
    const seen = new Set(['']);
    let commit = '';
    for (const entry of (await this.#git(['diff-tree', ...options], pairs)).split('\0')) {
      if (this.#parents.has(entry)) commit = entry;
      else
        for (const place of [...relativeAncestorsOf(entry), entry])
          if (!seen.has(place)) this.#add({ place, commit }, seen);
    }
  }

  #add(removal: FileRemoval, seen: Set<string>): void {
    seen.add(removal.place);
    const name = path.posix.basename(removal.place);
    const named = this.#removals.get(name);
    if (named) named.push(removal);
    else this.#removals.set(name, [removal]);
  }
}
