// Where each open change stands on all the trials so far, and which of them make the best harness together.

import { sum } from '../intervals.js';
import { idsOf, type Lab } from '../policy.js';
import type { Clash } from './clashes.js';
import { indexesOf, type RoundFit } from './fit.js';
import type { ChangeGrade } from './grade.js';
import type { OpenChange } from './open-changes.js';
import { MAX_TRIALS_A_TASK } from './trial-budget.js';

/** Tasks with no noise have said all that they can after this many trials each. */
const LEAST_TRIALS_A_TASK = 6;
const USUAL_NOISE = 0.08;

export interface CandidateChange extends OpenChange {
  /** With just what it needs; and beside the changes that are chosen. */
  alone: ChangeGrade;
  grade: ChangeGrade;
  isChosen: boolean;
  /** The chosen changes that it is kept for, and those that it cannot be merged with. */
  neededBy: string[];
  conflicts: string[];
  /** The tasks that it breaks together with a chosen change. */
  clash?: Clash;
  /** What else keeps it from being chosen, though it clears the bar. */
  obstacle?: 'no_own_gain' | 'overload';
  /** Why it leaves the run, if it does so now. */
  revertReason?: 'unsupported' | 'errors' | 'silent' | 'refuted' | 'outdone';
  isUnsettled: boolean;
}

export class ChangeSelection {
  readonly all: CandidateChange[];

  private constructor(
    readonly fit: RoundFit,
    openChanges: readonly OpenChange[],
    private readonly lab: Pick<Lab, 'compatibleAmong'>,
  ) {
    this.all = openChanges.map((change) => {
      const needs = openChanges.filter(({ id }) => change.needs?.includes(id));
      const alone = fit.grade([change], fit.base.with(indexesOf(needs)));
      return { ...change, alone, grade: alone, isChosen: false, neededBy: [], conflicts: [], isUnsettled: false };
    });
  }

  static async of(
    fit: RoundFit,
    openChanges: readonly OpenChange[],
    lab: Pick<Lab, 'compatibleAmong'>,
  ): Promise<ChangeSelection> {
    const selection = new ChangeSelection(fit, openChanges, lab);
    selection.#findReasonsToRevert();
    await selection.#choose();
    selection.#findUnsettled();
    return selection;
  }

  get chosen(): CandidateChange[] {
    return this.all.filter(({ isChosen }) => isChosen);
  }

  /** The unsettled ones that are untried, or more likely to help than not. */
  get promising(): CandidateChange[] {
    return this.all.filter(({ isUnsettled, record, grade }) => isUnsettled && (!record.isScored || grade.chance > 0.5));
  }

  get hasUnsettled(): boolean {
    return this.all.some(({ isUnsettled }) => isUnsettled);
  }

  /** Whether a harness has all the changes that are kept for good, and otherwise only some that are still in play. */
  allows(ids: readonly string[]): boolean {
    const inPlay = this.all.filter(({ id, revertReason }) => !revertReason && ids.includes(id));
    return inPlay.length > 0 && this.fit.isBaseWith(inPlay, ids);
  }

  /**
   * Chooses the best of these harnesses that is likely to help as a whole, and against none of whose changes the trials
   * now speak; or else no change. One that has only slipped below the bar stays, as the rest have not run without it.
   */
  chooseBestTested(harnesses: readonly (readonly string[])[]): void {
    const [best] = harnesses.flatMap((ids) => this.#gradeIfKeepable(ids) ?? []).sort((a, b) => b.worth - a.worth);
    for (const each of this.all) {
      const own = best?.members.find(({ member }) => member === each);
      each.isChosen = own !== undefined;
      each.grade = own?.grade ?? each.grade;
      each.neededBy = own && !own.grade.isChosen ? own.neededBy : [];
    }
  }

  #gradeIfKeepable(ids: readonly string[]) {
    const changes = this.all.filter(({ id }) => ids.includes(id));
    if (
      changes.length === 0 ||
      !changes.every(canBeKept) ||
      this.fit.clashAmong(changes) ||
      this.fit.holdsTooMuchOfFailedCombination(changes)
    )
      return undefined;
    const { isPromising, worth } = this.fit.grade(changes);
    const context = this.fit.base.with(indexesOf(changes));
    const members = changes.map((member) => ({
      member,
      grade: this.fit.grade([member], context.without(member.index)),
      neededBy: idsOf(changes.filter(({ needs }) => needs?.includes(member.id))),
    }));
    const isSound = members.every(({ grade, neededBy }) => grade.mayStay || neededBy.length > 0);
    return isSound && isPromising && !this.fit.harmsCritical(changes) ? { members, worth } : undefined;
  }

