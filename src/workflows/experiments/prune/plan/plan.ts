// `ahe prune --plan`: the parts that would be tested, and what that would cost.

import { chooseLayout } from '../../../../agent/layouts.js';
import type { Config } from '../../../../config/config.js';
import type { BudgetLimits } from '../../../../config/schema/schema.js';
import type { Split } from '../../../../dataset/split.js';
import { alwaysLoadedTokens } from '../../../../harness/always-loaded.js';
import type { HarnessOutline } from '../../../../harness/harness.js';
import type { Part } from '../../../../harness/parts/part.js';
import { type BudgetUnit, remainingLimits, tightestUnit, trialsAffordable } from '../../../../run/budget/budget.js';
import { amountsOf, assumedTrialCost, findMeasuredCost, type TrialCost } from '../../../../run/budget/trial-cost.js';
import type { CommandContext } from '../../../../run/context.js';
import { RunFinder } from '../../../../run/finder.js';
import { budgetFor } from '../../../../run/flags.js';
import { keylessModelSettings, layoutOfRun } from '../../../../run/inputs.js';
import { readSpending } from '../../../../run/log/log.js';
import { withoutLeftOutTasks } from '../../../../run/open/broken-tasks.js';
import { checkOutDatasets } from '../../../../run/preflight/pinned.js';
import { readSplit } from '../../../../run/preflight/tasks.js';
import { loadSeed } from '../../../../run/preflight/workspace.js';
import type { Run } from '../../../../run/run.js';
import { scoreNoiseOf } from '../../../../run/trials/noise.js';
import type { TrialCap } from '../../../../support/events.js';
import { planParts } from '../../../../verdict/parts/plan.js';
import { checkRequest, choosePruneRun, isMeasured } from '../choose-run.js';
import {
  type FixedFacts,
  factsOf,
  fixedFactsOf,
  type HarnessParts,
  type PartFacts,
  readParts,
} from '../harness-parts.js';
import { isRemoving, type PruneRequest } from '../request.js';
import {
  confirmationReserve,
  defaultCap,
  fullConfirmation,
  leastToConfirm,
  leastToMeasure,
  type PruneSize,
} from './sizing.js';

/** A section is tested whole at first, and then by its `rules` if it seems to matter. */
export type PlannedPart = PartFacts & { rules?: PlannedPart[] };

export interface PrunePlan {
  parts: PlannedPart[];
  fixed: FixedFacts[];
  /** Of the whole harness. */
  tokens_per_call: number;
  tasks: number;
  held_out: number;
  k: number;
  budget?: BudgetLimits;
  /** In force when there is no budget. */
  cap?: TrialCap;
  /** The run that would be continued, and the trials that it has had. */
  continues?: { run: string; trials: number; is_measured: boolean };
  /** The most trials still to come. Only a command that removes parts spends `confirmation`, and has it in `total`. */
  rollouts: { measuring: number; confirmation: number; total: number };
  per_rollout: TrialCost;
  /** Of `rollouts.total`. Null with no price. */
  estimated_usd: number | null;
  /** The run that gave the price and the noise. Without one they are assumed. */
  based_on?: string;
  /** A part's effect on the score that is found four times in five, from 0 to 1. Null if the trials are too few. */
  smallest_detectable_effect: number | null;
  /** With a budget that buys fewer trials than this in all, the command could show nothing. */
  least_trials: number;
  is_affordable: boolean;
  /** The limit that buys fewer trials than the default cap has. */
  limited_by?: BudgetUnit;
}

/** What `prune` would test, spend and be able to show. It calls no model, starts no sandbox and makes no run. */
export async function planPrune(given: CommandContext, request: PruneRequest = {}): Promise<PrunePlan> {
  const runs = new RunFinder(given.config, 'prune', request.runName);
  const command = await checkOutDatasets(given, runs);
  const { config } = command;
  const required = await checkRequest(config, runs, request);
  const seed = await loadSeed(required, config);
  const whole = await readSplit(config);
  const run = required ?? (await runToContinue(command, runs, seed, whole, request));
  const layout = run ? layoutOfRun(run) : await chooseLayout(config);
  const harness = await readParts(command, { layout, run, outline: run ? await loadSeed(run, config) : seed }, request);
  const split = withoutLeftOutTasks(whole, run?.state.left_out);
  return prunePlanOf({ run, harness, split, earlierRuns: await runs.all() }, config, request);
}

