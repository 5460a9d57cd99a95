// Measures all the parts of a harness at once. A trial's `changes` are the parts that it left out.
// docs/internals/verdicts.md has the method.

import type { Lab, Order } from '../policy.js';
import { designBatch } from './design.js';
import { unitsInDoubt, unitsToSplit } from './doubts.js';
import { EFFORT, PartsFit } from './fit.js';
import { chooseLean, chooseLeanAmongRuns, goneFrom } from './lean.js';
import { LeanRuns } from './lean-runs.js';
import { mostTrials } from './plan.js';
import { RISK } from './removal.js';
import { resultOf } from './result.js';
import type { PartsResult, PartsStudy } from './study.js';
import { type Group, idsIn, loadableAmong } from './units.js';

export { planParts } from './plan.js';
export type * from './study.js';

/** A batch is this share of the study's trials, within these bounds. */
const BATCH = { share: 0.08, least: 8, most: 128 };
/** Kept back beside a run of the lean harness, for second looks: this share of its tasks, and at least this many. */
const SECOND_LOOKS = { share: 0.1, least: 2 };
/** A second run, in case the first falls short, is kept back too if both take no more than this share of the trials. */
const TWO_RUNS = 0.12;

export async function measureParts(study: PartsStudy, lab: Lab): Promise<PartsResult> {
  if (study.parts.length === 0) return { parts: [], removed: [], isCutShort: false };
  for (let isFunded = true; ; ) {
    const step = await nextStep(study, lab, isFunded);
    if (!Array.isArray(step)) return step;
    isFunded = (await lab.roll(step.slice(0, lab.largestBatch))) !== undefined;
  }
}

/** A batch to run, or the result. It depends only on the trials and the budget, so a resume takes the same path. */
async function nextStep(study: PartsStudy, lab: Lab, isFunded: boolean): Promise<Order[] | PartsResult> {
  const { trials, largestBatch = Number.POSITIVE_INFINITY } = lab;
  const total = mostTrials({ parts: study.parts.length, tasks: study.tasks.length, room: trials.length + lab.room });
  const room = isFunded ? Math.max(0, total - trials.length) : 0;
  const runs = new LeanRuns(study, trials);
  const rest = unfinishedRun(lab, runs);
  if (rest.length > 0 && rest.length <= room) return rest;

  const usual = Math.min(BATCH.most, Math.max(BATCH.least, Math.round(BATCH.share * total)));
  const explore = async (fit: PartsFit, spare: number) => {
    const splitting = unitsToSplit(fit, spare);
    const finer = splitting.length > 0 ? new PartsFit(study, trials, EFFORT.batch, splitting) : fit;
    const doubts = await doubtsOf(finer, lab);
    const size = Math.min(spare < 1.5 * usual ? spare : usual, largestBatch);
    return splitting.length + doubts.doubtful.length > 0 ? designBatch(finer, doubts, lab, size) : [];
  };
  const spare = room - reserveFor(runs.tasksFor().length, total);
  const batch = spare > 0 ? await explore(new PartsFit(study, trials, EFFORT.batch), spare) : [];
  if (batch.length > 0) return batch;

  const isInDoubt = async (fit: PartsFit) => (await doubtsOf(fit, lab)).doubtful.length > 0;
  const closingBatch = async (fit: PartsFit) => {
    const checks = await checksOf({ fit, runs, lab }, (await isInDoubt(fit)) ? RISK.tried : RISK.removed, room);
    return checks.length > 0 ? checks : explore(fit, spare > 0 ? spare : room);
  };
  const closing = room > 0 ? await closingBatch(new PartsFit(study, trials, EFFORT.lean)) : [];
  if (closing.length > 0) return closing;
  const fit = new PartsFit(study, trials, EFFORT.final);
  const last = room > 0 ? await closingBatch(fit) : [];
  if (last.length > 0) return last;
  return resultOf(fit, await chooseLeanAmongRuns({ fit, runs, lab }, RISK.removed), await isInDoubt(fit));
}

function reserveFor(tasks: number, total: number): number {
  const run = tasks + Math.max(SECOND_LOOKS.least, Math.ceil(SECOND_LOOKS.share * tasks));
  return 2 * run <= TWO_RUNS * total ? 2 * run : run;
}

async function doubtsOf(fit: PartsFit, lab: Lab): Promise<{ doubtful: Group[]; stuck: Group[] }> {
  const stuck: Group[] = [];
  const never = fit.units.filter((unit) => fit.recordOf(unit).without.tasks.length === 0);
  // One that another part needs can still be left out with that one.
  const withAll = never.length > 0 ? await loadableAmong(fit.units, lab) : [];
  for (const unit of never)
    if (!withAll.includes(unit) && (await loadableAmong([unit], lab)).length === 0) stuck.push(unit);
  return { doubtful: unitsInDoubt(fit, stuck), stuck };
}

/** The trials that the run of the lean harness still needs, if there is room for them. */
async function checksOf(setting: Parameters<typeof chooseLean>[0], risk: number, room: number): Promise<Order[]> {
  const { fit, runs } = setting;
  const lean = await chooseLean(setting, risk);
  const expected = fit.ratesWithout(lean.harmful);
  const latest = fit.trials.at(-1)?.changes ?? [];
  const isRun = latest.length > 0 && runs.untried(latest).length === 0;
  const looks = isRun ? runs.secondLooks(latest, expected) : [];
  if (looks.length > 0) return looks.slice(0, room);
  const changes = idsIn(goneFrom(lean));
  if (changes.length === 0) return [];
  const untried = runs.untried(changes);
  if (untried.length === 0) return runs.secondLooks(changes, expected).slice(0, room);
  return untried.length <= room ? untried : [];
}

/** A run that `largestBatch` cut is finished before anything else, as a new fit might choose another harness. */
function unfinishedRun({ trials, largestBatch }: Lab, runs: LeanRuns): Order[] {
  const latest = largestBatch === undefined || largestBatch < 2 ? [] : trials.slice(-largestBatch);
  const changes = latest[0]?.changes ?? [];
  const isRun = changes.length > 0 && latest.every((trial) => String(trial.changes) === String(changes));
  return isRun ? runs.untried(changes) : [];
}
