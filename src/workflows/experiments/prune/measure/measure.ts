// Measures what each part of a harness is worth, from trials that leave some parts out.

import { tokensAddedBy } from '../../../../evaluation/firing/added-tokens.js';
import { triggersOfParts } from '../../../../evaluation/firing/firing.js';
import { requireScored } from '../../../../evaluation/scheduler/outage.js';
import { linkTo } from '../../../../evaluation/store/store.js';
import type { Part } from '../../../../harness/parts/part.js';
import { isAboutSafety } from '../../../../harness/protect/prohibitions.js';
import { limitsOfRun } from '../../../../run/flags.js';
import type { MixtureLabOptions } from '../../../../run/judging/mixture-lab.js';
import { readSpending } from '../../../../run/log/log.js';
import { paidTrials, storedTrials, type TrialSource } from '../../../../run/trials/trials.js';
import { BudgetSpent } from '../../../../support/errors.js';
import { measureParts } from '../../../../verdict/parts/parts.js';
import type { PartsResult, PartToMeasure } from '../../../../verdict/parts/types.js';
import type { PruneContext } from '../context.js';
import { confirmationReserve } from '../plan/sizing.js';
import { isRemoving, type PruneRequest } from '../request.js';
import { MEASURING_ROUND, PartsLab } from './parts-lab.js';

const MAX_TRACES = 20;

export interface PartsMeasurement {
  result: PartsResult;
  lab: PartsLab;
  /** What a part adds to each call, with what the traces show of its messages. */
  tokensOf(part: Part): number;
}

type MeasuredRun = Pick<PruneContext, 'run' | 'harness' | 'config'>;

/** Measures the parts on the training tasks, unless the run has done so already. */
export async function measureHarness(context: PruneContext, request: PruneRequest): Promise<PartsMeasurement> {
  const { run, budget } = context;
  if (run.state.pruning?.is_measured) return storedMeasurement(context);
  await runWholeHarness(context, request);
  const measurement = await runMeasurement(context, { judged: 0, budget }, paidTrials(context, { isPartial: true }));
  requireMixtures(measurement.lab);
  budget.reserve = 0;
  await run.save({ pruning: { ...run.state.pruning, is_measured: true, measured_with: limitsOfRun(run.state) } });
  return measurement;
}

/** Works the measurement out again from the run's trials, and buys none. */
export function storedMeasurement(subject: MeasuredRun): Promise<PartsMeasurement> {
  return runMeasurement(subject, { judged: Number.POSITIVE_INFINITY }, storedTrials(subject.run.trials));
}

async function runMeasurement(
  { run, harness, config }: MeasuredRun,
  setting: Pick<MixtureLabOptions, 'judged' | 'budget'>,
  source: TrialSource,
): Promise<PartsMeasurement> {
  const triggers = triggersOfParts(harness.outline, harness.parts);
  const lab = await PartsLab.of(harness, { run, iteration: MEASURING_ROUND, ...setting }, triggers, source);
  const added = tokensAddedBy(harness.outline, harness.parts, await firstTraces(run));
  const tokensOf = ({ id, tokensPerCall }: Part) => tokensPerCall + (added.get(id) ?? 0);
  const toMeasure = (part: Part): PartToMeasure => ({
    ...{ id: part.id, tokensPerCall: tokensOf(part), isRemovable: !part.protection, canFire: triggers.has(part.id) },
    // A short rule about what is unsafe is worth more than its neighbours save.
    heading: isAboutSafety(part.text ?? '') ? undefined : part.heading,
    rules: part.rules?.map(toMeasure),
  });
  const tasks = Object.keys(run.state.inputs.tasks);
  const request = {
    parts: harness.originalParts.map(toMeasure),
    tasks,
    criticalTasks: (config.critical_tasks ?? []).filter((task) => tasks.includes(task)),
    costPercentPerPoint: config.cost_percent_per_point,
  };
  return { result: await measureParts(request, lab), lab, tokensOf };
}

/** Traces of the whole harness. Only a few are read, as each may be large. */
async function firstTraces(run: MeasuredRun['run']) {
  const trials = (await run.trainingTrialsOf(run.state.seed, 1)).filter(({ status }) => status !== 'error');
  const traces = await Promise.all(trials.slice(0, MAX_TRACES).map((trial) => run.trials.trajectory(linkTo(trial))));
  return traces.flatMap((trace) => trace ?? []);
}

/** One trial of each task, which also shows what a trial costs, and so how many the budget buys. */
async function runWholeHarness(context: PruneContext, request: PruneRequest): Promise<void> {
  const { run, tasks, budget, harness, size } = context;
  const wanted = tasks.map(({ name }) => ({ files: harness.outline.files, task: name, n: 1 }));
  requireScored(await paidTrials(context, { isPartial: false })('The whole harness', wanted));
  await context.confirmCost();
  const { trials: spent } = await readSpending(run.dir);
  budget.reserve = confirmationReserve(size, spent + budget.room, isRemoving(request));
}

function requireMixtures({ trials, spent, room }: PartsLab): void {
  if (spent === 0 && room === 0)
    throw new BudgetSpent('The budget ran out before any part could be left out. Raise it, and run the same command.');
  requireScored(trials.flatMap(({ changes, result }) => (changes.length > 0 ? result : [])));
}
