// Measures all the parts of a harness at once. A trial's `changes` are the parts that it left out.
// docs/internals/verdicts.md has the method.

import type { Lab, Order } from '../policy.js';
import { planPartsBatch } from './batch.js';
import { chooseRemovals, chooseTestedRemovals, removedGroups } from './choose-removals.js';
import { PartsFit, SAMPLER_EFFORT } from './fit.js';
import { LeanHarnessRuns } from './lean-harness-runs.js';
import { mostTrials } from './plan.js';
import { REMOVAL_RISK } from './removal.js';
import { toPartsResult } from './result.js';
import type { PartsRequest, PartsResult } from './types.js';
import { loadableAmong, type PartGroup, partIdsIn } from './units.js';
import { unitsToSplit, unsettledUnits } from './unsettled.js';

/** A batch is this share of all the trials, within these bounds. */
const BATCH = { share: 0.08, least: 8, most: 128 };
/** Kept back beside a run of the lean harness, for repeat trials: this share of its tasks, and at least this many. */
const REPEAT_TRIALS = { share: 0.1, least: 2 };
/** A second run, in case the first falls short, is kept back too if both take no more than this share of the trials. */
const TWO_RUNS = 0.12;

export async function measureParts(request: PartsRequest, lab: Lab): Promise<PartsResult> {
  if (request.parts.length === 0) return { parts: [], removed: [], isCutShort: false };
  for (let hasBudget = true; ; ) {
    const step = await nextStep(request, lab, hasBudget);
    if (!Array.isArray(step)) return step;
    hasBudget = (await lab.roll(step.slice(0, lab.largestBatch))) !== undefined;
  }
}

/** A batch to run, or the result. It depends only on the trials and the budget, so a resume takes the same path. */
async function nextStep(request: PartsRequest, lab: Lab, hasBudget: boolean): Promise<Order[] | PartsResult> {
  const { trials, largestBatch = Number.POSITIVE_INFINITY } = lab;
  const total = mostTrials({
    parts: request.parts.length,
    tasks: request.tasks.length,
    room: trials.length + lab.room,
  });
  const room = hasBudget ? Math.max(0, total - trials.length) : 0;
  const runs = new LeanHarnessRuns(request, trials);
  const rest = unfinishedRun(lab, runs);
  if (rest.length > 0 && rest.length <= room) return rest;

  const usual = Math.min(BATCH.most, Math.max(BATCH.least, Math.round(BATCH.share * total)));
  const explore = async (fit: PartsFit, spare: number) => {
    const splitting = unitsToSplit(fit, spare);
    const finer = splitting.length > 0 ? new PartsFit(request, trials, SAMPLER_EFFORT.batch, splitting) : fit;
    const open = await findUnsettled(finer, lab);
    const size = Math.min(spare < 1.5 * usual ? spare : usual, largestBatch);
    return splitting.length + open.unsettled.length > 0 ? planPartsBatch(finer, open, lab, size) : [];
  };
  const spare = room - reserveFor(runs.tasksFor().length, total);
  const batch = spare > 0 ? await explore(new PartsFit(request, trials, SAMPLER_EFFORT.batch), spare) : [];
  if (batch.length > 0) return batch;

  const hasUnsettled = async (fit: PartsFit) => (await findUnsettled(fit, lab)).unsettled.length > 0;
  const closingBatch = async (fit: PartsFit) => {
    const checks = await leanHarnessOrders(
      { fit, runs, lab },
      (await hasUnsettled(fit)) ? REMOVAL_RISK.tried : REMOVAL_RISK.removed,
      room,
    );
    return checks.length > 0 ? checks : explore(fit, spare > 0 ? spare : room);
  };
  const closing = room > 0 ? await closingBatch(new PartsFit(request, trials, SAMPLER_EFFORT.lean)) : [];
  if (closing.length > 0) return closing;
  const fit = new PartsFit(request, trials, SAMPLER_EFFORT.final);
  const last = room > 0 ? await closingBatch(fit) : [];
  if (last.length > 0) return last;
  return toPartsResult(
    fit,
    await chooseTestedRemovals({ fit, runs, lab }, REMOVAL_RISK.removed),
    await hasUnsettled(fit),
  );
}

function reserveFor(tasks: number, total: number): number {
  const run = tasks + Math.max(REPEAT_TRIALS.least, Math.ceil(REPEAT_TRIALS.share * tasks));
  return 2 * run <= TWO_RUNS * total ? 2 * run : run;
}

async function findUnsettled(fit: PartsFit, lab: Lab): Promise<{ unsettled: PartGroup[]; stuck: PartGroup[] }> {
  const stuck: PartGroup[] = [];
  const never = fit.units.filter((unit) => fit.recordOf(unit).without.tasks.length === 0);
  // One that another part needs can still be left out with that one.
  const withAll = never.length > 0 ? await loadableAmong(fit.units, lab) : [];
  for (const unit of never)
    if (!withAll.includes(unit) && (await loadableAmong([unit], lab)).length === 0) stuck.push(unit);
  return { unsettled: unsettledUnits(fit, stuck), stuck };
}

/** The trials that the run of the lean harness still needs, if there is room for them. */
async function leanHarnessOrders(
  context: Parameters<typeof chooseRemovals>[0],
  risk: number,
  room: number,
): Promise<Order[]> {
  const { fit, runs } = context;
  const plan = await chooseRemovals(context, risk);
  const expected = fit.ratesWithout(plan.harmful);
  const latest = fit.trials.at(-1)?.changes ?? [];
  const isRun = latest.length > 0 && runs.untried(latest).length === 0;
  const repeats = isRun ? runs.repeatTrials(latest, expected) : [];
  if (repeats.length > 0) return repeats.slice(0, room);
  const changes = partIdsIn(removedGroups(plan));
  if (changes.length === 0) return [];
  const untried = runs.untried(changes);
  if (untried.length === 0) return runs.repeatTrials(changes, expected).slice(0, room);
  return untried.length <= room ? untried : [];
}

/** A run that `largestBatch` cut is finished before anything else, as a new fit might choose another harness. */
function unfinishedRun({ trials, largestBatch }: Lab, runs: LeanHarnessRuns): Order[] {
  const latest = largestBatch === undefined || largestBatch < 2 ? [] : trials.slice(-largestBatch);
  const changes = latest[0]?.changes ?? [];
  const isRun = changes.length > 0 && latest.every((trial) => String(trial.changes) === String(changes));
  return isRun ? runs.untried(changes) : [];
}
