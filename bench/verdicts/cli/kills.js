// Where a run is killed. A point is asked at each request to the model and each trial that ends, and is used once.

import { textsOf } from '../../../dist/demo/scripted-model.js';
import { seededRandom } from '../../../dist/verdict/effects/random.js';
import { roleOf, roundOf } from '../../scale/script.js';

/** The first is in the last settling, every third is in the Evolve Agent's work, and the rest are in the rounds' batches. */
export function killPoints(total, { budget, rounds, tasks }, seed) {
  const random = seededRandom(seed);
  const upTo = (most) => 1 + Math.floor(random() * most);
  return Array.from({ length: total }, (_, index) => {
    if (index === 0) return inSettling(rounds, upTo(2 * tasks.length));
    return index % 3 === 2 ? inEvolver(upTo(rounds), upTo(5)) : inBatch(upTo(budget / 2));
  });
}

const isEvolverOf = (round, request) => request && roleOf(request) === 'record_change' && roundOf(request) === round;

const inBatch = (trial) => ({ name: `trial ${trial}`, isDue: (ended) => ended >= trial });

const inEvolver = (round, step) => ({
  name: `round ${round}'s Evolve Agent`,
  isDue: (_ended, request) => isEvolverOf(round, request) && textsOf(request, 'tool').length === step,
});

function inSettling(lastRound, trial) {
  let before = Number.POSITIVE_INFINITY;
  return {
    name: `trial ${trial} of the last settling`,
    isDue(ended, request) {
      if (isEvolverOf(lastRound, request)) before = ended;
      return ended >= before + trial;
    },
  };
}
