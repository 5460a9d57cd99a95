// `ahe evolve --plan`: what a run would spend, how small an effect it could show, and what to change about it.

import type { Config } from '../../../config/config.js';
import type { BudgetLimits } from '../../../config/schema/schema.js';
import type { Split } from '../../../dataset/split.js';
import { type TryLimits, tryLimitsOf } from '../../../evolver/trying/limits.js';
import { alwaysLoadedTokens } from '../../../harness/always-loaded.js';
import type { HarnessOutline } from '../../../harness/harness.js';
import { type BudgetUnit, remainingLimits, tightestUnit, trialsAffordable } from '../../../run/budget/budget.js';
import { amountsOf, assumedTrialCost, findMeasuredCost, type TrialCost } from '../../../run/budget/trial-cost.js';
import type { CommandContext } from '../../../run/context.js';
import { RunFinder } from '../../../run/finder.js';
import { budgetFor, iterationsFor, keepFor, type RunFlags } from '../../../run/flags.js';
import { checksumsOf, judgingInputsOf, requireHarnessedAgent, requireSuitablePolicy } from '../../../run/inputs.js';
import { readSpending } from '../../../run/log/log.js';
import { withoutLeftOutTasks } from '../../../run/open/broken-tasks.js';
import { requireOwnPolicy } from '../../../run/policy.js';
import { checkOutDatasets } from '../../../run/preflight/pinned.js';
import { requirePrices } from '../../../run/preflight/preflight.js';
import { readSplit } from '../../../run/preflight/tasks.js';
import { loadSeed } from '../../../run/preflight/workspace.js';
import type { Run } from '../../../run/run.js';
import { verifiedRounds } from '../../../run/state.js';
import { costNoiseOf, scoreNoiseOf } from '../../../run/trials/noise.js';
import { type IntervalScope, ROLES, type TrialCap, warnThrough } from '../../../support/events.js';
import { finalTrialsOf } from '../final-comparison.js';
import { type Advice, adviceOn } from './advice.js';
import { capFor, newCap } from './cap.js';
import { fixedTrialsToCome } from './fixed-trials.js';
import {
  type DetectableEffects,
  detectableInComparison,
  detectableWith,
  type RunDesign,
  scopeOf,
  totalTrialsOf,
  trialPlanOf,
} from './forecast.js';

export interface Plan {
  policy: string;
  goal: string;
  keep: Config['keep'];
  tasks: number;
  held_out: number;
  k: number;
  iterations: number;
  budget?: BudgetLimits;
  /** In force when there is no budget. */
  cap?: TrialCap;
  /** For a run that exists, these are the trials still to come. `closing` settles what is open after the last round. */
  rollouts: { baseline: number; per_round: number; closing: number; final: number; total: number };
  /** The most for each round. They are not in `rollouts`, and take only what the budget can spare. */
  tries: TryLimits;
  /** If it was measured, with its share of the debugger and the Evolve Agent. */
  per_rollout: TrialCost;
  /** The run that gave the price and the noise. Without one they are assumed. */
  based_on?: string;
  rounds_affordable: number;
  is_baseline_affordable: boolean;
  /** The limit of the budget that does not cover every round. */
  limited_by?: BudgetUnit;
  /** In pass rate, from 0 to 1. Null when the tasks are too few to show any gain. */
  smallest_detectable_gain: number | null;
  detectable: DetectableEffects;
  scope: IntervalScope;
  advice: Advice[];
}

/** `run` is absent if it has not begun. */
export interface PlanInput {
  run?: Run;
  seed: HarnessOutline;
  split: Split;
  flags: RunFlags;
  /** Newest first. One of them may show what a trial costs. */
  earlierRuns: readonly Run[];
}

/** What `evolve` would spend and could show. It calls no model, starts no sandbox and makes no run. */
export async function planEvolution(given: CommandContext, request: RunFlags & { runName?: string }): Promise<Plan> {
  const runs = new RunFinder(given.config, 'evolve', request.runName);
  const { config, emit } = await checkOutDatasets(given, runs);
  const run = await runs.named();
  requireOwnPolicy(run);
  requireSuitablePolicy(config);
  requireHarnessedAgent(config);
  requirePrices(config, budgetFor(run?.state, config, request), ROLES);
  const split = withoutLeftOutTasks(await readSplit(config), run?.state.left_out);
  const seed = await loadSeed(run, config);
  return evolvePlanOf({ run, seed, split, flags: request, earlierRuns: await runs.all(warnThrough(emit)) }, config);
}

export async function evolvePlanOf(input: PlanInput, config: Config): Promise<Plan> {
  const { run, seed, split, flags, earlierRuns } = input;
  const { training, heldOut } = split;
  const { policy, goal, k, holdout } = config;
  const inputs = { tasks: checksumsOf(training), k, ...judgingInputsOf(config, heldOut) };
  const earlier = await findMeasuredCost(
    run ? [run, ...earlierRuns] : earlierRuns,
    config,
    Object.keys(inputs.tasks),
    ROLES,
  );
  const each = earlier?.each ?? assumedTrialCost(config, alwaysLoadedTokens(seed));
  const measured = (await earlier?.run.trainingTrialsOf(earlier.run.state.seed)) ?? [];

  const iterations = run ? iterationsFor(run, config, flags) : (flags.iterations ?? config.iterations);
  const roundsDone = run ? verifiedRounds(run.state).length : 0;
  const keep = keepFor(run?.state, config, flags);
  const design: RunDesign = {
    ...{ policy, goal, keep, k, tasks: training.length, heldOut: heldOut.length },
    rounds: Math.max(0, iterations - roundsDone),
    ...(run ? await fixedTrialsToCome(run) : { baseline: training.length * k, final: finalTrialsOf(inputs) }),
    noise: { pass_rate: scoreNoiseOf(measured), cost: costNoiseOf(measured) },
  };
  const { baseline, final } = design;
  const budget = budgetFor(run?.state, config, flags);
  const cap = budget ? undefined : run ? await capFor(run, iterations) : newCap(design, iterations, final);
  const limits = budget ?? { trials: cap?.trials };
  const left = run ? remainingLimits(await readSpending(run.dir, config), limits, cap !== undefined) : limits;
  const affordableBeside = (reserve: number) => trialsAffordable(left, amountsOf(each), reserve);
  const affordable = affordableBeside(final);
  const tightest = tightestUnit(affordable);
  const room = affordable[tightest] - baseline;
  const plan = trialPlanOf(design, room);
  const total = baseline + totalTrialsOf(plan) + (plan.rounds > 0 ? final : 0);
  const isMined = training.some(({ mined }) => mined);
  return {
    policy,
    goal,
    keep,
    tasks: training.length,
    held_out: heldOut.length,
    k,
    iterations: design.rounds,
    budget,
    cap,
    rollouts: { baseline, per_round: plan.perRound, closing: plan.closing, final, total },
    tries: tryLimitsOf(config),
    per_rollout: each,
    based_on: earlier?.run.name,
    rounds_affordable: plan.rounds,
    is_baseline_affordable: baseline <= Math.min(...Object.values(affordableBeside(0))),
    limited_by: budget && plan.rounds < design.rounds ? tightest : undefined,
    smallest_detectable_gain: detectableInComparison({ ...design, goal: 'pass_rate' }),
    detectable: detectableWith(design, room),
    scope: scopeOf(design),
    advice: adviceOn({
      design,
      each,
      limits,
      left,
      isCapped: !budget,
      hasBegun: Boolean(run),
      roundsDone,
      holdout,
      isMined,
    }),
  };
}
