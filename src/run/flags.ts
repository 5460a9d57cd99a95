// How far a run is to go, from its flags, its config and what it was told before.

import type { Config } from '../config/config.js';
import type { BudgetLimits } from '../config/schema/schema.js';
import { BUDGET_UNITS, type BudgetUnit } from './budget/budget.js';
import type { Run } from './run.js';
import type { RunState } from './state.js';

/** Flags always apply to a run that exists. The config's values apply to it only once they are edited. */
export interface RunFlags {
  iterations?: number;
  variants?: number;
  keep?: Config['keep'];
  budget?: BudgetLimits;
}

export function variantsFor(state: RunState | undefined, config: Config, request: RunFlags): number {
  const remembered = config.variants === state?.configured_variants ? state.variants : undefined;
  return request.variants ?? remembered ?? config.variants;
}

export function keepFor(state: RunState | undefined, config: Config, request: RunFlags): Config['keep'] {
  return request.keep ?? (config.keep === state?.configured_keep ? state.keep : undefined) ?? config.keep;
}

export function iterationsFor({ state }: Run, config: Config, request: RunFlags): number {
  return (
    request.iterations ?? (config.iterations === state.configured_iterations ? state.iterations : config.iterations)
  );
}

/** A limit stays with its run until a flag or an edit to the config moves it. */
export function budgetFor(state: RunState | undefined, config: Config, request: RunFlags): BudgetLimits | undefined {
  const limits = BUDGET_UNITS.flatMap((unit) => {
    const configured = config.budget?.[unit];
    const isUnedited = configured === state?.configured_budget?.[unit];
    const limit = request.budget?.[unit] ?? (isUnedited ? state?.budget?.[unit] : configured);
    return limit === undefined ? [] : [[unit, limit]];
  });
  return limits.length > 0 ? Object.fromEntries(limits) : undefined;
}

/** What the run is held to: its budget, or else its cap. */
export function limitsOfRun({ budget, cap }: RunState): BudgetLimits {
  return budget ?? (cap ? { trials: cap.trials } : {});
}

export function isExtended(run: Run, config: Config, request: RunFlags): boolean {
  const { stop, iterations, cap } = run.state;
  const before = limitsOfRun(run.state);
  const now = budgetFor(run.state, config, request) ?? (cap && before);
  return iterationsFor(run, config, request) > iterations || (stop === 'budget' && isRaised(before, now));
}

export function isRaised(before: BudgetLimits | undefined, now: BudgetLimits | undefined): boolean {
  const limitOf = (limits: BudgetLimits | undefined, unit: BudgetUnit) => limits?.[unit] ?? Number.POSITIVE_INFINITY;
  return BUDGET_UNITS.some((unit) => limitOf(now, unit) > limitOf(before, unit));
}
