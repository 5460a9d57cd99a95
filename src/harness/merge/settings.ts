import { isDeepStrictEqual as same } from 'node:util';
import { interleave } from '../../support/formats/interleave.js';
import { editJson } from '../../support/formats/json-edit.js';
import { isRecord } from '../../support/formats/schema.js';
import { type AgentSettings, isJsonFile, settingsIfReadable } from '../external/settings.js';
import { editToml } from './toml-edit.js';

class Conflict extends Error {}

type Versions<T> = readonly [base: T, ours: T, theirs: T];

/**
 * Merges an external agent's JSON or TOML by entry. The first of `drafts`, which are merges of the text, that means the
 * same is preferred, as it also carries edits to comments.
 */
export function mergeAgentSettings(file: string, texts: Versions<string>, drafts: readonly (string | undefined)[]) {
  const [base, ours, theirs] = texts.map((text) => plainSettings(file, text));
  if (!base || !ours || !theirs) return undefined;
  try {
    const merged = mergeMaps([base, ours, theirs], 0);
    const draft = drafts.find((text) => text?.trim() && same(plainSettings(file, text), merged));
    if (draft !== undefined) return draft;
    return (isJsonFile(file) ? editJson : editToml)(texts[1], merged, texts[2]);
  } catch (error) {
    if (error instanceof Conflict) return undefined;
    throw error;
  }
}

function plainSettings(file: string, text: string): AgentSettings | undefined {
  return structuredClone(settingsIfReadable(file, text));
}

function mergeMaps([base, ours, theirs]: Versions<AgentSettings>, depth: number): AgentSettings {
  const entries = interleave(Object.keys(ours), Object.keys(theirs)).map((key) => [
    key,
    mergeValue(key, [base[key], ours[key], theirs[key]], depth),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** `undefined` stands for an entry that is absent. */
function mergeValue(key: string, versions: Versions<unknown>, depth: number): unknown {
  const [base, ours, theirs] = versions;
  if (same(base, theirs) || same(ours, theirs)) return ours;
  if (same(base, ours)) return theirs;
  const isMissing = ours === undefined || theirs === undefined;
  const unlessEmpty = (merged: object) => (isMissing && Object.keys(merged).length === 0 ? undefined : merged);
  const all = <T>(empty: T) => versions.map((value) => value ?? empty) as unknown as Versions<T>;
  // One change often starts the section that the next adds to. An entry within it, such as a server, is all or nothing.
  if (all({}).every(isRecord) && (depth === 0 || !isMissing)) return unlessEmpty(mergeMaps(all({}), depth + 1));
  if (all([]).every(Array.isArray) && key !== 'args') return unlessEmpty(mergeLists(all([])));
  throw new Conflict();
}

type Group = AgentSettings & { hooks: unknown[] };
const isGroup = (item: unknown): item is Group => isRecord(item) && Array.isArray(item.hooks);
/** Hooks are listed in groups under a matcher, and each is an entry of its own. */
const entriesOf = (item: unknown) => (isGroup(item) ? item.hooks.map((hook) => ({ ...item, hooks: [hook] })) : [item]);

function mergeLists([base, ours, theirs]: Versions<unknown[]>): unknown[] {
  const holds = (list: readonly unknown[], entry: unknown) => list.flatMap(entriesOf).some((each) => same(each, entry));
  const isRemoved = (entry: unknown) => holds(base, entry) && !holds(theirs, entry);
  const isAdded = (entry: unknown) => !holds(base, entry) && !holds(ours, entry);
  const keeping = (list: readonly unknown[], isKept: (entry: unknown) => boolean) =>
    list.flatMap((item) => {
      if (!isGroup(item)) return isKept(item) ? [item] : [];
      const hooks = item.hooks.filter((hook) => isKept({ ...item, hooks: [hook] }));
      return hooks.length > 0 ? [{ ...item, hooks }] : [];
    });
  const [kept, added] = [keeping(ours, (entry) => !isRemoved(entry)), keeping(theirs, isAdded)];
  // An entry that one side rewrote looks like a removal and an addition, and must not outlive its removal by the other.
  const isGoneFromBoth = base.flatMap(entriesOf).some((entry) => isRemoved(entry) && !holds(ours, entry));
  if (isGoneFromBoth && (added.length > 0 || keeping(kept, (entry) => !holds(base, entry)).length > 0))
    throw new Conflict();
  // Each addition goes where the other side has it among the entries that both hold.
  const additions = [...added];
  const theirOrder = theirs.flatMap((item) =>
    entriesOf(item).some(isAdded) ? additions.splice(0, 1) : kept.filter((each) => same(each, item)),
  );
  return interleave(kept, theirOrder);
}
