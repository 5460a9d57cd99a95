// One Markov chain of the sampler.
//
// Every index here is in range by construction, and these loops are nearly all of the policy's CPU.

import { type ChangeKind, moveChances } from './priors.js';
import { drawIndex, drawNormal, type Random, shuffled } from './random.js';
import { complementOf, type SamplerInput, type TrialGroup } from './sampler-input.js';

/** One set of levels and effects that fits the trials. */
export interface PosteriorDraw {
  levels: Float64Array;
  /** By change. */
  shifts: Float64Array;
  /** Indexes into the priors' `moves`, by change and then task. */
  moves: Uint8Array;
}

const MOVE_COUNT = 9;
const MOVES_EVERY = 3;

/** Its state is one guess at every level and effect, and each sweep draws them all again. */
export class GibbsChain {
  readonly #levels: Float64Array;
  readonly #shifts: Uint8Array;
  readonly #kinds: Uint8Array;
  readonly #moves: Uint8Array;
  /** The odds of a pass in each trial, as things stand. */
  readonly #odds: Float64Array;
  /** For each change, task and move: the move's odds, to the power of those trials' mean reward. */
  readonly #credit: Float64Array;
  readonly #fits: Float64Array;
  readonly #chances: Float64Array;
  readonly #byMove = new Float64Array(MOVE_COUNT);
  readonly #byKind: Float64Array;
  readonly #moveOdds: Float64Array;
  readonly #moveWeights: Float64Array;
  readonly #rates: Float64Array;
  readonly #order: number[];
  /** By change: the trials that did not carry it. Only joint steps need them. */
  readonly #others: TrialGroup[];
  #sweeps = 0;
  #mean = 0;
  #spread: number;

