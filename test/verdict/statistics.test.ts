import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { drawRate } from '../../bench/verdicts/named-world.js';
import { seededRandom } from '../../src/verdict/effects/random.js';
import {
  costInterval,
  pairedInterval,
  smallestDetectableGain,
  studentBound,
  sum,
} from '../../src/verdict/intervals.js';
import { fitPassRates, trialVariance } from '../../src/verdict/pass-rates.js';
import reference from './reference.json' with { type: 'json' };

const SCOPES = ['these_tasks', 'unseen_tasks'] as const;
const SEEDED = { seed: 1, numRuns: 200 };
const tally = (passes: number, trials: number) => ({ passes, failures: trials - passes, errors: 0 });
const near = (value: number, digits = 3) => expect.closeTo(value, digits);
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const rewardsIn = ({ passes, failures }) => times(passes + failures, (index) => Number(index < passes));
const intervalOfTallies = (pairs, scope) =>
  pairedInterval(
    pairs.map(({ before, after }) => ({ before: rewardsIn(before), after: rewardsIn(after) })),
    scope,
  );

describe('against SciPy (reference.py)', () => {
  test.each(reference.student)("Student's t at $level% with $degrees degrees", ({ degrees, level, quantile }) => {
    expect(studentBound(level / 50 - 1, degrees)).toBeCloseTo(quantile, 6);
  });

  test.each(reference.paired)('the paired intervals, case %#', ({ k, before, after, ...bounds }) => {
    const pairs = before.map((passes, index) => ({ before: tally(passes, k), after: tally(after[index], k) }));
    for (const scope of SCOPES)
      expect(intervalOfTallies(pairs, scope)).toMatchObject({
        low: near(bounds[scope][0]),
        high: near(bounds[scope][1]),
      });
  });

  test.each(reference.cost)('the cost interval, case %#', ({ before, after, bounds: [low, high] }) => {
    const pairs = before.map((cost, index) => ({ before: cost, after: after[index] }));
    expect(costInterval(pairs)).toMatchObject({ low: near(low), high: near(high) });
  });

  test.each(reference.prior)('the fitted spread of pass rates', ({ trials, passes, weights }) => {
    expect(fitPassRates(passes.map((each) => tally(each, trials)))).toEqual(weights.map((weight) => near(weight)));
  });
});

describe('properties', () => {
  const pairsOf = (tallies) => fc.array(fc.record({ before: tallies, after: tallies }), { minLength: 1, maxLength: 8 });

  test('an interval holds its estimate, has a width, and ignores tasks with an unscored side', () => {
    const rewards = fc.array(fc.oneof(fc.constantFrom(0, 1), fc.double({ min: 0, max: 1, noNaN: true })), {
      maxLength: 6,
    });
    const property = fc.property(pairsOf(rewards), fc.constantFrom(...SCOPES), (pairs, scope) => {
      const interval = pairedInterval(pairs, scope);
      const { low, estimate, high } = interval;
      expect(-1 <= low && low <= estimate && estimate <= high && high <= 1 && low < high).toBe(true);
      expect(pairedInterval([...pairs, { before: [1], after: [] }], scope)).toEqual(interval);
    });
    fc.assert(property, SEEDED);
  });

  test('swapping the sides mirrors an interval', () => {
    const passes = fc.array(fc.tuple(fc.nat(3), fc.nat(3)), { minLength: 1 });
    const property = fc.property(passes, fc.constantFrom(...SCOPES), (rows, scope) => {
      const between = (from: number, to: number) =>
        intervalOfTallies(
          rows.map((row) => ({ before: tally(row[from], 3), after: tally(row[to], 3) })),
          scope,
        );
      expect(between(1, 0)).toMatchObject({ low: near(-between(0, 1).high, 9), high: near(-between(0, 1).low, 9) });
    });
    fc.assert(property, SEEDED);
  });

  test('a cost interval does not depend on the currency', () => {
    const cost = fc.integer({ min: 1, max: 1e6 });
    const property = fc.property(fc.array(fc.record({ before: cost, after: cost }), { minLength: 6 }), (pairs) => {
      const cents = costInterval(pairs.map(({ before, after }) => ({ before: before / 100, after: after / 100 })));
      expect(costInterval(pairs).low).toBeCloseTo(cents.low, 6);
    });
    fc.assert(property, SEEDED);
  });
});

