// The pooled model, fitted to the trials of `measureParts`. Its "changes" are the units that a trial left out.

import type { Interval } from '../../support/text/intervals.js';
import { type CostEffect, CostModel } from '../effects/costs.js';
import {
  chanceAbove,
  type EffectEstimate,
  HarnessModel,
  mixtureInterval,
  type NormalMixture,
} from '../effects/effects.js';
import type { PosteriorDraw } from '../effects/gibbs-chain.js';
import { ResultsByTask } from '../effects/results-by-task.js';
import { samplePosterior } from '../effects/sampler.js';
import { buildSamplerInput } from '../effects/sampler-input.js';
import { average, sum } from '../intervals.js';
import { countFirings } from '../measured/open-changes.js';
import type { Trial } from '../policy.js';
import { priorsFor } from './priors.js';
import type { PartConclusion, PartsRequest } from './types.js';
import { buildGroups, leftOutByTrial, type PartGroup, unitsIn } from './units.js';

/** The sampler's work: to plan a batch, to choose the lean harness, and to conclude. Few trials get more chains, for about this many entries. */
export const SAMPLER_EFFORT = {
  batch: { sweeps: 40, chains: 1 },
  lean: { sweeps: 120, chains: 1 },
  final: { sweeps: 350, chains: 2 },
};
const CHAINS = { most: 4, entries: 4000 };
const MAX_DRAWS = 600;
/** A smaller effect on the score is not told from none. */
const RESOLUTION = 0.003;
/** The chance from which a part is said to help or to harm, which is when its 95% interval leaves out zero. */
const CONCLUSIVE = 0.975;
/** A part may be one of several that break a task, if leaving it out lifts the task by this many logits. */
const LIFT = 2;
/** A part that fires on no more than this share of the tasks may well be needed there. */
const FEW_FIRINGS = 1 / 3;

/** What leaving something out does, on these tasks. */
export interface RemovalEffect extends Pick<EffectEstimate, 'rose' | 'fell' | 'variance' | 'breaksCritical'> {
  score: NormalMixture;
}

export interface GroupRecord {
  with: ResultsByTask;
  without: ResultsByTask;
  isScored: boolean;
  fired?: { trials: number; of: number };
}

export class PartsFit {
  readonly groups: PartGroup[];
  readonly units: PartGroup[];
  /** By trial: the indexes of the units that it left out. */
  readonly leftOut: number[][];
  /** The units that harm. They hide what the others do, so every effect is stated with them left out. */
  readonly harmful: PartGroup[];
  readonly #whole: HarnessModel;
  readonly #draws: PosteriorDraw[];
  readonly #moves: readonly number[];
  readonly #contexts = new Map<string, HarnessModel>();
  readonly #removalEffects = new Map<string, RemovalEffect>();
  readonly #records = new Map<PartGroup, GroupRecord>();
  readonly #modelled: Trial[];
  #costs?: CostModel;

