// Which parts are left out as one. A section is one unit until it is split, and then each of its rules is.

import { sum } from '../intervals.js';
import { idsOf, type Lab, type Trial } from '../policy.js';
import type { PartToMeasure } from './types.js';

/** Parts that have been left out together, and what they were split into. One with no pieces is a unit. */
export interface PartGroup {
  parts: readonly PartToMeasure[];
  pieces: readonly PartGroup[];
}

export function partAndItsRules<Part extends { rules?: readonly Part[] }>(part: Part): Part[] {
  return [part, ...(part.rules ?? []).flatMap((rule) => partAndItsRules(rule))];
}

export const unitsIn = (group: PartGroup): PartGroup[] =>
  group.pieces.length > 0 ? group.pieces.flatMap(unitsIn) : [group];
export const groupsIn = (group: PartGroup): PartGroup[] => [group, ...group.pieces.flatMap(groupsIn)];
export const isRemovable = ({ parts }: Pick<PartGroup, 'parts'>) =>
  parts.flatMap(partAndItsRules).every((part) => part.isRemovable);
export const groupTokens = ({ parts }: PartGroup) => sum(parts.map(({ tokensPerCall }) => tokensPerCall));
export const partIdsIn = (groups: readonly PartGroup[]) => groups.flatMap(({ parts }) => idsOf(parts));
export const canSplit = ({ parts }: PartGroup) =>
  parts.flatMap(partAndItsRules).filter(({ rules }) => !rules?.length).length > 1;

/** For each trial, all that it left out: the rules of a section too. */
export function leftOutByTrial(parts: readonly PartToMeasure[], trials: readonly Trial[]): Set<string>[] {
  const within = new Map(parts.flatMap(partAndItsRules).map((part) => [part.id, idsOf(partAndItsRules(part))]));
  return trials.map(({ changes }) => new Set(changes.flatMap((id) => within.get(id) ?? [])));
}

/** The trials show what has been split, so nothing else need be stored. `splitting` are split now. */
export function buildGroups(
  parts: readonly PartToMeasure[],
  absences: readonly ReadonlySet<string>[],
  splitting: readonly PartGroup[] = [],
): PartGroup[] {
  const grouped = (own: readonly PartToMeasure[]): PartGroup => {
    const [ids, all] = [idsOf(own), own.flatMap(partAndItsRules)];
    const isMixed = new Set(all.map((part) => part.isRemovable)).size > 1;
    // A rule that can fire may never be exercised, and must not go with the others.
    const hasFiringRule = (own.length > 1 ? all : all.slice(1)).some(({ canFire }) => canFire);
    const isSplit =
      isMixed ||
      hasFiringRule ||
      splitting.some((group) => String(partIdsIn([group])) === String(ids)) ||
      absences.some((absent) => all.some(({ id }) => absent.has(id)) && !ids.every((id) => absent.has(id)));
    return { parts: own, pieces: isSplit ? piecesOf(own, isMixed).map(grouped) : [] };
  };
  return parts.map((part) => grouped([part]));
}

/** A section with protected rules cannot go whole, so the rules that can are tested together, and so are the others. */
function piecesOf(parts: readonly PartToMeasure[], isMixed: boolean): PartToMeasure[][] {
  const members = parts.length > 1 ? parts : (parts[0]?.rules ?? []);
  if (!isMixed) return members.map((part) => [part]);
  const [free, kept] = [true, false].map((wanted) =>
    members.filter((part) => partAndItsRules(part).every((each) => each.isRemovable === wanted)),
  ) as [PartToMeasure[], PartToMeasure[]];
  const mixed = members.filter((part) => !free.includes(part) && !kept.includes(part));
  return [free, kept, ...mixed.map((part) => [part])].filter(({ length }) => length > 0);
}

/** Those of these groups that can be left out together, each of them whole. */
export async function loadableAmong(
  groups: readonly PartGroup[],
  lab: Pick<Lab, 'compatibleAmong'>,
): Promise<PartGroup[]> {
  if (groups.length === 0) return [];
  const ids = new Set(await lab.compatibleAmong(partIdsIn(groups)));
  const whole = groups.filter(({ parts }) => parts.every(({ id }) => ids.has(id)));
  return partIdsIn(whole).length === ids.size ? whole : loadableAmong(whole, lab);
}
