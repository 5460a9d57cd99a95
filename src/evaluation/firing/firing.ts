// Whether a change acted in a trial. One that never did is reverted, so every doubt gives `undefined`.

import { isDeepStrictEqual } from 'node:util';
import type { Layout, Outline } from '../../harness/layout.js';
import { changedPaths, harnessId, type Snapshot, textOf } from '../../harness/snapshot.js';
import type { ChangeSeries } from '../../harness/subset.js';
import { inputFaultOf } from '../../support/errors.js';
import type { Trajectory } from '../../trace/atif.js';
import { Evidence, type Sign } from './evidence.js';
import { externalParts } from './external-parts.js';
import { ownParts } from './own-parts.js';
import type { Part, Parts } from './parts.js';
import { phrasesOf } from './phrases.js';

export interface Trigger {
  /** What had to happen, such as "the skill `migrations` is read". */
  description: string;
  /** Any one of them shows that the change acted. */
  signs: Sign[];
}

const CANNOT_TELL: Sign = () => undefined;

/** By id, for the changes whose firing shows in traces. */
export async function triggersOf(layout: Layout, { base, changes }: ChangeSeries): Promise<Map<string, Trigger>> {
  const outlines = new Map<string, Promise<Outline>>();
  const outlineOf = async (files: Snapshot) => {
    const id = harnessId(files);
    const loading = outlines.get(id) ?? layout.load(files);
    outlines.set(id, loading);
    // A change made by hand may load only with a later one.
    return (await inputFaultOf(loading)) === undefined ? loading : undefined;
  };
  const triggers = new Map<string, Trigger>();
  for (const [index, { id, files, before = changes[index - 1]?.files ?? base }] of changes.entries()) {
    const [old, now] = [await outlineOf(before), await outlineOf(files)];
    const trigger = old && now && triggerOf(old, now);
    if (trigger) triggers.set(id, trigger);
  }
  return triggers;
}

/** Nothing, if traces cannot tell whether this change acted. */
export function triggerOf(before: Outline, after: Outline): Trigger | undefined {
  const [old, now] = [partsOf(before), partsOf(after)];
  if (!old || !now || !keepsWhatAlwaysActs(old, now)) return undefined;
  if ([...before.roles.keys()].some((file) => !after.roles.has(file))) return undefined;

  const newlyUsed = [...after.roles.keys()].filter((file) => !before.roles.has(file));
  const edited = [...new Set([...changedPaths(before.files, after.files), ...newlyUsed])];
  const earlier = new Map(old.parts.map((part) => [part.id, part]));
  const changed = now.parts.filter(
    ({ id, files, settings }) =>
      !earlier.has(id) ||
      !isDeepStrictEqual(earlier.get(id)?.settings, settings) ||
      files.some((file) => edited.includes(file)),
  );
  if (changed.length === 0) return undefined;

  const isOfPart = (file: string) => !now.rules.includes(file) && changed.some(({ files }) => files.includes(file));
  const others = edited.filter(
    (file) => !isOfPart(file) && ![...before.registrations, ...after.registrations].includes(file),
  );
  const onlyPoints = (file: string) =>
    now.rules.includes(file) &&
    addsOnlyPointers(before.roles.has(file) ? textOf(before.files, file) : '', textOf(after.files, file), changed);
  if (!others.every(onlyPoints)) return undefined;

  // A pointer may be followed without the part that it names, and an edit may be what keeps a part from acting.
  const mayActUnseen = others.length > 0 || changed.some(({ id, decidesToAct }) => decidesToAct && earlier.has(id));
  return {
    description: [...new Set(changed.map(({ description }) => description))].join(' or '),
    signs: [...changed.flatMap((part) => signsOf(part, after)), ...(mayActUnseen ? [CANNOT_TELL] : [])],
  };
}

/** Nothing, if this trace cannot tell. */
export function hasFired({ signs }: Trigger, trajectory: Trajectory): boolean | undefined {
  const evidence = new Evidence(trajectory);
  const answers = signs.map((sign) => sign(evidence));
  if (answers.includes(true)) return true;
  return answers.includes(undefined) || !evidence.isComplete ? undefined : false;
}

function partsOf(outline: Outline): Parts | undefined {
  return outline.spec ? externalParts(outline, outline.spec) : ownParts(outline);
}

/** No setting differs, and each old part is still there, in its order, and offered as it was. */
function keepsWhatAlwaysActs(old: Parts, now: Parts): boolean {
  const ids = new Set(old.parts.map(({ id }) => id));
  const offers = ({ parts }: Parts) => parts.filter(({ id }) => ids.has(id)).map(({ id, offer }) => [id, offer]);
  return isDeepStrictEqual([old.settings, offers(old)], [now.settings, offers(now)]);
}

/** Every old line stays, and each new one is a heading or names one of the parts. */
function addsOnlyPointers(before = '', after = '', parts: readonly Part[]): boolean {
  const linesOf = (text: string) => text.split('\n').filter((line) => line.trim());
  const wordsOf = (text: string) => ` ${text.match(/[\p{L}\p{N}_-]+/gu)?.join(' ')} `;
  const remaining = linesOf(before);
  for (const line of linesOf(after)) {
    if (line === remaining[0]) remaining.shift();
    else if (!line.startsWith('#') && !parts.some(({ name }) => wordsOf(line).includes(wordsOf(name)))) return false;
  }
  return remaining.length === 0;
}

function signsOf({ sign, text, files }: Part, harness: Outline): Sign[] {
  if (text === undefined) return [sign];
  const phrases = phrasesOf(
    text,
    [...harness.files.keys()].flatMap((file) => (files.includes(file) ? [] : (textOf(harness.files, file) ?? []))),
  );
  return [sign, phrases.length > 0 ? (evidence) => evidence.shows(phrases) : CANNOT_TELL];
}
