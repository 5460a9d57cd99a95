import type { IntervalScope } from '../support/events.js';
import type { Interval } from '../support/text/intervals.js';

export interface Pair<T> {
  before: T;
  after: T;
}

/** Quantiles of the normal distribution. */
export const Z = { 80: 0.841621234, 97.5: 1.959963985 } as const;

export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);
/** NaN if there are none. */
export const average = (values: readonly number[]) => sum(values) / values.length;

/** The bound that Student's t stays within with this chance. */
export function studentBound(chance: number, degrees: number): number {
  let [low, high] = [0, Math.PI / 2];
  while (high - low > 1e-12) {
    const angle = (low + high) / 2;
    if (studentMass(angle, degrees) < chance) low = angle;
    else high = angle;
  }
  return Math.sqrt(degrees) * Math.tan(low);
}

/** The chance that |t| is under √degrees × tan(angle): Abramowitz and Stegun, 26.7.3 and 26.7.4. */
function studentMass(angle: number, degrees: number): number {
  const odd = degrees % 2;
  let [series, term] = [0, Math.sin(angle) * Math.cos(angle) ** odd];
  for (let power = odd; power < degrees - 1; power += 2) {
    series += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  return odd ? (2 / Math.PI) * (angle + series) : series;
}

function rateInterval(estimate: number, margin: number, scope: IntervalScope): Interval {
  return { estimate, low: Math.max(-1, estimate - margin), high: Math.min(1, estimate + margin), scope };
}

/**
 * The change in mean reward, from each task's rewards (0 to 1) in trials whose number was fixed beforehand.
 * A task that errors left unscored on either side is left out.
 */
export function pairedInterval(pairs: readonly Pair<readonly number[]>[], scope: IntervalScope): Interval {
  const scored = pairs.filter(({ before, after }) => before.length > 0 && after.length > 0);
  const tasks = scored.length;
  if (tasks === 0) return rateInterval(0, 1, scope);
  const changes = scored.map(({ before, after }) => sum(after) / after.length - sum(before) / before.length);
  const mean = sum(changes) / tasks;
  if (scope === 'these_tasks') {
    // One more flipped trial than was seen, so that trials that all agree do not claim certainty.
    const flip = tasks / sum(scored.map(({ after }) => after.length));
    const variance = sum(scored.map(varianceIfEqual)) + flip ** 2;
    return rateInterval(mean, (Z[97.5] * Math.sqrt(variance)) / tasks, scope);
  }
  // Agresti and Min's two added tasks, half a task gained and half lost among them, keep a small or unanimous sample honest.
  const size = tasks + 2;
  const centre = sum(changes) / size;
  const variance = (sum(changes.map((change) => change ** 2)) + 1 - size * centre ** 2) / (size - 1);
  const { low, high } = rateInterval(centre, studentBound(0.95, size - 1) * Math.sqrt(variance / size), scope);
  return { estimate: mean, low: Math.min(low, mean), high: Math.max(high, mean), scope };
}

/** Of one task's difference in mean reward, were its trials dealt to the sides at random, as in Mantel's test. */
function varianceIfEqual({ before, after }: Pair<readonly number[]>): number {
  const all = [...before, ...after];
  const spread = all.length * sum(all.map((reward) => reward ** 2)) - sum(all) ** 2;
  return spread / ((all.length - 1) * before.length * after.length);
}

/** The relative change in total cost, by the delta method on its logarithm. It needs two pairs, and costs over 0. */
export function costInterval(pairs: readonly Pair<number>[], confidence = 0.95): Interval | undefined {
  const [before, after] = [sum(pairs.map((pair) => pair.before)), sum(pairs.map((pair) => pair.after))];
  const size = pairs.length;
  if (size < 2 || before <= 0 || after <= 0) return undefined;
  const squares = sum(pairs.map((pair) => (pair.after / after - pair.before / before) ** 2));
  const spread = Math.exp(studentBound(confidence, size - 1) * Math.sqrt((squares * size) / (size - 1)));
  const ratio = after / before;
  return { estimate: ratio - 1, low: ratio / spread - 1, high: ratio * spread - 1, scope: 'these_tasks' };
}

/**
 * The gain in pass rate that `pairedInterval` shows about four times in five, when it comes from tasks that turn from
 * failing to passing. `noise` is the variance of one trial.
 */
export function smallestDetectableGain(design: { tasks: number; k: number; noise: number; scope: IntervalScope }) {
  const { tasks, k, noise, scope } = design;
  const isUnseen = scope === 'unseen_tasks';
  const quantile = isUnseen ? studentBound(0.95, tasks + 1) : Z[97.5];
  const chance = (2 * noise * tasks) / k;
  for (let points = 1; points <= 100; points += 1) {
    const gain = points / 100;
    const variance = chance + (isUnseen ? tasks * gain * (1 - gain) : 0);
    const assumed = variance + (isUnseen ? 1 : (tasks * gain) / (2 * k - 1) + 1 / k ** 2);
    if (gain * tasks >= quantile * Math.sqrt(assumed) + Z[80] * Math.sqrt(variance)) return gain;
  }
  return undefined;
}
