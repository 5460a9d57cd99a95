// What a harness's first trials say about the tasks themselves.

import { byTask, rewardsOf, talliesOf } from '../../evaluation/store/results.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import type { Baseline } from '../../support/events.js';
import { count } from '../../support/text.js';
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

const points = (share: number) => count(Math.round(share * 100), 'point');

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

export function describeBaselineCounts({ always, sometimes, never, unscored, k }: Baseline): string {
  const tasks = count(always + sometimes + never + unscored, 'task');
  const errors = unscored > 0 ? ` Errors left ${unscored} unscored.` : '';
  const once = k === 1 ? ' One trial cannot show that a task passes only sometimes.' : '';
  return `Of ${tasks}, with ${count(k, 'trial')} each: ${always} always passed, ${sometimes} sometimes passed and ${never} never passed.${errors}${once}`;
}

/** A sentence for each reason that the set cannot decide anything, or else one that says what it can. */
export function describeDetectableEffect(baseline: Baseline): string[] {
  const { deciding_tasks, scope, pass_rate, mean_reward, is_too_small, is_too_easy } = baseline;
  const { smallest_detectable_gain: gain, smallest_detectable_saving: saving } = baseline;
  const tasks = count(deciding_tasks, scope === 'unseen_tasks' ? 'held-out task' : 'task');
  const isForCost = saving !== undefined;
  const size = isForCost ? saving && `${Math.max(1, Math.round(saving * 100))}%` : gain && points(gain);
  const noun = isForCost ? 'saving' : 'gain';
  const reach = size ? `can reliably show a ${noun} of ${size} or more` : `cannot reliably show a ${noun} of any size`;
  const room = `the ${mean_reward === pass_rate ? 'pass rate' : 'mean reward'} can rise by only ${points(1 - mean_reward)}`;
  const isOutOfReach = !isForCost && !is_too_easy && gain !== null && 1 - mean_reward < gain;
  return [
    is_too_small
      ? `The set is too small to decide anything: ${tasks} ${reach}${isOutOfReach ? `, and ${room}` : ''}. Add tasks.`
      : `A comparison on ${tasks} ${reach}.`,
    ...(is_too_easy
      ? [`The set is too easy to show a gain: ${pass_rate === 1 ? 'every trial passed' : room}. Add harder tasks.`]
      : []),
  ];
}