  constructor(
    readonly request: PartsRequest,
    readonly trials: readonly Trial[],
    { sweeps, chains }: typeof SAMPLER_EFFORT.batch,
    splitting: readonly PartGroup[] = [],
  ) {
    const absences = leftOutByTrial(request.parts, trials);
    this.groups = buildGroups(request.parts, absences, splitting);
    this.units = this.groups.flatMap(unitsIn);
    this.leftOut = absences.map((absent) =>
      this.units.flatMap(({ parts }, index) => (parts.every(({ id }) => absent.has(id)) ? index : [])),
    );
    this.#modelled = trials.map((trial, at) => ({ ...trial, changes: this.leftOut[at]?.map(String) ?? [] }));
    const changes = this.units.map((unit, index) => ({
      id: String(index),
      expectedFixes: [],
      atRisk: this.#firesOn(unit),
    }));
    const evidence = buildSamplerInput({ ...request, changes }, this.#modelled, priorsFor(changes.length));
    const entries = this.leftOut.flat().length + 4 * evidence.byCell.length;
    const times = Math.round(Math.min(CHAINS.most, Math.max(1, CHAINS.entries / entries)));
    const draws = samplePosterior(evidence, { sweeps, chains: chains * times, mostDraws: MAX_DRAWS });
    [this.#draws, this.#moves] = [draws, evidence.priors.moves];
    this.#whole = HarnessModel.of(evidence, draws, request.criticalTasks);
    // Of two parts that break the same tasks, neither does any harm while the other is there.
    const suspects = this.units.filter((_, index) => this.#liftsATask(index));
    this.harmful = this.units.filter((unit) => this.conclusionOf(unit, suspects) === 'harms');
  }

  indexesOf(groups: readonly PartGroup[]): number[] {
    const units = new Set(groups.flatMap(unitsIn));
    return this.units.flatMap((unit, index) => (units.has(unit) ? index : []));
  }

  /** By task, in a harness without these: the expected reward, and the variance of a trial. */
  ratesWithout(groups: readonly PartGroup[]): { rate: number; noise: number }[] {
    return this.#contextOf(this.indexesOf(groups)).rates();
  }

  /** By task: the variance of a trial in the middle of mixtures that leave each unit out by its share. */
  noiseAmong(shares: readonly number[]): number[] {
    return this.request.tasks.map((_, task) => {
      const logits = this.#draws.map(
        (draw) => (draw.levels[task] ?? 0) + sum(shares.map((share, unit) => share * this.#lift(draw, unit, task))),
      );
      return average(logits.map((logit) => 1 / (2 + 2 * Math.cosh(logit))));
    });
  }

  /** Of leaving these out of a harness that already lacks others. */
  effectOfRemoving(groups: readonly PartGroup[], others: readonly PartGroup[] = this.harmful): RemovalEffect {
    const own = this.indexesOf(groups);
    const rest = this.indexesOf(others).filter((index) => !own.includes(index));
    const key = `${own} ${rest}`;
    const known = this.#removalEffects.get(key);
    if (known) return known;
    const estimate = this.#contextOf(rest).estimate(own);
    const effect = { ...estimate, score: estimate.own.map(({ mean }) => ({ mean, deviation: RESOLUTION })) };
    this.#removalEffects.set(key, effect);
    return effect;
  }

  /** Of leaving these out of the whole harness. Nothing, if no trial cost anything. */
  costWithout(groups: readonly PartGroup[]): CostEffect | undefined {
    this.#costs ??= new CostModel([...this.units.keys()].map(String), this.#modelled);
    return this.#costs.effectOf(this.indexesOf(groups).map(String));
  }

  conclusionOf(group: PartGroup, others: readonly PartGroup[] = this.harmful): PartConclusion {
    const { fired, isScored } = this.recordOf(group);
    if (fired?.trials === 0) return 'not_exercised';
    const chance = isScored ? chanceAbove(this.effectOfRemoving([group], others).score, 0) : 0.5;
    if (Math.max(chance, 1 - chance) >= CONCLUSIVE) return chance > 0.5 ? 'harms' : 'helps';
    // No trace says whether it acted, so nothing shows that it had the chance to.
    return !fired && group.parts.some(({ canFire }) => canFire) ? 'not_exercised' : 'no_detectable_effect';
  }

  /** A trial that had only some of a group counts for neither side. */
  recordOf(group: PartGroup): GroupRecord {
    const known = this.#records.get(group);
    if (known) return known;
    const own = this.indexesOf([group]);
    const [present, absent] = [new ResultsByTask(), new ResultsByTask()];
    const id = group.parts.find(({ canFire }) => canFire)?.id;
    const sides = this.trials.map((trial, at) => {
      const missing = own.filter((index) => this.leftOut[at]?.includes(index)).length;
      if (missing === 0) present.add(trial);
      if (missing === own.length) absent.add(trial);
      return id === undefined ? trial : { ...trial, changes: missing === 0 ? [id] : [] };
    });
    const firing = id === undefined ? undefined : countFirings(id, sides);
    const isKnown = firing && (firing.trials > 0 || (firing.of > 0 && !firing.mayHaveFired));
    const record = {
      with: present,
      without: absent,
      isScored: [present, absent].every(({ total }) => total.passes + total.failures > 0),
      fired: isKnown ? { trials: firing.trials, of: firing.of } : undefined,
    };
    this.#records.set(group, record);
    return record;
  }

  /** The logits that leaving a unit out adds to a task. */
  #lift({ levels, shifts, moves }: PosteriorDraw, unit: number, task: number): number {
    return (shifts[unit] ?? 0) + (this.#moves[moves[unit * levels.length + task] ?? 0] ?? 0);
  }

  #liftsATask(unit: number): boolean {
    const lifts = this.request.tasks.map((_, task) => average(this.#draws.map((draw) => this.#lift(draw, unit, task))));
    return lifts.some((lift) => lift >= LIFT) && sum(lifts) > 0;
  }

  #firesOn({ parts }: PartGroup): string[] {
    const firings = this.trials.filter(({ fired }) => parts.some(({ id }) => fired?.get(id)));
    const tasks = [...new Set(firings.map(({ task }) => task))];
    return tasks.length <= FEW_FIRINGS * this.request.tasks.length ? tasks : [];
  }

  #contextOf(indexes: readonly number[]): HarnessModel {
    const context = this.#contexts.get(String(indexes)) ?? this.#whole.with(indexes);
    this.#contexts.set(String(indexes), context);
    return context;
  }
}

/** `sign` is -1 for the effect of being present. */
export function scoreInterval({ score }: RemovalEffect, sign: 1 | -1): Interval {
  return mixtureInterval(
    score.map(({ mean, deviation }) => ({ mean: sign * mean, deviation })),
    'these_tasks',
  );
}
