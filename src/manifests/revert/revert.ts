// Undoes refuted changes in a user's workspace, and keeps the edits that were made after them.

import path from 'node:path';
import type { WorkTree } from '../../harness/git/git.js';
import { ignoredByGit } from '../../harness/git/ignored.js';
import type { Layout } from '../../harness/harness.js';
import { awaitsRevert } from '../../harness/manifest/read.js';
import { mergeSnapshots } from '../../harness/merge/merge.js';
import { diffWithoutSecrets, secretsLost } from '../../harness/secrets/patches.js';
import { changedFiles, type Snapshot, sameContent, withEdits } from '../../harness/snapshot.js';
import { InputError, inputFaultOf } from '../../support/errors.js';
import { displayPath, sha256 } from '../../support/files/files.js';
import { type ManifestChange, refuseSharedDiff } from './shared-diff.js';
import { type FileTarget, findTargets, type RevertContext } from './targets.js';
import { RevertBlocked, readWorkspaceFile } from './workspace-text.js';

export const PATCH_FOLDER = 'manifests/reverted/';

/** The undoing of one change: its files as they stood, and as they will. */
export interface Reversal extends ManifestChange {
  from: Snapshot;
  to: Snapshot;
  executables: string[];
  /** Those of its files that git ignores, and that no patch may show. */
  ignored: string[];
}

/**
 * Works out, newest first and with nothing written, how to undo each refuted change and any later one of its manifest
 * that does not load without it. `entries` are in the order they were made, and include the changes that stay.
 */
export async function planReverts(
  entries: readonly ManifestChange[],
  context: RevertContext,
  layout: Layout,
): Promise<Reversal[]> {
  const refuted = entries.filter(({ change }) => awaitsRevert(change));
  if (refuted.length === 0) return [];
  const undo = (chosen: readonly ManifestChange[]) => undoAll(entries, chosen, context);
  const plan = await undo(refuted);
  const faultAfter = await loadCheck(layout, context.workspace);
  const fault = await faultAfter(plan);
  if (!fault) return plan;

  const isLater = (entry: ManifestChange, index: number) =>
    entries.slice(0, index).some((each) => each.manifest === entry.manifest && refuted.includes(each));
  const suspects = entries.filter((entry, index) => entry.change.verdict !== 'revert' && isLater(entry, index));
  let chosen = [...refuted, ...suspects];
  if (await faultAfter(await undo(chosen))) {
    throw new InputError(
      `Without the refuted changes the workspace would not load, so nothing was changed. Revert by hand.\n${fault}`,
    );
  }
  for (const suspect of suspects) {
    const fewer = chosen.filter((entry) => entry !== suspect);
    if (!(await faultAfter(await undo(fewer)))) chosen = fewer;
  }
  return undo(chosen);
}

async function undoAll(
  entries: readonly ManifestChange[],
  chosen: readonly ManifestChange[],
  context: RevertContext,
): Promise<Reversal[]> {
  const staying = entries.filter((entry) => !chosen.includes(entry) && entry.change.verdict !== 'revert');
  const planned = new Map<string, Buffer | undefined>();
  const reversals: Reversal[] = [];
  for (const entry of entries.filter((each) => chosen.includes(each)).reverse()) {
    try {
      const targets = await findTargets(entry.change, entry.manifest, context);
      const [from, to] = [new Map<string, Buffer>(), new Map<string, Buffer>()];
      for (const target of targets) {
        await refuseSharedDiff(target, staying, context);
        const current = planned.has(target.file)
          ? planned.get(target.file)
          : await readWorkspaceFile(context.workspace, target.file);
        const undone = undoIn(target, current);
        planned.set(target.file, undone);
        if (current) from.set(target.file, current);
        if (undone) to.set(target.file, undone);
      }
      const revived = [...to.keys()].filter((file) => !from.has(file));
      const ignored = await ignoredByGit(context.workspace, [...from.keys(), ...revived]);
      reversals.push({ ...entry, from, to, ignored, executables: await executablesAmong(revived, context) });
    } catch (error) {
      if (!(error instanceof RevertBlocked)) throw error;
      throw new InputError(
        `Cannot revert ${entry.change.change_id} of ${displayPath(entry.manifest)}: ${error.message}. Nothing was changed.\n` +
          'Give the change a "commit" or "patch" of its own, or undo it by hand and give it a "reverted_at" time.',
      );
    }
  }
  return reversals;
}

