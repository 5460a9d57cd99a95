/** Draws from 0 up to 1. */
export type Random = () => number;

/** Marsaglia's xorshift128. A seed gives the same draws everywhere, so the same trials give the same verdicts. */
export function seededRandom(seed: number): Random {
  const state = Int32Array.of(Math.imul(seed + 1, 0x9e3779b1), 362436069, 521288629, 88675123);
  const next = () => {
    const x = state[0] as number;
    const w = state[3] as number;
    const t = x ^ (x << 11);
    state[0] = state[1] as number;
    state[1] = state[2] as number;
    state[2] = w;
    state[3] = w ^ (w >>> 19) ^ t ^ (t >>> 8);
    return ((state[3] as number) >>> 0) / 2 ** 32;
  };
  for (let warm = 0; warm < 32; warm += 1) next();
  return next;
}

export function drawNormal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** An index, with a chance in proportion to its weight. */
export function drawIndex(weights: Float64Array, random: Random): number {
  let left = 0;
  for (let index = 0; index < weights.length; index += 1) left += weights[index] as number;
  left *= random();
  let index = 0;
  for (; index < weights.length - 1; index += 1) {
    left -= weights[index] as number;
    if (left < 0) break;
  }
  return index;
}

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  return items
    .map((item) => ({ item, key: random() }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);
}
