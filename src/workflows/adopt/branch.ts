// `--branch`: a run's kept changes as commits on a branch of their own.

import { unifiedDiff } from '../../harness/diff.js';
import { treeAt } from '../../harness/file-tree.js';
import { Branches, type FileEdits } from '../../harness/git/branches.js';
import { ignoredThroughLinks } from '../../harness/git/ignored.js';
import { foldedOnBranch } from '../../harness/manifest/folding/folding.js';
import { manifestFiles, withCommits } from '../../harness/manifest/manifest.js';
import { restoreSecrets, withoutSecrets } from '../../harness/secrets/secrets.js';
import { changedFiles, filesWithChangedText, type Snapshot } from '../../harness/snapshot.js';
import { lockRun } from '../../run/lock.js';
import type { Run } from '../../run/run.js';
import type { RunState } from '../../run/state.js';
import { InputError } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { displayPath } from '../../support/files/files.js';
import { GitFailure } from '../../support/git.js';
import { listSome, shellWord } from '../../support/text/text.js';
import { type BranchPlan, type BranchTarget, harnessAt, planBranch } from './branch-plan.js';
import { type BranchRecord, readBranchRecords, recordBranch } from './branch-record.js';
import { type Adoption, type AdoptionRequest, manifestsCommitMessage, pendingAdoptionOf } from './workspace.js';

export interface BranchRequest extends Pick<AdoptionRequest, 'workspace' | 'keepMine'> {
  name: string;
  /** The branch to start from, while it exists. Otherwise it is HEAD. */
  from?: string;
  isPreview?: boolean;
}

