import { diffArrays } from 'diff';
import { type ComparableStep, type ComparableTrace, callsOfStep } from './comparable.js';

/** Bounds the time that two very long traces can take. Past it, a rule matches nothing. */
const MAX_EDITS = 1000;

/** A step of each trial, or of only one. */
export type AlignedRow = [ComparableStep | undefined, ComparableStep | undefined];

/** What two steps may have in common, the surest first. Each rule matches only between the matches of those before. */
const MATCH_RULES: ((step: ComparableStep) => readonly string[])[] = [
  (step) => callsOfStep(step, 'act').map(({ key }) => key),
  (step) => (step.role === 'middleware' ? step.middlewareActs : callsOfStep(step, 'look')).map(({ key }) => key),
  ({ calls }) => calls.flatMap(({ action }) => action.writes),
  ({ role, calls }) => (role === 'calls' ? calls.map(({ kind }) => kind) : [role]),
  ({ role }) => [role],
];

/** Every step of both trials, in order, with the steps that correspond in one row. */
export function alignSteps(a: ComparableTrace, b: ComparableTrace, rules = MATCH_RULES): AlignedRow[] {
  const [keysOf, ...looser] = rules;
  if (!keysOf || a.length === 0 || b.length === 0)
    return [...a.map((step): AlignedRow => [step, undefined]), ...b.map((step): AlignedRow => [undefined, step])];
  const rows: AlignedRow[][] = [];
  let [fromA, fromB] = [0, 0];
  for (const [atA, atB] of matches(a.map(keysOf), b.map(keysOf))) {
    rows.push(alignSteps(a.slice(fromA, atA), b.slice(fromB, atB), looser), [[a[atA], b[atB]]]);
    [fromA, fromB] = [atA + 1, atB + 1];
  }
  return [...rows.flat(), ...alignSteps(a.slice(fromA), b.slice(fromB), looser)];
}

type Keys = readonly (readonly string[])[];

/** The places of the most items that share a key, in order. */
function matches(a: Keys, b: Keys): [number, number][] {
  const [ours, theirs] = [candidates(a, b), candidates(b, a)];
  const changes = diffArrays(ours, theirs, {
    comparator: (one, other) => one.keys.some((key) => other.keys.includes(key)),
    maxEditLength: MAX_EDITS,
  });
  const [left, right] = [ours.values(), theirs.values()];
  return (changes ?? []).flatMap(({ value, added, removed }) =>
    value.flatMap((): [number, number][] => {
      const [one, other] = [added ? undefined : left.next().value, removed ? undefined : right.next().value];
      return one && other ? [[one.at, other.at]] : [];
    }),
  );
}

/** Leaving out what can match nothing keeps the search short for two traces with little in common. */
function candidates(own: Keys, other: Keys) {
  const known = new Set(other.flat());
  return own.map((keys, at) => ({ keys, at })).filter(({ keys }) => keys.some((key) => known.has(key)));
}
