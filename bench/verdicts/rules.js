// The rules that judge a round by one evaluation, in the shape of a policy.

import { tallyOf } from '../../dist/verdict/policy.js';
import { compare, specPolicy } from '../../dist/verdict/spec.js';

/** `keeps` says whether the round's changes stay, given the evaluations before and after. */
function oneEvaluation(name, keeps) {
  return {
    name,
    rolloutsPerRound: (tasks, k) => ({ least: tasks * k }),
    async judge({ changes, tasks, k }, lab) {
      const evaluate = async (ids) => {
        const trials = await lab.roll(tasks.map((task) => ({ changes: ids, task, after: 0, trials: k })));
        return new Map(tasks.map((task, index) => [task, tallyOf(trials[index].map(({ status }) => status))]));
      };
      const comparison = compare(await evaluate([]), await evaluate(changes.map(({ id }) => id)));
      const verdict = keeps(changes, comparison) ? 'keep' : 'revert';
      return changes.map(({ id }) => ({ id, verdict }));
    },
  };
}

const passRate = (scores) => {
  const total = (key) => [...scores.values()].reduce((sum, tally) => sum + tally[key], 0);
  return total('passes') / (total('passes') + total('failures'));
};

export const RULES = [
  specPolicy,
  oneEvaluation(
    'a prediction flips',
    (changes, { fixed, regressions }) =>
      changes.some(({ expectedFixes }) => expectedFixes.some((task) => fixed.includes(task))) &&
      !changes.some(({ atRisk }) => atRisk.some((task) => regressions.includes(task))),
  ),
  oneEvaluation('the score rose', (_, { before, after }) => passRate(after) > passRate(before)),
];
