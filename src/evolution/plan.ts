import type { Config } from '../config/config.js';
import type { BudgetLimits } from '../config/schema.js';
import type { Scope } from '../support/events.js';
import { ROLES } from '../support/events.js';
import { sumUsage } from '../support/usage.js';
import { smallestDetectableGain } from '../verdict/intervals.js';
import { fitPrior, noiseOf } from '../verdict/measured/rates.js';
import { policyNamed } from '../verdict/policies.js';
import { type Amounts, trialsAffordable, UNITS, type Unit } from './budget.js';
import { readNamedRun } from './choose-run.js';
import { readSpending } from './event-log.js';
import { finalTasksOf, finalTrialsOf } from './final-comparison.js';
import { checksumsOf, designOf, refuseUnsuitedPolicy } from './inputs.js';
import { readSplit, requirePrices, type Session } from './preflight.js';
import { listRuns, type Run } from './run.js';
import { verifiedRounds } from './state.js';
import { budgetFor, iterationsFor, type Terms } from './terms.js';

/** A rollout's size until one has been measured. */
export const ASSUMED = { inputTokens: 300_000, outputTokens: 10_000, minutes: 5 };

export interface Plan {
  policy: string;
  tasks: number;
  held_out: number;
  k: number;
  iterations: number;
  budget?: BudgetLimits;
  /** For a run that exists, these are the rollouts still to come. */
  rollouts: { baseline: number; per_round: number; final: number; total: number };
  /** With its share of the debugger and evolver, and of the wall clock. `usd` is null with no price. */
  per_rollout: { usd: number | null; minutes: number };
  /** The run that gave the price and the noise. Without one they are assumed. */
  based_on?: string;
  rounds_affordable: number;
  limited_by?: Unit;
  /** From 0 to 1. Null when the tasks are too few to show any gain. */
  smallest_detectable_gain: number | null;
  scope: Scope;
}

/** What `evolve` would spend and could show. It calls no model, starts no sandbox and writes nothing. */
export async function planEvolution({ config, emit }: Session, request: Terms & { runName?: string }): Promise<Plan> {
  const named = request.runName === undefined ? undefined : await readNamedRun(config, request.runName, 'evolve');
  const budget = budgetFor(named?.state, config, request);
  refuseUnsuitedPolicy(config);
  requirePrices(config, budget, ROLES);
  const { training, heldOut } = await readSplit(config);
  const { k } = config;
  const design = { tasks: checksumsOf(training), k, ...designOf(config, heldOut) };
  const runs = await listRuns(config.runs, { onDamaged: (message) => emit({ type: 'warning', message }) });
  const precedent = await precedentAmong(named ? [named, ...runs] : runs, config, Object.keys(design.tasks));
  const each = precedent?.each ?? assumedRollout(config);

  const planned = named ? iterationsFor(named, config, request) : (request.iterations ?? config.iterations);
  const iterations = Math.max(0, planned - (named ? verifiedRounds(named.state).length : 0));
  const baseline = named?.state.rounds.length ? 0 : training.length * k;
  const final = finalTrialsOf(design);
  const { usual } = policyNamed(config.policy).rolloutsPerRound(training.length, k);
  const room = trialsAffordable(await leftOf(budget, named), { ...each, usd: each.usd ?? 0, trials: 1 }, final);
  const tightest = UNITS.reduce((least, unit) => (room[unit] < room[least] ? unit : least));
  const rounds = Math.max(0, Math.min(iterations, Math.floor((room[tightest] - baseline) / usual)));
  const scope = heldOut.length > 0 ? 'unseen_tasks' : 'these_tasks';
  const noise = noiseOf(fitPrior(precedent?.tallies ?? []));
  const tasks = finalTasksOf(design).length || training.length;
  return {
    ...{ policy: config.policy, tasks: training.length, held_out: heldOut.length, k, iterations, budget },
    rollouts: { baseline, per_round: usual, final, total: baseline + rounds * usual + (rounds > 0 ? final : 0) },
    per_rollout: each,
    based_on: precedent?.name,
    rounds_affordable: rounds,
    limited_by: rounds < iterations ? tightest : undefined,
    smallest_detectable_gain: smallestDetectableGain({ tasks, k, noise, scope }) ?? null,
    scope,
  };
}

function assumedRollout({ model, concurrency }: Config): Plan['per_rollout'] {
  const price = model?.price;
  return {
    usd: price ? (ASSUMED.inputTokens * price.input + ASSUMED.outputTokens * price.output) / 1e6 : null,
    minutes: ASSUMED.minutes / concurrency,
  };
}

/** The newest run of the same model on some of the same tasks. */
async function precedentAmong(runs: readonly Run[], config: Config, tasks: readonly string[]) {
  for (const run of runs) {
    const { inputs, seed } = run.state;
    if (!inputs.model || inputs.model.name !== config.model?.name || !tasks.some((task) => task in inputs.tasks))
      continue;
    const { usage, trials, minutes } = await readSpending(run.dir);
    if (trials === 0) continue;
    const { cost_usd, input_tokens, output_tokens } = sumUsage(Object.values(usage));
    const price = config.model.price;
    const usd = cost_usd ?? (price && (input_tokens * price.input + output_tokens * price.output) / 1e6);
    const each = { usd: usd === undefined ? null : usd / trials, minutes: minutes / trials };
    return { name: run.name, each, tallies: Object.values(await run.poolOf(seed)) };
  }
  return undefined;
}

async function leftOf(budget: BudgetLimits = {}, run?: Run): Promise<BudgetLimits> {
  if (!run) return budget;
  const { usage, trials, minutes } = await readSpending(run.dir);
  const used: Amounts = { usd: sumUsage(Object.values(usage)).cost_usd ?? 0, trials, minutes };
  return Object.fromEntries(UNITS.flatMap((unit) => (budget[unit] ? [[unit, budget[unit] - used[unit]]] : [])));
}
