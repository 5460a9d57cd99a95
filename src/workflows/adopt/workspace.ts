// Brings a run's kept changes to the user. This file edits the work tree, and branch.ts commits to a branch instead.

import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Delivery } from '../../harness/delivery/delivery.js';
import { resolveLinksInPlan, resolveLinksInSecrets } from '../../harness/delivery/links.js';
import { filesOfWork, type VerifiedWork } from '../../harness/delivery/plan.js';
import { planAroundSecrets } from '../../harness/delivery/secrets.js';
import { unifiedDiff } from '../../harness/diff.js';
import { treeOnDisk } from '../../harness/file-tree.js';
import type { Layout } from '../../harness/harness.js';
import { foldedOnDisk, foldedTexts } from '../../harness/manifest/folding/record.js';
import {
  type Change,
  commitMessage,
  type Manifest,
  manifestFiles,
  manifestPath,
  withoutRunCommits,
} from '../../harness/manifest/manifest.js';
import { hideSecrets } from '../../harness/secrets/secrets.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { layoutOfRun } from '../../run/inputs.js';
import { lockRun } from '../../run/lock.js';
import type { Run } from '../../run/run.js';
import { CommittedText } from '../../run/secrets/committed-text.js';
import { changesOf, keptChangesOf, type RoundState, verifiedRounds } from '../../run/state.js';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';
import type { HarnessSecret } from '../../support/secrets.js';
import { decodeText } from '../../support/text/encoding.js';
import { listSome } from '../../support/text/text.js';
import { withCountsInReason } from '../text/reasons.js';

export interface Adoption {
  /** `waiting`: the workspace was left alone, and `ahe adopt` has work to do. */
  status: 'adopted' | 'waiting' | 'nothing_new';
  workspace: string;
  changes: string[];
  manifests: string[];
  /** Changes that are still on trial, and so are not delivered. */
  open?: string[];
  /** Files that the user has edited since the run began. On a branch, those that are not as the run measured them. */
  edited: string[];
  /** Those of them that cannot be merged with the run's. */
  conflicts: string[];
  commits: number;
  /** Why a workspace that is a repository was left with uncommitted changes. */
  obstacle?: string;
  /** Files that were written, but that git ignores, so that no diff shows them. */
  ignored: string[];
  /** The branch that was asked for. The work tree is then left alone, and `ignored` files are left off the branch. */
  branch?: string;
  /** The commit that the branch starts from. */
  base?: string;
  /** Files whose uncommitted edits the run measured, and which have the first commit, as the kept changes need some. */
  carried?: string[];
  diff: string;
}

export interface AdoptionRequest {
  /** By default, the one that the run began from. */
  workspace?: string;
  /** `merge` keeps the user's edits beside the run's. `if_unedited` leaves an edited workspace alone. */
  mode: 'merge' | 'if_unedited' | 'preview';
  /** Settles each conflict with the user's file, which they may have merged by hand. */
  keepMine?: boolean;
}

/**
 * Rounds whose verdicts are final and have yet to reach a place, whose manifests `read` gives. Those are delivered
 * last, so they mark the rounds that have. A round with no manifest is marked by the verdicts that it gave in others.
 */
export function undeliveredRounds({ state }: Run, read: (file: string) => string | undefined): RoundState[] {
  const verified = verifiedRounds(state);
  const rounds = verified.slice(0, verified.findLastIndex(({ open }) => !open) + 1);
  const marks = rounds.map(({ iteration, manifest: own }) => {
    if (own) return [read(manifestPath(own)) !== undefined];
    const verdict = new RegExp(`"judged_in":\\s*${iteration}\\b`);
    return rounds.flatMap(({ manifest }) =>
      manifest?.changes.some(({ judged_in }) => judged_in === iteration)
        ? verdict.test(read(manifestPath(manifest)) ?? '')
        : [],
    );
  });
  const delivered = marks.findLastIndex((own) => own.includes(true));
  const first = marks.findIndex((own, index) => own.length > 0 && index > delivered);
  return first < 0 ? [] : rounds.slice(first);
}

function roundsToAdopt(run: Run, workspace: string, undelivered: readonly string[] = []): RoundState[] {
  const folded = foldedTexts(foldedOnDisk(workspace));
  return undeliveredRounds(run, (file) => {
    if (undelivered.includes(file)) return undefined;
    const place = path.join(workspace, file);
    return existsSync(place) ? decodeText(readFileSync(place)) : folded.get(file);
  });
}

export function adoptionStatus(run: Run, workspace = run.userWorkspace): Adoption {
  return pendingAdoptionOf(run, roundsToAdopt(run, workspace), workspace);
}

export function pendingAdoptionOf(run: Run, rounds: readonly RoundState[], workspace: string): Adoption {
  return {
    status: rounds.length > 0 ? 'waiting' : 'nothing_new',
    workspace,
    changes: rounds.flatMap(keptChangesOf),
    manifests: rounds.flatMap(({ manifest }) => (manifest ? manifestPath(manifest) : [])),
    open: verifiedRounds(run.state).at(-1)?.open,
    edited: [],
    conflicts: [],
    commits: 0,
    ignored: [],
    diff: '',
  };
}

