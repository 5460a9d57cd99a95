// The statistical model of what changes do to the score and the cost, which the measured policy, the measuring of parts
// and the comparison of two harnesses share. This file reads the effect of some changes from sampler.ts's draws.

import type { Interval } from '../../support/text/intervals.js';
import { sum } from '../intervals.js';
import type { PosteriorDraw } from './gibbs-chain.js';
import { isSmallMove } from './priors.js';
import { EXPECTED_FIX, type SamplerInput } from './sampler-input.js';

/** The bounds of what a jump on a task that the change was written for counts, as a share of a jump on any other. */
const NAMED_WEIGHT = { least: 0.25, most: 0.5 };
/** No change does exactly nothing. One that seems idle moves the score by about this much, or this share of a task. */
const IDLE = { score: 0.006, task: 0.4 };
/** A task is broken outright when its reward falls by this much. */
export const BROKEN_REWARD_FALL = 0.6;
export const FEW_TASKS = 3;
/** A task is fixed or has regressed when its reward moves by this much. */
const MOVED = 0.3;

/** A mixture of normal distributions, one for each draw. */
export type NormalMixture = readonly { mean: number; deviation: number }[];

export interface EffectEstimate {
  /** The change in mean reward on unseen tasks. */
  score: NormalMixture;
  /** The same, with no credit at all for jumps on named tasks. */
  unnamed: NormalMixture;
  /** The change in mean reward on the run's own tasks. */
  own: NormalMixture;
  /** The chances that a few tasks are broken outright, and that a critical one has regressed. */
  breaksTasks: number;
  breaksCritical: number;
  /** By task: the chances that it rose and that it fell, and the variance of how much it moved. */
  rose: Float64Array;
  fell: Float64Array;
  variance: Float64Array;
}

/** A harness, as each task's odds of a pass in each draw. */
export class HarnessModel {
  private constructor(
    private readonly evidence: SamplerInput,
    private readonly draws: readonly PosteriorDraw[],
    private readonly critical: readonly boolean[],
    private readonly odds: readonly Float64Array[],
    readonly changes: readonly number[],
  ) {}

  static of(evidence: SamplerInput, draws: readonly PosteriorDraw[], criticalTasks: readonly string[]): HarnessModel {
    const critical = evidence.tasks.map((task) => criticalTasks.includes(task));
    const odds = draws.map(({ levels }) => levels.map(Math.exp));
    return new HarnessModel(evidence, draws, critical, odds, []);
  }

  with(added: readonly number[]): HarnessModel {
    return added.length === 0 ? this : this.#moved(added, 1, [...this.changes, ...added]);
  }

  without(removed: number): HarnessModel {
    const rest = this.changes.filter((change) => change !== removed);
    return this.#moved([removed], -1, rest);
  }

  /** By task: the expected reward, and the variance of a trial. */
  rates(): { rate: number; noise: number }[] {
    return this.evidence.tasks.map((_, task) => {
      const rates = this.odds.map((odds) => rateOf(odds[task] as number));
      return { rate: sum(rates) / rates.length, noise: sum(rates.map((rate) => rate * (1 - rate))) / rates.length };
    });
  }

