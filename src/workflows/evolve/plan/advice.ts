// What to change about a plan. Each suggestion is worked out as a plan of its own, and given only if that is better.

import type { BudgetLimits } from '../../../config/schema/schema.js';
import { amountsNeededFor, BUDGET_UNITS, trialsAffordable } from '../../../run/budget/budget.js';
import type { TrialCost } from '../../../run/budget/trial-cost.js';
import { amountsOf } from '../../../run/budget/trial-cost.js';
import { getPolicy } from '../../../verdict/registry.js';
import { newCap } from './cap.js';
import {
  type DetectableEffects,
  detectableInComparison,
  detectablePerChange,
  detectableWith,
  type RunDesign,
  totalTrialsOf,
  trialPlanOf,
} from './forecast.js';

/** A plan needs no advice if it keeps a change of this size, and its comparison shows one of this size. */
const AIMS = { pass_rate: { kept: 0.05, comparison: 0.2 }, cost: { kept: 0.1, comparison: 0.2 } };
/** An effect must shrink by this factor to be worth the trouble. */
const WORTHWHILE = 1.2;
/** The policy spends a bounded amount, and the last of it buys little. A budget is advised to within this factor. */
const NEAR_THE_BEST = 1.1;
/** Few harnesses can save more, so a cost goal that shows nothing smaller is no help. */
const LARGEST_LIKELY_SAVING = 0.35;
/** A round with fewer trials than this, and than half the tasks, gives the next one little to analyze. */
const FEW_TRIALS = 32;
const MAX_HELD_OUT_PER_TASK = 3;
const MAX_TASKS = 1000;

/** `detectable` is what the plan would show with this one piece of advice taken. */
export type Advice = { detectable: DetectableEffects } & (
  | {
      kind: 'more_tasks';
      add: number;
      tasks: number;
      held_out: number;
      /** The value for `--holdout`. Absent if that is a folder, or 0. */
      holdout?: number;
      can_mine: boolean;
      /** The limits that would have to rise. */
      budget?: BudgetLimits;
    }
  | { kind: 'larger_budget'; budget: BudgetLimits; rounds: number }
  | { kind: 'cheaper_model'; usd_per_trial: number; rounds: number }
  | { kind: 'fewer_rounds'; iterations: number; per_round: number }
  | { kind: 'cost_goal' }
);

export interface AdviceInput {
  design: RunDesign;
  each: TrialCost;
  /** The budget or else the cap, and what is left of it. */
  limits: BudgetLimits;
  left: BudgetLimits;
  isCapped: boolean;
  /** A run that has begun keeps its tasks, model and goal. */
  hasBegun: boolean;
  roundsDone: number;
  holdout?: number | string;
  isMined: boolean;
}

export function adviceOn(given: AdviceInput): Advice[] {
  if (given.design.rounds === 0) return [];
  const room = roomIn(given.left, given.design, given.each);
  const advice = [moreTasks(given, room), ...moreTrials(given, room), fewerRounds(given, room), costGoal(given, room)];
  return advice
    .flatMap((each) => each ?? [])
    .filter(({ kind }) => !given.hasBegun || kind === 'larger_budget' || kind === 'fewer_rounds');
}

function moreTasks(given: AdviceInput, room: number): Advice | undefined {
  const { design, holdout, isCapped, each } = given;
  const aim = AIMS[design.goal];
  const isPooled = getPolicy(design.policy).isPooled;
  const sized = (tasks: number, heldOut: number): RunDesign => {
    const final = 2 * design.k * (heldOut || (isPooled ? tasks : 0));
    return { ...design, tasks, heldOut, baseline: tasks * design.k, final };
  };
  const shown = (tasks: number, heldOut: number) => detectableInComparison(sized(tasks, heldOut)) ?? 1;
  const kept = (tasks: number) => smallestKeptWith(sized(tasks, design.heldOut), Number.POSITIVE_INFINITY);
  const grown = (from: number, effect: (size: number) => number, wanted: number) =>
    effect(from) > wanted * WORTHWHILE ? smallestPassing(from, MAX_TASKS, (size) => effect(size) <= wanted) : from;

  let tasks = isPooled ? grown(design.tasks, kept, aim.kept) : design.tasks;
  let { heldOut } = design;
  if (holdout === 0) tasks = grown(tasks, (size) => shown(size, 0), aim.comparison);
  else heldOut = grown(heldOut, (size) => shown(tasks, size), aim.comparison);
  if (heldOut > design.heldOut) tasks = Math.max(tasks, Math.ceil(heldOut / MAX_HELD_OUT_PER_TASK));
  const add = tasks + heldOut - design.tasks - design.heldOut;
  if (add === 0) return undefined;

  const larger = sized(tasks, heldOut);
  const left = isCapped ? { trials: newCap(larger, larger.rounds, larger.final).trials } : given.left;
  const roomThen = roomIn(left, larger, each);
  // The added tasks must not be paid for with the trials that judge the changes.
  const wanted = tasks > design.tasks ? aim.kept : Math.max(aim.kept, smallestKeptWith(design, room));
  const needed = Math.max(roomThen, roomToKeep(larger, wanted));
  const isShort = needed > roomThen;
  const isShare = heldOut > 0 && typeof holdout !== 'string';
  return {
    kind: 'more_tasks',
    add,
    tasks,
    held_out: heldOut,
    holdout: isShare ? Number((heldOut / (tasks + heldOut)).toFixed(3)) : undefined,
    can_mine: given.isMined,
    budget: isShort ? raisedLimits({ ...given, design: larger, limits: left, left }, needed) : undefined,
    detectable: detectableWith(larger, needed),
  };
}

