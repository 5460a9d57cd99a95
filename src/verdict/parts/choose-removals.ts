// The parts to remove, chosen as a set: each is judged with those before it gone, and the set by its own run.

import { average } from '../intervals.js';
import { idsOf, type Lab, type Trial } from '../policy.js';
import type { PartsFit } from './fit.js';
import type { LeanHarnessRuns } from './lean-harness-runs.js';
import { type ReasonToKeep, reasonToKeep, reasonToKeepIdle, savingAmong, savingOfGroup } from './removal.js';
import { groupsIn, loadableAmong, type PartGroup, partAndItsRules, partIdsIn } from './units.js';

/** The share of a set that is put back, most suspect first, when its run falls short. */
const PUT_BACK = 1 / 3;

/** A task that is expected to earn this much holds up in a trial that comes this close. */
const HOLDING = { rate: 0.5, slack: 0.15 };

export interface RemovalPlan {
  harmful: PartGroup[];
  saving: PartGroup[];
  obstacles: Map<PartGroup, ReasonToKeep>;
}

interface RemovalContext {
  fit: PartsFit;
  runs: LeanHarnessRuns;
  lab: Pick<Lab, 'compatibleAmong'>;
}

export const removedGroups = ({ harmful, saving }: RemovalPlan) => [...harmful, ...saving];

/** `mustKeep` stay, for the reasons given. */
export async function chooseRemovals(
  context: RemovalContext,
  risk: number,
  mustKeep = new Map<PartGroup, ReasonToKeep>(),
): Promise<RemovalPlan> {
  const plan = chooseByModel(context.fit, risk, mustKeep);
  const gone = removedGroups(plan);
  const loadable = await loadableAmong(gone, context.lab);
  // Too few of the short rules under a heading may be left to save anything.
  const slight = plan.saving.filter((group) => savingAmong(context.fit, group, plan.saving) === 0);
  const [staying, obstacle]: [PartGroup[], ReasonToKeep] =
    loadable.length < gone.length
      ? [gone.filter((group) => !loadable.includes(group)), 'does_not_load']
      : slight.length > 0
        ? [slight, 'no_saving']
        : [suspectsIn(plan, context), 'fell_short'];
  if (staying.length === 0) return plan;
  return chooseRemovals(context, risk, new Map([...mustKeep, ...staying.map((group) => [group, obstacle] as const)]));
}

/** The same, but a part goes for its saving only if every task has held up without it and all the others. */
export async function chooseTestedRemovals(context: RemovalContext, risk: number): Promise<RemovalPlan> {
  const { fit, runs } = context;
  const wanted = await chooseRemovals(context, risk);
  const all = fit.groups.flatMap(groupsIn);
  const sound = runs.complete().flatMap((changes) => {
    const absent = all.filter((group) => isWithin(group, changes, fit));
    const expected = fit.ratesWithout(wanted.harmful.filter((group) => absent.includes(group)));
    return runs.shortfall(changes, expected).length === 0 ? [absent] : [];
  });
  const starts = wanted.saving.map((_, at) => wanted.saving.slice(0, at + 1));
  sound.push(...starts.filter((groups) => holdsUpInMixtures(groups, wanted.harmful, fit)));
  const count = (absent: readonly PartGroup[]) => wanted.saving.filter((group) => absent.includes(group)).length;
  const [best = []] = sound.toSorted((a, b) => count(b) - count(a));
  if (count(best) === wanted.saving.length) return wanted;
  const unrun = all.filter((group) => !best.includes(group) && !wanted.harmful.includes(group));
  const mustKeep = unrun.map((group) => [group, wanted.obstacles.get(group) ?? 'not_run'] as const);
  return chooseRemovals(context, risk, new Map(mustKeep));
}

/** Mixtures stand in for a run of a small set, if each task that mostly passes has done so in one that lacked it all. */
function holdsUpInMixtures(groups: readonly PartGroup[], harmful: readonly PartGroup[], fit: PartsFit): boolean {
  const own = fit.indexesOf(groups);
  const trials = fit.trials.filter((_, at) => own.every((index) => fit.leftOut[at]?.includes(index)));
  return fit.ratesWithout(harmful).every(({ rate }, at) => {
    const isAsExpected = ({ task, reward = 0 }: Trial) =>
      task === fit.request.tasks[at] && reward >= rate - HOLDING.slack;
    return rate < HOLDING.rate || trials.some(isAsExpected);
  });
}

function chooseByModel(fit: PartsFit, risk: number, mustKeep: ReadonlyMap<PartGroup, ReasonToKeep>): RemovalPlan {
  const plan: RemovalPlan = { harmful: [], saving: [], obstacles: new Map() };
  const isIdle = (group: PartGroup) =>
    groupsIn(group).every((each) => fit.conclusionOf(each) === 'no_detectable_effect');
  const take = (group: PartGroup, list: PartGroup[], obstacle: ReasonToKeep | undefined) => {
    if (obstacle) plan.obstacles.set(group, obstacle);
    else list.push(group);
    return !obstacle;
  };
  const takeHarmful = (group: PartGroup): void => {
    // A section that harms goes whole only if none of its rules could be singled out.
    const isToBlame = fit.conclusionOf(group) === 'harms' && group.pieces.every(isIdle);
    if (isToBlame) take(group, plan.harmful, mustKeep.get(group) ?? reasonToKeep(fit, group, plan.harmful, risk));
    else group.pieces.forEach(takeHarmful);
  };
  const takeSaving = (groups: readonly PartGroup[]): void => {
    for (const group of groups.toSorted((a, b) => savingOfGroup(fit, b) - savingOfGroup(fit, a))) {
      if (plan.harmful.includes(group)) continue;
      const isTaken =
        isIdle(group) && take(group, plan.saving, mustKeep.get(group) ?? reasonToKeepIdle(fit, group, plan, risk));
      if (!isTaken) takeSaving(group.pieces);
    }
  };
  fit.groups.forEach(takeHarmful);
  takeSaving(fit.groups);
  return plan;
}

/** Some of a set to put back, if a harness that lacked only parts of it fell short. */
function suspectsIn(plan: RemovalPlan, { fit, runs }: RemovalContext): PartGroup[] {
  const gone = removedGroups(plan);
  const ids = new Set(gone.flatMap(({ parts }) => idsOf(parts.flatMap(partAndItsRules))));
  for (const changes of runs.complete().filter((each) => each.every((id) => ids.has(id)))) {
    const [harmful = [], saving = []] = [plan.harmful, plan.saving].map((groups) =>
      groups.filter((group) => isWithin(group, changes, fit)),
    );
    // A part that harms in all may go although a task needs it.
    const tasks = runs.shortfall(changes, fit.ratesWithout(saving.length > 0 ? harmful : []), {
      mayBreak: saving.length === 0,
    });
    const suspects = saving.length > 0 ? saving : harmful;
    if (tasks.length === 0 || suspects.length === 0) continue;
    const rewardWithout = (group: PartGroup) =>
      average(tasks.flatMap((task) => fit.recordOf(group).without.rewardsOf(task))) || 0;
    return suspects
      .toSorted((a, b) => rewardWithout(a) - rewardWithout(b))
      .slice(0, Math.ceil(PUT_BACK * suspects.length));
  }
  return [];
}

function isWithin(group: PartGroup, changes: readonly string[], { request }: PartsFit): boolean {
  const absent = request.parts
    .flatMap(partAndItsRules)
    .filter(({ id }) => changes.includes(id))
    .flatMap(partAndItsRules);
  return partIdsIn([group]).every((id) => idsOf(absent).includes(id));
}
