// Plans a batch: the tasks that would tell the most, and mixtures in which no unit goes with another or with a task.

import { type Random, seededRandom, shuffled } from '../effects/random.js';
import { sum } from '../intervals.js';
import { allocateTrials, tasksWithOnlyRecentErrors } from '../measured/batch.js';
import type { Lab, Order } from '../policy.js';
import { BalancedDesign } from './balance.js';
import type { PartsFit } from './fit.js';
import { removableHarmfulUnits } from './removal.js';
import { loadableAmong, type PartGroup, partIdsIn } from './units.js';
import { hasOnlyErrorsWhenLeftOut, hasSureEffect } from './unsettled.js';

/** A batch has this many mixtures, or one for each unit if that is more. Each is a harness to build. */
const MIXTURES = 32;
/** The share of mixtures that leave a unit out. Half tells the most, but a failure that one causes hides the others. */
const LEFT_OUT = { usual: 0.5, first: 0.3, least: 0.2, needed: 0.06 };
/** Among more units than this, the first batch leaves fewer out, in case several are essential. */
const FEW_UNITS = 4;
/** Fewer units are left out at once where a mixture would otherwise be expected to break more than this share of tasks. */
const MAX_BROKEN = 0.45;
/** What a trial is worth beside its task's noise: on any task, a critical one, and one that a unit may have moved. */
const WORTH = { any: 0.0005, critical: 0.04, variance: 0.03 };
/** How much the noisiest tasks are favoured. More would find a shift of all tasks sooner, and rest on very few of them. */
const AIM = 3;
/** A unit that is expected to fix or to break this many tasks hides what the others do to them. */
const MOVES_A_TASK = 0.9;
/** Each of a few tasks is much of the score. Up to this many share their first trials evenly, and this share of the rest. */
const EVEN = { tasks: 12, trials: 5, share: 0.35 };
const LEAST_NOISE = 0.02;

export async function planPartsBatch(
  fit: PartsFit,
  { unsettled, stuck }: { unsettled: readonly PartGroup[]; stuck: readonly PartGroup[] },
  lab: Pick<Lab, 'compatibleAmong'>,
  size: number,
): Promise<Order[]> {
  const random = seededRandom(fit.trials.length);
  const shares = sharesOf(fit, stuck);
  // A unit that is nearly always in, or out, is counted as always so.
  const noises = fit.noiseAmong(
    shares.map((share) => (Math.min(share, 1 - share) < LEFT_OUT.least ? Math.round(share) : share)),
  );
  const tasks = tasksFor(fit, { unsettled, noises }, size, random);
  const length = Math.min(tasks.length, Math.max(MIXTURES, fit.units.length));
  // A task's trials are next to each other, so they go to different mixtures.
  const rows = Array.from({ length }, (_, row) => tasks.filter((_, at) => at % length === row));
  const past = fit.trials.flatMap(({ task, reward }, at) =>
    reward === undefined ? [] : { task: fit.request.tasks.indexOf(task), leftOut: fit.leftOut[at] ?? [] },
  );
  const weights = noises.map((noise) => noise + LEAST_NOISE);
  const columns = new BalancedDesign({ rows, weights, past, shares }, random).columns();
  const orders: Order[] = [];
  for (const [row, own] of rows.entries()) {
    const wanted = fit.units.filter((_, unit) => columns[unit]?.[row]);
    const changes = partIdsIn(await loadableAmong(wanted, lab));
    orders.push(...own.map((task) => ({ changes, task: fit.request.tasks[task] ?? '' })));
  }
  return orders;
}

function sharesOf(fit: PartsFit, stuck: readonly PartGroup[]): number[] {
  const passing = Math.max(1, sum(fit.ratesWithout(fit.harmful).map(({ rate }) => rate)));
  const going = removableHarmfulUnits(fit);
  const unitShares = fit.units.map((unit) => {
    const { rose, fell } = fit.effectOfRemoving([unit]);
    const [fixed, broken] = [sum([...rose]), sum([...fell])];
    if (stuck.includes(unit) || hasOnlyErrorsWhenLeftOut(fit, unit)) return { share: 0, broken };
    if (!hasSureEffect(fit, unit) || Math.max(fixed, broken) < MOVES_A_TASK) return { broken };
    // A part that harms and may have to stay is part of the harness that the others are judged in.
    if (fixed > broken && (broken >= MOVES_A_TASK || !going.includes(unit))) return { share: LEFT_OUT.usual, broken };
    // It may yet turn out to do the opposite on other tasks, so it is never left in or out for good.
    return { share: broken > fixed ? LEFT_OUT.needed : 1 - LEFT_OUT.needed, broken };
  });
  const breaking = sum(unitShares.map(({ share, broken }) => (share === undefined ? broken / passing : 0)));
  const isFirst = fit.units.length > FEW_UNITS && fit.leftOut.every(({ length }) => length === 0);
  const usual = isFirst ? LEFT_OUT.first : Math.min(LEFT_OUT.usual, Math.max(LEFT_OUT.least, MAX_BROKEN / breaking));
  return unitShares.map(({ share = usual }) => share);
}

/** Indexes of tasks, one for each trial. */
function tasksFor(
  fit: PartsFit,
  { unsettled, noises }: { unsettled: readonly PartGroup[]; noises: readonly number[] },
  size: number,
  random: Random,
): number[] {
  const { tasks, criticalTasks } = fit.request;
  const givenUp = tasksWithOnlyRecentErrors(fit.trials);
  const variances = unsettled.map((unit) => fit.effectOfRemoving([unit]).variance);
  const worths = fit.ratesWithout(fit.harmful).map(({ rate }, task) => {
    const noise = noises[task] ?? 0;
    const name = tasks[task] ?? '';
    if (givenUp.has(name)) return 0;
    const variance = sum(variances.map((each) => each[task] ?? 0)) / Math.sqrt(variances.length || 1);

    return (
      noise * (noise / Math.max(...noises)) ** AIM +
      WORTH.any +
      WORTH.variance * variance +
      (criticalTasks.includes(name) ? WORTH.critical * rate : 0)
    );
  });
  const isEarly = fit.trials.length < EVEN.trials * Math.min(EVEN.tasks, tasks.length);
  const even = isEarly ? 1 : EVEN.share * Math.min(1, EVEN.tasks / tasks.length) ** 2;
  const mean = sum(worths) / tasks.length;
  const blended = worths.map((worth) => worth && (1 - even) * worth + even * mean);
  const counts = shuffled([...allocateTrials(size, tasks, blended, random)], random);
  return counts.flatMap(([task, count]) => Array.from({ length: count }, () => tasks.indexOf(task))).slice(0, size);
}
