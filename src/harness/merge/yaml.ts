import { isMap, isNode, isPair, isSeq, parseDocument, type YAMLMap, type YAMLSeq } from 'yaml';
import { interleave } from '../../support/formats/interleave.js';
import { editYaml, meansTheSame, isSameNode as same, yamlEntries } from '../../support/formats/yaml-edit.js';

class Conflict extends Error {}

/**
 * Merges by entry: maps by key, and lists by each item's name. Comments travel with their entries. `byLine`, a merge
 * of the text, is preferred if it means the same, as it also carries edits to comments.
 */
export function mergeYaml(base: string, ours: string, theirs: string, byLine?: string): string | undefined {
  const [baseDoc, ourDoc, theirDoc] = [parseDocument(base), parseDocument(ours), parseDocument(theirs)];
  if ([baseDoc, ourDoc, theirDoc].some((document) => document.errors.length > 0)) return undefined;
  try {
    ourDoc.contents = mergeValue(baseDoc.contents, ourDoc.contents, theirDoc.contents) as typeof ourDoc.contents;
    const merged = byLine !== undefined && meansTheSame(byLine, ourDoc) ? byLine : editYaml(ours, ourDoc, theirs);
    parseDocument(merged ?? '').toJS();
    return merged;
  } catch {
    // Besides a conflict: an alias whose anchor the other side removed.
    return undefined;
  }
}

/** `undefined` stands for an entry that is absent. */
function mergeValue(base: unknown, ours: unknown, theirs: unknown): unknown {
  if (same(base, theirs) || same(ours, theirs)) return ours;
  if (same(base, ours)) return theirs;
  if (isPair(ours) && isPair(theirs)) {
    ours.value = mergeValue(isPair(base) ? base.value : undefined, ours.value, theirs.value);
    return ours;
  }
  // One change often starts the list that the next adds to, so a missing list is an empty one.
  if (isPair(base) && isPair(theirs) && isSeq(theirs.value)) {
    theirs.value = mergeValue(base.value, undefined, theirs.value);
    return theirs;
  }
  if (isPair(base) && isPair(ours) && isSeq(ours.value)) {
    ours.value = withItems(ours.value, mergeEntries(base.value, ours.value, undefined));
    return ours;
  }
  if (isMap(ours) && isMap(theirs)) return withItems(ours, mergeEntries(base, ours, theirs));
  if (isSeq(theirs) && (isSeq(ours) || isEmpty(ours))) {
    return withItems(isSeq(ours) && ours.items.length > 0 ? ours : theirs, mergeEntries(base, ours, theirs));
  }
  throw new Conflict();
}

function mergeEntries(base: unknown, ours: unknown, theirs: unknown): unknown[] {
  const [was, own, other] = [yamlEntries(base), yamlEntries(ours), yamlEntries(theirs)];
  const shared = (entries: Map<string, unknown>) => [...entries.keys()].filter((key) => was.has(key) && other.has(key));
  const [leading, following] = same(shared(was), shared(other)) ? [own, other] : [other, own];
  return interleave([...leading.keys()], [...following.keys()])
    .map((key) => mergeValue(was.get(key), own.get(key), other.get(key)))
    .filter((entry) => entry !== undefined);
}

function withItems(collection: YAMLMap | YAMLSeq, items: unknown[]): unknown {
  collection.items = items;
  return collection;
}

function isEmpty(value: unknown): boolean {
  return value === undefined || value === null || (isNode(value) && value.toJSON() === null);
}
