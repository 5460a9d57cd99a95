// The manifests of a workspace that a command acts on. The rest of this folder finds the edits for a new manifest,
// judges a manifest's changes, reverts the refuted ones and writes the result. The format is in harness/manifest.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { WorkTree } from '../harness/git/git.js';
import { manifestTextsAt } from '../harness/manifest/folding/history.js';
import { isRecordName } from '../harness/manifest/folding/record.js';
import {
  isOutstanding,
  type ManifestFile,
  type ManifestReading,
  readManifests,
  readManifestsAt,
  storagePathOf,
} from '../harness/manifest/read.js';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files/files.js';
import type { ManifestChange } from './revert/shared-diff.js';

/** `ahe manifest show` lists manifests by their names alone. */
export function resolveManifestPath(file: string, workspace: string): string {
  return path.basename(file) === file && !existsSync(file)
    ? path.join(workspace, 'manifests', file)
    : path.resolve(file);
}

export async function outstandingManifests(workspace: string): Promise<ManifestFile[]> {
  const readings = (await readManifests(workspace)).filter((reading) => !(reading.faults && reading.isDraft));
  return requireValid(readings).filter(({ manifest }) => isOutstanding(manifest));
}

/** A record stands for the manifests in it that are not reverted. */
export async function namedManifests(files: readonly string[], workspace: string): Promise<ManifestFile[]> {
  const readings = new Map<string, ManifestReading>();
  for (const file of files) {
    for (const reading of await readManifestsAt(file)) {
      if (reading.folded && path.dirname(path.dirname(file)) !== workspace) {
        throw new InputError(
          `${displayPath(reading.file)} is folded in another workspace than ${displayPath(workspace)}. Name that one with --workspace.`,
        );
      }
      if (!(isRecordName(file) && reading.manifest?.verification.status === 'reverted'))
        readings.set(reading.file, reading);
    }
  }
  return requireValid([...readings.values()]);
}

/** The changes of other manifests. They are never reverted, but their edits must not be taken for a refuted one's. */
export async function changesOfOtherManifests(
  workspace: string,
  chosen: readonly ManifestFile[],
): Promise<ManifestChange[]> {
  const readings = (await readManifests(workspace)).filter(({ file }) => !chosen.some((each) => each.file === file));
  const tree = await WorkTree.find(workspace);
  const head = await tree?.resolve('HEAD');
  const uncommitted = ((await tree?.changesSince(head)) ?? []).map(({ file }) => file);
  const committed = tree && (await manifestTextsAt(workspace, tree, head, readings));
  return readings.flatMap((reading) => {
    if (reading.faults) return [];
    const { file, text, manifest } = reading;
    const isRecent =
      manifest.verification.status === 'pending' ||
      (uncommitted.includes(storagePathOf(workspace, reading)) && committed?.get(file) !== text);
    const standing = manifest.changes.filter(({ verdict }) => verdict !== 'revert');
    return standing.map((change) => ({ manifest: file, change, isSettled: !isRecent }));
  });
}

export async function draftNotes(workspace: string): Promise<string[]> {
  const readings = await readManifests(workspace);
  return readings
    .filter((reading) => (reading.faults ? reading.isDraft : reading.manifest.verification.status === 'draft'))
    .map(
      ({ file }) =>
        `${displayPath(file)} is a draft, and was not verified. Finish it, and set its status to "pending".`,
    );
}

export function refuseReverted({ file, manifest }: ManifestFile): void {
  if (manifest.verification.status !== 'reverted') return;
  throw new InputError(
    `${displayPath(file)} has been reverted, so no later result speaks of it. Write a new manifest.`,
  );
}

/** Measuring takes hours, in which the user may edit a manifest or check out another branch. */
export async function refuseEdited({ file, text }: ManifestFile): Promise<void> {
  const [now] = await readManifestsAt(file);
  if (now && !now.faults && now.text === text) return;
  throw new InputError(
    `${displayPath(file)} was edited or removed while it was measured, so nothing was written. ` +
      'The trials are kept: run the same command again.',
  );
}

/** Oldest first. One that cannot be read stops them all: it might be the one that matters. */
function requireValid(readings: readonly ManifestReading[]): ManifestFile[] {
  const faults = readings.flatMap((reading) => reading.faults ?? []);
  if (faults.length > 0) throw new InputError(faults.map(({ message }) => message).join('\n'));
  return readings.filter((reading) => !reading.faults).sort((a, b) => a.manifest.iteration - b.manifest.iteration);
}
