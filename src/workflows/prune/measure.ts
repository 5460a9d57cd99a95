import { triggersOfParts } from '../../evaluation/firing/firing.js';
import { requireScored } from '../../evaluation/outage.js';
import { paidTrials } from '../../evolution/trial-source.js';
import type { Part } from '../../harness/parts/split.js';
import { readSpending } from '../../run/event-log.js';
import { limitsOfRun } from '../../run/terms.js';
import { BudgetSpent } from '../../support/errors.js';
import { measureParts } from '../../verdict/parts/measure-parts.js';
import type { PartsResult, StudiedPart } from '../../verdict/parts/study.js';
import type { PruneBench } from './open-run.js';
import { MEASURING_ROUND, PartsLab } from './parts-lab.js';
import { isRemoving, type PruneRequest } from './request.js';
import { confirmationReserve } from './sizing.js';

export interface Measurement {
  result: PartsResult;
  lab: PartsLab;
}

/** On the training tasks. A finished measurement is worked out again from its stored trials, and buys none. */
export async function measure(bench: PruneBench, request: PruneRequest): Promise<Measurement> {
  const { run, config, budget, harness } = bench;
  const isMeasured = run.state.pruning?.is_measured;
  if (!isMeasured) await runWholeHarness(bench, request);

  const triggers = triggersOfParts(harness.outline, harness.parts);
  const setting = isMeasured ? { judged: Number.POSITIVE_INFINITY } : { judged: 0, budget };
  const source = paidTrials(bench, { isPartial: true });
  const lab = await PartsLab.of(harness, { run, iteration: MEASURING_ROUND, ...setting }, triggers, source);
  const studied = ({ id, tokensPerCall, protection, rules }: Part): StudiedPart => ({
    ...{ id, tokensPerCall, isRemovable: !protection, canFire: triggers.has(id) },
    rules: rules?.map(studied),
  });
  const study = {
    parts: harness.studied.map(studied),
    tasks: bench.tasks.map(({ name }) => name),
    criticalTasks: config.critical_tasks ?? [],
    costPercentPerPoint: config.cost_percent_per_point,
  };
  const result = await measureParts(study, lab);
  if (!isMeasured) requireMixtures(lab);
  budget.reserve = 0;
  if (!isMeasured)
    await run.save({ pruning: { ...run.state.pruning, is_measured: true, measured_with: limitsOfRun(run.state) } });
  return { result, lab };
}

/** One trial of each task, which also shows what a trial costs, and so how many the budget buys. */
async function runWholeHarness(bench: PruneBench, request: PruneRequest): Promise<void> {
  const { run, tasks, budget, harness, size } = bench;
  const wanted = tasks.map(({ name }) => ({ files: harness.outline.files, task: name, n: 1 }));
  requireScored(await paidTrials(bench, { isPartial: false })('The whole harness', wanted));
  await bench.confirmCost();
  const { trials: spent } = await readSpending(run.dir);
  budget.reserve = confirmationReserve(size, spent + budget.room, isRemoving(request));
}

function requireMixtures({ trials, spent, room }: PartsLab): void {
  if (spent === 0 && room === 0)
    throw new BudgetSpent('The budget ran out before any part could be left out. Raise it, and run the same command.');
  requireScored(trials.flatMap(({ changes, result }) => (changes.length > 0 ? result : [])));
}
