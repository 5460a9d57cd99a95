// What the library exports for writing a policy.

import { InputError } from '../../../support/errors.js';
import { Schema } from '../../../support/formats/schema.js';
import { average } from '../../../verdict/intervals.js';
import type { Lab, Trial } from '../../../verdict/policy.js';
import { ordersFor } from '../../../verdict/policy.js';

interface Evaluation {
  changes: readonly string[];
  tasks: readonly string[];
  k?: number;
}

const ids = { type: 'array', items: { type: 'string' } } as const;
const evaluationFormat = new Schema<Evaluation>({
  type: 'object',
  required: ['changes', 'tasks'],
  properties: { changes: ids, tasks: ids, k: { type: 'integer', minimum: 1 } },
});

/** Ends a round's judging. Its changes are reverted as unproven. */
export class OutOfTrials extends Error {}

/**
 * `k` trials of each task, on the harness with just these changes. If the budget does not cover them, the round ends
 * and its changes are reverted as unproven.
 */
export async function runTrials(lab: Pick<Lab, 'roll'>, evaluation: Evaluation): Promise<Trial[]> {
  const trials = await lab.roll(ordersFor(evaluationFormat.parse(evaluation, 'runTrials()')));
  if (!trials) throw new OutOfTrials('The budget does not cover these trials.');
  return trials;
}

/** The mean reward, from 0 to 1. Trials that ended in errors are left out, and with no other it is NaN. */
export function meanReward(trials: readonly Trial[]): number {
  if (!Array.isArray(trials))
    throw new InputError('meanReward() takes a list of trials. Await the call that gives them.');
  return average(trials.flatMap(({ reward }) => reward ?? []));
}