/** Where the user's repository stands. It gives nothing outside a repository, or before its first commit. */
export async function startingPointOf(workspace: string): Promise<RunState['started_from']> {
  try {
    const branches = await Branches.of(workspace);
    const commit = await branches.tree.resolve('HEAD');
    return commit ? { commit, branch: await branches.current() } : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

export async function requireBranchName(workspace: string, name: string): Promise<Branches> {
  const branches = await Branches.of(workspace);
  await branches.requireValidName(name);
  return branches;
}

/** Before anything is spent: refuses a branch that could not be made, and says what it would lack. */
export async function checkBranch(run: Run, name: string, seed: Snapshot, emit: Emit): Promise<void> {
  const workspace = run.userWorkspace;
  const target = { run, workspace, branches: await requireBranchName(workspace, name) };
  if (await findOwnBranch(target, name)) return;
  const ignored = await ignoredThroughLinks(workspace, [...seed.keys()]);
  if (ignored.length > 0 && ignored.length === seed.size) {
    throw new InputError(
      `git ignores every file of the harness in ${displayPath(workspace)} (${listSome(ignored)}), so a branch ` +
        'could not hold it. Add those files with `git add --force`, or leave out --branch.',
    );
  }
  const uncommitted = filesWithChangedText(
    withoutSecrets(await harnessAt(target, 'HEAD', seed.keys())),
    withoutSecrets(seed),
  );
  if (run.state.head || uncommitted.length === 0) return;
  const message =
    `The run measures the harness as it is on disk, which differs from HEAD in ${listSome(uncommitted)}. ` +
    `Commit your edits before the run ends, and the branch ${name} will hold just what was measured.`;
  emit({ type: 'warning', code: 'harness_not_committed', message });
}

/** Makes the branch, or adds the newer rounds to one that this run made. With no kept change to add, does neither. */
export async function adoptOnBranch(run: Run, request: BranchRequest): Promise<Adoption> {
  const { name, from, keepMine, isPreview, workspace = run.userWorkspace } = request;
  const branches = await requireBranchName(workspace, name);
  const target = { run, workspace, branches };
  const unlock = isPreview ? undefined : await lockRun(run.dir, 'adoption-lock');
  try {
    const earlier = await findOwnBranch(target, name, { mayBeCheckedOut: true });
    const start = earlier ? name : from;
    const tip = (start && (await branches.tipOf(start))) || (await branches.tree.resolve('HEAD')) || 'HEAD';
    const plan = await planBranch(target, tip, !earlier && !keepMine);
    if (!plan) {
      // summary.md describes the branch that was recorded last.
      if (earlier && !isPreview) await recordBranch(run, earlier, async () => {});
      return { ...pendingAdoptionOf(run, [], workspace), branch: name, base: earlier?.base };
    }
    if (earlier) await requireNotCheckedOut(branches, name);
    const { delivery, edited, ignored, carried } = plan;
    const preview = {
      ...pendingAdoptionOf(run, plan.rounds, workspace),
      ...{ branch: name, base: earlier?.base ?? plan.base, edited, ignored, carried },
      conflicts: delivery.conflicts,
      diff: unifiedDiff(delivery.current, delivery.result),
    };
    if (isPreview) return preview;
    requireCleanPlan(plan, keepMine);
    return { ...preview, status: 'adopted', commits: await writeBranch(target, name, plan, earlier) };
  } finally {
    await unlock?.();
  }
}

/** The record of the branch, if this run made it. Any other branch that takes the name is refused. */
async function findOwnBranch({ run, branches }: BranchTarget, name: string, { mayBeCheckedOut = false } = {}) {
  const clash = await branches.clashWith(name);
  if (!clash) return undefined;
  const record = (await readBranchRecords(run)).find((each) => each.name === name);
  if (record && (await branches.holds(name, record.first_commit))) {
    if (!mayBeCheckedOut) await requireNotCheckedOut(branches, name);
    return record;
  }
  const cause = clash === name ? 'already exists' : `cannot be made beside the branch ${clash}`;
  throw new InputError(`The branch ${name} ${cause}. Give --branch another name.`);
}

async function requireNotCheckedOut(branches: Branches, name: string): Promise<void> {
  if (!(await branches.isCheckedOut(name))) return;
  throw new InputError(
    `The branch ${name} is checked out, and more commits on it would leave its work tree behind. ` +
      'Switch to another branch, or give --branch another name.',
  );
}

function requireCleanPlan({ base, delivery: { conflicts }, isLoadable }: BranchPlan, keepMine = false): void {
  const commit = `commit ${base.slice(0, 7)}`;
  if (conflicts.length > 0 && !keepMine) {
    throw new InputError(
      `The kept changes conflict with ${commit} in ${listSome(conflicts)}, so nothing was committed. ` +
        'Commit those files as the run had them, or pass --keep-mine to leave them as they are.',
    );
  }
  if (!isLoadable) {
    throw new InputError(
      `On top of ${commit}, the kept changes make a harness that does not load, so nothing was committed. ` +
        'Commit the harness as the run had it.',
    );
  }
}

/** The branch moves once, at the end, so a process that is killed leaves all of the commits on it or none. */
async function writeBranch(target: BranchTarget, name: string, plan: BranchPlan, earlier?: BranchRecord) {
  const { run, workspace, branches } = target;
  const made: string[] = [];
  const commits: Record<string, string> = {};
  const commit = async (edits: FileEdits, message: string) => {
    const hash = await branches.commit(made.at(-1) ?? plan.base, edits, message).catch((error) => {
      if (!(error instanceof GitFailure)) throw error;
      throw new InputError(`The branch ${shellWord(name)} was not written. ${error.message}`);
    });
    if (hash) made.push(hash);
    return hash;
  };
  let before = restoreSecrets(plan.delivery.current, plan.secrets);
  for (const { change, message, files: hidden } of plan.delivery.steps) {
    const files = restoreSecrets(hidden, plan.secrets);
    const hash = await commit(new Map(changedFiles(before, files).map((file) => [file, files.get(file)])), message);
    if (change && hash) commits[change] = hash;
    before = files;
  }
  const manifests = manifestFiles(plan.manifests.map((each) => withCommits(each, commits)));
  await commit(await foldedOnBranch(treeAt(workspace, plan.base), manifests), manifestsCommitMessage(run));
  const record = {
    name,
    base: earlier?.base ?? plan.base,
    first_commit: earlier?.first_commit ?? made[0] ?? plan.base,
    commits: { ...earlier?.commits, ...commits },
    edited: plan.edited,
    ignored: plan.ignored,
    carried: earlier?.carried ?? plan.carried,
  };
  await recordBranch(run, record, () => branches.move(name, made.at(-1) ?? plan.base, earlier && plan.base));
  return made.length;
}
