import { chooseLayout } from '../../../agent/layouts.js';
import type { Config } from '../../../config/config.js';
import type { BudgetLimits } from '../../../config/schema/schema.js';
import type { TrialResult } from '../../../evaluation/store/store.js';
import { alwaysLoadedTokens } from '../../../harness/always-loaded.js';
import type { Snapshot } from '../../../harness/snapshot.js';
import { type BudgetUnit, remainingLimits, tightestUnit, trialsAffordable } from '../../../run/budget/budget.js';
import { amountsOf, assumedTrialCost, findMeasuredCost, type TrialCost } from '../../../run/budget/trial-cost.js';
import type { CommandContext } from '../../../run/context.js';
import { RunFinder } from '../../../run/finder.js';
import { keylessModelSettings, requireHarnessedAgent, runInputsOf } from '../../../run/inputs.js';
import { readSpending } from '../../../run/log/log.js';
import { checkOutDatasets } from '../../../run/preflight/pinned.js';
import { withBackend } from '../../../run/preflight/preflight.js';
import { sumUsage } from '../../../support/usage.js';
import { sum } from '../../../verdict/intervals.js';
import { followUpCap } from '../../../verdict/two-harnesses.js';
import { type Reuse, reuseAmong, type SkippedRun } from '../comparison/reused-trials.js';
import { chooseExperimentRun, readExperimentTasks } from '../experiments.js';
import { type CompareRequest, type IdenticalHarnesses, readCompareRequest } from './compare.js';
import { findReusableTrials } from './reusable-trials.js';
import { asReused, hasChosenTrials, scoredFirstTrials } from './reuse.js';

export interface ComparePlan {
  a: string;
  b: string;
  tasks: number;
  k: number;
  /** The run that would be continued, and the first trials that it has bought. */
  continues?: { run: string; trials: number };
  reused?: Reuse;
  skipped_runs: SkippedRun[];
  /** To buy: each side's first trials, both together, and about the most that may follow where the sides seem to differ. */
  rollouts: { a: number; b: number; total: number; follow_up: number };
  per_rollout: TrialCost;
  /** Of `rollouts.total`. Null with no price. */
  estimated_usd: number | null;
  /** The runs that gave the cost of a trial. With none it is assumed. */
  based_on: string[];
  budget?: BudgetLimits;
  /** Whether the budget covers `rollouts.total`. */
  is_affordable: boolean;
  /** The limit that does not cover those and every follow-up trial. */
  limited_by?: BudgetUnit;
}

/** What `compare` would reuse and buy. It calls no model, starts no sandbox and makes no run. */
export async function planComparison(
  given: CommandContext,
  request: CompareRequest,
): Promise<ComparePlan | IdenticalHarnesses> {
  const { command: located, names, sides, experiment, isIdentical, ...pair } = await readCompareRequest(given, request);
  if (isIdentical) return { ...names, conclusion: 'identical' };
  const runs = new RunFinder(located.config, experiment.kind, experiment.runName);
  const command = await checkOutDatasets(located, runs);
  const { config } = command;
  requireHarnessedAgent(config);
  const model = keylessModelSettings(config);
  const tasks = await readExperimentTasks(config, experiment);
  const sandbox =
    config.sandbox === 'auto' ? await withBackend(command, runs, async ({ name }) => name) : config.sandbox;
  const inputs = await runInputsOf(config, tasks, sandbox, model);
  const { run, resumed } = await chooseExperimentRun(command, runs, experiment, inputs);

  const found =
    request.isFresh || hasChosenTrials(run) ? undefined : await findReusableTrials(config, { sides, tasks, inputs });
  const stored = found ? found.trials.map(asReused) : await scoredFirstTrials(run, sides);
  const reused = reuseAmong(stored, sides);
  const toBuy = (id: string) => tasks.length * config.k - stored.filter(({ harness }) => harness === id).length;
  const [a, b] = [toBuy(sides.a), toBuy(sides.b)];
  const { each, basedOn } =
    stored.length > 0
      ? { each: meanCost(stored, config), basedOn: [...new Set(stored.map((trial) => trial.reused_from ?? run.name))] }
      : await costFromOtherRuns(config, runs, Object.keys(inputs.tasks), [pair.a.files, pair.b.files]);
  const left = remainingLimits(await readSpending(run.dir, config), config.budget);
  const room = trialsAffordable(left, amountsOf(each), 0);
  const tightest = tightestUnit(room);
  const followUp = followUpCap(tasks.length, config.critical_tasks?.length ?? 0);
  return {
    ...names,
    tasks: tasks.length,
    k: config.k,
    continues: resumed ? { run: run.name, trials: stored.length - (reused?.trials ?? 0) } : undefined,
    reused,
    skipped_runs: found?.skipped ?? [],
    rollouts: { a, b, total: a + b, follow_up: followUp },
    per_rollout: each,
    estimated_usd: each.usd === null ? null : each.usd * (a + b),
    based_on: basedOn,
    budget: config.budget,
    is_affordable: room[tightest] >= a + b,
    limited_by: room[tightest] < a + b + followUp ? tightest : undefined,
  };
}

function meanCost(trials: readonly TrialResult[], { concurrency }: Config): TrialCost {
  const usd = sumUsage(trials.map(({ usage }) => usage)).cost_usd;
  const seconds = sum(trials.map(({ duration_sec }) => duration_sec));
  return { usd: usd === null ? null : usd / trials.length, minutes: seconds / 60 / concurrency / trials.length };
}

async function costFromOtherRuns(
  config: Config,
  runs: RunFinder,
  tasks: readonly string[],
  harnesses: readonly Snapshot[],
) {
  const earlier = await findMeasuredCost(await runs.all(), config, tasks, ['agent']);
  if (earlier) return { each: earlier.each, basedOn: [earlier.run.name] };
  const layout = await chooseLayout(config);
  const sizes = await Promise.all(harnesses.map(async (files) => alwaysLoadedTokens(await layout.load(files))));
  return { each: assumedTrialCost(config, Math.round(sum(sizes) / sizes.length)), basedOn: [] };
}
