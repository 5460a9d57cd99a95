import type { Baseline } from '../../support/events.js';
import { count } from '../../support/text/text.js';

const points = (share: number) => count(Math.round(share * 100), 'point');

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
