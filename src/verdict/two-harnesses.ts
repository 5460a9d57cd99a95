// Two harnesses with no prediction. The second is a change to the first, and is read by the same model as any other.

import { chanceAbove, type EffectEstimate, HarnessModel } from './effects/effects.js';
import { samplePosterior } from './effects/sampler.js';
import { buildSamplerInput } from './effects/sampler-input.js';
import { pairedInterval } from './intervals.js';
import { MAX_ERRORS } from './measured/open-changes.js';
import { USUAL_BATCH_SIZE } from './measured/trial-budget.js';
import type { Lab, Order, Trial } from './policy.js';

/** In a lab, the second harness goes by this id. */
export const SECOND_HARNESS = 'B';

const SAMPLING = { sweeps: 400, chains: 3 };
/** Thresholds on the chance that a task's pass rate has moved. It is run again between `suspected` and `sure`, and reported from `named`. */
const MOVED = { suspected: 0.03, likely: 0.5, sure: 0.95, named: 0.85 };
const DECIDED = 0.99;
/** Trials of one task on each side: the most, and the fewest of a critical one that has passed. */
const TRIALS = { most: 10, critical: 4 };

/** The most trials that may follow the first `k`. */
export function followUpCap(tasks: number, criticalTasks: number): number {
  return 2 * (16 + tasks) + 2 * TRIALS.most * criticalTasks;
}

export interface TwoHarnessVerdict {
  conclusion: 'better' | 'worse' | 'mixed' | 'no_detectable_difference';
  gained: string[];
  lost: string[];
}

interface FirstTrials {
  tasks: readonly string[];
  criticalTasks: readonly string[];
  /** `k` trials of each harness on every task. More are bought wherever they seem to differ. */
  first: readonly Trial[];
}

export async function judgeTwoHarnesses(given: FirstTrials, lab: Pick<Lab, 'roll'>): Promise<TwoHarnessVerdict> {
  const { tasks, criticalTasks, first } = given;
  const round = { tasks, criticalTasks, changes: [{ id: SECOND_HARNESS, expectedFixes: [], atRisk: [] }] };
  const trials = [...first];
  for (;;) {
    const evidence = buildSamplerInput(round, trials);
    const estimate = HarnessModel.of(evidence, samplePosterior(evidence, SAMPLING), criticalTasks).estimate([0]);
    const room = followUpCap(tasks.length, criticalTasks.length) - (trials.length - first.length);
    const batch = followUps(given, estimate, trials).slice(0, Math.min(USUAL_BATCH_SIZE, room));
    const more = batch.length > 0 ? await lab.roll(batch) : undefined;
    if (!more) return conclude(given, estimate);
    trials.push(...more);
  }
}

function sidesOf(trials: readonly Trial[], tasks: readonly string[]) {
  const sides = new Map(tasks.map((task) => [task, { before: [] as Trial[], after: [] as Trial[] }]));
  for (const trial of trials) sides.get(trial.task)?.[trial.changes.length > 0 ? 'after' : 'before'].push(trial);
  return [...sides.values()];
}

const rewardsOf = (trials: readonly Trial[]) => trials.flatMap(({ reward }) => reward ?? []);

/** One more trial of each side of each task that is unsettled, the critical and then the likeliest first. */
function followUps(
  { tasks, criticalTasks }: FirstTrials,
  { own, rose, fell }: EffectEstimate,
  trials: readonly Trial[],
): Order[] {
  // Once the conclusion is clear, trials only go to name the tasks behind it.
  const isClear = Math.abs(chanceAbove(own, 0) - 0.5) > DECIDED - 0.5;
  const least = isClear ? MOVED.likely : MOVED.suspected;
  const wanted = sidesOf(trials, tasks).flatMap(({ before, after }, index) => {
    const task = tasks[index] ?? '';
    const chance = Math.max(rose[index] ?? 0, fell[index] ?? 0);
    const isCritical = criticalTasks.includes(task) && rewardsOf(before).some(Boolean);
    const [was, is] = [rewardsOf(before), rewardsOf(after)];
    const differs = new Set([...was, ...is]).size > 1;
    const most = differs && chance > least && chance < MOVED.sure ? TRIALS.most : isCritical ? TRIALS.critical : 1;
    const orders = [before, after].flatMap((side, isAfter) => {
      const scored = rewardsOf(side).length;
      const isWanted = scored < most && side.length - scored < MAX_ERRORS + scored && was.length + is.length > 0;
      return isWanted ? { changes: isAfter ? [SECOND_HARNESS] : [], task, n: side.length + 1 } : [];
    });
    return { orders, priority: chance + Number(isCritical) };
  });
  return wanted.sort((a, b) => b.priority - a.priority).flatMap(({ orders }) => orders);
}

function conclude(
  { tasks, criticalTasks, first }: FirstTrials,
  { own, rose, fell }: EffectEstimate,
): TwoHarnessVerdict {
  const named = (chances: Float64Array, least: number) => tasks.filter((_, index) => (chances[index] ?? 0) >= least);
  const lists = { gained: named(rose, MOVED.named), lost: named(fell, MOVED.named) };
  if (lists.lost.some((task) => criticalTasks.includes(task))) return { conclusion: 'worse', ...lists };
  const pairs = sidesOf(first, tasks).map(({ before, after }) => ({
    before: rewardsOf(before),
    after: rewardsOf(after),
  }));
  const { low, high } = pairedInterval(pairs, 'these_tasks');
  const chance = chanceAbove(own, 0);
  const [hasGain, hasLoss] = [rose, fell].map((chances) => named(chances, MOVED.sure).length > 0);
  const isBetter = chance >= DECIDED || low > 0 || (hasGain && lists.lost.length === 0 && chance > 0.5);
  const isWorse = chance <= 1 - DECIDED || high < 0 || (hasLoss && lists.gained.length === 0 && chance < 0.5);
  if (isBetter || isWorse) return { conclusion: isWorse ? 'worse' : 'better', ...lists };
  return {
    conclusion: lists.gained.length > 0 && lists.lost.length > 0 ? 'mixed' : 'no_detectable_difference',
    ...lists,
  };
}
