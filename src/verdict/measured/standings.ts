// Where each open change stands on all the trials so far, and which of them make the best harness together.

import { sum } from '../intervals.js';
import { idsOf, type Lab, type Round } from '../policy.js';
import { MOST_TRIALS_A_TASK } from './allowance.js';
import { type Candidate, recordOf, type TrialRecord } from './candidates.js';
import { type Clash, findClashes, withoutClashes } from './clashes.js';
import type { Confirmation } from './confirmation.js';
import { type CostEffect, costEffects } from './costs.js';
import { Context } from './estimate.js';
import { evidenceOf } from './evidence.js';
import { type Grade, gradeOf, SUSPECT } from './grade.js';
import { sample } from './sampler.js';

/** The sampler's sweeps: to plan a batch, for a round's verdicts, and for final ones. Few trials get up to 8 chains. */
export const EFFORT = { batch: 24, round: 100, final: 400 };
/** A harness whose own trials fall this many standard errors short of what its changes add up to is not the sum of them. */
const SHORTFALL = 2.5;
/** Tasks with no noise have said all that they can after this many trials each. */
const LEAST_TRIALS_A_TASK = 6;
const USUAL_NOISE = 0.08;

export interface Standing extends Candidate {
  record: TrialRecord;
  /** With just what it needs; and beside the changes that are chosen. */
  alone: Grade;
  grade: Grade;
  isChosen: boolean;
  /** The chosen changes that it is kept for, and those that it cannot be merged with. */
  neededBy: string[];
  conflicts: string[];
  /** The tasks that it breaks together with a chosen change. */
  clash?: Clash;
  /** What else keeps it from being chosen, though it clears the bar. */
  obstacle?: 'no_own_gain' | 'overload';
  /** Why it leaves the run, if it does so now. */
  exit?: 'unsupported' | 'errors' | 'silent' | 'refuted' | 'outdone';
  isInDoubt: boolean;
}

export class Standings {
  /** The harness with the changes that are closed and kept. */
  readonly base: Context;
  readonly all: Standing[];
  readonly kept: string[];
  readonly #clashes: Clash[];
  /** Harnesses that were run on every task, and did worse than the one without their changes. */
  readonly #overloads: (readonly string[])[] = [];
  readonly #costs: Map<string, CostEffect>;

