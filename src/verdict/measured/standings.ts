// Where each open change stands on all the trials so far, and which of them make the best harness together.

import { sum } from '../intervals.js';
import { idsOf, type Lab, type Round } from '../policy.js';
import { MOST_TRIALS_A_TASK } from './allowance.js';
import { type Candidate, recordOf, type TrialRecord } from './candidates.js';
import { type Clash, findClashes, withoutClashes } from './clashes.js';
import { type CostEffect, costEffects } from './costs.js';
import { Context } from './estimate.js';
import { evidenceOf } from './evidence.js';
import { type Grade, gradeOf, SUSPECT } from './grade.js';
import { sample } from './sampler.js';

/** The sampler's sweeps: to plan a batch, for a round's verdicts, and for final ones. Few trials get up to 8 times more. */
export const EFFORT = { batch: 24, round: 100, final: 400 };
const MOST_DRAWS = 200;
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
  readonly #costs: Map<string, CostEffect>;

  private constructor(
    readonly round: Round,
    candidates: readonly Candidate[],
    private readonly lab: Pick<Lab, 'trials' | 'standing'>,
    effort: number,
  ) {
    this.#clashes = findClashes(idsOf(candidates), round, lab.trials);
    const evidence = evidenceOf(round, withoutClashes(lab.trials, this.#clashes));
    const size = sum(evidence.byChange.map(({ trials }) => trials.length)) + 4 * evidence.byCell.length;
    const sweeps = Math.round(effort * Math.min(8, Math.max(1, 2000 / size)));
    const draws = sample(evidence, { sweeps, draws: Math.min(sweeps, MOST_DRAWS) });
    const kept = [...round.changes.entries()].filter(([, { closed }]) => closed === 'kept');
    this.kept = kept.map(([, { id }]) => id);
    this.base = Context.of(evidence, draws, round.criticalTasks).with(kept.map(([index]) => index));
    this.#costs = costEffects(idsOf(round.changes), lab.trials);
    this.all = candidates.map((candidate) => {
      const needs = candidates.filter(({ id }) => candidate.needs?.includes(id));
      const alone = this.#grade([candidate], needs.length > 0 ? this.base.with(indexesOf(needs)) : this.base);
      const record = recordOf(candidate, lab.trials);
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
    effort: number,
  ) {
    const standings = new Standings(round, candidates, lab, effort);
    standings.#findExits();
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
    if (changes.length === 0 || !changes.every(canBeKept) || this.#clashAmong(changes)) return undefined;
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
    for (const each of this.all) {
      const { id, needs, record, alone } = each;
      const isIdle = alone.fault === 'no_gain' || alone.fault === 'too_costly';
      if (!needs) each.exit = 'unsupported';
      else if (record.isSilent && !isNeeded(id)) each.exit = 'silent';
      else if (alone.fault && record.isScored && !(isIdle && isNeeded(id))) each.exit = 'refuted';
      else if (record.hidden.length > 0) each.exit = 'errors';
      else if (this.all.some((other) => other.exit && needs.includes(other.id))) each.exit = 'unsupported';
    }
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
      // On a few failing tasks the priors alone favour any change, as it has nothing to lose.
      const isSupported = each.isForCost || each.record.hasGained;
      if (!each.grade.isChosen || !isSupported || !canBeKept(each) || needs.some(({ exit }) => exit)) continue;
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
