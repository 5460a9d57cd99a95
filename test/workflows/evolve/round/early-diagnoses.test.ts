import { expect, test } from 'vitest';
import { Run } from '../../../../src/run/run.js';
import { specPolicy } from '../../../../src/verdict/spec.js';
import { earlyDiagnoses } from '../../../../src/workflows/evolve/round/early-diagnoses.js';
import { folderWith } from '../../../sandbox/fixtures.js';

const trialsOf = (statuses: Record<string, string[]>) =>
  Object.entries(statuses).flatMap(([task, own]) => own.map((status, index) => ({ task, status, n: index + 1 })));

/** How many diagnoses would begin in a baseline of four tasks with k = 2 and one more task held out. */
async function begun({ state = {}, config = {}, budget = {}, files = {}, statuses = { a: ['fail', 'pass'] } }) {
  const inputs = { tasks: { a: '', b: '', c: '', d: '' }, held_out: { e: '' }, k: 2, policy: 'spec' };
  const meanwhile = await earlyDiagnoses({
    run: new Run(folderWith(files), { seed: 'seed', inputs, rounds: [], iterations: 3, ...state }),
    tasks: Object.keys(inputs.tasks),
    config: { k: 2, ...config },
    policy: specPolicy,
    budget: { limits: {}, room: Number.POSITIVE_INFINITY, reserve: 0, ...budget },
  });
  return [1, 2, 3].filter(() => meanwhile?.(trialsOf(statuses))).length;
}

test.for([
  ['a task whose trials are all in', 1, {}],
  ['each such task', 2, { statuses: { a: ['fail', 'fail'], b: ['pass', 'fail'], c: ['pass', 'pass'] } }],
  ['a task with a trial to come, or an error', 0, { statuses: { a: ['fail'], b: ['fail', 'error'] } }],
  ['a target that may still be reached', 0, { config: { target_pass_rate: 7 / 8 } }],
  ['a target that is out of reach', 1, { config: { target_pass_rate: 0.9 } }],
  ['trials left for a round and the final comparison', 1, { budget: { limits: { trials: 20 }, room: 12 } }],
  ['a trial too few', 0, { budget: { limits: { trials: 19 }, room: 11 } }],
  ['a budget in dollars or minutes', 0, { budget: { isMetered: true } }],
  ['no round to come', 0, { state: { iterations: 1, rounds: [{ manifest: {} }] } }],
  ['two rounds with no change', 0, { state: { rounds: [{}, {}] } }],
  ['an analysis that is written', 0, { files: { 'iteration_001/analysis/overview.md': '' } }],
  ['the goal of cost', 0, { config: { goal: 'cost' } }],
])('with %s, %i diagnoses begin early', async ([, expected, situation]) => {
  expect(await begun(situation)).toBe(expected);
});
