// The baseline: each part is left out alone, and compared with one shared set of trials of the whole harness.

import { seededRandom } from '../../dist/verdict/effects/random.js';
import { allocateTrials } from '../../dist/verdict/measured/batch.js';

const total = (values) => values.reduce((sum, value) => sum + value, 0);
/** When it aims, it first spends this share of the whole harness's trials evenly, to find the noisy tasks. */
const SCOUTING = 0.4;

/**
 * Each part's Cochran–Mantel–Haenszel statistic, which is positive if it helps. The whole harness gets √parts times
 * the trials of a part, which is the best split. With `isAimed`, trials go to the noisy tasks, as those of `prune` do.
 */
export function oneAtATime(world, trials, { isAimed, seed }) {
  const { tasks, parts } = world;
  const random = seededRandom(3e6 + seed);
  const each = Math.floor(trials / (parts.length + Math.sqrt(parts.length)));
  const shared = trials - each * parts.length;
  const run = (ids, size, worths) => {
    const counts = allocateTrials(size, tasks, worths, random);
    return tasks.map((task) => {
      const [rate, count] = [world.rate(ids, task), counts.get(task) ?? 0];
      return { count, passes: total(Array.from({ length: count }, () => Number(random() < rate))) };
    });
  };
  const even = tasks.map(() => 1);
  const scouted = Math.round(SCOUTING * shared);
  const first = run([], scouted, even);
  const noiseOf = ({ count, passes }) => ((passes + 0.25) * (count - passes + 0.25)) / (count + 0.5) ** 2;
  const worths = isAimed ? first.map((task) => noiseOf(task) ** 2) : even;
  const whole = run([], shared - scouted, worths).map(({ count, passes }, at) => ({
    count: count + first[at].count,
    passes: passes + first[at].passes,
  }));
  return parts.map(({ id }) => {
    let [excess, variance] = [0, 0];
    for (const [at, own] of run([id], each, worths).entries()) {
      const count = own.count + whole[at].count;
      const rate = (own.passes + whole[at].passes) / count;
      if (count < 2) continue;
      excess += own.count * rate - own.passes;
      variance += (own.count * whole[at].count * rate * (1 - rate)) / (count - 1);
    }
    return { kind: world.kindOf.get(id), statistic: excess / Math.sqrt(variance) || 0 };
  });
}
