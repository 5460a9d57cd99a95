// The bars that a change must clear to be kept, and those past which it is refuted.

import type { Confidence } from '../../support/events.js';
import type { CostEffect } from '../effects/costs.js';
import {
  chanceAbove,
  type EffectEstimate,
  FEW_TASKS,
  mixtureDeviation,
  mixtureMean,
  type NormalMixture,
} from '../effects/effects.js';
import type { Round } from '../policy.js';

/** The chance of helping that a change needs to be called proven, to be chosen, and to stay in a harness that has been run. */
const CHANCE = { proven: 0.95, chosen: 0.61, staying: 0.3 };
/** With few trials every chance stays near a half, so a lower one will do where this much is expected of the change. */
const LARGE_GAIN = { chance: 0.56, worth: 0.005 };
/** A proven change is no longer tested only from here, so that a few more trials do not undo its proof. */
const SETTLED = 0.975;
/** A change that nothing is known of is about as likely to help, so its gain must also be this share of its own standard deviation. */
const MARGIN = 0.1;
/** A change that is this likely to break tasks is not chosen. */
export const SUSPECT_CHANCE = 0.3;
/** The chance from which tasks are said to have regressed, and a change to do harm overall. */
export const REGRESSED_CHANCE = 0.8;
const SURE = 0.95;
/** A gain of under a point and under half a task is not worth a change; nor is a saving of under 2%. */
const WORTHWHILE = { score: 0.01, task: 0.5, saving: 0.02, chance: 0.025 };

/** A task that may have regressed, but is not known to. */
const isUnclear = (chance: number) => chance > 0.08 && chance < 0.9;

export type Refutation = 'breaks_critical' | 'breaks_tasks' | 'harms' | 'no_gain' | 'too_costly';

export interface ChangeGrade {
  estimate: EffectEstimate;
  cost?: CostEffect;
  chance: number;
  /** The expected change in score, less the score that its cost is worth. */
  worth: number;
  confidence: Confidence;
  /** Why it is refuted, if it is. */
  refutation?: Refutation;
  /** It is likely to help, and to repay its cost. */
  isPromising: boolean;
  /** It would be proven, but for resting on the tasks that it named. */
  isOnlyOnNamed: boolean;
  isSuspect: boolean;
  /** It clears the bar for being chosen; or at least the lower one, for staying in a harness that has been run. */
  isChosen: boolean;
  mayStay: boolean;
  /** More trials would hardly change its verdict. */
  isSettled: boolean;
}

interface GradingRules extends Pick<Round, 'keep' | 'costPercentPerPoint'> {
  isForCost?: boolean;
  /** A few tasks have always failed with it and never without. With few trials the model still calls that luck. */
  isSeenToBreak: boolean;
  /** It is not refuted for harm that may all be another change's. */
  isConfounded: boolean;
}

export function gradeChange(
  estimate: EffectEstimate,
  cost: CostEffect | undefined,
  { keep, costPercentPerPoint, isForCost, isSeenToBreak, isConfounded }: GradingRules,
): ChangeGrade {
  const { score, unnamed, own, fell, breaksTasks, breaksCritical } = estimate;
  const price = Math.expm1(cost?.mean ?? 0) / costPercentPerPoint;
  const priceDeviation = (Math.exp(cost?.mean ?? 0) * (cost?.deviation ?? 0)) / costPercentPerPoint;
  const net = score.map(({ mean, deviation }) => ({
    mean: mean - price,
    deviation: Math.sqrt(deviation ** 2 + priceDeviation ** 2),
  }));
  const saves = cost ? 1 - chanceAbove([cost], Math.log(1 - WORTHWHILE.saving)) : 0;
  const chance = isForCost ? saves * chanceAbove(net, 0) : chanceAbove(score, 0);
  const proof = isForCost ? chance : Math.min(chance, chanceAbove(unnamed, 0));
  const worth = mixtureMean(net);
  const risk = Math.max(breaksTasks, breaksCritical, Number(isSeenToBreak));

  const isLikely = chance >= (worth >= LARGE_GAIN.worth ? LARGE_GAIN.chance : CHANCE.chosen);
  const isPromising = isLikely && worth > MARGIN * mixtureDeviation(score);
  const least = Math.min(WORTHWHILE.score, WORTHWHILE.task / fell.length);
  const isIdle = (spread: NormalMixture) => !isPromising && chanceAbove(spread, least) < WORTHWHILE.chance;
  const refutations: [Refutation, boolean][] = [
    ['breaks_critical', breaksCritical >= REGRESSED_CHANCE],
    [
      'breaks_tasks',
      breaksTasks >= REGRESSED_CHANCE ||
        (breaksTasks >= 0.5 && fell.filter((each) => each >= REGRESSED_CHANCE).length >= FEW_TASKS),
    ],
    ['harms', [score, own].some((spread) => chanceAbove(spread, isForCost ? Math.min(0, price) : 0) <= 1 - SURE)],
    [
      'no_gain',
      isForCost ? saves < WORTHWHILE.chance : isIdle(own.map(({ mean }) => ({ mean, deviation: least / 10 }))),
    ],
    ['too_costly', !isForCost && price > least && isIdle(net)],
  ];
  const refutation = isConfounded ? undefined : refutations.find(([, holds]) => holds)?.[0];
  const isSureEnough = keep === 'likely' || proof >= CHANCE.proven;
  const isChosen = !refutation && isPromising && isSureEnough && risk < SUSPECT_CHANCE;
  return {
    ...{ estimate, cost, chance, worth, refutation, isPromising, isChosen },
    confidence: proof >= CHANCE.proven ? 'proven' : 'likely',
    isOnlyOnNamed: chance >= CHANCE.proven && proof < CHANCE.proven,
    isSuspect: risk >= SUSPECT_CHANCE,
    mayStay: isSureEnough && chance >= CHANCE.staying && breaksTasks < 1 - SUSPECT_CHANCE && !isSeenToBreak,
    isSettled: refutation !== undefined || (isChosen && proof >= SETTLED && risk < 1 - SURE && !fell.some(isUnclear)),
  };
}
