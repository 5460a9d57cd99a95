// What the trials of earlier incumbents still say about the present one.

import { sum } from '../intervals.js';
import { NO_TRIALS, type Pool } from '../policy.js';
import { MOVES } from './effects.js';
import { type Belief, faded, logChanceOf, moved, RATES, updated } from './rates.js';

/** The chance that a task's rate has changed: since a round ago, and with a change to the harness. */
export const DRIFT = { time: 0.02, harness: 0.08 };
/** A kept change may also have moved every task a little. Unless that is allowed for, the next one gets the credit. */
const SHIFTS = [{ step: 0, weight: 0.8 }, ...[...MOVES.nudge, ...MOVES.slip].map((step) => ({ step, weight: 0.05 }))];

export function inheritedBeliefs(
  tasks: readonly string[],
  lineage: readonly Pool[],
  prior: Belief,
): Map<string, Belief> {
  let beliefs = tasks.map((task) => updated(prior, lineage[0]?.get(task) ?? NO_TRIALS));
  for (const pool of lineage.slice(1)) {
    const tallyAt = (index: number) => pool.get(tasks[index] ?? '') ?? NO_TRIALS;
    const ways = SHIFTS.map(({ step, weight }) => {
      const expected = beliefs.map((belief) => moved(faded(belief, prior, DRIFT.harness), step));
      return {
        expected,
        fit: Math.log(weight) + sum(expected.map((belief, index) => logChanceOf(tallyAt(index), belief))),
      };
    });
    const best = Math.max(...ways.map(({ fit }) => fit));
    beliefs = tasks.map((_, index) => {
      const blend = RATES.map((_, rate) =>
        sum(ways.map(({ expected, fit }) => Math.exp(fit - best) * (expected[index]?.[rate] ?? 0))),
      );
      return updated(blend, tallyAt(index));
    });
  }
  return new Map(tasks.map((task, index) => [task, faded(beliefs[index] ?? prior, prior, DRIFT.time)]));
}
