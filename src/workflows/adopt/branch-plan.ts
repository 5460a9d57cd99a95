// Chooses the commit that a run's branch starts from, and fits the kept changes to it. Nothing is written.

import { canLoad } from '../../agent/layouts.js';
import { resolveLinksInPlan, resolveLinksInSecrets } from '../../harness/delivery/links.js';
import { type DeliveryPlan, filesOfWork, type VerifiedWork } from '../../harness/delivery/plan.js';
import { planAroundSecrets } from '../../harness/delivery/secrets.js';
import { resolveInTree, treeAt } from '../../harness/file-tree.js';
import type { Branches } from '../../harness/git/branches.js';
import { ManifestFolder } from '../../harness/manifest/folding/folder.js';
import { foldedTexts } from '../../harness/manifest/folding/record.js';
import { type Manifest, manifestPath } from '../../harness/manifest/manifest.js';
import { hideSecrets, placeholderSitesIn, unmatchedSites } from '../../harness/secrets/secrets.js';
import { changedFiles, filesWithChangedText, type Snapshot, withEdits } from '../../harness/snapshot.js';
import { layoutOfRun } from '../../run/inputs.js';
import type { Run } from '../../run/run.js';
import { CommittedText } from '../../run/secrets/committed-text.js';
import { keptChangesOf, type RoundState } from '../../run/state.js';
import { InputError } from '../../support/errors.js';
import type { HarnessSecret } from '../../support/secrets.js';
import { decodeText } from '../../support/text/encoding.js';
import { keptChangesToDeliver, manifestsToDeliver, undeliveredRounds, workspaceSecretsOf } from './workspace.js';

export interface BranchTarget {
  run: Run;
  workspace: string;
  branches: Branches;
}

export interface BranchPlan {
  base: string;
  rounds: RoundState[];
  /** With each file where it really lies, as have the manifests. */
  delivery: DeliveryPlan;
  /** Those of `base`, which fill the placeholders of `delivery`. */
  secrets: HarnessSecret[];
  manifests: Manifest[];
  isLoadable: boolean;
  /** These three are as in an `Adoption`. */
  edited: string[];
  ignored: string[];
  carried: string[];
}

const appliesCleanly = ({ delivery, isLoadable }: BranchPlan) => isLoadable && delivery.conflicts.length === 0;

/**
 * The first of these that the kept changes fit: `tip`; `tip` with the edits that were uncommitted when the run began;
 * then the same two on the commit that it began from. If none does, the first. Nothing, if `tip` lacks no kept change.
 */
export async function planBranch(
  target: BranchTarget,
  tip: string,
  mayFallBack: boolean,
): Promise<BranchPlan | undefined> {
  const plain = await planOnCommit(target, tip);
  if (!plain || appliesCleanly(plain) || !mayFallBack) return plain;
  const { started_from } = target.run.state;
  const start = started_from && (await target.branches.tree.resolve(started_from.commit));
  if (!start) return plain;
  for (const [base, uncommittedSince] of [[tip, start], [start], [start, start]] as const) {
    const plan = await planOnCommit(target, base, uncommittedSince);
    if (plan && appliesCleanly(plan)) return plan;
  }
  return plain;
}

async function planOnCommit(
  target: BranchTarget,
  base: string,
  uncommittedSince?: string,
): Promise<BranchPlan | undefined> {
  const { run, workspace } = target;
  const present = await manifestsAt(target, base);
  const rounds = undeliveredRounds(run, (file) => present.get(file));
  if (!rounds[0] || rounds.flatMap(keptChangesOf).length === 0) return undefined;
  const text = await CommittedText.of(run, workspace);
  const stored = await keptChangesToDeliver(run, rounds[0].base, rounds, text);
  const known = filesOfWork(stored);
  const current = await harnessAt(target, base, known);
  // A file that git ignores may hold a password that a committed one repeats.
  const onDisk = await workspaceSecretsOf(run, workspace).catch((error) =>
    error instanceof InputError ? [] : Promise.reject(error),
  );
  const measured = planAroundSecrets(stored, current, onDisk).work;
  const ignored = text.ignored.filter((file) => known.has(file) && !current.has(file));
  const shared = (files: Snapshot): Snapshot => new Map([...files].filter(([file]) => !ignored.includes(file)));

  let work = mapHarnesses(measured, shared);
  let carried: string[] = [];
  if (uncommittedSince) {
    // A file that the run never had is not deleted: a sparse checkout may have left it out.
    const all = hideSecrets(await harnessAt(target, uncommittedSince, known), onDisk).files;
    const committed = new Map([...all].filter(([file]) => known.has(file)));
    work = withoutUncommittedSecrets(work, committed);
    carried = filesWithChangedText(committed, work.base);
    const message = `Add the harness files that run ${run.name} started from`;
    work = { base: committed, steps: [{ message, files: work.base }, ...work.steps] };
  }
  const { plan, secrets } = planAroundSecrets(work, current, onDisk);
  const final = measured.steps.at(-1)?.files ?? measured.base;
  const withIgnored = withEdits(
    plan.result,
    ignored.map((file) => [file, final.get(file)]),
  );
  const tree = treeAt(workspace, base);
  const real = await resolveLinksInPlan(tree, plan, manifestsToDeliver(run, rounds, measured, text));
  return {
    ...{ base, rounds, ignored, carried },
    delivery: real.plan,
    secrets: await resolveLinksInSecrets(tree, secrets),
    manifests: real.manifests,
    isLoadable: await canLoad(layoutOfRun(run), withIgnored),
    edited: filesWithChangedText(shared(final), plan.result),
  };
}

function mapHarnesses({ base, steps }: VerifiedWork, change: (files: Snapshot) => Snapshot): VerifiedWork {
  return { base: change(base), steps: steps.map((step) => ({ ...step, files: change(step.files) })) };
}

/** A file with a secret that no commit has is not carried. If a kept change edits it, that is a conflict. */
function withoutUncommittedSecrets(work: VerifiedWork, committed: Snapshot): VerifiedWork {
  const edited = work.steps.flatMap(({ files }) => changedFiles(work.base, files));
  const held = unmatchedSites(placeholderSitesIn(work.base), placeholderSitesIn(committed)).filter(
    ({ file }) => !edited.includes(file),
  );
  const edits = held.map(({ file }) => [file, committed.get(file)] as const);
  return mapHarnesses(work, (files) => withEdits(files, edits));
}

/** The text of each of the run's manifests that a commit has. */
async function manifestsAt({ run, workspace }: BranchTarget, commit: string): Promise<Map<string, string>> {
  const tree = treeAt(workspace, commit);
  const texts = foldedTexts(await ManifestFolder.read(tree));
  for (const file of run.state.rounds.flatMap(({ manifest }) => (manifest ? manifestPath(manifest) : []))) {
    const { real, kind } = await resolveInTree(tree, file);
    if (kind === 'file') texts.set(file, decodeText(await tree.read(real)));
  }
  return texts;
}

/** A commit's harness, with its secrets. `known` files count even if nothing in that commit names them. */
export async function harnessAt({ run, workspace }: BranchTarget, commit: string, known: Iterable<string>) {
  const files = new Map(await layoutOfRun(run).readAt(workspace, commit, { hide: (saved) => saved }));
  const tree = treeAt(workspace, commit);
  for (const file of [...known].filter((each) => !files.has(each))) {
    const { real, kind } = await resolveInTree(tree, file);
    if (kind === 'file') files.set(file, await tree.read(real));
  }
  return files;
}
