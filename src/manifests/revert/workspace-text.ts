import { lstat, readFile } from 'node:fs/promises';
import path from 'node:path';
import { applyPatch, type StructuredPatch } from 'diff';
import type { WorkTree } from '../../harness/git/git.js';
import { patchAroundSecrets } from '../../harness/secrets/patches.js';
import { InputError } from '../../support/errors.js';
import { displayPath, ifPresent } from '../../support/files/files.js';
import { decodeVerbatim, encodeVerbatim, encodingFault, isText } from '../../support/text/encoding.js';

/** Says why a change cannot be reverted. */
export class RevertBlocked extends InputError {}

/** A workspace's text file, byte for byte. No link is followed, since one could lead out of the workspace. */
export async function readWorkspaceFile(workspace: string, file: string): Promise<Buffer | undefined> {
  let place = workspace;
  for (const segment of file.split('/')) {
    place = path.join(place, segment);
    const info = await ifPresent(lstat(place));
    if (!info) return undefined;
    if (info.isSymbolicLink()) throw new RevertBlocked(`${displayPath(place)} is a symbolic link`);
    if (place === path.join(workspace, file) && !info.isFile()) throw new RevertBlocked(`${file} is no longer a file`);
  }
  return requireText(await readFile(place), file);
}

/** A text file as checking out `commit` would write it. */
export async function readCommittedFile(tree: WorkTree, commit: string, file: string): Promise<Buffer | undefined> {
  const bytes = await tree.fileAt(commit, file);
  return bytes && requireText(bytes, `${file} in ${commit.replace(/^(\w{7})\w+/, '$1')}`);
}

function requireText(bytes: Buffer, name: string): Buffer {
  if (isText(bytes)) return bytes;
  throw new RevertBlocked(`${name} is not UTF-8 text (line ${encodingFault(bytes, name).place.line})`);
}

/**
 * Nothing, if the patch does not fit. A patch is text, and the result is in the encoding that `like` has.
 * A secret that the patch brings in is taken from one of the file's `others` versions.
 */
export function applyPatchToFile(
  content: Buffer,
  patch: StructuredPatch,
  { file, like = content, others }: { file: string; like?: Buffer; others: readonly Buffer[] },
): Buffer | undefined {
  const lines = patch.hunks.flatMap((hunk) => hunk.lines).join('\n');
  return patchAroundSecrets({ file, patch: lines, others }, content, (hidden) => {
    const text = applyPatch(decodeVerbatim(hidden), patch);
    return text === false ? undefined : encodeVerbatim(text, like);
  });
}
