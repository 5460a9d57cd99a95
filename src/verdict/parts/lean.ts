// The parts to remove, chosen as a set: each is judged with those before it gone, and the set by its own run.

import { average } from '../intervals.js';
import { idsOf, type Lab, type Trial } from '../policy.js';
import type { PartsFit } from './fit.js';
import type { LeanRuns } from './lean-runs.js';
import { type Obstacle, obstacleToAny, obstacleToSaving, savingAmong, savingOf } from './removal.js';
import { type Group, groupsIn, idsIn, loadableAmong, withRules } from './units.js';

/** The share of a set that is put back, most suspect first, when its run falls short. */
const PUT_BACK = 1 / 3;

/** A task that is expected to earn this much holds up in a trial that comes this close. */
const HOLDING = { rate: 0.5, slack: 0.15 };

export interface Lean {
  harmful: Group[];
  saving: Group[];
  obstacles: Map<Group, Obstacle>;
}

interface Setting {
  fit: PartsFit;
  runs: LeanRuns;
  lab: Pick<Lab, 'compatibleAmong'>;
}

export const goneFrom = ({ harmful, saving }: Lean) => [...harmful, ...saving];

/** `barred` stay, for the reasons given. */
export async function chooseLean(setting: Setting, risk: number, barred = new Map<Group, Obstacle>()): Promise<Lean> {
  const lean = chooseByModel(setting.fit, risk, barred);
  const gone = goneFrom(lean);
  const loadable = await loadableAmong(gone, setting.lab);
  // Too few of the short rules under a heading may be left to save anything.
  const slight = lean.saving.filter((group) => savingAmong(setting.fit, group, lean.saving) === 0);
  const [staying, obstacle]: [Group[], Obstacle] =
    loadable.length < gone.length
      ? [gone.filter((group) => !loadable.includes(group)), 'does_not_load']
      : slight.length > 0
        ? [slight, 'no_saving']
        : [suspectsIn(lean, setting), 'fell_short'];
  if (staying.length === 0) return lean;
  return chooseLean(setting, risk, new Map([...barred, ...staying.map((group) => [group, obstacle] as const)]));
}

/** The same, but a part goes for its saving only if every task has held up without it and all the others. */
export async function chooseLeanAmongRuns(setting: Setting, risk: number): Promise<Lean> {
  const { fit, runs } = setting;
  const wanted = await chooseLean(setting, risk);
  const all = fit.groups.flatMap(groupsIn);
  const sound = runs.complete().flatMap((changes) => {
    const absent = all.filter((group) => isWithin(group, changes, fit));
    const expected = fit.ratesWithout(wanted.harmful.filter((group) => absent.includes(group)));
    return runs.shortfall(changes, expected).length === 0 ? [absent] : [];
  });
  const starts = wanted.saving.map((_, at) => wanted.saving.slice(0, at + 1));
  sound.push(...starts.filter((groups) => holdsUpInMixtures(groups, wanted.harmful, fit)));
  const count = (absent: readonly Group[]) => wanted.saving.filter((group) => absent.includes(group)).length;
  const [best = []] = sound.toSorted((a, b) => count(b) - count(a));
  if (count(best) === wanted.saving.length) return wanted;
  const unrun = all.filter((group) => !best.includes(group) && !wanted.harmful.includes(group));
  const barred = unrun.map((group) => [group, wanted.obstacles.get(group) ?? 'not_run'] as const);
  return chooseLean(setting, risk, new Map(barred));
}

/** Mixtures stand in for a run of a small set, if each task that mostly passes has done so in one that lacked it all. */
function holdsUpInMixtures(groups: readonly Group[], harmful: readonly Group[], fit: PartsFit): boolean {
  const own = fit.indexesOf(groups);
  const trials = fit.trials.filter((_, at) => own.every((index) => fit.leftOut[at]?.includes(index)));
  return fit.ratesWithout(harmful).every(({ rate }, at) => {
    const isAsExpected = ({ task, reward = 0 }: Trial) =>
      task === fit.study.tasks[at] && reward >= rate - HOLDING.slack;
    return rate < HOLDING.rate || trials.some(isAsExpected);
  });
}

function chooseByModel(fit: PartsFit, risk: number, barred: ReadonlyMap<Group, Obstacle>): Lean {
  const lean: Lean = { harmful: [], saving: [], obstacles: new Map() };
  const isIdle = (group: Group) => groupsIn(group).every((each) => fit.conclusionOf(each) === 'no_detectable_effect');
  const take = (group: Group, list: Group[], obstacle: Obstacle | undefined) => {
    if (obstacle) lean.obstacles.set(group, obstacle);
    else list.push(group);
    return !obstacle;
  };
  const takeHarmful = (group: Group): void => {
    // A section that harms goes whole only if none of its rules could be singled out.
    const isToBlame = fit.conclusionOf(group) === 'harms' && group.pieces.every(isIdle);
    if (isToBlame) take(group, lean.harmful, barred.get(group) ?? obstacleToAny(fit, group, lean.harmful, risk));
    else group.pieces.forEach(takeHarmful);
  };
  const takeSaving = (groups: readonly Group[]): void => {
    for (const group of groups.toSorted((a, b) => savingOf(fit, b) - savingOf(fit, a))) {
      if (lean.harmful.includes(group)) continue;
      const isTaken =
        isIdle(group) && take(group, lean.saving, barred.get(group) ?? obstacleToSaving(fit, group, lean, risk));
      if (!isTaken) takeSaving(group.pieces);
    }
  };
  fit.groups.forEach(takeHarmful);
  takeSaving(fit.groups);
  return lean;
}

/** Some of a set to put back, if a harness that lacked only parts of it fell short. */
function suspectsIn(lean: Lean, { fit, runs }: Setting): Group[] {
  const gone = goneFrom(lean);
  const ids = new Set(gone.flatMap(({ parts }) => idsOf(parts.flatMap(withRules))));
  for (const changes of runs.complete().filter((each) => each.every((id) => ids.has(id)))) {
    const [harmful = [], saving = []] = [lean.harmful, lean.saving].map((groups) =>
      groups.filter((group) => isWithin(group, changes, fit)),
    );
    // A part that harms in all may go although a task needs it.
    const tasks = runs.shortfall(changes, fit.ratesWithout(saving.length > 0 ? harmful : []), {
      mayBreak: saving.length === 0,
    });
    const suspects = saving.length > 0 ? saving : harmful;
    if (tasks.length === 0 || suspects.length === 0) continue;
    const rewardWithout = (group: Group) =>
      average(tasks.flatMap((task) => fit.recordOf(group).without.rewardsOf(task))) || 0;
    return suspects
      .toSorted((a, b) => rewardWithout(a) - rewardWithout(b))
      .slice(0, Math.ceil(PUT_BACK * suspects.length));
  }
  return [];
}

function isWithin(group: Group, changes: readonly string[], { study }: PartsFit): boolean {
  const absent = study.parts
    .flatMap(withRules)
    .filter(({ id }) => changes.includes(id))
    .flatMap(withRules);
  return idsIn([group]).every((id) => idsOf(absent).includes(id));
}
