import { NO_USAGE, sumUsage, type Usage } from '../../support/usage.js';
import type { Step, Trajectory } from '../trace.js';
import { sumStatedUsage, usageOfTrace } from '../usage.js';
import type { StepMetrics } from './values.js';

const CHARS_PER_TOKEN = 4;
const METRICS = ['prompt_tokens', 'cached_tokens', 'completion_tokens', 'cost_usd'] as const;

export const UNKNOWN_USAGE: Usage = { ...NO_USAGE, cost_usd: null };

/** A trace's totals, with its sub-agents'. What it states stands, as writers repeat and apportion the counts of steps. */
export function totalUsage(steps: Step[], subAgents: readonly Trajectory[], stated: StepMetrics = {}): Usage {
  const isStated = hasTokens(stated);
  const estimated = !isStated && !steps.some(({ metrics }) => hasTokens(metrics)) && estimateMetrics(steps);
  const own = usageOfSteps(steps, estimated);
  const nested = subAgents.map(usageOfTrace).filter((usage) => !(isStated && usage.estimated));
  // Writers differ on whether a total includes sub-agents. One that the steps alone add up to does not.
  if (own.input_tokens === 0 || stated.prompt_tokens !== own.input_tokens) {
    return withStatedUsage(sumStatedUsage([own, ...nested]), stated);
  }
  return sumStatedUsage([withStatedUsage(own, stated), ...nested]);
}

export function usageOfSteps(steps: readonly Step[], estimated = false): Usage {
  const usages = steps
    .map(({ metrics }) => metrics && usageOfMetrics(metrics, estimated))
    .filter((usage) => usage !== undefined);
  return usages.length > 0 ? sumUsage(usages) : UNKNOWN_USAGE;
}

/** A stated count replaces the one that was added up. Many writers put 0 for a count that they lack. */
export function withStatedUsage(sum: Usage, stated: StepMetrics): Usage {
  const input_tokens = stated.prompt_tokens || sum.input_tokens;
  return {
    input_tokens,
    cached_tokens: stated.cached_tokens || Math.min(sum.cached_tokens, input_tokens),
    output_tokens: stated.completion_tokens || sum.output_tokens,
    cost_usd: stated.cost_usd || (sum.cost_usd ?? stated.cost_usd ?? null),
    estimated: sum.estimated && !(stated.prompt_tokens && stated.completion_tokens),
  };
}

/** A count that is in neither stays absent. */
export function addMetrics(a: StepMetrics = {}, b: StepMetrics = {}): StepMetrics {
  const keys = METRICS.filter((key) => (a[key] ?? b[key]) !== undefined);
  return Object.fromEntries(keys.map((key) => [key, (a[key] ?? 0) + (b[key] ?? 0)]));
}

export function toFinalMetrics(usage: Usage): Trajectory['final_metrics'] {
  return {
    total_prompt_tokens: usage.input_tokens,
    total_cached_tokens: usage.cached_tokens,
    total_completion_tokens: usage.output_tokens,
    total_cost_usd: usage.cost_usd ?? undefined,
    extra: usage.estimated ? { estimated: true } : undefined,
  };
}

function hasTokens(metrics?: StepMetrics): boolean {
  return (metrics?.prompt_tokens ?? metrics?.completion_tokens) !== undefined;
}

function usageOfMetrics(metrics: StepMetrics, estimated: boolean): Usage {
  return {
    input_tokens: metrics.prompt_tokens ?? 0,
    cached_tokens: metrics.cached_tokens ?? 0,
    output_tokens: metrics.completion_tokens ?? 0,
    cost_usd: metrics.cost_usd ?? null,
    estimated,
  };
}

/** Takes each reply to have read all that came before it. False if there is no reply. */
function estimateMetrics(steps: Step[]): boolean {
  let context = 0;
  for (const step of steps) {
    let written = step.message.length;
    for (const call of step.tool_calls ?? []) {
      written += call.function_name.length + (call.extra?.malformed_arguments ?? JSON.stringify(call.arguments)).length;
    }
    if (step.source === 'agent' && !step.is_copied_context) {
      step.metrics = {
        ...step.metrics,
        prompt_tokens: Math.ceil(context / CHARS_PER_TOKEN),
        completion_tokens: Math.ceil((written + (step.reasoning_content?.length ?? 0)) / CHARS_PER_TOKEN),
      };
    }
    context += written;
    for (const { content } of step.observation?.results ?? []) context += content.length;
  }
  return steps.some(({ source }) => source === 'agent');
}
