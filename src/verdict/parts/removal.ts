// Whether a part may go: it harms, or its saving is real and its loss is bounded.

import { chanceAbove, mixtureMean } from '../effects/effects.js';
import { sum } from '../intervals.js';
import { scoredCount, type Tally, trialCount } from '../policy.js';
import type { PartsFit } from './fit.js';
import { groupsIn, groupTokens, isRemovable, type PartGroup } from './units.js';

/** A part is removed to save tokens only if its worth in score is under its saving plus this. */
export const LOSS_BOUND = 0.04;
/**
 * The largest chance that a part is worth more than that, or that a critical task needs it. `removed` is for removing the
 * part, and `tried` for leaving it out of a trial of the lean harness, which may settle the doubt.
 */
export const REMOVAL_RISK = { removed: 0.1, tried: 0.25 };
/** All that go for their savings may together be expected to lose this much more than those are worth. */
const EXPECTED_LOSS = 0.02;
/** A part's own tokens are a saving from this many a call, or short rules' `together`, and this share of a trial's. */
const MATERIAL = { tokens: 50, together: 150, share: 0.005 };
/** Stands in where the trials do not say how many tokens a call takes. */
const USUAL_CALL = 20_000;
/** Any other saving must be this sure to be this large. */
const MEASURED = { saving: 0.02, chance: 0.99 };
/** Its tokens are no saving if it is this sure that trials cost this much more without it. */
const COSTS_MORE = { rise: 0.01, chance: 0.9 };
/** The chance of a fall from which a task is said to need a part. */
const NEEDED = 0.5;
/** Errors may hide a loss if trials without a part end in them more often, by this many standard errors. */
const MORE_ERRORS = 2.5;

/** Why a part stays. */
export type ReasonToKeep =
  | 'protected'
  | 'unmeasured'
  | 'errors'
  | 'critical'
  | 'needed'
  | 'no_saving'
  | 'nothing_solved'
  | 'unbounded'
  | 'needed_with_others'
  | 'does_not_load'
  | 'fell_short'
  | 'not_run';

/** The share of a trial's cost that leaving it out saves, or 0 if no saving is real. */
export function savingOfGroup(fit: PartsFit, group: PartGroup): number {
  const isIdle = (unit: PartGroup) => isRemovable(unit) && fit.conclusionOf(unit) === 'no_detectable_effect';
  return savingAmong(fit, group, fit.units.filter(isIdle));
}

/** The same, where these may go too. A short rule's tokens count if, with those under its heading, they add up. */
export function savingAmong(fit: PartsFit, group: PartGroup, going: readonly PartGroup[]): number {
  const call = tokensOfACall(fit);
  const share = groupTokens(group) / call;
  const cost = fit.costWithout([group]);
  const reaches = (tokens: number, least: number) => tokens >= least && tokens / call >= MATERIAL.share;
  const isMaterial = reaches(groupTokens(group), MATERIAL.tokens);
  const isMeasured = cost && 1 - chanceAbove([cost], -MEASURED.saving - (isMaterial ? 0 : share)) >= MEASURED.chance;
  if (isMeasured) return -Math.expm1(cost.mean);
  if (cost && chanceAbove([cost], COSTS_MORE.rise) >= COSTS_MORE.chance) return 0;
  const heading = group.parts[0]?.heading;
  const short = going.filter(
    (each) =>
      heading && each.parts.every((part) => part.heading === heading) && !reaches(groupTokens(each), MATERIAL.tokens),
  );
  return isMaterial || (short.includes(group) && reaches(sum(short.map(groupTokens)), MATERIAL.together)) ? share : 0;
}

/** No fewer than the parts have, as a server may report too few. */
function tokensOfACall({ trials, request }: PartsFit): number {
  const whole = trials.filter(
    ({ changes, status, tokens, calls }) => changes.length === 0 && status !== 'error' && tokens > 0 && calls,
  );
  const call = sum(whole.map(({ tokens }) => tokens)) / sum(whole.map(({ calls = 0 }) => calls)) || USUAL_CALL;
  return Math.max(call, sum(request.parts.map(({ tokensPerCall }) => tokensPerCall)));
}

/** What keeps it in any case. `others` are left out already. */
export function reasonToKeep(
  fit: PartsFit,
  group: PartGroup,
  others: readonly PartGroup[],
  risk: number,
): ReasonToKeep | undefined {
  const record = fit.recordOf(group);
  if (!isRemovable(group)) return 'protected';
  if (!record.isScored && group.pieces.length === 0) return 'unmeasured';
  if (errsMore(record.without.total, record.with.total)) return 'errors';
  // The run of the lean harness is what may first show a critical task passing without it.
  const isUnproven = (task: string) =>
    risk <= REMOVAL_RISK.removed && record.with.hasHadReward(task) && !record.without.hasHadReward(task);
  const mayBeNeeded =
    fit.request.criticalTasks.length > 0 &&
    (fit.request.criticalTasks.some(isUnproven) || fit.effectOfRemoving([group], others).breaksCritical >= risk);
  return mayBeNeeded ? 'critical' : undefined;
}

/** The harmful units that nothing keeps. The others stay in the harness that every removal is judged in. */
export function removableHarmfulUnits(fit: PartsFit): PartGroup[] {
  return fit.harmful.filter((unit) => !reasonToKeep(fit, unit, fit.harmful, REMOVAL_RISK.tried));
}

/** What keeps a part that has no detectable effect, once the harmful ones and some that only save have gone. */
export function reasonToKeepIdle(
  fit: PartsFit,
  group: PartGroup,
  gone: { harmful: readonly PartGroup[]; saving: readonly PartGroup[] },
  risk: number,
): ReasonToKeep | undefined {
  const others = [...gone.harmful, ...gone.saving];
  const isNeeded = (each: PartGroup, beside?: readonly PartGroup[]) =>
    fit.effectOfRemoving([each], beside).fell.some((chance) => chance >= NEEDED);
  const worthOf = (groups: readonly PartGroup[]) =>
    sum(groups.map((each) => savingOfGroup(fit, each))) / fit.request.costPercentPerPoint;
  const isBounded = (beside?: readonly PartGroup[]) =>
    1 - chanceAbove(fit.effectOfRemoving([group], beside).score, -LOSS_BOUND - worthOf([group])) <= risk;
  if (!isRemovable(group)) return 'protected';
  if (groupsIn(group).some((each) => fit.recordOf(each).isScored && isNeeded(each))) return 'needed';
  if (savingOfGroup(fit, group) === 0) return fit.recordOf(group).isScored ? 'no_saving' : 'unmeasured';
  const obstacle = reasonToKeep(fit, group, others, risk);
  if (obstacle) return obstacle;
  // Tasks that always fail have nothing to lose, and would bound the loss of any part.
  if (!fit.trials.some(({ reward }) => reward)) return 'nothing_solved';
  if (!isBounded()) return 'unbounded';
  const all = [...gone.saving, group];
  const loss = -mixtureMean(fit.effectOfRemoving(all, gone.harmful).score);
  return isNeeded(group, others) || !isBounded(others) || loss > EXPECTED_LOSS + worthOf(all)
    ? 'needed_with_others'
    : undefined;
}

function errsMore(own: Tally, other: Tally): boolean {
  const [size, otherSize] = [trialCount(own), trialCount(other)];
  const scored = (scoredCount(own) + scoredCount(other)) / (size + otherSize);
  const error = Math.sqrt(scored * (1 - scored) * (1 / size + 1 / otherSize));
  return own.errors / size - other.errors / otherSize > MORE_ERRORS * error;
}
