// Three-way merges of harnesses. Prose merges by block, settings by entry, and any other text by line.

import path from 'node:path';
import { diff3Merge } from 'node-diff3';
import { encodeEdited } from '../../support/text/edited-text.js';
import { decodeText, isText } from '../../support/text/encoding.js';
import { RULES_FILES } from '../components.js';
import { settingsFilesOfEveryCli } from '../profiles/cli-facts.js';
import { changedFiles, type Snapshot, sameContent } from '../snapshot.js';
import { mergeProse } from './prose.js';
import { mergeAgentSettings } from './settings.js';
import { mergeYaml } from './yaml.js';

function isAgentSettings(file: string): boolean {
  return settingsFilesOfEveryCli().some((each) => path.posix.basename(each) === path.posix.basename(file));
}

/** Makes in `ours` the edits that lead from `base` to `theirs`. A file that conflicts is left as it is. */
export function mergeSnapshots(base: Snapshot, ours: Snapshot, theirs: Snapshot) {
  const files = new Map(ours);
  const conflicts: string[] = [];
  for (const file of changedFiles(base, theirs)) {
    const [was, own, other] = [base.get(file), ours.get(file), theirs.get(file)];
    if (sameContent(own, other)) continue;
    if (sameText(was, other) && !sameContent(was, own)) continue;
    const isUnedited = sameContent(was, own) || (!other && sameText(was, own));
    const merged = isUnedited ? other : (mergeFile(file, was, own, other) ?? 'conflict');
    if (merged === 'conflict') conflicts.push(file);
    else if (merged) files.set(file, merged);
    else files.delete(file);
  }
  return { files: files as Snapshot, conflicts };
}

/** A checkout may have other line ends than its commit. */
function sameText(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return !!a && !!b && isText(a) && isText(b) && decodeText(a) === decodeText(b);
}

function mergeFile(file: string, base?: Buffer, ours?: Buffer, theirs?: Buffer): Buffer | undefined {
  // Notes or settings added to a file that another change began do not depend on that change.
  const isByEntry = isAgentSettings(file);
  const was = base ?? Buffer.alloc(0);
  const own = ours ?? (isProse(file) || isByEntry ? Buffer.alloc(0) : undefined);
  const other = theirs ?? (isByEntry ? Buffer.alloc(0) : undefined);
  if (!own || !other || ![was, own, other].every(isText)) return undefined;
  const merged = mergeTexts(file, linesIn(was), linesIn(own), linesIn(other));
  return merged === undefined ? undefined : encodeEdited(merged, ours?.length ? ours : other);
}

function isProse(file: string): boolean {
  return /\.(md|txt)$/i.test(file) || RULES_FILES.includes(file);
}

/** With a last newline, so that one side's lack of it is no edit. */
function linesIn(content: Buffer): string {
  const text = decodeText(content);
  return text === '' || text.endsWith('\n') ? text : `${text}\n`;
}

function mergeTexts(file: string, ...texts: [base: string, ours: string, theirs: string]): string | undefined {
  if (texts[0] === texts[1] && texts[2]) return texts[2];
  if (isProse(file)) return mergeProse(...texts);
  const byLine = mergeLines(...texts);
  if (isAgentSettings(file)) return mergeAgentSettings(file, texts, [byLine, mergeProse(...texts)]);
  // Two edits to one long value, such as a tool's description, conflict by entry but may not by line.
  return /\.ya?ml$/i.test(file) ? (mergeYaml(...texts, byLine) ?? byLine) : byLine;
}

function mergeLines(base: string, ours: string, theirs: string): string | undefined {
  const regions = diff3Merge(ours.split('\n'), base.split('\n'), theirs.split('\n'));
  return regions.every((region) => region.ok) ? regions.flatMap((region) => region.ok).join('\n') : undefined;
}