/** The same trials can be had with a larger budget or at a lower price. */
function moreTrials(given: AdviceInput, room: number): Advice[] {
  const { design, each, left } = given;
  const needed = roomToKeep(design, AIMS[design.goal].kept);
  const { rounds } = trialPlanOf(design, needed);
  const isBetter =
    rounds > trialPlanOf(design, room).rounds ||
    smallestKeptWith(design, room) > smallestKeptWith(design, needed) * WORTHWHILE;
  if (needed <= room || !isBetter) return [];
  const budget = raisedLimits(given, needed);
  const detectable = detectableWith(design, needed);
  const larger: Advice = { kind: 'larger_budget', budget, rounds, detectable };
  if (Object.keys(budget).join() !== 'usd' || !left.usd) return [larger];
  const price = left.usd / amountsNeededFor(design.baseline + needed, { ...amountsOf(each), usd: 1 }, design.final).usd;
  return [larger, { kind: 'cheaper_model', usd_per_trial: price, rounds, detectable }];
}

/** The cap falls with the rounds, so under it no round would gain. */
function fewerRounds({ design, isCapped, roundsDone }: AdviceInput, room: number): Advice | undefined {
  const enough = Math.min(FEW_TRIALS, design.tasks / 2);
  const now = trialPlanOf(design, room);
  if (isCapped || now.perRound >= enough) return undefined;
  for (let rounds = now.rounds - 1; rounds > 0; rounds -= 1) {
    const shorter = { ...design, rounds };
    const { perRound } = trialPlanOf(shorter, room);
    if (perRound < Math.max(enough, now.perRound * WORTHWHILE)) continue;
    return {
      kind: 'fewer_rounds',
      iterations: roundsDone + rounds,
      per_round: perRound,
      detectable: detectableWith(shorter, room),
    };
  }
  return undefined;
}

function costGoal({ design }: AdviceInput, room: number): Advice | undefined {
  if (design.goal === 'cost' || (detectableInComparison(design) ?? 1) <= AIMS.pass_rate.comparison * WORTHWHILE)
    return undefined;
  const detectable = detectableWith({ ...design, goal: 'cost' }, room);
  const hardest = Math.max(detectable[design.keep] ?? 1, detectable.comparison ?? 1);
  return hardest <= LARGEST_LIKELY_SAVING ? { kind: 'cost_goal', detectable } : undefined;
}

/** The least room that pays for every round and keeps a change of this size, or comes as near to it as is worth it. */
function roomToKeep(design: RunDesign, effect: number): number {
  const most = totalTrialsOf(trialPlanOf(design, Number.POSITIVE_INFINITY));
  const best = smallestKeptWith(design, most);
  const wanted = best <= effect ? effect : best * NEAR_THE_BEST;
  const suffices = (room: number) =>
    trialPlanOf(design, room).rounds === design.rounds && smallestKeptWith(design, room) <= wanted;
  return smallestPassing(0, most, suffices);
}

/** Those of the limits that do not leave this much room, each at a value that does. */
function raisedLimits({ design, each, limits, left }: AdviceInput, room: number): BudgetLimits {
  const needed = amountsNeededFor(design.baseline + room, amountsOf(each), design.final);
  const raised = BUDGET_UNITS.flatMap((unit) => {
    const lack = needed[unit] - (left[unit] ?? Number.POSITIVE_INFINITY);
    return lack > 0 ? [[unit, Math.ceil((limits[unit] ?? 0) + lack)]] : [];
  });
  return Object.fromEntries(raised);
}

const smallestKeptWith = (design: RunDesign, room: number) => detectablePerChange(design, room)[design.keep] ?? 1;

function roomIn(left: BudgetLimits, { baseline, final }: RunDesign, each: TrialCost): number {
  return Math.min(...Object.values(trialsAffordable(left, amountsOf(each), final))) - baseline;
}

/** The least whole number in a range that passes a test which larger ones pass too, or else the range's end. */
function smallestPassing(from: number, to: number, passes: (value: number) => boolean): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
