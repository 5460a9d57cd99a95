// Which parts are left out as one. A section is one unit until it is split, and then each of its rules is.

import { sum } from '../intervals.js';
import { idsOf, type Lab, type Trial } from '../policy.js';
import type { StudiedPart } from './study.js';

/** Parts that have been left out together, and what they were split into. One with no pieces is a unit. */
export interface Group {
  parts: readonly StudiedPart[];
  pieces: readonly Group[];
}

export const withRules = (part: StudiedPart): StudiedPart[] => [part, ...(part.rules ?? []).flatMap(withRules)];
export const unitsIn = (group: Group): Group[] => (group.pieces.length > 0 ? group.pieces.flatMap(unitsIn) : [group]);
export const groupsIn = (group: Group): Group[] => [group, ...group.pieces.flatMap(groupsIn)];
export const isRemovable = ({ parts }: Pick<Group, 'parts'>) =>
  parts.flatMap(withRules).every((part) => part.isRemovable);
export const tokensOf = ({ parts }: Group) => sum(parts.map(({ tokensPerCall }) => tokensPerCall));
export const idsIn = (groups: readonly Group[]) => groups.flatMap(({ parts }) => idsOf(parts));
export const canSplit = ({ parts }: Group) => parts.flatMap(withRules).filter(({ rules }) => !rules?.length).length > 1;

/** For each trial, all that it left out: the rules of a section too. */
export function absencesIn(parts: readonly StudiedPart[], trials: readonly Trial[]): Set<string>[] {
  const within = new Map(parts.flatMap(withRules).map((part) => [part.id, idsOf(withRules(part))]));
  return trials.map(({ changes }) => new Set(changes.flatMap((id) => within.get(id) ?? [])));
}

/** The trials show what has been split, so nothing else need be stored. `splitting` are split now. */
export function groupsOf(
  parts: readonly StudiedPart[],
  absences: readonly ReadonlySet<string>[],
  splitting: readonly Group[] = [],
): Group[] {
  const grouped = (own: readonly StudiedPart[]): Group => {
    const [ids, all] = [idsOf(own), own.flatMap(withRules)];
    const isMixed = new Set(all.map((part) => part.isRemovable)).size > 1;
    // A rule that can fire may never be exercised, and must not go with the others.
    const hasFiringRule = (own.length > 1 ? all : all.slice(1)).some(({ canFire }) => canFire);
    const isSplit =
      isMixed ||
      hasFiringRule ||
      splitting.some((group) => String(idsIn([group])) === String(ids)) ||
      absences.some((absent) => all.some(({ id }) => absent.has(id)) && !ids.every((id) => absent.has(id)));
    return { parts: own, pieces: isSplit ? piecesOf(own, isMixed).map(grouped) : [] };
  };
  return parts.map((part) => grouped([part]));
}

/** A section with protected rules cannot go whole, so the rules that can are tested together, and so are the others. */
function piecesOf(parts: readonly StudiedPart[], isMixed: boolean): StudiedPart[][] {
  const members = parts.length > 1 ? parts : (parts[0]?.rules ?? []);
  if (!isMixed) return members.map((part) => [part]);
  const [free, kept] = [true, false].map((wanted) =>
    members.filter((part) => withRules(part).every((each) => each.isRemovable === wanted)),
  ) as [StudiedPart[], StudiedPart[]];
  const mixed = members.filter((part) => !free.includes(part) && !kept.includes(part));
  return [free, kept, ...mixed.map((part) => [part])].filter(({ length }) => length > 0);
}

/** Those of these groups that can be left out together, each of them whole. */
export async function loadableAmong(groups: readonly Group[], lab: Pick<Lab, 'compatibleAmong'>): Promise<Group[]> {
  if (groups.length === 0) return [];
  const ids = new Set(await lab.compatibleAmong(idsIn(groups)));
  const whole = groups.filter(({ parts }) => parts.every(({ id }) => ids.has(id)));
  return idsIn(whole).length === ids.size ? whole : loadableAmong(whole, lab);
}
