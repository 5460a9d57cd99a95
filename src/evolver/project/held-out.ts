import { stat } from 'node:fs/promises';
import type { Task } from '../../dataset/task/task.js';
import type { Layout } from '../../harness/harness.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { ifPresent, readOutputIfPresent, sha256 } from '../../support/files/files.js';
import { comparableText, minedFixesOf } from '../leaks/mined-fix.js';
import { MAX_FILE_MB } from './revision-files.js';

/** A shorter file could be the same as a task's by chance. */
const SHORTEST_COPY = 16;

/**
 * Tells whether a text gives one of these tasks away: as a copy of its instruction, tests or solution, or by a part of
 * its fix. An earlier revision can still hold that, in a backport, a patch file or a change that was reverted.
 */
export async function heldOutLeakTest(heldOut: readonly Task[]): Promise<(text: string) => boolean> {
  const fixes = await minedFixesOf(heldOut);
  const copies = new Set<string>();
  for (const file of heldOut.flatMap(({ environment }) => environment.scripts)) {
    const info = await ifPresent(stat(file));
    const isRead = info?.isFile() && info.size <= MAX_FILE_MB * 2 ** 20;
    const text = (isRead && (await readOutputIfPresent(file))?.trim()) || '';
    if (text.length >= SHORTEST_COPY) copies.add(sha256(text));
  }
  return (text) => {
    const compared = fixes.length > 0 ? comparableText(text) : '';
    return copies.has(sha256(text.trim())) || fixes.some((fix) => fix.partIn(compared));
  };
}

/** A README that the rules import, or a script that a hook runs, is in the harness as it is today, after every fix. */
export async function fixLinesIn(seed: Snapshot, layout: Layout, heldOut: readonly Task[]): Promise<string[]> {
  const fixes = await minedFixesOf(heldOut);
  const ofProject = layout.spec && fixes.length > 0 ? [...seed.keys()].filter((file) => !layout.admits(file)) : [];
  return ofProject.flatMap((file) => {
    const text = fileText(seed, file) ?? '';
    const compared = comparableText(text);
    const held = fixes.filter((fix) => fix.partIn(compared));
    return text
      .split('\n')
      .flatMap((line) => (held.some((fix) => fix.partIn(comparableText(line))) ? line.trim() : []));
  });
}
