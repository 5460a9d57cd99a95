import type { Change } from '../../harness/manifest/manifest.js';
import { filesOfChange } from '../../harness/manifest/read.js';
import { isAtOrBelow } from '../../support/files/files.js';
import { decodeText } from '../../support/text/encoding.js';
import { commitAdding, type FileTarget, ownEditsIn, parsedPatch, patchedFile, type RevertContext } from './targets.js';
import { RevertBlocked } from './workspace-text.js';

/** A change, and the manifest that holds it. */
export interface ManifestChange {
  manifest: string;
  change: Change;
  /** Its manifest is verified and committed, so no uncommitted edit is its doing. */
  isSettled?: boolean;
}

/** Undoing a diff that also holds a change which stays would throw that one away. */
export async function refuseSharedDiff(
  target: FileTarget,
  staying: readonly ManifestChange[],
  context: RevertContext,
): Promise<void> {
  if (target.source === 'patch') return;
  for (const entry of staying) {
    const isNamed = filesOfChange(entry.change).some((place) => isAtOrBelow(place, target.file));
    if (!isNamed || !(await isPartOf(target, entry, context))) continue;
    throw new RevertBlocked(
      `its edits to ${target.file} cannot be told from those of ${entry.change.change_id}, which stays`,
    );
  }
}

async function isPartOf(
  target: FileTarget,
  { manifest, change, isSettled }: ManifestChange,
  context: RevertContext,
): Promise<boolean> {
  const { tree } = context;
  const commit = change.commit && (await tree?.resolve(change.commit));
  if (commit) return commit === target.origin;
  if (change.patch) return holdsLinesOf(change, target);
  if (target.source !== 'uncommitted') return (await commitAdding(manifest, context)) === target.origin;
  if (isSettled) return false;
  const adding = await commitAdding(manifest, context);
  return !(tree && adding && (await ownEditsIn(adding, change, tree)).some(({ file }) => file === target.file));
}

/** By lines, since an edit beside a patch spoils its context. */
function holdsLinesOf(change: Change, { file, candidates }: FileTarget): boolean {
  const lines = parsedPatch(change.patch ?? '')
    .filter((patch) => patchedFile(patch, change) === file)
    .flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.lines));
  const linesOf = (content?: Buffer) =>
    new Set(
      decodeText(content ?? Buffer.alloc(0))
        .split('\n')
        .map((line) => line.trim()),
    );
  return candidates.some(({ before, after }) => {
    const [was, is] = [linesOf(before), linesOf(after)];
    return lines.some((line) => {
      const text = line.slice(1).trim();
      return text && was.has(text) !== is.has(text) && line.startsWith(is.has(text) ? '+' : '-');
    });
  });
}
