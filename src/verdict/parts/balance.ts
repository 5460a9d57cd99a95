// Which mixtures of a batch leave out which units. Over all the trials, a unit should be left out with no other unit,
// and on no task, more often than by chance: whatever it shares with them is lost to its own estimate.
//
// Every index here is in range by construction.

import { type Random, shuffled } from '../effects/random.js';
import { sum } from '../intervals.js';

const PASSES = 3;
const SWAPS_A_ROW = 3;

interface Layout {
  /** The tasks that each mixture will run. */
  rows: readonly number[][];
  /** By task: how much a trial tells. */
  weights: readonly number[];
  past: readonly { task: number; leftOut: readonly number[] }[];
  /** By unit: the share of the mixtures that are to leave it out. */
  shares: readonly number[];
}

export class BalancedDesign {
  /** By unit and row: 1 if it is left out, less its share. */
  readonly #columns: Float64Array[];
  /** The weighted products of each unit's column with each other's, and with each task's. */
  readonly #withUnits: Float64Array[];
  readonly #withTasks: Float64Array[];
  readonly #taskTotals: Float64Array;
  readonly #rowWeights: number[];

  constructor(
    private readonly layout: Layout,
    private readonly random: Random,
  ) {
    const { rows, weights, shares } = layout;
    this.#withUnits = shares.map(() => new Float64Array(shares.length));
    this.#withTasks = shares.map(() => new Float64Array(weights.length));
    this.#taskTotals = new Float64Array(weights.length);
    this.#rowWeights = rows.map((tasks) => sum(tasks.map((task) => weights[task] as number)));
    this.#columns = shares.map((share) => {
      const count = Math.floor(share * rows.length + random());
      return Float64Array.from(shuffled([...rows.keys()], random), (place) => Number(place < count) - share);
    });
    this.#addPast();
    for (const [row, tasks] of rows.entries()) {
      const values = this.#columns.map((column) => column[row] as number);
      this.#addProducts(values, this.#rowWeights[row] as number);
      for (const task of tasks) {
        add(this.#taskTotals, task, weights[task] as number);
        for (const [unit, line] of this.#withTasks.entries())
          add(line, task, (weights[task] as number) * (values[unit] as number));
      }
    }
  }

  /** By unit and row: whether it is left out. */
  columns(): boolean[][] {
    const { rows, shares } = this.layout;
    const anyRow = () => Math.floor(this.random() * rows.length);
    const total = sum([...this.#taskTotals]);
    for (let pass = 0; pass < PASSES; pass += 1) {
      for (const [unit, column] of this.#columns.entries()) {
        for (let swap = 0; swap < SWAPS_A_ROW * rows.length; swap += 1) {
          const pair = [anyRow(), anyRow()] as const;
          if (Math.abs((column[pair[0]] as number) - (column[pair[1]] as number)) < 0.5) continue;
          const growth = sum(pair.map((row) => this.#flip(unit, row, total)));
          if (growth > 0) for (const row of pair) this.#flip(unit, row, total);
        }
      }
    }
    return this.#columns.map((column, unit) => [...column].map((value) => value + (shares[unit] as number) > 0.5));
  }

  /** Moves a unit in or out of a row, and says by how much that adds to what the estimates lose. */
  #flip(unit: number, row: number, total: number): number {
    const { rows, weights, shares } = this.layout;
    const column = this.#columns[unit] as Float64Array;
    const step = (column[row] as number) + (shares[unit] as number) > 0.5 ? -1 : 1;
    add(column, row, step);
    const [withUnits, withTasks] = [this.#withUnits[unit] as Float64Array, this.#withTasks[unit] as Float64Array];
    let growth = 0;
    for (let other = 0; other < withUnits.length; other += 1) {
      if (other === unit) continue;
      const change = step * (this.#rowWeights[row] as number) * ((this.#columns[other] as Float64Array)[row] as number);
      // Both units lose by it, and a column's own product is about a quarter of the total weight.
      growth += (8 * add(withUnits, other, change)) / total;
      add(this.#withUnits[other] as Float64Array, unit, change);
    }
    for (const task of rows[row] as number[])
      growth += add(withTasks, task, step * (weights[task] as number)) / (this.#taskTotals[task] as number);
    return growth;
  }

  #addPast(): void {
    const { past, weights, shares } = this.layout;
    for (const [task, weight] of weights.entries()) {
      const own = past.filter((trial) => trial.task === task);
      const counts = new Float64Array(shares.length);
      for (const { leftOut } of own) for (const unit of leftOut) add(counts, unit, 1);
      for (const { leftOut } of own) {
        const values = [...counts].map((count) => -count / own.length);
        for (const unit of leftOut) values[unit] = (values[unit] as number) + 1;
        this.#addProducts(values, weight);
      }
      add(this.#taskTotals, task, weight * own.length);
      // A unit's share may have changed, so what it is owed from before counts for two trials at most.
      for (const [unit, line] of this.#withTasks.entries()) {
        const lead = (counts[unit] as number) - own.length * (shares[unit] as number);
        add(line, task, weight * Math.max(-2, Math.min(2, lead)));
      }
    }
  }

  #addProducts(values: readonly number[], weight: number): void {
    for (const [unit, line] of this.#withUnits.entries()) {
      const factor = weight * (values[unit] as number);
      for (let other = 0; other < line.length; other += 1)
        line[other] = (line[other] as number) + factor * (values[other] as number);
    }
  }
}

/** Gives the growth of the entry's square. */
function add(line: Float64Array, at: number, change: number): number {
  const before = line[at] as number;
  line[at] = before + change;
  return change * (2 * before + change);
}
