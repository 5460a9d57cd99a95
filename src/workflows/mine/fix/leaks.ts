import { posix } from 'node:path';
import { isProjectFile } from '../../../agent/checkout/placement.js';
import { rulesImportsIn } from '../../../harness/external/mentions.js';
import { Rejection } from '../rejection.js';
import { type CommitFiles, textInTree } from '../repository/commit-files.js';
import { isBuildOutput, isRules } from '../repository/path-kinds.js';
import type { Fix } from './fix.js';
import { namesIn } from './source-text.js';

/** A commit's hash, or a pull request's number or address, by which a fix could be looked up or recalled. */
export const REFERENCE =
  /\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,40}\b|(?<![\w&])(?:[\w.-]+\/[\w.-]+)?#\d+\b|\b(?:GH-|(?:PR|pull request|issue) ?)\d+\b|https?:\/\/\S+\/(?:pull|issues|commit|merge_requests)\/[^\s)]+/gi;

const squeezed = (text: string) => text.replace(/\s+/g, '');

/** The lines of the fix that a text quotes. What the tests show as well, such as an example call, tells nothing. */
export function quotedLines(text: string, { addedLines, needed }: Fix, testText: string): string[] {
  const [said, shown] = [squeezed(text), squeezed(testText)];
  const isOnlyNeeded = (line: string) => !/\w/.test(needed.reduce((rest, each) => rest.replaceAll(each, ''), line));
  return addedLines.filter(
    (line) => said.includes(squeezed(line)) && !shown.includes(squeezed(line)) && !isOnlyNeeded(line),
  );
}

/** Something that only looks like a reference, such as a colour, may be what the tests are about. */
export function referencesIn(text: string, commit: string, message: string, testText: string): string[] {
  const found = (text.match(REFERENCE) ?? []).filter((each) => message.includes(each) || !testText.includes(each));
  return text.includes(commit.slice(0, 7)) ? [...found, commit.slice(0, 7)] : found;
}

export function holdsFix(text: string, { addedLines }: Fix): boolean {
  const held = squeezed(text);
  return addedLines.length > 0 && addedLines.every((line) => held.includes(squeezed(line)));
}

/** Committed build output, or a vendored copy, may already have the fixed code. */
export function refuseCopyInCheckout(checkout: CommitFiles, fix: Fix): void {
  const names = fix.paths.map((path) => posix.parse(path).name);
  const copy = [...checkout.keys()].find(
    (path) =>
      !fix.paths.includes(path) &&
      (isBuildOutput(path) || /\.(patch|diff|orig)$/.test(path) || names.includes(posix.parse(path).name)) &&
      holdsFix(textInTree(checkout, path), fix),
  );
  if (copy) throw new Rejection('fix_is_visible', copy);
}

/** Today's rules are given to the agent on yesterday's task, and may have been written with its fix in mind. */
export function refuseFixInRules(head: CommitFiles, fix: Fix): void {
  const rules = new Set([...head.keys()].filter(isRules));
  for (const path of rules) {
    const text = textInTree(head, path);
    for (const imported of rulesImportsIn(path, text)) if (!isProjectFile(imported)) rules.add(imported);
    const names = namesIn(text);
    // An imported guide may document every public name, and the instruction gives those anyway.
    const telling = fix.newCompoundNames.filter((name) => isRules(path) || !fix.needed.includes(name));
    const found =
      telling.find((name) => names.has(name)) ??
      fix.distinctLines.find((line) => text.includes(line)) ??
      (holdsFix(text, fix) ? fix.addedLines[0] : undefined);
    if (found) throw new Rejection('harness_describes_fix', `${path} has ${found}`);
  }
}