async function runToContinue(
  command: CommandContext,
  runs: RunFinder,
  seed: HarnessOutline,
  split: Split,
  request: PruneRequest,
) {
  const { config } = command;
  const [latest] = await runs.own();
  if (!latest || !config.model?.name) return undefined;
  const model = keylessModelSettings(config);
  // A plan needs no sandbox.
  const sandbox = config.sandbox === 'auto' ? latest.state.inputs.sandbox : config.sandbox;
  const { run, resumed } = await choosePruneRun(
    { ...command, emit() {} },
    { runs, seed, split, sandbox, model },
    request,
  );
  return resumed ? run : undefined;
}

export function pruneSizeOf({ parts }: HarnessParts, { training, heldOut }: Split, { k }: Config): PruneSize {
  return { parts: parts.length, tasks: training.length, confirming: heldOut.length || training.length, k };
}

/** `run` is absent if it has not begun. */
export async function prunePlanOf(
  { run, harness, split, earlierRuns }: { run?: Run; harness: HarnessParts; split: Split; earlierRuns: readonly Run[] },
  config: Config,
  request: PruneRequest,
): Promise<PrunePlan> {
  const size = pruneSizeOf(harness, split, config);
  const runs = run ? [run, ...earlierRuns] : earlierRuns;
  const names = split.training.map(({ name }) => name);
  const earlier = await findMeasuredCost(runs, config, names, ['agent']);
  const tokens = alwaysLoadedTokens(harness.outline);
  const each = earlier?.each ?? assumedTrialCost(config, tokens);
  const noise = scoreNoiseOf((await earlier?.run.trainingTrialsOf(earlier.run.state.seed)) ?? []);

  const budget = budgetFor(run?.state, config, request);
  const cap = budget ? undefined : (run?.state.cap ?? { trials: defaultCap(size), reevaluations: 0 });
  const limits = budget ?? { trials: cap?.trials };
  const spending = run && (await readSpending(run.dir, config));
  const spent = spending?.trials ?? 0;
  const room = trialsAffordable(spending ? remainingLimits(spending, limits) : limits, amountsOf(each), 0);
  const tightest = tightestUnit(room);
  const left = room[tightest];

  const [isDone, removes] = [isMeasured(run, config, request), isRemoving(request)];
  const confirmation = isDone
    ? Math.min(left, fullConfirmation(size))
    : confirmationReserve(size, spent + left, removes);
  const partsPlan = planParts({ ...size, noise, room: isDone ? spent : Math.max(0, spent + left - confirmation) });
  const measuring = isDone ? 0 : Math.max(0, partsPlan.trials - spent);
  const total = measuring + (removes ? confirmation : 0);
  // A finished measurement may have nothing to remove, or have its confirmation stored.
  const least = isDone ? 0 : leastToMeasure(size) + (removes ? leastToConfirm(size) : 0);
  const planned = (part: Part): PlannedPart => ({ ...factsOf(part), rules: part.rules?.map(planned) });
  return {
    parts: harness.parts.map(planned),
    fixed: fixedFactsOf(harness),
    tokens_per_call: tokens,
    ...{ tasks: size.tasks, held_out: split.heldOut.length, k: size.k, budget, cap },
    continues: run && { run: run.name, trials: spent, is_measured: isDone },
    rollouts: { measuring, confirmation, total },
    per_rollout: each,
    estimated_usd: each.usd === null ? null : each.usd * total,
    based_on: earlier?.run.name,
    smallest_detectable_effect: partsPlan.smallestEffect ?? null,
    least_trials: least,
    is_affordable: spent + left >= least,
    limited_by: budget && spent + left < defaultCap(size) ? tightest : undefined,
  };
}
