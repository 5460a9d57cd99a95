import { sumUsage, totalTokens, type Usage } from '../support/usage.js';
import type { Trajectory } from './trace.js';

/** The totals that a trace states, which include its sub-agents'. */
export function usageOfTrace({ final_metrics: totals = {} }: Trajectory): Usage {
  return {
    input_tokens: totals.total_prompt_tokens ?? 0,
    cached_tokens: totals.total_cached_tokens ?? 0,
    output_tokens: totals.total_completion_tokens ?? 0,
    cost_usd: totals.total_cost_usd ?? null,
    estimated: totals.extra?.estimated ?? false,
  };
}

/** Adds up what traces state. As in Harbor's own totals, the cost is that of those that state one. */
export function sumStatedUsage(usages: readonly Usage[]): Usage {
  const sum = sumUsage(usages);
  const priced = usages.filter((usage) => usage.cost_usd || (usage.cost_usd === 0 && totalTokens(usage) > 0));
  return priced.length > 0 ? { ...sum, cost_usd: sumUsage(priced).cost_usd } : sum;
}
