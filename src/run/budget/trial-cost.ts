// What a trial costs: as an earlier run measured, or else as assumed.

import type { Config } from '../../config/config.js';
import { paysForCacheWrites, priceFor } from '../../config/models/models.js';
import { dollarsFor, ratesFor } from '../../model/usage/price.js';
import type { Role } from '../../support/events.js';
import { sumUsage } from '../../support/usage.js';
import { readSpending } from '../log/log.js';
import type { Run } from '../run.js';
import type { BudgetAmounts } from './budget.js';

/** A trial until one has been measured. `inputTokens` is over all its calls, and leaves out the harness. */
const ASSUMED = { calls: 20, inputTokens: 300_000, cachedShare: 0.9, outputTokens: 10_000, minutes: 5 };

export interface AssumedTrial {
  calls: number;
  /** Sent with each call, and counted in `input_tokens`. */
  harness_tokens: number;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  minutes: number;
  /** Without one, cached tokens are priced as any others. */
  has_cached_price: boolean;
}

/** `minutes` is its share of the wall clock. `usd` is null with no price. */
export interface TrialCost {
  usd: number | null;
  minutes: number;
  /** Absent if the cost was measured. */
  assumed?: AssumedTrial;
}

/** What one trial takes of each limit. With no price, it takes no dollars. */
export function amountsOf({ usd, minutes }: TrialCost): BudgetAmounts {
  return { usd: usd ?? 0, minutes, trials: 1 };
}

export function assumedTrialCost(config: Config, harnessTokens: number): TrialCost {
  const { calls, minutes, outputTokens: output } = ASSUMED;
  const price = priceFor(config, 'agent');
  const input = ASSUMED.inputTokens + calls * harnessTokens;
  // Each call repeats the one before it, so only what is new is written to the cache.
  const cached = ASSUMED.inputTokens * ASSUMED.cachedShare + (calls - 1) * harnessTokens;
  const cacheWrite = paysForCacheWrites(config, 'agent') ? input - cached : 0;
  return {
    usd: price ? dollarsFor({ input, cached, cacheWrite, output }, ratesFor(price, input / calls)) : null,
    minutes: minutes / config.concurrency,
    assumed: {
      calls,
      harness_tokens: harnessTokens,
      input_tokens: input,
      cached_tokens: cached,
      output_tokens: output,
      minutes,
      has_cached_price: price?.cachedInput !== undefined,
    },
  };
}

/** The newest run of the same agent and model on some of the same tasks, and what `roles` spent on a trial in it. */
export async function findMeasuredCost(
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
    const each: TrialCost = { usd: usd === null ? null : usd / trials, minutes: minutes / trials };
    return { run, each };
  }
  return undefined;
}
