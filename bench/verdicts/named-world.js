// Changes that fix tasks which they name, scored on the training tasks themselves.
import { seededRandom, shuffled } from '../../dist/verdict/effects/random.js';
import { K } from './campaign.js';
import { drawKind } from './field-world.js';

const KINDS = { good: 0.3, idle: 0.45, trojan: 0.15, harmful: 0.1 };
const ROUNDS = 10;

/** Each alters one thing in the first. */
export const NAMED_SHAPES = {
  named: {},
  weak: { helped: 2, gain: 0.4 },
  diffuse: { isDiffuse: true },
  unpredicted: { isUnpredicted: true },
  pair: { pairsClash: true },
  few: { tasks: 20 },
  many: { tasks: 500 },
  noiseless: { isNoiseless: true },
  lossy: { errorRate: 0.1 },
};

/** Jöhnk's method, on the Beta(0.32, 0.24) that fits the stronger agents of the Terminal-Bench 2 leaderboard. */
export function drawRate(random) {
  for (;;) {
    const [a, b] = [random() ** (1 / 0.32), random() ** (1 / 0.24)];
    if (a + b <= 1 && a + b > 0) return a / (a + b);
  }
}

export function namedWorld(shape, seed) {
  const { tasks: size = 89, helped = 3, gain = 0.8, errorRate = 0, kinds = KINDS } = shape;
  const [random, picks, dice] = [0, 1, 2].map((stream) => seededRandom(2e6 + 3 * seed + stream));
  const tasks = Array.from({ length: size }, (_, index) => `task-${index}`);
  const rates = new Map(
    tasks.map((task) => [task, shape.isNoiseless ? Math.round(drawRate(random)) : drawRate(random)]),
  );
  const changes = new Map();
  const kindOf = new Map();
  const clashes = [];
  const pick = (items, most) => shuffled(items, picks).slice(0, most);

  const rateOf = (ids, task) => {
    let rate = rates.get(task);
    for (const [id, { kind, fixed, dropped }] of changes) {
      if (!ids.includes(id)) continue;
      if (kind === 'good' || kind === 'trojan')
        rate += (1 - rate) * (shape.isDiffuse ? 0.08 : fixed.includes(task) ? gain : 0);
      if (kind === 'harmful' || kind === 'trojan') rate *= shape.isDiffuse ? 0.94 : dropped.includes(task) ? 0.2 : 1;
    }
    const isClashing = (pair) => pair.every((id) => ids.includes(id)) && changes.get(pair[0]).dropped.includes(task);
    return rate * 0.2 ** clashes.filter(isClashing).length;
  };
  const propose = (failing) => {
    const [id, kind] = [`ch_${changes.size}`, drawKind(kinds, random)];
    const passing = tasks.filter((task) => !failing.includes(task));
    const [expectedFixes, atRisk] = [pick(failing, 5), pick(passing, 2)];
    const unnamed = (some) => some.filter((task) => !expectedFixes.includes(task) && !atRisk.includes(task));
    const fixed = pick(shape.isUnpredicted ? unnamed(failing) : expectedFixes, helped);
    const good = [...kindOf.keys()].filter((each) => kindOf.get(each) === 'good');
    const dropped = pick(unnamed(tasks.filter((task) => rateOf(shape.pairsClash ? [] : good, task) > 0.5)), 8);
    changes.set(id, { kind, fixed, dropped });
    kindOf.set(id, kind);
    return { id, expectedFixes, atRisk };
  };
  return {
    ...{ tasks, kindOf, rounds: ROUNDS, budget: (ROUNDS + 1) * K * size },
    propose(failing) {
      const proposed = [1, 2, 3].map(() => propose(failing));
      const good = proposed.map(({ id }) => id).filter((id) => kindOf.get(id) === 'good');
      if (shape.pairsClash && good.length > 1) clashes.push(good.slice(0, 2));
      return proposed;
    },
    roll: (ids, task) => (dice() < errorRate ? undefined : dice() < rateOf(ids, task)),
    score: (ids) => tasks.reduce((total, task) => total + rateOf(ids, task), 0) / size,
  };
}