/** Brings a run's kept changes and all its manifests to a workspace. It first finishes an adoption that was cut short. */
export async function adopt(run: Run, request: AdoptionRequest): Promise<Adoption> {
  const { workspace = run.userWorkspace } = request;
  if (request.mode === 'preview') return adoptRounds(run, workspace, request);
  // Not the run's own lock: its verified rounds can be adopted while it goes on.
  const unlock = await lockRun(run.dir, 'adoption-lock');
  try {
    const cutShort = await Delivery.recover(workspace, run.adoptionJournal(workspace), () =>
      workspaceSecretsOf(run, workspace),
    );
    if (!cutShort) return await adoptRounds(run, workspace, request);
    const { changes, manifests } = pendingAdoptionOf(run, roundsToAdopt(run, workspace, cutShort.files), workspace);
    const first = await cutShort.complete();
    const rest = await adoptRounds(run, workspace, request);
    if (rest.status === 'waiting') return rest;
    return {
      ...{ ...rest, status: 'adopted', changes, manifests },
      commits: first.commits + rest.commits,
      obstacle: first.obstacle ?? rest.obstacle,
      ignored: [...new Set([...first.ignored, ...rest.ignored])],
    };
  } finally {
    await unlock();
  }
}

async function adoptRounds(run: Run, workspace: string, { mode, keepMine }: AdoptionRequest): Promise<Adoption> {
  const rounds = roundsToAdopt(run, workspace);
  const status = pendingAdoptionOf(run, rounds, workspace);
  if (!rounds[0]) return status;
  const text = await CommittedText.of(run, workspace);
  const stored = await keptChangesToDeliver(run, rounds[0].base, rounds, text);
  const layout = layoutOfRun(run);
  const saved = await layout.read(workspace, { known: filesOfWork(stored), hide: (files) => files });
  const { work, plan, secrets } = planAroundSecrets(stored, saved);
  const { edited, conflicts } = plan;
  const tree = treeOnDisk(workspace);
  const real = await resolveLinksInPlan(tree, plan, manifestsToDeliver(run, rounds, work, text));
  const hasConflicts = conflicts.length > 0 && !keepMine;
  const diff = hasConflicts
    ? unifiedDiff(work.base, work.steps.at(-1)?.files ?? work.base)
    : unifiedDiff(real.plan.current, real.plan.result);
  const preview = { ...status, edited, conflicts, diff };
  if (mode === 'preview' || (mode === 'if_unedited' && edited.length > 0)) return preview;
  if (hasConflicts) throw conflictError(workspace, conflicts);
  if (edited.length > 0 && plan.steps.length > 0) await requireLoading(layout, workspace, plan.result);
  const manifests = { message: manifestsCommitMessage(run), files: manifestFiles(real.manifests) };
  const journal = run.adoptionJournal(workspace);
  const delivery = await Delivery.prepare(
    workspace,
    journal,
    real.plan,
    manifests,
    await resolveLinksInSecrets(tree, secrets),
  );
  return { ...preview, ...(await delivery.complete()), status: 'adopted' };
}

/** The secrets in the user's files, each under the path where its file really lies. */
export async function workspaceSecretsOf(run: Run, workspace: string): Promise<HarnessSecret[]> {
  const known = (await run.harnesses.get(run.state.seed)).keys();
  const saved = await layoutOfRun(run).read(workspace, { known, hide: (files) => files });
  return resolveLinksInSecrets(treeOnDisk(workspace), hideSecrets(saved).secrets);
}

export async function keptChangesToDeliver(
  run: Run,
  base: string,
  rounds: readonly RoundState[],
  text: CommittedText,
): Promise<VerifiedWork> {
  const changes = run.state.rounds.flatMap(changesOf);
  const steps = rounds
    .flatMap(({ kept = [] }) => kept)
    .flatMap(({ change_id, harness }) => {
      const change = changes.find((each) => each.change_id === change_id);
      const step = change && { change: change_id, message: commitMessage(withCountsInReason(text.change(change))) };
      return step ? run.harnesses.get(harness).then((files) => ({ ...step, files })) : [];
    });
  return { steps: await Promise.all(steps), base: await run.harnesses.get(base) };
}

/** A kept change's patch is made again without the changes that were reverted, or it would fit none of the user's files. */
export function manifestsToDeliver(
  run: Run,
  rounds: readonly RoundState[],
  { base, steps }: VerifiedWork,
  text: CommittedText,
): Manifest[] {
  const patches = new Map(
    steps.map(({ change, files }, index) => [change, unifiedDiff(steps[index - 1]?.files ?? base, files)]),
  );
  // A manifest that was delivered before goes again if these rounds revised it.
  const isRevised = ({ judged_in }: Change) => rounds.some(({ iteration }) => iteration === judged_in);
  return run.state.rounds.flatMap((round) => {
    const { manifest } = round;
    if (!manifest || !(rounds.includes(round) || manifest.changes.some(isRevised))) return [];
    const changes = manifest.changes.map((each) => ({ ...each, patch: patches.get(each.change_id) ?? each.patch }));
    return text.manifest(withoutRunCommits({ ...manifest, changes }));
  });
}

export function manifestsCommitMessage({ name }: Run): string {
  return `Record the manifests of run ${name}`;
}

function conflictError(workspace: string, conflicts: readonly string[]): InputError {
  return new InputError(
    `Your edits in ${displayPath(workspace)} conflict with the run's: ${listSome(conflicts)}. Nothing was changed.\n` +
      "`ahe adopt --dry-run` shows the run's side. Merge those files by hand, then pass --keep-mine.",
  );
}

async function requireLoading(layout: Layout, workspace: string, merged: Snapshot): Promise<void> {
  await layout.load(merged).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      `Merged with your edits, ${displayPath(workspace)} would not load. Nothing was changed.\n${error.message}`,
    );
  });
}
