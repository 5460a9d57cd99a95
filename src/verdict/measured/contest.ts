import { type Interval, rateInterval, sum, Z } from '../intervals.js';
import type { Tally } from '../policy.js';
import { type Hypothesis, MOVES, type Move } from './effects.js';
import type { Arm, Ledger, Want } from './ledger.js';
import { type Belief, changeIn, likelihoodOf, RATES } from './rates.js';

/** How well one move explains a task's trials, and what it then expects of the task. */
interface Fit {
  likelihood: number;
  before: number;
  after: number;
  squaredChange: number;
}

export interface TaskFinding {
  task: string;
  /** The chance that it moved, and by how much, if the hypothesis holds. */
  chance: number;
  change: number;
  /** Whether its own trials speak for the hypothesis. */
  isWitness: boolean;
}

export interface Weighing {
  /** How many times likelier the trials are under the hypothesis than with no effect: the Bayes factor. */
  odds: number;
  /** The tasks gained or lost in all, if the hypothesis holds. */
  change: number;
  findings: TaskFinding[];
  /** Every trial that could be bought next, the most telling first. */
  leads: (Want & { worth: number })[];
  /** The hypothesis as these trials leave it, to be put to a part of the challenger. */
  narrowed: Hypothesis;
}

/** For an interval, a change is taken to be mostly one that fixes tasks, breaks them, or leaves them be. */
const TEMPERS = {
  named: [
    { none: 0.3, fix: 0.68, break: 0.02 },
    { none: 0.3, fix: 0.02, break: 0.68 },
    { none: 0.9, fix: 0.05, break: 0.05 },
  ],
  // Tasks picked for how their trials fell get no credit for falling alike.
  picked: [{ none: 0.76, fix: 0.12, break: 0.12 }],
};
const MOST_LOG_ODDS = 500;
/** A part of a bundle may be behind only some of what the bundle did. */
const SHARE_OF_BUNDLE = 0.85;

function fitMove(belief: Belief, tally: Tally, move: Move): Fit {
  const likelihoodAt = likelihoodOf(tally);
  let [total, before, after, squaredChange] = [0, 0, 0, 0];
  for (const [index, rate] of RATES.entries()) {
    for (const step of MOVES[move]) {
      const change = changeIn(rate, step);
      const weight = (belief[index] ?? 0) * likelihoodAt(rate + change);
      total += weight;
      before += weight * rate;
      after += weight * (rate + change);
      squaredChange += weight * change ** 2;
    }
  }
  const likelihood = total / MOVES[move].length;
  return { likelihood, before: before / total, after: after / total, squaredChange: squaredChange / total };
}

/** One harness against another, on the trials that the ledger has of each. */
export class Contest {
  readonly #fits = new Map<string, { trials: number; belief: Belief; byMove: Partial<Record<Move, Fit>> }>();

  constructor(
    private readonly ledger: Ledger,
    readonly reference: Arm,
    readonly challenger: Arm,
  ) {}

  weigh({ tasks, effects }: Hypothesis): Weighing {
    const rows = tasks.map((task) => {
      const fit = this.#fitsOf(task);
      const still = fit('none');
      const byEffect = effects.map(({ move, reach }) => {
        const [moved, share] = [fit(move), reach(task)];
        const ifMoved = (share * moved.likelihood) / still.likelihood;
        const ratio = 1 - share + ifMoved;
        return { moved, ratio, chance: ifMoved / ratio };
      });
      return { task, still, byEffect };
    });
    const support = effects.map(({ weight }, index) => {
      const logOdds = sum(rows.map(({ byEffect }) => Math.log(byEffect[index]?.ratio ?? 1)));
      return weight * Math.exp(Math.max(-MOST_LOG_ODDS, Math.min(logOdds, MOST_LOG_ODDS)));
    });
    const shares = support.map((each) => each / sum(support));

    const findings: TaskFinding[] = [];
    const leads: Weighing['leads'] = [];
    for (const { task, still, byEffect } of rows) {
      let [chance, ratio, before, after] = [0, 0, 0, 0];
      for (const [index, effect] of byEffect.entries()) {
        const share = shares[index] ?? 0;
        chance += share * effect.chance;
        ratio += share * effect.ratio;
        before += share * effect.chance * (effect.moved.before - still.before);
        after += share * effect.chance * (effect.moved.after - still.after);
      }
      findings.push({ task, chance, change: after - before, isWitness: ratio > 1.01 });
      leads.push({ arm: this.challenger, task, worth: contrast(still.after, still.after + after) });
      leads.push({ arm: this.reference, task, worth: contrast(still.before, still.before + before) });
    }
    const rowOf = new Map(rows.map((row) => [row.task, row.byEffect]));
    const narrowed = effects.map(({ move, reach }, index) => ({
      move,
      weight: shares[index] ?? 0,
      reach: (task: string) => (reach(task) === 1 ? 1 : SHARE_OF_BUNDLE * (rowOf.get(task)?.[index]?.chance ?? 0)),
    }));
    return {
      odds: sum(support) / sum(effects.map(({ weight }) => weight)),
      change: sum(findings.map(({ change }) => change)),
      findings,
      leads: leads.sort((a, b) => b.worth - a.worth),
      narrowed: { tasks, effects: narrowed },
    };
  }

