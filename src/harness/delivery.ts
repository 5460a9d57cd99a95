import { existsSync } from 'node:fs';
import path from 'node:path';
import { writeAtomically } from '../support/files.js';
import { AHE_IDENTITY, type Git, GitFailure, gitIn } from './git.js';
import { mergeSnapshots } from './merge/merge.js';
import { applySnapshot, changedPaths, type Snapshot, sameContent } from './snapshot.js';

/** Verified work on its way to a user's workspace. */
export interface Parcel {
  /** The harness that the work started from. */
  base: Snapshot;
  /** Each kept change, as its commit message and the harness just after it. */
  steps: readonly { message: string; files: Snapshot }[];
  manifests: { message: string; files: ReadonlyMap<string, string> };
}

export interface DeliveryPlan {
  /** Files that the user has edited since the work began. */
  edited: string[];
  /** Those of them that cannot be merged with the work. The steps leave them as the user has them. */
  conflicts: string[];
  current: Snapshot;
  steps: Parcel['steps'];
  result: Snapshot;
}

export function planDelivery({ base, steps }: Parcel, current: Snapshot): DeliveryPlan {
  // A file as one of the steps has it was written by a delivery that was cut short.
  const isDelivered = (file: string) => steps.some(({ files }) => sameContent(files.get(file), current.get(file)));
  const edited = changedPaths(base, current).filter((file) => !isDelivered(file));
  const own = new Map(base);
  for (const file of edited) {
    const content = current.get(file);
    if (content) own.set(file, content);
    else own.delete(file);
  }
  const merged = steps.map(({ message, files }) => ({ message, ...mergeWithEdits(base, own, files) }));
  const reached = merged.findLastIndex(({ files }) => changedPaths(files, current).length === 0);
  const last = merged.at(-1);
  return {
    edited,
    conflicts: last?.conflicts ?? [],
    current,
    steps: merged.slice(reached + 1),
    result: last?.files ?? current,
  };
}

/** A file that the user has removed stays removed, even if it is one that merges by block. */
function mergeWithEdits(base: Snapshot, own: Snapshot, work: Snapshot) {
  const { files, conflicts } = mergeSnapshots(base, own, work);
  const revived = [...files.keys()].filter((file) => base.has(file) && !own.has(file));
  const kept: Snapshot = new Map([...files].filter(([file]) => !revived.includes(file)));
  return { files: kept, conflicts: [...conflicts, ...revived] };
}

/** Commits the steps if `dir` is a repository of its own. Otherwise, or if git objects, they are left uncommitted. */
export async function deliver(
  dir: string,
  plan: DeliveryPlan,
  manifests: Parcel['manifests'],
): Promise<{ commits: number; obstacle?: string }> {
  const touched = [...new Set(plan.steps.flatMap(({ files }) => changedPaths(plan.current, files)))];
  const committer = existsSync(path.join(dir, '.git')) ? await Committer.open(dir, touched) : undefined;
  let files = plan.current;
  for (const step of plan.steps) {
    await applySnapshot(dir, files, step.files);
    await committer?.commit(changedPaths(files, step.files), step.message);
    files = step.files;
  }
  for (const [file, content] of manifests.files) await writeAtomically(path.join(dir, file), content);
  await committer?.commit([...manifests.files.keys()], manifests.message);
  return { commits: committer?.commits ?? 0, obstacle: committer?.obstacle };
}

/** Commits just the files it is given, under the user's own git settings, until something stands in the way. */
class Committer {
  commits = 0;
  obstacle?: string;
  #identity: string[] = [];

  private constructor(private readonly git: Git) {}

  static async open(dir: string, files: readonly string[]): Promise<Committer> {
    const committer = new Committer(gitIn(dir));
    await committer.#attempt(async () => {
      if (await committer.#differ(files)) committer.obstacle = 'the same files hold uncommitted edits of yours';
      await committer.git(['var', 'GIT_COMMITTER_IDENT']).catch(() => {
        committer.#identity = ['-c', `user.name=${AHE_IDENTITY.name}`, '-c', `user.email=${AHE_IDENTITY.email}`];
      });
    });
    return committer;
  }

  commit(files: readonly string[], message: string): Promise<void> {
    return this.#attempt(async () => {
      if (!(await this.#differ(files))) return;
      await this.git(['add', '--all', '--force', '--', ...literally(files)]);
      await this.git([...this.#identity, 'commit', '--file=-', '--', ...literally(files)], message);
      this.commits += 1;
    });
  }

  async #differ(files: readonly string[]): Promise<boolean> {
    if (files.length === 0) return false;
    return (await this.git(['status', '--porcelain', '--ignored', '-uall', '--', ...literally(files)])) !== '';
  }

  async #attempt(work: () => Promise<void>): Promise<void> {
    try {
      if (!this.obstacle) await work();
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
      this.obstacle = error.message;
    }
  }
}

function literally(files: readonly string[]): string[] {
  return files.map((file) => `:(literal)${file}`);
}
