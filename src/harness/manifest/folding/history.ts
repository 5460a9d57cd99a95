// What a commit had of the manifests. git alone cannot say, as it sees one that is folded as deleted.

import path from 'node:path';
import { gitIn } from '../../../support/git.js';
import { decodeText } from '../../../support/text/encoding.js';
import { treeAt } from '../../file-tree.js';
import type { WorkTree } from '../../git/git.js';
import type { ManifestReading } from '../read.js';
import { isPlainManifest, readManifestFolder } from './folder.js';
import { isRecordName, parseRecords, RECORDS_GLOB, recordLineMarker } from './record.js';

/** By each reading's `file`, the text that it had at `commit`. One that is new since then is left out. */
export async function manifestTextsAt(
  workspace: string,
  tree: WorkTree,
  commit: string | undefined,
  readings: readonly ManifestReading[],
): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  if (!commit) return texts;
  const changed = new Set((await tree.changesSince(commit)).map(({ file }) => file));
  const older = new Set(await tree.filesAt(commit, 'manifests'));
  const then = await manifestsAt(workspace, commit, (file) => changed.has(file) || isRecordName(file));
  const now = readings.flatMap((reading) =>
    reading.faults ? [] : { ...reading, name: reading.folded?.file ?? path.relative(workspace, reading.file) },
  );
  for (const { file, name, text, folded } of now) {
    const versions = then.filter((each) => each.file === name).map((each) => each.text);
    // A version that is still here is another manifest, whose name this one has used again.
    const revised = versions.findLast((was) => !now.some((each) => each.name === name && each.text === was));
    const isSame = versions.includes(text) || (!folded && older.has(name) && !changed.has(name));
    const was = isSame ? text : revised;
    if (was !== undefined) texts.set(file, was);
  }
  return texts;
}

/** Whether a commit only moved manifests into a record or out of one. */
export async function onlyFolds(workspace: string, tree: WorkTree, commit: string): Promise<boolean> {
  const changed = (await tree.changesIn(commit)).map(({ file }) => file);
  const parent = changed.some(isRecordName) && (await tree.resolve(`${commit}^`));
  if (!parent) return false;
  const textsIn = (at: string) => manifestsAt(workspace, at, (file) => changed.includes(file));
  const before = new Set((await textsIn(parent)).map(({ text }) => text));
  return (await textsIn(commit)).every(({ text }) => before.has(text));
}

/** The commit that first had a manifest, as a file or else in a record. `file` is from the workspace's root. */
export async function commitAddingManifest(workspace: string, tree: WorkTree, file: string) {
  const adding = await tree.commitsTouching(file, 'adding');
  if (!isPlainManifest(file) || !(await tree.resolve('HEAD'))) return adding[0];
  const log = [
    'log',
    '--format=%H',
    '--no-show-signature',
    '--no-renames',
    `-S${recordLineMarker(file)}`,
    '--',
    RECORDS_GLOB,
  ];
  const moving = (await gitIn(workspace)(log)).split('\n').filter(Boolean);
  return adding.find((commit) => !moving.includes(commit)) ?? moving.at(-1);
}

async function manifestsAt(workspace: string, commit: string, isWanted: (file: string) => boolean) {
  const files = await readManifestFolder(treeAt(workspace, commit), isWanted);
  const plain = [...files].flatMap(([file, content]) => (isPlainManifest(file) ? { file, content } : []));
  const all = [...parseRecords(workspace, files).folded, ...plain];
  return all.map(({ file, content }) => ({ file, text: decodeText(content) }));
}
