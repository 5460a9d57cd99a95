// What each change does to the bill: a quasi-Poisson regression of cost on the changes carried, with a level for each
// task. It fits mean costs, so costly tasks and rare runaway trials weigh as much as they do in the bill.

import type { Interval } from '../../support/text/intervals.js';
import { sum, Z } from '../intervals.js';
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
/** Changes that save the same tokens do not add up. So small groups of the largest clear effects get terms too. */
const OVERLAP = { changes: 5, size: 3, errors: 2 };

/** An effect in the trials that carry all of these changes, and its deviation before any trial. */
interface Term {
  changes: readonly string[];
  prior: number;
}

interface Fitted {
  terms: readonly Term[];
  means: number[];
  covariances: number[][];
}

interface Row {
  carried: number[];
  cost: number;
}

export class CostModel {
  readonly #fitted?: Fitted;

  /** Trials that cost nothing say nothing. */
  constructor(ids: readonly string[], trials: readonly Trial[]) {
    const scored = trials.filter(({ status, tokens }) => status !== 'error' && tokens > 0);
    if (scored.length === 0) return;
    const singles = ids.map((id) => ({ changes: [id], prior: PRIOR_DEVIATION }));
    const plain = fit(singles, scored);
    const overlaps = overlapsIn(plain);
    this.#fitted = overlaps.length > 0 ? fit([...singles, ...overlaps], scored) : plain;
  }

  /** Of adding some changes to a harness that has others. Nothing, if no trial cost anything. */
  effectOf(added: readonly string[], beside: readonly string[] = []): CostEffect | undefined {
    if (!this.#fitted) return undefined;
    const { terms, means, covariances } = this.#fitted;
    const isNew = (term: Term) => appliesTo(term, [...beside, ...added]) && !appliesTo(term, beside);
    const indexes = terms.flatMap((term, index) => (isNew(term) ? index : []));
    const total = (values: readonly number[] = []) => sum(indexes.map((index) => values[index] ?? 0));
    return { mean: total(means), deviation: Math.sqrt(total(covariances.map((line) => total(line)))) };
  }
}

/** As a relative change in cost. `sign` is -1 for the effect of taking the changes out again. */
export function costEffectInterval({ mean, deviation }: CostEffect, sign: 1 | -1 = 1): Interval {
  const at = (deviations: number) => Math.expm1(sign * mean + deviations * deviation);
  return { estimate: at(0), low: at(-Z[97.5]), high: at(Z[97.5]), scope: 'these_tasks' };
}

const appliesTo = ({ changes }: Term, harness: readonly string[]) => changes.every((id) => harness.includes(id));

/** An overlap is thought to be about as large as the smallest effect in it. */
function overlapsIn({ terms, means, covariances }: Fitted): Term[] {
  const clearest = terms
    .map(({ changes }, index) => ({ changes, prior: Math.abs(means[index] ?? 0) }))
    .filter(({ prior }, index) => prior > OVERLAP.errors * Math.sqrt(covariances[index]?.[index] ?? 0))
    .sort((a, b) => b.prior - a.prior)
    .slice(0, OVERLAP.changes);
  const groups: Term[] = [];
  for (const single of clearest) {
    const joinable = groups.filter(({ changes }) => changes.length < OVERLAP.size);
    groups.push(single, ...joinable.map(({ changes }) => ({ ...single, changes: [...changes, ...single.changes] })));
  }
  return groups.filter(({ changes }) => changes.length > 1);
}

/** Cost is in dollars, or in tokens unless every trial has a price. */
function fit(terms: readonly Term[], trials: readonly Trial[]): Fitted {
  const isPriced = trials.every(({ usd }) => usd);
  const costOf = ({ usd, tokens }: Trial) => (isPriced && usd) || tokens;
  const usual = sum(trials.map(costOf)) / trials.length;
  const byTask = new Map<string, Row[]>();
  for (const trial of trials) {
    const rows = byTask.get(trial.task) ?? [];
    rows.push({ carried: terms.map((term) => Number(appliesTo(term, trial.changes))), cost: costOf(trial) / usual });
    byTask.set(trial.task, rows);
  }

  let means = terms.map(() => 0);
  let covariances: number[][] = [];
  for (let step = 0; step < STEPS; step += 1) {
    const { products, squares } = linearised([...byTask.values()], means);
    const used = sum(covariances.map((line, index) => 1 - (line[index] ?? 0) / (terms[index]?.prior ?? 1) ** 2));
    const noise = (squares + FIRST_NOISE ** 2) / (Math.max(0, trials.length - byTask.size - used) + 1);
    const ridges = terms.map(({ prior }) => noise / prior ** 2);
    const solved = solve(products, ridges).slice(0, -1);
    means = solved.map((line) => line[terms.length] ?? 0);
    covariances = solved.map((line) => terms.map((_, column) => -noise * (line[column] ?? 0)));
  }
  return { terms, means, covariances };
}

/** One step's weighted least squares: the products of the columns, with the response last, and the squared misfit. */
function linearised(tasks: readonly Row[][], effects: readonly number[]) {
  const products = Array.from({ length: effects.length + 1 }, () => new Float64Array(effects.length + 1));
  let squares = 0;
  for (const rows of tasks) {
    const logs = rows.map(({ carried }) => sum(effects.map((effect, index) => effect * (carried[index] ?? 0))));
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
function solve(matrix: Float64Array[], ridges: readonly number[]): Float64Array[] {
  for (const [index, line] of matrix.slice(0, -1).entries()) {
    const pivot = (line[index] ?? 0) + (ridges[index] ?? 0);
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