  #findReasonsToRevert(): void {
    const isNeeded = (id: string) => this.all.some(({ needs, alone }) => needs?.includes(id) && !alone.refutation);
    const withNeeds = (change: CandidateChange) => [...this.all.filter(({ id }) => change.needs?.includes(id)), change];
    const isFixedByDependant = (id: string) =>
      this.all.some((other) => other.needs?.includes(id) && this.fit.grade(withNeeds(other)).isChosen);
    for (const each of this.all) {
      const { id, needs, record, alone } = each;
      const isIdle = alone.refutation === 'no_gain' || alone.refutation === 'too_costly';
      if (!needs) each.revertReason = 'unsupported';
      else if (record.hasNeverFired && !isNeeded(id)) each.revertReason = 'silent';
      else if (alone.refutation && record.isScored && !(isIdle ? isNeeded(id) : isFixedByDependant(id)))
        each.revertReason = 'refuted';
      else if (record.hidden.length > 0) each.revertReason = 'errors';
      else if (this.all.some((other) => other.revertReason && needs.includes(other.id)))
        each.revertReason = 'unsupported';
    }
  }

  /** Some task did better with it that no change chosen so far accounts for. Without one, only the priors favour it. */
  #hasOwnGain({ record }: CandidateChange): boolean {
    const isTaken = (task: number) => this.chosen.some(({ grade }) => (grade.estimate.rose[task] ?? 0) >= 0.5);
    return this.fit.round.tasks.some((task, index) => record.gained.has(task) && !isTaken(index));
  }

  /** The best goes first, and each other joins if it can be merged and still helps beside those before it. */
  async #choose(): Promise<void> {
    let context = this.fit.base;
    for (const each of this.all
      .filter(({ revertReason }) => !revertReason)
      .sort((a, b) => b.alone.worth - a.alone.worth)) {
      if (each.isChosen) continue;
      const needs = this.all.filter(({ id, isChosen }) => !isChosen && each.needs?.includes(id));
      const joining = [...needs, each];
      if (context !== this.fit.base) each.grade = this.fit.grade([each], context.with(indexesOf(needs)));
      if (each.grade.refutation && each.alone.isSettled && !each.alone.refutation) each.revertReason = 'outdone';
      if (
        !(each.grade.isChosen || each.alone.isChosen) ||
        !canBeKept(each) ||
        needs.some(({ revertReason }) => revertReason)
      )
        continue;
      each.conflicts = await this.#conflictsOf(joining);
      if (each.conflicts.length > 0 || !each.grade.isChosen) continue;
      if (!each.isForCost && !this.#hasOwnGain(each)) each.obstacle = 'no_own_gain';
      else if (this.fit.holdsTooMuchOfFailedCombination([...this.chosen, ...joining])) each.obstacle = 'overload';
      if (each.obstacle) continue;
      if (needs.length > 0 && !this.fit.grade(joining, context).isChosen) continue;
      each.clash = this.fit.clashAmong([...this.chosen, ...joining]);
      if (each.clash || this.fit.harmsCritical([...this.chosen, ...joining])) continue;
      for (const member of joining) member.isChosen = true;
      for (const need of needs) if (!need.alone.isChosen) need.neededBy.push(each.id);
      context = context.with(indexesOf(joining));
    }
  }

  /** The chosen changes that these cannot be merged with: all of them, if no one is the cause. */
  async #conflictsOf(joining: readonly OpenChange[]): Promise<string[]> {
    const { chosen } = this;
    if (await this.#canMerge([...chosen, ...joining])) return [];
    const conflicts: string[] = [];
    for (const other of chosen) if (!(await this.#canMerge([other, ...joining]))) conflicts.push(other.id);
    return conflicts.length > 0 ? conflicts : idsOf(chosen);
  }

  async #canMerge(changes: readonly OpenChange[]): Promise<boolean> {
    const ids = new Set([...this.fit.kept, ...changes.flatMap(({ id, needs = [] }) => [...needs, id])]);
    return (await this.lab.compatibleAmong([...ids])).length === ids.size;
  }

  #findUnsettled(): void {
    const rates = this.fit.base.rates();
    const noise = sum(rates.map((each) => each.noise)) / rates.length;
    const perTask = Math.min(
      MAX_TRIALS_A_TASK,
      Math.max(LEAST_TRIALS_A_TASK, (MAX_TRIALS_A_TASK * noise) / USUAL_NOISE),
    );
    for (const each of this.all) {
      // Harm is worth being sure of, as only a refuted change is barred.
      const mayHarm = each.grade.isSuspect || each.grade.estimate.fell.some((chance) => chance > 0.5 && chance < 0.9);
      const most = (mayHarm ? MAX_TRIALS_A_TASK : perTask) * rates.length;
      each.isUnsettled = !each.revertReason && !each.grade.isSettled && each.record.age < most;
    }
  }
}

function canBeKept({ revertReason, record }: CandidateChange): boolean {
  return !revertReason && record.isScored && record.fired?.trials !== 0;
}
