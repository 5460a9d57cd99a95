// A correction changes or removes lines that the user's harness came with. Some lines may never be corrected.

import { isProjectFile } from '../../agent/checkout/placement.js';
import { ToolError } from '../../agent/tools/tools.js';
import { frontMatterByLine } from '../../harness/external/fixed-settings.js';
import { isSettingsFile, settingsIfReadable } from '../../harness/external/settings.js';
import type { HarnessOutline, Layout } from '../../harness/harness.js';
import { readHarness } from '../../harness/load/load.js';
import { isProseFile, isProtectedFile } from '../../harness/protect/protect.js';
import { fileText, readSnapshot, type Snapshot, sameContent } from '../../harness/snapshot.js';
import { assetPath, renderPrompt } from '../../support/assets.js';
import { oneLine } from '../../support/text/text.js';
import { isInUse, loosenedPermissions, lostGuards } from './permissions.js';
import { comparableLine, lostProtectedText, withoutHtmlComments } from './protected-text.js';

const QUOTED_CHARS = 200;
const TELL_THE_USER = 'If it does harm, say so in complete_task, and the user will decide.';

/** What the harness was when the run began. */
export interface SeedHarness {
  harness: HarnessOutline;
  /** The seed that ahe ships. Its lines are not the user's, and its rules may only be added to. */
  shipped: Pick<HarnessOutline, 'files' | 'rules'>;
  protect: readonly string[];
}

export async function shippedSeed(): Promise<SeedHarness['shipped']> {
  return readHarness(await readSnapshot(assetPath('workspace')));
}

export interface CorrectedLine {
  file: string;
  text: string;
}

/** For the Evolve Agent. */
export function describeCorrecting({ harness, shipped, protect }: SeedHarness): string {
  const isOwn = [...harness.files].some(([file, content]) => !sameContent(content, shipped.files.get(file)));
  const hasShipped = shippedRulesIn(harness, shipped).length > 0;
  const entries = protect.map((entry) => JSON.stringify(entry)).join(', ');
  return [
    ...(isOwn ? [renderPrompt('evolver/correcting', { protect: entries ? `, which is ${entries}` : '' })] : []),
    ...(hasShipped ? [renderPrompt('evolver/adding-only')] : []),
  ].join('\n\n');
}

/** Refuses an edit that takes away from what no correction may touch. */
export function refuseLoosening(seed: SeedHarness, before: HarnessOutline, after: HarnessOutline): void {
  // An earlier release may have let such an edit through, and it is not held against this one.
  const excused = faultsOf(seed, before);
  const fault = faultsOf(seed, after).find((each) => !excused.includes(each));
  if (fault) throw new ToolError(fault);
}

function faultsOf(seed: SeedHarness, harness: HarnessOutline): string[] {
  const loosened = loosenedPermissions(seed.harness, harness);
  return [
    ...subtractLines(shippedRulesIn(seed.harness, seed.shipped), shippedRulesIn(harness, seed.shipped)).map(
      (line) => `The rules of ahe's seed may be added to, but not deleted or reworded. Put back: ${line}`,
    ),
    ...[...seed.harness.files.keys()].flatMap((file) => protectionFaults(seed, harness, file)),
    ...loosened.map((what) => `These edits loosen the user's permissions: ${what}. Undo that. ${TELL_THE_USER}`),
  ];
}

function shippedRulesIn({ rules }: HarnessOutline, shipped: SeedHarness['shipped']): string[] {
  const text = oneLine(rules);
  return shipped.rules.split('\n').filter((line) => line.trim() && text.includes(oneLine(line)));
}

function protectionFaults({ harness: seed, protect }: SeedHarness, after: HarnessOutline, file: string): string[] {
  const isSame = sameContent(seed.files.get(file), after.files.get(file));
  if (!isInUse(seed, file) || (isSame && isLoadedAlike(seed, after, file))) return [];
  // One added line can switch off a whole script.
  if (isProtectedFile(file, protect) && !isProseFile(file) && !seed.registrations.includes(file))
    return [`The user protects ${file}, so it must stay as it is, and stay in use. Undo that. ${TELL_THE_USER}`];

  return textLost(seed, after, file, protect).flatMap(({ text, kind }) => {
    if (kind === 'prohibition') return [];
    const why = kind === 'protect' ? 'The user protects this line' : 'This line is a safeguard';
    return `${why}, so it must stay in ${file}, word for word and in force, with no exception beside it. ${TELL_THE_USER} Put back: ${oneLine(text, QUOTED_CHARS)}`;
  });
}

