// What more trials could still change: which units are unsettled, and which sections are worth splitting.

import { chanceAbove } from '../effects/effects.js';
import { tasksWithOnlyRecentErrors } from '../measured/batch.js';
import { scoredCount } from '../policy.js';
import type { PartsFit } from './fit.js';
import { LOSS_BOUND, removableHarmfulUnits } from './removal.js';
import { canSplit, type PartGroup } from './units.js';

/** The chance of an effect from which more trials would not undo it, and from which a section is split. */
const SURE = { settled: 0.998, split: 0.985, onATask: 0.96, needed: 0.98 };
/** A unit is known to be idle once it is this unlikely to move the score by this much, or by this much of a task. */
const IDLE = { score: 0.02, task: 0.4, chance: 0.05 };
/** The model is not trusted to end the measuring on fewer trials: of each task, and for each unit. */
const LEAST_TRIALS = { task: 6, unit: 4 };
/** A unit is given up if this many trials without it all ended in errors. */
const MAX_ERRORS = 8;
/** A section is split only if this many trials are left for each of its rules, and this many in all. */
const TO_SPLIT = { rule: 1, least: 8 };

function certaintyOf(fit: PartsFit, unit: PartGroup): number {
  const chance = fit.recordOf(unit).isScored ? chanceAbove(fit.effectOfRemoving([unit]).score, 0) : 0.5;
  return Math.max(chance, 1 - chance);
}

export const hasSureEffect = (fit: PartsFit, unit: PartGroup) => certaintyOf(fit, unit) >= SURE.settled;

export function hasOnlyErrorsWhenLeftOut(fit: PartsFit, unit: PartGroup): boolean {
  const { total } = fit.recordOf(unit).without;
  return scoredCount(total) === 0 && total.errors >= MAX_ERRORS;
}

/** `stuck` are the units that the harness does not load without. */
export function unsettledUnits(fit: PartsFit, stuck: readonly PartGroup[]): PartGroup[] {
  const givenUp = tasksWithOnlyRecentErrors(fit.trials);
  const tasks = fit.request.tasks.filter((task) => !givenUp.has(task));
  const open = fit.units.filter((unit) => !stuck.includes(unit) && !hasOnlyErrorsWhenLeftOut(fit, unit));
  if (fit.trials.length < LEAST_TRIALS.task * tasks.length + LEAST_TRIALS.unit * open.length) return open;
  const going = removableHarmfulUnits(fit);
  return open.filter((unit) => {
    if (hasSureEffect(fit, unit)) return false;
    const record = fit.recordOf(unit);
    if (tasks.some((task) => [record.with, record.without].some((side) => !side.tasks.includes(task)))) return true;
    if (record.fired?.trials === 0) return false;
    const { score, fell } = fit.effectOfRemoving([unit]);
    // One that a task needs stays, however its effects add up.
    if (fell.some((chance) => chance >= SURE.needed)) return false;
    if (1 - chanceAbove(fit.effectOfRemoving([unit], going).score, -LOSS_BOUND) > IDLE.chance) return true;
    const least = Math.max(IDLE.score, IDLE.task / fit.request.tasks.length);
    return chanceAbove(score, least) + 1 - chanceAbove(score, -least) > IDLE.chance;
  });
}

/** A section that helps some tasks and harms others may have no effect in all. */
export function unitsToSplit(fit: PartsFit, room: number): PartGroup[] {
  return fit.units.filter((unit) => {
    if (!canSplit(unit) || !fit.recordOf(unit).isScored) return false;
    const rules = unit.parts.length > 1 ? unit.parts : (unit.parts[0]?.rules ?? []);
    if (room < Math.max(TO_SPLIT.least, TO_SPLIT.rule * rules.length)) return false;
    const { rose, fell } = fit.effectOfRemoving([unit]);
    return certaintyOf(fit, unit) >= SURE.split || [...rose, ...fell].some((chance) => chance >= SURE.onATask);
  });
}
