import path from 'node:path';
import { type Git, GitFailure, gitIn } from '../../support/git.js';
import { literalPathspecs, uncommittedFiles } from './git.js';
import { identityIfMissing } from './identity.js';
import { removeLocks, waitForOrphanedGit, withProcessMarker } from './recovery.js';

/** Commits just the files it is given, under the user's own git settings, until something stands in the way. */
export class Committer {
  readonly #git: Git;
  #identity?: string[];

  constructor(
    private readonly dir: string,
    public obstacle?: string,
  ) {
    this.#git = withProcessMarker(gitIn(dir), dir);
  }

  requireClean(files: readonly string[]): Promise<void> {
    return this.#unlessBlocked(async () => {
      if ((await this.#changedAmong(files)).length > 0)
        this.obstacle = 'the same files hold uncommitted edits of yours';
    });
  }

  /** Clears up after a commit that began at `since`, in a process that was then killed. */
  recover(since: number): Promise<void> {
    return this.#unlessBlocked(async () => {
      await waitForOrphanedGit(this.dir);
      const folders = (await this.#git(['rev-parse', '--git-dir', '--git-common-dir'])).trim().split('\n');
      for (const folder of new Set(folders)) await removeLocks(path.resolve(this.dir, folder), since);
    });
  }

  /** Whether there was anything to commit, and it was committed. */
  async commit(files: readonly string[], message: string): Promise<boolean> {
    let isCommitted = false;
    await this.#unlessBlocked(async () => {
      const changed = await this.#changedAmong(files);
      if (changed.length === 0) return;
      this.#identity ??= await identityIfMissing(this.#git);
      // Unlike `add`, this takes a tracked file in an ignored folder, and a deletion that is staged already.
      await this.#git(['update-index', '--add', '--remove', '--replace', '--verbose', '--', ...changed]);
      await this.#git([...this.#identity, 'commit', '--file=-', '--', ...literalPathspecs(changed)], message);
      isCommitted = true;
    });
    return isCommitted;
  }

  /** HEAD, if it is a commit to any of these files. */
  async headIfTouching(files: readonly string[]): Promise<string | undefined> {
    let head: string | undefined;
    await this.#unlessBlocked(async () => {
      if (files.length === 0) return;
      head =
        (await this.#git(['rev-list', '--ignore-missing', 'HEAD^!', '--', ...literalPathspecs(files)])).trim() ||
        undefined;
    });
    return head;
  }

  async #changedAmong(files: readonly string[]): Promise<string[]> {
    return files.length === 0 ? [] : uncommittedFiles(this.#git, literalPathspecs(files));
  }

  async #unlessBlocked(work: () => Promise<void>): Promise<void> {
    try {
      if (!this.obstacle) await work();
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
      this.obstacle = error.message;
    }
  }
}
