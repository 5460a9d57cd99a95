import type { Config } from '../config/config.js';
import { priceFor } from '../config/models.js';
import type { BudgetLimits } from '../config/schema.js';
import { dollarsFor } from '../model/metering.js';
import { leftAfter, tightestOf, trialsAffordable, type Unit } from '../run/budget.js';
import { readNamedRun } from '../run/choose-run.js';
import { readSpending } from '../run/event-log.js';
import { checksumsOf, designOf, harnessedAgent, refuseUnsuitedPolicy } from '../run/inputs.js';
import { withDatasets } from '../run/pinned.js';
import { readSplit, requirePrices, type Session } from '../run/preflight.js';
import { listRuns, type Run } from '../run/run.js';
import { verifiedRounds } from '../run/state.js';
import { budgetFor, iterationsFor, type Terms } from '../run/terms.js';
import type { Role, Scope } from '../support/events.js';
import { ROLES } from '../support/events.js';
import { sumUsage } from '../support/usage.js';
import { smallestDetectableGain } from '../verdict/intervals.js';
import { fitPrior, noiseOf } from '../verdict/measured/rates.js';
import { policyNamed } from '../verdict/policies.js';
import { finalTasksOf, finalTrialsOf, finalTrialsToCome } from './final-comparison.js';

/** A rollout's size until one has been measured. */
export const ASSUMED = { inputTokens: 300_000, outputTokens: 10_000, minutes: 5 };

/** `minutes` is its share of the wall clock. `usd` is null with no price. */
export interface RolloutCost {
  usd: number | null;
  minutes: number;
}

export interface Plan {
  policy: string;
  goal: string;
  tasks: number;
  held_out: number;
  k: number;
  iterations: number;
  budget?: BudgetLimits;
  /** For a run that exists, these are the rollouts still to come. `short_round` is a last one that the budget cuts. */
  rollouts: { baseline: number; per_round: number; short_round: number; final: number; total: number };
  /** With its share of the debugger and evolver. */
  per_rollout: RolloutCost;
  /** The run that gave the price and the noise. Without one they are assumed. */
  based_on?: string;
  rounds_affordable: number;
  is_baseline_affordable: boolean;
  limited_by?: Unit;
  /** From 0 to 1. Null when the tasks are too few to show any gain. */
  smallest_detectable_gain: number | null;
  scope: Scope;
}

/** What `evolve` would spend and could show. It calls no model, starts no sandbox and makes no run. */
export async function planEvolution(session: Session, request: Terms & { runName?: string }): Promise<Plan> {
  const { config, emit } = await withDatasets(session, { kind: 'evolve', runName: request.runName });
  const named = request.runName === undefined ? undefined : await readNamedRun(config, request.runName, 'evolve');
  const budget = budgetFor(named?.state, config, request);
  refuseUnsuitedPolicy(config);
  harnessedAgent(config);
  requirePrices(config, budget, ROLES);
  const { training, heldOut } = await readSplit(config);
  const { k } = config;
  const design = { tasks: checksumsOf(training), k, ...designOf(config, heldOut) };
  const runs = await listRuns(config.runs, { onDamaged: (message) => emit({ type: 'warning', message }) });
  const precedent = await precedentAmong(named ? [named, ...runs] : runs, config, Object.keys(design.tasks), ROLES);
  const each = precedent?.each ?? assumedRollout(config);

  const planned = named ? iterationsFor(named, config, request) : (request.iterations ?? config.iterations);
  const iterations = Math.max(0, planned - (named ? verifiedRounds(named.state).length : 0));
  const stored = (await named?.trainingTrialsOf(named.state.seed, named.state.inputs.k)) ?? [];
  const baseline = Math.max(0, training.length * k - stored.length);
  const final = named ? await finalTrialsToCome(named) : finalTrialsOf(design);
  const { least, usual } = policyNamed(config.policy).rolloutsPerRound(training.length, k);
  const left = named ? leftAfter(await readSpending(named.dir, config), budget) : (budget ?? {});
  const roomBeside = (reserve: number) => trialsAffordable(left, { ...each, usd: each.usd ?? 0, trials: 1 }, reserve);
  const room = roomBeside(final);
  const tightest = tightestOf(room);
  const rounds = Math.max(0, Math.min(iterations, Math.floor((room[tightest] - baseline) / usual)));
  const spare = room[tightest] - baseline - rounds * usual;
  const short = rounds < iterations && spare >= least ? spare : 0;
  const inRounds = rounds * usual + short;
  const total = baseline + inRounds + (inRounds > 0 ? final : 0);
  const scope = heldOut.length > 0 ? 'unseen_tasks' : 'these_tasks';
  const pool = await precedent?.run.poolOf(precedent.run.state.seed);
  const noise = noiseOf(fitPrior(Object.values(pool ?? {})));
  const tasks = finalTasksOf(design).length || training.length;
  return {
    policy: config.policy,
    goal: config.goal,
    tasks: training.length,
    held_out: heldOut.length,
    k,
    iterations,
    budget,
    rollouts: { baseline, per_round: usual, short_round: short, final, total },
    per_rollout: each,
    based_on: precedent?.run.name,
    rounds_affordable: rounds,
    is_baseline_affordable: baseline <= Math.min(...Object.values(roomBeside(0))),
    limited_by: rounds < iterations ? tightest : undefined,
    smallest_detectable_gain: smallestDetectableGain({ tasks, k, noise, scope }) ?? null,
    scope,
  };
}

export function assumedRollout(config: Config): RolloutCost {
  const price = priceFor(config, 'agent');
  const tokens = { input: ASSUMED.inputTokens, cached: 0, cacheWrite: 0, output: ASSUMED.outputTokens };
  return { usd: price ? dollarsFor(tokens, price) : null, minutes: ASSUMED.minutes / config.concurrency };
}

/** The newest run of the same agent and model on some of the same tasks, and what `roles` spent on a rollout in it. */
export async function precedentAmong(
  runs: readonly Run[],
  config: Config,
  tasks: readonly string[],
  roles: readonly Role[],
) {
  for (const run of runs) {
    const { inputs } = run.state;
    if (!inputs.model || inputs.model.name !== config.model?.name || !tasks.some((task) => task in inputs.tasks))
      continue;
    if (inputs.agent !== config.agent.name) continue;
    const { usage, trials, minutes } = await readSpending(run.dir, config);
    if (trials === 0) continue;
    const usd = sumUsage(roles.map((role) => usage[role])).cost_usd;
    const each = { usd: usd === null ? null : usd / trials, minutes: minutes / trials };
    return { run, each };
  }
  return undefined;
}