  /** How many times likelier one task's trials are if it moved. */
  oddsOn(task: string, move: Move): number {
    const fit = this.#fitsOf(task);
    return fit(move).likelihood / fit('none').likelihood;
  }

  /** A credible interval for the change in these tasks' mean pass rate, which does not depend on when rolling stopped. */
  interval(tasks: readonly string[], choice: keyof typeof TEMPERS): Interval {
    const byTemper = TEMPERS[choice].map((temper) => {
      const own = tasks.map((task) => {
        const fit = this.#fitsOf(task);
        const ways = (['none', 'fix', 'break'] as const).map((move) => {
          const { likelihood, before, after, squaredChange } = fit(move);
          const mean = after - before;
          return { logWeight: Math.log(temper[move] * likelihood), mean, variance: squaredChange - mean ** 2 };
        });
        return mixture(ways);
      });
      const total = (key: keyof Moments) => sum(own.map((each) => each[key]));
      return { logWeight: total('logWeight'), mean: total('mean'), variance: total('variance') };
    });
    const { mean, variance } = mixture(byTemper);
    return rateInterval(mean / tasks.length, (Z[97.5] * Math.sqrt(variance)) / tasks.length, 'these_tasks');
  }

  #fitsOf(task: string): (move: Move) => Fit {
    const { ledger, reference, challenger } = this;
    const trials = sum([ledger.incumbent, reference, challenger].map((arm) => arm.observations(task).length));
    const known = this.#fits.get(task);
    const fits = known?.trials === trials ? known : { trials, belief: ledger.belief(reference, task), byMove: {} };
    this.#fits.set(task, fits);
    return (move) => {
      fits.byMove[move] ??= fitMove(fits.belief, challenger.tally(task), move);
      return fits.byMove[move];
    };
  }
}

/** The tasks that most likely moved; or, where no one of them is likely, all that speak for an effect. */
export function witnessesOf({ findings }: Weighing): string[] {
  const witnesses = findings.filter(({ isWitness }) => isWitness);
  const likely = witnesses.filter(({ chance }) => chance > 0.5);
  return (likely.length > 0 ? likely : witnesses).map(({ task }) => task);
}

/** How well one trial tells two pass rates apart: the squared Hellinger distance. */
function contrast(a: number, b: number): number {
  return 1 - Math.sqrt(a * b) - Math.sqrt((1 - a) * (1 - b));
}

type Moments = { logWeight: number; mean: number; variance: number };

function mixture(parts: readonly Moments[]): Moments {
  const heaviest = Math.max(...parts.map(({ logWeight }) => logWeight));
  const total = (of: (part: Moments) => number) =>
    sum(parts.map((part) => Math.exp(part.logWeight - heaviest) * of(part)));
  const weight = total(() => 1);
  const mean = total((part) => part.mean) / weight;
  const variance = total((part) => part.variance + (part.mean - mean) ** 2) / weight;
  return { logWeight: heaviest + Math.log(weight), mean, variance: Math.max(0, variance) };
}
