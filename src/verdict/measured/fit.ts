// All that a run's trials say: the model's draws, the effects on cost, and where changes do not add up as it assumes.

import { CostModel } from '../effects/costs.js';
import { FEW_TASKS, HarnessModel } from '../effects/effects.js';
import { samplePosterior } from '../effects/sampler.js';
import { buildSamplerInput } from '../effects/sampler-input.js';
import { sum } from '../intervals.js';
import { idsOf, type Round, type Trial } from '../policy.js';
import { type Clash, findClashes, withoutClashes } from './clashes.js';
import type { ConfirmationRuns } from './confirmation.js';
import { type ChangeGrade, gradeChange, SUSPECT_CHANCE } from './grade.js';
import type { OpenChange } from './open-changes.js';

/** The sampler's sweeps: to plan a batch, for a round's verdicts, and for final ones. */
export const SWEEPS = { batch: 24, round: 100, final: 400 };
/** Little evidence gets more chains, for about the work of this many entries. */
const CHAINS = { most: 8, entries: 2000 };
/** A harness whose own trials fall this many standard errors short of what its changes add up to is not the sum of them. */
const SHORTFALL = 2.5;

export const indexesOf = (changes: readonly OpenChange[]) => changes.map(({ index }) => index);

export class RoundFit {
  /** The changes that are closed and kept, and the harness with just those. */
  readonly kept: string[];
  readonly base: HarnessModel;
  readonly #costs: CostModel;
  readonly #clashes: Clash[];
  /** The open changes of each harness that was run on every task, and did worse than the base. */
  readonly #failedCombinations: string[][];

  constructor(
    readonly round: Round,
    openChanges: readonly OpenChange[],
    trials: readonly Trial[],
    { sweeps, confirmation }: { sweeps: number; confirmation: ConfirmationRuns },
  ) {
    this.#clashes = findClashes(idsOf(openChanges), round, trials);
    // A change that has not acted cannot be behind anything.
    const neverFired = idsOf(openChanges.filter(({ record }) => record.fired?.trials === 0));
    const acted = (trial: Trial) => ({ ...trial, changes: trial.changes.filter((id) => !neverFired.includes(id)) });
    const evidence = buildSamplerInput(round, withoutClashes(trials, this.#clashes).map(acted));
    const entries = sum(evidence.byChange.map((group) => group.trials.length)) + 4 * evidence.byCell.length;
    const chains = Math.round(Math.min(CHAINS.most, Math.max(1, CHAINS.entries / entries)));
    const kept = [...round.changes.entries()].filter(([, { closed }]) => closed === 'kept');
    this.kept = kept.map(([, { id }]) => id);
    const seed = HarnessModel.of(evidence, samplePosterior(evidence, { sweeps, chains }), round.criticalTasks);
    this.base = seed.with(kept.map(([index]) => index));
    this.#costs = new CostModel(idsOf(round.changes), trials);
    this.#failedCombinations = confirmation.tried().flatMap((ids) => {
      const changes = openChanges.filter(({ id }) => ids.includes(id));
      // One that had a change which has since been reverted may have fallen short because of it.
      const isShort =
        changes.length > 1 && this.isBaseWith(changes, ids) && this.#fallsShort(changes, confirmation.trialsOf(ids));
      return isShort ? [idsOf(changes)] : [];
    });
  }

  /** Of these changes together, on top of a harness. */
  grade(changes: readonly OpenChange[], context = this.base): ChangeGrade {
    const beside = context.changes.flatMap((index) => this.round.changes[index]?.id ?? []);
    const isSeenToBreak = changes.some(({ record }) => record.broken.length >= FEW_TASKS);
    const isConfounded = changes.length === 1 && changes.some(({ record }) => record.isConfounded);
    const terms = { ...this.round, isForCost: changes.at(-1)?.isForCost, isSeenToBreak, isConfounded };
    return gradeChange(context.estimate(indexesOf(changes)), this.#costs.effectOf(idsOf(changes), beside), terms);
  }

  /** Whether a harness has the changes that are kept for good, these, and no other. */
  isBaseWith(changes: readonly OpenChange[], harness: readonly string[]): boolean {
    const ids = [...this.kept, ...idsOf(changes)];
    return ids.length === harness.length && ids.every((id) => harness.includes(id));
  }

  clashAmong(changes: readonly OpenChange[]): Clash | undefined {
    return this.#clashes.find((clash) => clash.changes.every((id) => idsOf(changes).includes(id)));
  }

  /** Some changes failed when run together, and nothing says which are at fault, so at most half of them may stay. */
  holdsTooMuchOfFailedCombination(changes: readonly OpenChange[]): boolean {
    return this.#failedCombinations.some((ids) => 2 * changes.filter(({ id }) => ids.includes(id)).length > ids.length);
  }

  /** Several changes may each be too doubtful a cause to be suspected. */
  harmsCritical(changes: readonly OpenChange[]): boolean {
    return (
      this.round.criticalTasks.length > 0 && this.base.estimate(indexesOf(changes)).breaksCritical >= SUSPECT_CHANCE
    );
  }

  #fallsShort(changes: readonly OpenChange[], trials: readonly Trial[]): boolean {
    const [before, after] = [this.base.rates(), this.base.with(indexesOf(changes)).rates()];
    const scored = trials.filter(({ reward }) => reward !== undefined);
    const total = (rates: typeof after, key: 'rate' | 'noise') =>
      sum(scored.map(({ task }) => rates[this.round.tasks.indexOf(task)]?.[key] ?? 0));
    const seen = sum(scored.map(({ reward = 0 }) => reward));
    return (
      seen < total(before, 'rate') && total(after, 'rate') - seen > SHORTFALL * Math.sqrt(total(after, 'noise') + 1)
    );
  }
}