/** Of the files that come back from deletion, those that could be run. */
async function executablesAmong(files: readonly string[], { tree }: RevertContext): Promise<string[]> {
  const executables: string[] = [];
  for (const file of files) {
    const kind = await tree?.lastKindOf(file);
    if (kind === 'link') throw new RevertBlocked(`${file} was a symbolic link`);
    if (kind === 'executable') executables.push(file);
  }
  return executables;
}

function undoIn({ file, candidates }: FileTarget, current: Buffer | undefined): Buffer | undefined {
  const only = (content?: Buffer): Snapshot => new Map(content ? [[file, content]] : []);
  for (const [index, { before, after }] of candidates.entries()) {
    const { files, conflicts } = mergeSnapshots(only(after), only(current), only(before));
    const undone = files.get(file);
    // Only the likeliest fit may show that the change is gone already. For the others, that is a poor fit.
    const isPoorFit = index > 0 && sameContent(undone, current);
    const isRevived = undone && !current && after !== undefined;
    if (conflicts.length === 0 && !isPoorFit && !isRevived) return undone;
  }
  throw new RevertBlocked(`it conflicts with later edits to ${file}`);
}

/** What carrying these out would write, or with `undefined` delete. */
export function editsOfReverts(plan: readonly Reversal[]): Map<string, Buffer | undefined> {
  return new Map(plan.flatMap(({ from, to }) => [...from.keys(), ...to.keys()].map((file) => [file, to.get(file)])));
}

/** The files that a plan touches, before and after it, with the patches that can bring back what it discards. */
export function writesOfReverts(plan: readonly Reversal[]) {
  const patches = plan.map(discardedPatchOf).flatMap((patch) => (patch ? [[patch.file, patch.content] as const] : []));
  const firstSeen = editsOfReverts(plan.toReversed().map((each) => ({ ...each, from: each.to, to: each.from })));
  return {
    before: new Map(withEdits(new Map(), firstSeen)),
    after: new Map(withEdits(new Map(patches), editsOfReverts(plan))),
    executables: plan.flatMap(({ executables }) => executables),
  };
}

export function markReverted(reversal: Reversal): void {
  const patch = discardedPatchOf(reversal);
  if (patch) reversal.change.discarded_patch = patch.file;
  reversal.change.reverted_at = new Date().toISOString();
}

/** What a revert discards is saved with placeholders, so a secret that it removes must have another copy. */
export async function refuseLostSecrets(plan: readonly Reversal[], tree: WorkTree | undefined): Promise<void> {
  for (const { change, from, to } of plan) {
    const committed = await Promise.all(
      [...from.keys()].map(async (file) => [file, await tree?.fileAt('HEAD', file)] as const),
    );
    const lost = secretsLost(from, [to, withEdits(new Map(), committed)]).find(
      ({ written }) => !change.patch?.includes(written),
    );
    if (!lost) continue;
    throw new InputError(
      `Reverting ${change.change_id} would delete ${lost.name} from ${lost.file}, and no commit has that value. Nothing was changed.\n` +
        'Keep the value elsewhere, undo the change by hand, and give it a "reverted_at" time.',
    );
  }
}

/** The patch is always UTF-8, so `git apply` cannot bring back the lines of a UTF-16 file. */
function discardedPatchOf({
  manifest,
  change,
  from,
  to,
  ignored,
}: Reversal): { file: string; content: Buffer } | undefined {
  const shared = (files: Snapshot) => new Map([...files].filter(([file]) => !ignored.includes(file)));
  const patch = diffWithoutSecrets(shared(to), shared(from));
  const id = change.change_id.replace(/[^\w.-]/g, '_').slice(0, 40);
  const file = `${PATCH_FOLDER}${path.parse(manifest).name}-${id}-${sha256(patch).slice(0, 6)}.patch`;
  return patch ? { file, content: Buffer.from(patch) } : undefined;
}

/** Why a plan would break the workspace. One that does not load as it stands is never faulted. */
async function loadCheck(layout: Layout, workspace: string) {
  const faultAfter = (plan: readonly Reversal[]) =>
    inputFaultOf(layout.read(workspace, { edits: editsOfReverts(plan) }).then(layout.load));
  return (await faultAfter([])) ? async () => undefined : faultAfter;
}

/** The index follows a revert only where it matches the file: elsewhere it holds work that no patch would save. */
export async function stagedAmong(reversals: readonly Reversal[], tree: WorkTree | undefined) {
  const undone = new Set(reversals.flatMap(({ from, to }) => changedFiles(from, to)));
  const { wholly = [], partly = [] } = (undone.size > 0 && (await tree?.staged())) || {};
  return { wholly: wholly.filter((file) => undone.has(file)), partly: partly.filter((file) => undone.has(file)) };
}