  estimate(added: readonly number[]): EffectEstimate {
    const { tasks: names, roles, priors } = this.evidence;
    const lastingOdds = priors.moves.map((move) => (isSmallMove(move) ? 1 : Math.exp(move)));
    const tasks = names.length;
    const idle = Math.min(IDLE.task, IDLE.score * tasks);
    const namedWeight = namedWeightOf(this.evidence, added);
    const share = 1 / this.draws.length;
    const [rose, fell, meanSquares, means] = [0, 0, 0, 0].map(() => new Float64Array(tasks)) as Four<Float64Array>;
    const [score, unnamed, own] = [[], [], []] as [
      NormalMixture[number][],
      NormalMixture[number][],
      NormalMixture[number][],
    ];
    let [breaksTasks, breaksCritical] = [0, 0];
    for (const [index, { shifts, moves }] of this.draws.entries()) {
      const odds = this.odds[index] as Float64Array;
      const shift = Math.exp(sum(added.map((change) => shifts[change] as number)));
      let [total, named, broken, harmed] = [0, 0, 0, 0];
      let squares = idle ** 2;
      for (let task = 0; task < tasks; task += 1) {
        let move = 1;
        let isNamed = false;
        for (let at = 0; at < added.length; at += 1) {
          const cell = (added[at] as number) * tasks + task;
          move *= lastingOdds[moves[cell] as number] as number;
          isNamed ||= ((roles[cell] as number) & EXPECTED_FIX) > 0;
        }
        const before = odds[task] as number;
        const shifted = rateOf(before * shift);
        const jump = move === 1 ? 0 : rateOf(before * shift * move) - shifted;
        const change = shifted + jump - rateOf(before);
        total += change;
        if (isNamed && jump > 0) named += jump;
        else squares += jump ** 2;
        means[task] = (means[task] as number) + share * change;
        meanSquares[task] = (meanSquares[task] as number) + share * change ** 2;
        if (change >= MOVED) rose[task] = (rose[task] as number) + share;
        if (change > -MOVED) continue;
        fell[task] = (fell[task] as number) + share;
        if (change <= -BROKEN_REWARD_FALL) broken += 1;
        if (this.critical[task]) harmed += 1;
      }
      // Other tasks would have other jumps and drops, so those seen here are only a sample.
      const deviation = Math.sqrt(squares) / tasks;
      score.push({ mean: (total - (1 - namedWeight) * named) / tasks, deviation });
      unnamed.push({ mean: (total - named) / tasks, deviation });
      own.push({ mean: total / tasks, deviation: idle / tasks });
      if (broken >= FEW_TASKS) breaksTasks += share;
      if (harmed > 0) breaksCritical += share;
    }
    const variance = meanSquares.map((square, task) => Math.max(0, square - (means[task] as number) ** 2));
    return { score, unnamed, own, breaksTasks, breaksCritical, rose, fell, variance };
  }

  #moved(moved: readonly number[], sign: 1 | -1, changes: readonly number[]): HarnessModel {
    const moveOdds = this.evidence.priors.moves.map(Math.exp);
    const odds = this.draws.map(({ shifts, moves }, index) => {
      const own = (this.odds[index] as Float64Array).slice();
      for (const change of moved) {
        const shift = Math.exp(shifts[change] as number);
        for (let task = 0; task < own.length; task += 1) {
          const factor = shift * (moveOdds[moves[change * own.length + task] as number] as number);
          own[task] = sign > 0 ? (own[task] as number) * factor : (own[task] as number) / factor;
        }
      }
      return own;
    });
    return new HarnessModel(this.evidence, this.draws, this.critical, odds, changes);
  }
}

/** The more of the failures a change names, the less it has picked them, and the fewer are left to show a wider gain. */
function namedWeightOf({ changes, byTask }: SamplerInput, added: readonly number[]): number {
  const named = new Set(added.flatMap((change) => changes[change]?.expectedFixes ?? []));
  const failures = sum(byTask.map(({ trials, reward }) => 1 - reward / Math.max(1, trials.length)));
  return Math.min(NAMED_WEIGHT.most, Math.max(NAMED_WEIGHT.least, named.size / Math.max(1, failures)));
}

type Four<T> = [T, T, T, T];
const rateOf = (odds: number) => odds / (1 + odds);

export const mixtureMean = (mixture: NormalMixture) => sum(mixture.map(({ mean }) => mean)) / mixture.length;

export function mixtureDeviation(mixture: NormalMixture): number {
  const centre = mixtureMean(mixture);
  return Math.sqrt(sum(mixture.map(({ mean }) => (mean - centre) ** 2)) / mixture.length);
}

/** The logistic curve is within 0.01 of the normal one at this scale. */
export function chanceAbove(mixture: NormalMixture, bound: number): number {
  let total = 0;
  for (const { mean, deviation } of mixture) total += 1 / (1 + Math.exp((1.702 * (bound - mean)) / deviation));
  return total / mixture.length;
}

export function mixtureInterval(mixture: NormalMixture, scope: Interval['scope'] = 'unseen_tasks'): Interval {
  const boundWith = (chance: number) => {
    let [low, high] = [-1, 1];
    while (high - low > 1e-4) {
      const middle = (low + high) / 2;
      if (chanceAbove(mixture, middle) > chance) low = middle;
      else high = middle;
    }
    return low;
  };
  return { estimate: mixtureMean(mixture), low: boundWith(0.975), high: boundWith(0.025), scope };
}
