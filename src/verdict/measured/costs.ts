// What each change does to the cost of a trial: a ridge regression of log cost on the changes carried, within tasks.

import { sum } from '../intervals.js';
import type { Trial } from '../policy.js';

/** Of the logarithm of the ratio of costs, with the change to without it. */
export interface CostEffect {
  mean: number;
  deviation: number;
}

/** Before any trial, a change is thought to move the cost by about this much. */
const PRIOR_DEVIATION = 0.3;
/** The first guess at how much the cost of one task varies counts as one trial. */
const FIRST_NOISE = 0.15;

/** Cost is in dollars, or in tokens unless every trial has a price. Trials that cost nothing say nothing. */
export function costEffects(ids: readonly string[], trials: readonly Trial[]): Map<string, CostEffect> {
  const scored = trials.filter(({ status, tokens }) => status !== 'error' && tokens > 0);
  if (scored.length === 0) return new Map();
  const isPriced = scored.every(({ usd }) => usd);
  const byTask = new Map<string, number[][]>();
  for (const { task, changes, usd, tokens } of scored) {
    const rows = byTask.get(task) ?? [];
    rows.push([...ids.map((id) => Number(changes.includes(id))), Math.log((isPriced && usd) || tokens)]);
    byTask.set(task, rows);
  }
  const products = centredProducts([...byTask.values()], ids.length + 1);
  const degrees = scored.length - byTask.size;

  // The noise and the effects depend on each other, and settle within a few turns.
  let noise = FIRST_NOISE ** 2;
  let solved = products;
  for (let turn = 0; turn < 3; turn += 1) {
    const ridge = noise / PRIOR_DEVIATION ** 2;
    solved = solve(products, ridge);
    const fitted = sum(ids.map((_, index) => 1 + ridge * at(solved, index, index)));
    const shrunk = ridge * sum(ids.map((_, index) => at(solved, index, ids.length) ** 2));
    const residual = Math.max(0, at(solved, ids.length, ids.length) - shrunk);
    noise = (residual + FIRST_NOISE ** 2) / (Math.max(0, degrees - fitted) + 1);
  }
  solved = solve(products, noise / PRIOR_DEVIATION ** 2);
  const effectOf = (index: number) => ({
    mean: at(solved, index, ids.length),
    deviation: Math.sqrt(-noise * at(solved, index, index)),
  });
  return new Map(ids.map((id, index) => [id, effectOf(index)]));
}

type Matrix = Float64Array[];
const at = (matrix: Matrix, row: number, column: number) => matrix[row]?.[column] ?? 0;

function centredProducts(groups: readonly number[][][], size: number): Matrix {
  const products = Array.from({ length: size }, () => new Float64Array(size));
  for (const rows of groups) {
    const means = products.map((_, column) => sum(rows.map((row) => row[column] ?? 0)) / rows.length);
    for (const row of rows) {
      const centred = row.map((value, column) => value - (means[column] ?? 0));
      for (const [index, line] of products.entries()) addTo(line, centred, centred[index] ?? 0);
    }
  }
  return products;
}

/**
 * The sweep operator, on all but the last row. That leaves minus the inverse in their place, the coefficients in the
 * last column, and the sum of squares that remains in the corner.
 */
function solve(products: Matrix, ridge: number): Matrix {
  const matrix = products.map((line) => line.slice());
  for (const [index, line] of matrix.slice(0, -1).entries()) {
    const pivot = (line[index] ?? 0) + ridge;
    for (const other of matrix.filter((each) => each !== line)) {
      const factor = (other[index] ?? 0) / pivot;
      addTo(other, line, -factor);
      other[index] = factor;
    }
    line.set(line.map((value) => value / pivot));
    line[index] = -1 / pivot;
  }
  return matrix;
}

function addTo(line: Float64Array, other: ArrayLike<number>, factor: number): void {
  for (let index = 0; index < line.length; index += 1) line[index] = (line[index] ?? 0) + factor * (other[index] ?? 0);
}
