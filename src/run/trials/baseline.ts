// What a harness's first trials say about the tasks themselves.

import { byTask, rewardsOf, talliesOf } from '../../evaluation/store/results.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import type { Baseline } from '../../support/events.js';
import { average, smallestDetectableGain } from '../../verdict/intervals.js';
import { scoredCount } from '../../verdict/policy.js';
import { smallestDetectableSaving } from '../../verdict/power.js';
import type { RunInputs } from '../state.js';
import { costNoiseOf, scoreNoiseOf } from './noise.js';

/** A set that can show nothing smaller is too small: hardly any change to a harness gains or saves this much. */
const LARGEST_LIKELY_EFFECT = 0.5;
/** A set that scores this much is too easy, whatever its size. */
const NEARLY_ALWAYS = 0.9;
/** Below this score there is plenty to gain, so a set that cannot show it has too few tasks. */
const MOSTLY = 0.75;

/** Trials that ended in errors say nothing of a task, and are left out. */
export function baselineOf(
  trials: readonly TrialResult[],
  design: Pick<RunInputs, 'held_out' | 'k' | 'goal'>,
): Baseline {
  const tallies = [...talliesOf(trials)];
  const scored = tallies.filter(([, tally]) => scoredCount(tally) > 0);
  const never = scored.filter(([, { passes }]) => passes === 0).map(([task]) => task);
  const always = scored.filter(([, { failures }]) => failures === 0).length;
  const heldOut = Object.keys(design.held_out ?? {}).length;
  const tasks = heldOut || scored.length;
  const noise = scoreNoiseOf(trials);
  const scope = heldOut > 0 ? 'unseen_tasks' : 'these_tasks';
  const gain = tasks > 0 ? smallestDetectableGain({ tasks, k: design.k, noise, scope }) : undefined;
  const isForCost = design.goal === 'cost';
  const effect = isForCost ? smallestDetectableSaving({ tasks, k: design.k, noise: costNoiseOf(trials) }) : gain;
  const showsTooLittle = effect === undefined || effect > LARGEST_LIKELY_EFFECT;
  const rewards = [...byTask(trials).values()].map(rewardsOf).filter(({ length }) => length > 0);
  const score = average(rewards.map(average)) || 0;
  // A run that is to lower the cost needs no failure.
  const lacksRoom = !isForCost && (score >= NEARLY_ALWAYS || (!showsTooLittle && 1 - score < effect));
  return {
    always,
    sometimes: scored.length - always - never.length,
    never: never.length,
    unscored: tallies.length - scored.length,
    never_passed: never,
    k: design.k,
    pass_rate: average(scored.map(([, tally]) => tally.passes / scoredCount(tally))) || 0,
    mean_reward: score,
    deciding_tasks: tasks,
    scope,
    smallest_detectable_gain: gain ?? null,
    ...(isForCost && { smallest_detectable_saving: effect ?? null }),
    is_too_small: showsTooLittle || (lacksRoom && score < MOSTLY),
    is_too_easy: lacksRoom && score >= MOSTLY,
  };
}