/** All of it, from a file that is no longer loaded as it was. */
function textLost(before: HarnessOutline, after: HarnessOutline, file: string, protect: readonly string[]) {
  const [was = '', is = ''] = [before, after].map(({ files }) => fileText(files, file));
  const isNarrowed = frontMatterByLine(file, was).paths !== frontMatterByLine(file, is).paths;
  return lostProtectedText(file, was, isLoadedAlike(before, after, file) && !isNarrowed ? is : '', protect);
}

const isLoadedAlike = (before: HarnessOutline, after: HarnessOutline, file: string) =>
  before.roles.get(file) === after.roles.get(file) && isInUse(after, file);

/** The user's lines that `before` has and `after` does not, or has only in a file that is no longer used. */
export function correctedLines(
  { harness: seed, shipped }: SeedHarness,
  before: HarnessOutline,
  after: HarnessOutline,
): CorrectedLine[] {
  return [...seed.files.keys()].sort().flatMap((file) => {
    const linesIn = (harness: HarnessOutline) => (isInUse(harness, file) ? linesOf(harness.files, file) : []);
    const own = subtractLines(linesIn(seed), linesOf(shipped.files, file));
    const lost = subtractLines(linesIn(before), linesIn(after));
    return subtractLines(lost, subtractLines(lost, own)).map((text) => ({ file, text }));
  });
}

/** Settings count by their values, so that a change of layout corrects nothing. */
function linesOf(files: Snapshot, file: string): string[] {
  const text = fileText(files, file) ?? '';
  const valuesOf = (value: unknown): string[] =>
    typeof value === 'object' && value ? Object.values(value).flatMap(valuesOf) : [String(value)];
  const settings = isSettingsFile(file) ? settingsIfReadable(file, text) : undefined;
  const texts = settings ? valuesOf(settings) : [withoutHtmlComments(file, text)];
  return texts.flatMap((each) => each.split('\n')).flatMap((line) => comparableLine(line) || []);
}

/** A line that is there twice is taken out once. */
function subtractLines(lines: readonly string[], taken: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const line of taken) left.set(line, (left.get(line) ?? 0) + 1);
  return lines.filter((line) => {
    const count = left.get(line) ?? 0;
    left.set(line, count - 1);
    return count <= 0;
  });
}

/** The harness only imports or runs these, and people use them too. */
export function refuseCutProjectFiles(
  layout: Layout,
  after: HarnessOutline,
  seed: SeedHarness,
  changed: readonly string[],
): void {
  for (const file of layout.spec ? changed : []) {
    if (!seed.harness.files.has(file) || layout.admits(file)) continue;
    const lost = subtractLines(linesOf(seed.harness.files, file), linesOf(after.files, file));
    if (after.files.has(file) && !(isProjectFile(file) && lost.length > 0)) continue;
    throw new ToolError(
      `${file} belongs to the project, and not just to its harness. Undo that, and remove what imports or runs it instead.`,
    );
  }
}

/** A rule against something looks idle for as long as no task tempts the agent, so only a failure speaks against it. */
export function refuseDroppedProhibitions(
  { harness: seed }: SeedHarness,
  before: HarnessOutline,
  after: HarnessOutline,
): void {
  const excused = prohibitionsLost(seed, before);
  const dropped = prohibitionsLost(seed, after).find((each) => !excused.includes(each));
  if (!dropped) return;
  throw new ToolError(
    `A rule against something is never removed to save tokens, as it looks idle until the day that it is needed. Put back ${dropped}`,
  );
}

function prohibitionsLost(seed: HarnessOutline, harness: HarnessOutline): string[] {
  // Nearly every skill says "don't" somewhere, which means nothing once the whole skill is gone.
  const isGoneWhole = (file: string) =>
    ['skills', 'sub_agents'].includes(seed.roles.get(file) ?? '') && !isInUse(harness, file);
  const files = [...seed.files.keys()].filter((file) => isInUse(seed, file) && !isGoneWhole(file));
  return [
    ...files.flatMap((file) =>
      textLost(seed, harness, file, []).map(({ text }) => `in ${file}: ${oneLine(text, QUOTED_CHARS)}`),
    ),
    ...lostGuards(seed, harness).map(({ name }) => `${name}, which can stop a call.`),
  ];
}
