import { appendFile, mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { ifPresent, writeAtomically, writeJson } from '../../support/files/files.js';
import { type Git, gitIn } from '../../support/git.js';
import type { Manifest } from '../manifest/manifest.js';
import { applySnapshot, readSnapshot, type Snapshot } from '../snapshot.js';
import { AHE_IDENTITY } from './identity.js';
import { removeLocks, waitForOrphanedGit, withProcessMarker } from './recovery.js';

/** Nothing goes on in the background, and a commit is on the disk before `run.json` names it. */
const SETTINGS = '[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[core]\n\tfsync = all\n';

/** A run's own git copy of the workspace. No hook, signing key or setting of the user's reaches it. */
export class RunRepository {
  readonly #git: Git;

  /** `main` is the repository that a worktree belongs to. */
  constructor(
    readonly dir: string,
    main = dir,
  ) {
    const env = {
      PATH: process.env.PATH ?? '',
      // Named outright, so that git can never wander up into a repository that holds the run.
      GIT_DIR: path.join(dir, '.git'),
      GIT_WORK_TREE: dir,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_AUTHOR_NAME: AHE_IDENTITY.name,
      GIT_AUTHOR_EMAIL: AHE_IDENTITY.email,
      GIT_COMMITTER_NAME: AHE_IDENTITY.name,
      GIT_COMMITTER_EMAIL: AHE_IDENTITY.email,
    };
    this.#git = withProcessMarker(gitIn(dir, { env }), main);
  }

  /** Starts the history afresh, and returns its first commit. */
  async create(seed: Snapshot): Promise<string> {
    await waitForOrphanedGit(this.dir);
    await rm(this.dir, { recursive: true, force: true });
    await mkdir(this.dir, { recursive: true });
    await this.#git(['init', '--initial-branch=main']);
    await appendFile(path.join(this.dir, '.git', 'config'), SETTINGS);
    // The workspace's own .gitattributes must not alter its bytes, which its id is made of.
    await writeAtomically(path.join(this.dir, '.git', 'info', 'attributes'), '* -text -filter -ident\n');
    return this.commit(seed, 'Seed the harness');
  }

  /** Sets aside whatever was done since `commit`, by a process that was killed or by hand. The reflog keeps it. */
  async resetTo(commit: string): Promise<void> {
    await waitForOrphanedGit(this.dir);
    await ifPresent(removeLocks(path.join(this.dir, '.git')));
    // A worktree that was half made would fail the commands that follow.
    await rm(path.join(this.dir, '.git', 'worktrees'), { recursive: true, force: true });
    await this.#commitAll('Set aside what the run had not recorded');
    await this.#git(['checkout', '--force', '-B', 'main', commit]);
  }

  async commit(files: Snapshot, message: string): Promise<string> {
    await applySnapshot(this.dir, await readSnapshot(this.dir), files);
    return this.#commitAll(message);
  }

  async commitManifest(file: string, manifest: Manifest, message: string): Promise<string> {
    await writeJson(path.join(this.dir, file), manifest);
    return this.#commitAll(message);
  }

  /** Does `work` in worktrees, each on a new branch from the last commit. The branches stay, and the folders do not. */
  async inWorktrees<T>(
    places: readonly { dir: string; branch: string }[],
    work: (worktrees: RunRepository[]) => Promise<T>,
  ): Promise<T> {
    const clear = async () => {
      for (const dir of [...places.map((place) => place.dir), path.join(this.dir, '.git', 'worktrees')])
        await rm(dir, { recursive: true, force: true });
    };
    await clear();
    try {
      for (const { dir, branch } of places) await this.#git(['worktree', 'add', '-B', branch, dir]);
      return await work(places.map(({ dir }) => new RunRepository(dir, this.dir)));
    } finally {
      await clear();
    }
  }

  async tag(name: string): Promise<void> {
    await this.#git(['tag', '--force', name]);
  }

  async #commitAll(message: string): Promise<string> {
    await this.#git(['add', '--all', '--force', '--verbose']);
    await this.#git(['commit', '--allow-empty', '--file=-'], message);
    return (await this.#git(['rev-parse', 'HEAD'])).trim();
  }
}
