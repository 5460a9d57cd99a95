import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { treeOnDisk } from '../../harness/file-tree.js';
import { readManifestFolder } from '../../harness/manifest/folding/folder.js';
import {
  foldedByPath,
  isSavedPatch,
  parseRecords,
  requireUndamagedRecords,
} from '../../harness/manifest/folding/record.js';
import { listManifests, readManifests } from '../../harness/manifest/read.js';
import { InputError } from '../../support/errors.js';
import type { Verdict } from '../../support/events.js';
import { type ManifestVerdict, manifestVerdict } from '../verify-manifest/verify.js';
import { resolveManifestName } from './fold.js';

const VERDICT_BY_STATUS: Record<string, Verdict | undefined> = {
  verified: 'keep',
  reverted: 'revert',
  partial: 'partial',
};

export interface ListedManifest extends ManifestVerdict {
  folded: boolean;
}

/** Every manifest of a workspace but the unfinished drafts, in the order of their names. */
export async function listVerdicts(workspace: string): Promise<ListedManifest[]> {
  const readings = await readManifests(workspace);
  const faults = readings.flatMap((reading) => (reading.faults && !reading.isDraft ? reading.faults : []));
  if (faults.length > 0) throw new InputError(faults.map(({ message }) => message).join('\n'));
  return readings.flatMap(({ file, manifest, folded }) => {
    if (!manifest) return [];
    // People often give a verdict only to the manifest.
    const whole = manifest.verification.verdict ?? VERDICT_BY_STATUS[manifest.verification.status];
    const changes = manifest.changes.map((change) => ({
      ...change,
      summary: change.summary ?? change.targeted_fix,
      verdict: change.verdict ?? whole,
    }));
    return { ...manifestVerdict(file, { ...manifest, changes }), folded: folded !== undefined };
  });
}

/** The bytes of a manifest or of a saved patch, folded or not. A damaged record still gives its sound lines. */
export async function savedContent(workspace: string, name: string): Promise<Buffer> {
  const files = new Map(await readManifestFolder(treeOnDisk(workspace), (file) => !/\.json$/i.test(file)));
  const records = parseRecords(workspace, files);
  const plain = new Map([...files].filter(([file]) => isSavedPatch(file)));
  for (const file of await listManifests(workspace)) {
    const content = await readFile(file);
    // `ahe manifest show NAME > manifests/NAME` makes an empty file first.
    if (content.length > 0) plain.set(path.relative(workspace, file), content);
  }
  const folded = [...foldedByPath(records.folded, plain)].map(([file, { content }]) => [file, content] as const);
  const all = new Map([...records.folded.flatMap(({ patches }) => [...patches]), ...folded, ...plain]);
  try {
    return all.get(resolveManifestName(name, [...all.keys()], workspace)) as Buffer;
  } catch (error) {
    requireUndamagedRecords(records);
    throw error;
  }
}