describe('in seeded simulations', () => {
  const random = seededRandom(1);
  const roll = (rate: number) => tally(sum(times(2, () => Number(random() < rate))), 2);
  const shareOf = (holds: () => boolean) => times(2000, holds).filter(Boolean).length / 2000;

  test.each([5, 22, 89])('both intervals hold the truth 94 times in 100 or more, on %i tasks', (size) => {
    const meanRate = 0.32 / (0.32 + 0.24);
    for (const scope of SCOPES) {
      const coverage = shareOf(() => {
        const rates = times(size, () => drawRate(random)).map((before) => [before, random() < 0.2 ? 1 : before]);
        const { low, high } = intervalOfTallies(
          rates.map(([a, b]) => ({ before: roll(a), after: roll(b) })),
          scope,
        );
        const truth = scope === 'unseen_tasks' ? 0.2 * (1 - meanRate) : sum(rates.map(([a, b]) => b - a)) / size;
        return low <= truth && truth <= high;
      });
      expect(coverage, scope).toBeGreaterThanOrEqual(0.94);
    }
  });

  test('both intervals keep their coverage with partial rewards', () => {
    // Each draws a reward whose mean is `mean`.
    const shapes = [
      (mean: number) => mean,
      (mean: number) => sum(times(4, () => Number(random() < mean))) / 4,
      (mean: number) => mean + (2 * random() - 1) * Math.min(mean, 1 - mean),
      (mean: number) => (random() < 0.8 ? Number(random() < mean) : mean),
    ];
    const worlds = fc.record({
      size: fc.integer({ min: 3, max: 60 }),
      k: fc.integer({ min: 1, max: 4 }),
      draw: fc.constantFrom(...shapes),
      moved: fc.constantFrom(0, 0.1, 0.5, 1),
      target: fc.constantFrom(0, 0.3, 0.9, 1),
      scope: fc.constantFrom(...SCOPES),
    });
    const property = fc.property(worlds, ({ size, k, draw, moved, target, scope }) => {
      const coverage = shareOf(() => {
        const means = times(size, random).map((before) => [before, random() < moved ? target : before]);
        const pairs = means.map(([a, b]) => ({ before: times(k, () => draw(a)), after: times(k, () => draw(b)) }));
        const { low, high } = pairedInterval(pairs, scope);
        const truth = scope === 'unseen_tasks' ? moved * (target - 0.5) : sum(means.map(([a, b]) => b - a)) / size;
        return low <= truth && truth <= high;
      });
      expect(coverage).toBeGreaterThanOrEqual(0.94);
    });
    fc.assert(property, { ...SEEDED, numRuns: 40, endOnFailure: true });
  });

  test.each(SCOPES)('rewards that all fall from 0.9 to 0.1 are a loss on %s', (scope) => {
    const interval = pairedInterval(
      times(6, () => ({ before: [0.9, 0.9], after: [0.1, 0.1] })),
      scope,
    );
    expect(interval.estimate).toBeCloseTo(-0.8);
    expect(interval.high).toBeLessThan(0);
  });

  test.each(SCOPES)('the smallest detectable gain on %s is detected about four times in five', (scope) => {
    const gain = smallestDetectableGain({ tasks: 89, k: 2, noise: trialVariance(fitPassRates([])), scope });
    const power = shareOf(() => {
      const pairs = times(89, (index) => {
        const rate = drawRate(random);
        const isFixed = scope === 'unseen_tasks' ? random() < gain : index < Math.round(89 * gain);
        return isFixed ? { before: roll(0), after: roll(1) } : { before: roll(rate), after: roll(rate) };
      });
      return intervalOfTallies(pairs, scope).low > 0;
    });
    expect(power).toBeGreaterThan(0.75);
    expect(power).toBeLessThan(0.95);
  });
});
