import { asAmount, asCount, asObject } from '../../support/formats/lenient-json.js';
import type { Usage } from '../../support/usage.js';
import { UNKNOWN_USAGE, withStatedUsage } from '../../trace/builder/totals.js';
import type { StepMetrics } from '../../trace/builder/values.js';

/** What the `agent_result` of a trial, or of one of its steps, states. Adapters put 0 or null for what they lack. */
export function statedUsage(agentResult: unknown): StepMetrics | undefined {
  const { n_input_tokens, n_cache_tokens, n_output_tokens, cost_usd } = asObject(agentResult);
  const stated = {
    prompt_tokens: asCount(n_input_tokens),
    cached_tokens: asCount(n_cache_tokens),
    completion_tokens: asCount(n_output_tokens),
    cost_usd: asAmount(cost_usd),
  };
  return Object.values(stated).some(Boolean) ? stated : undefined;
}

/** Harbor's own counts, and the trace's where it has none. An estimate is never mixed with counts. */
export function usageOfTrial(stated: StepMetrics | undefined, traced = UNKNOWN_USAGE, jobHasCounts = false): Usage {
  const { prompt_tokens: input = 0, cached_tokens: cached = 0, completion_tokens: output = 0 } = stated ?? {};
  const dropsEstimate = traced.estimated && (jobHasCounts || input + output > 0);
  // Some adapters leave the cached tokens out of the input.
  const isCacheApart = cached > input || (cached > 0 && traced.input_tokens === input + cached);
  return withStatedUsage(dropsEstimate ? { ...UNKNOWN_USAGE, cost_usd: traced.cost_usd } : traced, {
    ...stated,
    prompt_tokens: isCacheApart ? input + cached : input,
  });
}
