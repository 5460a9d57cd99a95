// What each change does to the bill: a quasi-Poisson regression of cost on the changes carried, with a level for each
// task. It fits mean costs, so dear tasks and rare runaway trials weigh as much as they do in the bill.

import { sum } from '../intervals.js';
import type { Trial } from '../policy.js';

/** Of the logarithm of the ratio of mean costs, with the change to without it. */
export interface CostEffect {
  mean: number;
  deviation: number;
}

/** Before any trial, a change is thought to move the cost by about this much. */
const PRIOR_DEVIATION = 0.3;
/** The first guess at how much the cost of one task varies counts as one trial. */
const FIRST_NOISE = 0.15;
const STEPS = 8;

interface Row {
  carried: number[];
  cost: number;
}

/** Cost is in dollars, or in tokens unless every trial has a price. Trials that cost nothing say nothing. */
export function costEffects(ids: readonly string[], trials: readonly Trial[]): Map<string, CostEffect> {
  const scored = trials.filter(({ status, tokens }) => status !== 'error' && tokens > 0);
  if (scored.length === 0) return new Map();
  const isPriced = scored.every(({ usd }) => usd);
  const costOf = ({ usd, tokens }: Trial) => (isPriced && usd) || tokens;
  const usual = sum(scored.map(costOf)) / scored.length;
  const byTask = new Map<string, Row[]>();
  for (const trial of scored) {
    const rows = byTask.get(trial.task) ?? [];
    rows.push({ carried: ids.map((id) => Number(trial.changes.includes(id))), cost: costOf(trial) / usual });
    byTask.set(trial.task, rows);
  }

  let effects = ids.map(() => ({ mean: 0, deviation: PRIOR_DEVIATION }));
  for (let step = 0; step < STEPS; step += 1) {
    const { products, squares } = linearised([...byTask.values()], effects);
    const fitted = sum(effects.map(({ deviation }) => 1 - (deviation / PRIOR_DEVIATION) ** 2));
    const noise = (squares + FIRST_NOISE ** 2) / (Math.max(0, scored.length - byTask.size - fitted) + 1);
    const solved = solve(products, noise / PRIOR_DEVIATION ** 2);
    effects = ids.map((_, index) => ({
      mean: solved[index]?.[ids.length] ?? 0,
      deviation: Math.sqrt(-noise * (solved[index]?.[index] ?? 0)),
    }));
  }
  return new Map(ids.flatMap((id, index) => effects.slice(index, index + 1).map((effect) => [id, effect])));
}

/** One step's weighted least squares: the products of the columns, with the response last, and the squared misfit. */
function linearised(tasks: readonly Row[][], effects: readonly CostEffect[]) {
  const products = Array.from({ length: effects.length + 1 }, () => new Float64Array(effects.length + 1));
  let squares = 0;
  for (const rows of tasks) {
    const logs = rows.map(({ carried }) => sum(effects.map(({ mean }, index) => mean * (carried[index] ?? 0))));
    const total = sum(rows.map(({ cost }) => cost));
    const level = total / sum(logs.map(Math.exp));
    const means = new Float64Array(products.length);
    const lines = rows.map(({ carried, cost }, index) => {
      const expected = level * Math.exp(logs[index] ?? 0);
      const values = [...carried, (logs[index] ?? 0) + cost / expected - 1];
      squares += (cost - expected) ** 2;
      addTo(means, values, expected / total);
      return { values, expected };
    });
    for (const { values, expected } of lines) {
      const centred = Float64Array.from(values, (value, column) => value - (means[column] ?? 0));
      for (const [index, line] of products.entries()) addTo(line, centred, expected * (centred[index] ?? 0));
    }
  }
  return { products, squares };
}

/** The sweep operator, on all but the last row. It leaves minus their inverse, and the coefficients in the last column. */
function solve(matrix: Float64Array[], ridge: number): Float64Array[] {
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