  private constructor(
    readonly round: Round,
    candidates: readonly Candidate[],
    private readonly lab: Pick<Lab, 'trials' | 'standing'>,
    effort: number,
  ) {
    this.#clashes = findClashes(idsOf(candidates), round, lab.trials);
    const records = candidates.map((candidate) => ({ candidate, record: recordOf(candidate, lab.trials) }));
    // A change that has not acted cannot be behind anything.
    const silent = records.flatMap(({ candidate, record }) => (record.fired?.trials === 0 ? candidate.id : []));
    const trials = withoutClashes(lab.trials, this.#clashes).map((trial) => ({
      ...trial,
      changes: trial.changes.filter((id) => !silent.includes(id)),
    }));
    const evidence = evidenceOf(round, trials);
    const size = sum(evidence.byChange.map(({ trials }) => trials.length)) + 4 * evidence.byCell.length;
    const draws = sample(evidence, { sweeps: effort, chains: Math.round(Math.min(8, Math.max(1, 2000 / size))) });
    const kept = [...round.changes.entries()].filter(([, { closed }]) => closed === 'kept');
    this.kept = kept.map(([, { id }]) => id);
    this.base = Context.of(evidence, draws, round.criticalTasks).with(kept.map(([index]) => index));
    this.#costs = costEffects(idsOf(round.changes), lab.trials);
    this.all = records.map(({ candidate, record }) => {
      const needs = candidates.filter(({ id }) => candidate.needs?.includes(id));
      const alone = this.#grade([candidate], needs.length > 0 ? this.base.with(indexesOf(needs)) : this.base);
      return {
        ...candidate,
        record,
        alone,
        grade: alone,
        isChosen: false,
        neededBy: [],
        conflicts: [],
        isInDoubt: false,
      };
    });
  }

  static async of(
    round: Round,
    candidates: readonly Candidate[],
    lab: Pick<Lab, 'trials' | 'standing'>,
    { effort, confirmation }: { effort: number; confirmation: Confirmation },
  ) {
    const standings = new Standings(round, candidates, lab, effort);
    standings.#findExits();
    standings.#findOverloads(confirmation);
    await standings.#choose();
    standings.#findDoubts();
    return standings;
  }

  get chosen(): Standing[] {
    return this.all.filter(({ isChosen }) => isChosen);
  }

  /** Those in doubt that are untried, or more likely to help than not. */
  get hopeful(): Standing[] {
    return this.all.filter(({ isInDoubt, record, grade }) => isInDoubt && (!record.isScored || grade.chance > 0.5));
  }

  get hasDoubts(): boolean {
    return this.all.some(({ isInDoubt }) => isInDoubt);
  }

  /** Whether a harness has all the changes that are kept for good, and otherwise only some that are still in play. */
  allows(ids: readonly string[]): boolean {
    const inPlay = this.all.filter(({ id, exit }) => !exit && ids.includes(id));
    return (
      inPlay.length > 0 && this.kept.every((id) => ids.includes(id)) && this.kept.length + inPlay.length === ids.length
    );
  }

  /**
   * Chooses the best of these harnesses that is likely to help as a whole, and against none of whose changes the trials
   * now speak; or else no change. One that has only slipped below the bar stays, as the rest have not run without it.
   */
  settleForBestOf(harnesses: readonly (readonly string[])[]): void {
    const [best] = harnesses.flatMap((ids) => this.#ifSound(ids) ?? []).sort((a, b) => b.worth - a.worth);
    for (const each of this.all) {
      const own = best?.members.find(({ member }) => member === each);
      each.isChosen = own !== undefined;
      each.grade = own?.grade ?? each.grade;
      each.neededBy = own && !own.grade.isChosen ? own.neededBy : [];
    }
  }

  #ifSound(ids: readonly string[]) {
    const changes = this.all.filter(({ id }) => ids.includes(id));
    if (changes.length === 0 || !changes.every(canBeKept) || this.#clashAmong(changes) || this.#isOverloaded(changes))
      return undefined;
    const { isPromising, worth, estimate } = this.#grade(changes, this.base);
    const context = this.base.with(indexesOf(changes));
    const members = changes.map((member) => ({
      member,
      grade: this.#grade([member], context.without(member.index)),
      neededBy: idsOf(changes.filter(({ needs }) => needs?.includes(member.id))),
    }));
    const isSound = members.every(({ grade, neededBy }) => grade.mayStay || neededBy.length > 0);
    return isSound && isPromising && estimate.breaksCritical < SUSPECT ? { members, worth } : undefined;
  }

  #grade(changes: readonly Candidate[], context: Context): Grade {
    const costs = changes.flatMap(({ id }) => this.#costs.get(id) ?? []);
    return gradeOf(context.estimate(indexesOf(changes)), costs, {
      ...this.round,
      isForCost: changes.at(-1)?.isForCost,
    });
  }

  #clashAmong(changes: readonly Candidate[]): Clash | undefined {
    return this.#clashes.find((clash) => clash.changes.every((id) => idsOf(changes).includes(id)));
  }

  /** Several changes may each be too doubtful a cause to be suspected. */
  #harmsCritical(changes: readonly Candidate[]): boolean {
    return this.round.criticalTasks.length > 0 && this.base.estimate(indexesOf(changes)).breaksCritical >= SUSPECT;
  }

  #findExits(): void {
    const isNeeded = (id: string) => this.all.some(({ needs, alone }) => needs?.includes(id) && !alone.fault);
    const withNeeds = (change: Standing) => [...this.all.filter(({ id }) => change.needs?.includes(id)), change];
    const isMended = (id: string) =>
      this.all.some((other) => other.needs?.includes(id) && this.#grade(withNeeds(other), this.base).isChosen);
    for (const each of this.all) {
      const { id, needs, record, alone } = each;
      const isIdle = alone.fault === 'no_gain' || alone.fault === 'too_costly';
      if (!needs) each.exit = 'unsupported';
      else if (record.isSilent && !isNeeded(id)) each.exit = 'silent';
      else if (alone.fault && record.isScored && !(isIdle ? isNeeded(id) : isMended(id))) each.exit = 'refuted';
      else if (record.hidden.length > 0) each.exit = 'errors';
      else if (this.all.some((other) => other.exit && needs.includes(other.id))) each.exit = 'unsupported';
    }
  }

  #findOverloads(confirmation: Confirmation): void {
    const before = this.base.rates();
    for (const ids of confirmation.tried()) {
      const changes = this.all.filter(({ id }) => ids.includes(id));
      if (changes.length < 2) continue;
      const after = this.base.with(indexesOf(changes)).rates();
      const trials = confirmation.trialsOf(ids).filter(({ reward }) => reward !== undefined);
      const total = (rates: typeof after, key: 'rate' | 'noise') =>
        sum(trials.map(({ task }) => rates[this.round.tasks.indexOf(task)]?.[key] ?? 0));
      const seen = sum(trials.map(({ reward = 0 }) => reward));
      const isShort = total(after, 'rate') - seen > SHORTFALL * Math.sqrt(total(after, 'noise') + 1);
      if (isShort && seen < total(before, 'rate')) this.#overloads.push(idsOf(changes));
    }
  }

  /** Nothing says which of such a harness's changes are too many, so at most half of them may stay. */
  #isOverloaded(changes: readonly Candidate[]): boolean {
    return this.#overloads.some((ids) => 2 * changes.filter(({ id }) => ids.includes(id)).length > ids.length);
  }

  /** Some task did better with it that no change chosen so far accounts for. Without one, only the priors favour it. */
  #hasOwnGain({ record }: Standing): boolean {
    const isTaken = (task: number) => this.chosen.some(({ grade }) => (grade.estimate.rose[task] ?? 0) >= 0.5);
    return this.round.tasks.some((task, index) => record.gained.has(task) && !isTaken(index));
  }

  /** The best goes first, and each other joins if it can be merged and still helps beside those before it. */
  async #choose(): Promise<void> {
    let context = this.base;
    for (const each of this.all.filter(({ exit }) => !exit).sort((a, b) => b.alone.worth - a.alone.worth)) {
      if (each.isChosen) continue;
      const needs = this.all.filter(({ id, isChosen }) => !isChosen && each.needs?.includes(id));
      const joining = [...needs, each];
      if (context !== this.base) each.grade = this.#grade([each], context.with(indexesOf(needs)));
      if (each.grade.fault && each.alone.isSettled && !each.alone.fault) each.exit = 'outdone';
      if (!each.grade.isChosen || !canBeKept(each) || needs.some(({ exit }) => exit)) continue;
      if (!each.isForCost && !this.#hasOwnGain(each)) each.obstacle = 'no_own_gain';
      else if (this.#isOverloaded([...this.chosen, ...joining])) each.obstacle = 'overload';
      if (each.obstacle) continue;
      if (needs.length > 0 && !this.#grade(joining, context).isChosen) continue;
      each.clash = this.#clashAmong([...this.chosen, ...joining]);
      if (each.clash || this.#harmsCritical([...this.chosen, ...joining])) continue;
      if (!(await this.#canMerge([...this.chosen, ...joining]))) {
        for (const other of this.chosen)
          if (!(await this.#canMerge([other, ...joining]))) each.conflicts.push(other.id);
        if (each.conflicts.length === 0) each.conflicts = idsOf(this.chosen);
        continue;
      }
      for (const member of joining) member.isChosen = true;
      for (const need of needs) if (!need.alone.isChosen) need.neededBy.push(each.id);
      context = context.with(indexesOf(joining));
    }
  }

  async #canMerge(changes: readonly Candidate[]): Promise<boolean> {
    const ids = new Set([...this.kept, ...changes.flatMap(({ id, needs = [] }) => [...needs, id])]);
    return (await this.lab.standing([...ids])).length === ids.size;
  }

  #findDoubts(): void {
    const rates = this.base.rates();
    const noise = sum(rates.map((each) => each.noise)) / rates.length;
    const perTask = Math.min(
      MOST_TRIALS_A_TASK,
      Math.max(LEAST_TRIALS_A_TASK, (MOST_TRIALS_A_TASK * noise) / USUAL_NOISE),
    );
    for (const each of this.all) {
      // Harm is worth being sure of, as only a refuted change is barred.
      const mayHarm = each.grade.isSuspect || each.grade.estimate.fell.some((chance) => chance > 0.5 && chance < 0.9);
      const most = (mayHarm ? MOST_TRIALS_A_TASK : perTask) * rates.length;
      each.isInDoubt = !each.exit && !each.grade.isSettled && each.record.age < most;
    }
  }
}

const indexesOf = (changes: readonly Candidate[]) => changes.map(({ index }) => index);

function canBeKept({ exit, record }: Standing): boolean {
  return !exit && record.isScored && record.fired?.trials !== 0;
}