  constructor(
    private readonly evidence: SamplerInput,
    private readonly random: Random,
  ) {
    const { tasks, changes, byTask, byCell, rewards, priors } = evidence;
    this.#byKind = new Float64Array(priors.kinds.length);
    this.#moveOdds = Float64Array.from(priors.moves, Math.exp);
    this.#moveWeights = Float64Array.from(priors.moveWeights);
    this.#rates = moveChances(priors.kinds);
    this.#spread = priors.levels.spread;
    this.#levels = Float64Array.from(byTask, ({ trials, reward }) =>
      Math.log((reward + 0.3) / (trials.length - reward + 0.3)),
    );
    this.#shifts = new Uint8Array(changes.length).fill(priors.shifts.indexOf(0));
    this.#order = shuffled([...changes.keys()], random);
    this.#others = priors.takesJointSteps ? evidence.byChange.map((group) => complementOf(group, rewards)) : [];
    this.#kinds = new Uint8Array(changes.length);
    this.#moves = new Uint8Array(byCell.length).fill(priors.moves.indexOf(0));
    this.#odds = new Float64Array(rewards.length).fill(1);
    for (const [task, { trials }] of byTask.entries()) this.#scale(trials, Math.exp(this.#levels[task] as number));
    this.#credit = new Float64Array(byCell.length * MOVE_COUNT);
    for (const [cell, { trials, reward }] of byCell.entries()) {
      for (let way = 0; way < MOVE_COUNT; way += 1)
        this.#credit[cell * MOVE_COUNT + way] = Math.exp(
          ((priors.moves[way] as number) * reward) / (trials.length || 1),
        );
    }
    this.#fits = new Float64Array(tasks.length * MOVE_COUNT);
    this.#chances = new Float64Array(rewards.length);
  }

  draw(): PosteriorDraw {
    const shifts = Float64Array.from(this.#shifts, (index) => this.evidence.priors.shifts[index] as number);
    return { levels: this.#levels.slice(), shifts, moves: this.#moves.slice() };
  }

  sweep(): void {
    this.#drawLevels();
    for (const [turn, change] of this.#order.entries()) {
      this.#drawShift(change);
      this.#drawShift(change, this.#others[change]);
      // Moves take most of the time, and shifts decide most verdicts.
      if ((turn + this.#sweeps) % MOVES_EVERY === 0) this.#drawMoves(change);
    }
    if (this.evidence.priors.takesJointSteps)
      for (let task = 0; task < this.#levels.length; task += 1) this.#rescale(task);
    this.#sweeps += 1;
  }

  /**
   * A Metropolis step that doubles or halves a task's level and all its moves. Where a task fails only with two changes
   * together, no step of one of them at a time can reach the sizes that fit.
   */
  #rescale(task: number): void {
    const { byTask, byCell, priors, precision } = this.evidence;
    const ratio = this.random() < 0.5 ? 2 : 0.5;
    const level = this.#levels[task] as number;
    const steps: { cell: number; to: number; step: number }[] = [];
    let logPrior =
      Math.log(ratio) + ((level - this.#mean) ** 2 - (ratio * level - this.#mean) ** 2) / (2 * this.#spread ** 2);
    for (let cell = task; cell < byCell.length; cell += this.#levels.length) {
      const from = this.#moves[cell] as number;
      const move = priors.moves[from] as number;
      if (move === 0) continue;
      const to = priors.moves.indexOf(ratio * move);
      if (to < 0) return;
      logPrior += Math.log((this.#moveWeights[to] as number) / (this.#moveWeights[from] as number));
      steps.push({ cell, to, step: (ratio - 1) * move });
    }
    if (steps.length === 0) return;
    const own = byTask[task] as TrialGroup;
    const groups = [
      { ...own, step: (ratio - 1) * level },
      ...steps.map(({ cell, step }) => ({ ...(byCell[cell] as TrialGroup), step })),
    ];
    const misfit = () => own.trials.reduce((total, trial) => total + Math.log1p(this.#odds[trial] as number), 0);
    let logFit = misfit();
    for (const { trials, reward, step } of groups) {
      this.#scale(trials, Math.exp(step));
      logFit += step * reward;
    }
    if (Math.log(this.random()) < precision * (logFit - misfit()) + logPrior) {
      this.#levels[task] = ratio * level;
      for (const { cell, to } of steps) this.#moves[cell] = to;
    } else for (const { trials, step } of groups) this.#scale(trials, Math.exp(-step));
  }

  #drawLevels(): void {
    const { byTask, priors } = this.evidence;
    const levels = this.#levels;
    let total = 0;
    let squares = priors.levels.tasks * priors.levels.spread ** 2;
    for (let task = 0; task < levels.length; task += 1) {
      for (let width = 2; width < 10; width *= 4) {
        const step = width * (this.random() - 0.5);
        const gap = (levels[task] as number) - this.#mean;
        const logPrior = (gap ** 2 - (gap + step) ** 2) / (2 * this.#spread ** 2);
        if (this.#accepts(byTask[task] as TrialGroup, step, logPrior)) levels[task] = (levels[task] as number) + step;
      }
      total += levels[task] as number;
      squares += ((levels[task] as number) - this.#mean) ** 2;
    }
    const size = levels.length + priors.levels.tasks;
    const spread = Math.sqrt(squares / size) * Math.exp(drawNormal(this.random) / Math.sqrt(2 * size));
    this.#spread = Math.min(priors.levels.mostSpread, spread);
    this.#mean = total / size + (this.#spread * drawNormal(this.random)) / Math.sqrt(size);
  }

  /** With `others`, all levels step the other way, as they would otherwise hold the shift back. */
  #drawShift(change: number, others?: TrialGroup): void {
    const { shifts, shiftWeights, strength } = this.evidence.priors;
    const from = this.#shifts[change] as number;
    const to = from + (this.random() < 0.5 ? -1 : 1) * (this.random() < 0.5 ? 1 : 2);
    if (to < 0 || to >= shifts.length) return;
    const weight = (index: number) =>
      fittedWeight(strength.shifts * (shiftWeights[index] as number), this.#shifts, index, change);
    const step = (shifts[to] as number) - (shifts[from] as number);
    const group = this.evidence.byChange[change] as TrialGroup;
    const logPrior = Math.log(weight(to) / weight(from));
    if (others ? this.#acceptsWithLevels(group, others, step, logPrior) : this.#accepts(group, step, logPrior))
      this.#shifts[change] = to;
  }

  #acceptsWithLevels(group: TrialGroup, others: TrialGroup, step: number, logPrior: number): boolean {
    // By turns, the mean trial stays as it is, and those that carried the change do.
    const lift = -step * (this.#sweeps % 2 === 0 ? group.trials.length / (this.#odds.length || 1) : 1);
    const meanPrior =
      (this.evidence.priors.levels.tasks * (this.#mean ** 2 - (this.#mean + lift) ** 2)) / (2 * this.#spread ** 2);
    const logFit = this.#logFit(group, step + lift) + this.#logFit(others, lift);
    if (Math.log(this.random()) >= this.evidence.precision * logFit + logPrior + meanPrior) return false;
    this.#scale(group.trials, Math.exp(step + lift));
    this.#scale(others.trials, Math.exp(lift));
    for (let task = 0; task < this.#levels.length; task += 1)
      this.#levels[task] = (this.#levels[task] as number) + lift;
    this.#mean += lift;
    return true;
  }

  /** A Metropolis step that adds `step` to the logit of some trials. */
  #accepts(group: TrialGroup, step: number, logPrior: number): boolean {
    if (Math.log(this.random()) >= this.evidence.precision * this.#logFit(group, step) + logPrior) return false;
    this.#scale(group.trials, Math.exp(step));
    return true;
  }

  /** How much better some trials would be fitted with `step` added to their logits. */
  #logFit({ trials, reward }: TrialGroup, step: number): number {
    const odds = this.#odds;
    const factor = Math.exp(step);
    let logFit = step * reward;
    let product = 1;
    for (let at = 0; at < trials.length; at += 1) {
      const own = odds[trials[at] as number] as number;
      product *= (1 + own) / (1 + own * factor);
      if ((at & 63) < 63) continue;
      logFit += Math.log(product);
      product = 1;
    }
    return logFit + Math.log(product);
  }

  /** Draws the change's kind with its moves summed out, and then the moves, so that neither holds the other back. */
  #drawMoves(change: number): void {
    const { byCell, roles } = this.evidence;
    const { kinds, strength } = this.evidence.priors;
    const tasks = this.#levels.length;
    const [fits, byKind, byMove, rates] = [this.#fits, this.#byKind, this.#byMove, this.#rates];
    const was = this.#kinds[change] as number;
    for (let kind = 0; kind < kinds.length; kind += 1)
      byKind[kind] = fittedWeight(strength.kinds * (kinds[kind] as ChangeKind).weight, this.#kinds, kind, change);
    for (let task = 0; task < tasks; task += 1) {
      const cell = change * tasks + task;
      const at = task * MOVE_COUNT;
      if (!this.#fitMoves(cell, at)) continue;
      const drop = (fits[at] as number) + (fits[at + 1] as number) + (fits[at + 2] as number);
      const small = (fits[at + 3] as number) + (fits[at + 4] as number) + (fits[at + 5] as number);
      const jump = (fits[at + 6] as number) + (fits[at + 7] as number) + (fits[at + 8] as number);
      const first = (roles[cell] as number) * kinds.length;
      const scale = 1 / fitOfKind(rates, first + was, drop, small, jump);
      for (let kind = 0; kind < kinds.length; kind += 1)
        byKind[kind] = (byKind[kind] as number) * scale * fitOfKind(rates, first + kind, drop, small, jump);
    }
    const kind = drawIndex(byKind, this.random);
    this.#kinds[change] = kind;
    for (let task = 0; task < tasks; task += 1) {
      const cell = change * tasks + task;
      const row = 3 * ((roles[cell] as number) * kinds.length + kind);
      for (let way = 0; way < MOVE_COUNT; way += 1)
        byMove[way] = (fits[task * MOVE_COUNT + way] as number) * (rates[row + ((way / 3) | 0)] as number);
      const from = this.#moves[cell] as number;
      const to = drawIndex(byMove, this.random);
      if (to === from) continue;
      this.#moves[cell] = to;
      const { trials } = byCell[cell] as TrialGroup;
      this.#scale(trials, (this.#moveOdds[to] as number) / (this.#moveOdds[from] as number));
    }
  }

  /** Each move's weight, times how well it fits one change's trials of one task. Says whether there are any. */
  #fitMoves(cell: number, at: number): boolean {
    const { precision, byCell } = this.evidence;
    const chances = this.#chances;
    const { trials } = byCell[cell] as TrialGroup;
    const size = trials.length;
    for (let index = 0; index < size; index += 1) {
      const odds = this.#odds[trials[index] as number] as number;
      chances[index] = odds / (1 + odds);
    }
    const now = this.#moves[cell] as number;
    const perOdds = 1 / (this.#moveOdds[now] as number);
    const creditNow = this.#credit[cell * MOVE_COUNT + now] as number;
    for (let way = 0; way < MOVE_COUNT; way += 1) {
      const base = creditNow / (this.#credit[cell * MOVE_COUNT + way] as number);
      const slope = base * ((this.#moveOdds[way] as number) * perOdds - 1);
      let misfit = 1;
      for (let index = 0; index < size; index += 1) misfit *= base + slope * (chances[index] as number);
      if (precision !== 1) misfit **= precision;
      this.#fits[at + way] = (this.#moveWeights[way] as number) / (misfit + 1e-12);
    }
    return size > 0;
  }

  #scale(trials: Int32Array, factor: number): void {
    const odds = this.#odds;
    for (let at = 0; at < trials.length; at += 1) {
      const trial = trials[at] as number;
      odds[trial] = (odds[trial] as number) * factor;
    }
  }
}

function fitOfKind(rates: Float64Array, row: number, drop: number, small: number, jump: number): number {
  return (
    (rates[3 * row] as number) * drop + (rates[3 * row + 1] as number) * small + (rates[3 * row + 2] as number) * jump
  );
}

/** This is what fits the priors to the run: whatever its other changes have turned out to be becomes likelier. */
function fittedWeight(prior: number, choices: Uint8Array, choice: number, change: number): number {
  let weight = prior;
  for (let other = 0; other < choices.length; other += 1)
    if (other !== change && choices[other] === choice) weight += 1;
  return weight;
}
