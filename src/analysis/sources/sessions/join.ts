import { toFinalMetrics } from '../../../trace/builder/totals.js';
import type { Step, Trajectory } from '../../../trace/trace.js';
import { sumStatedUsage, usageOfTrace } from '../../../trace/usage.js';

/** Traces that followed one another, as one. A part's `title` becomes a system step before it. */
export function joinTraces(parts: readonly { title?: string; trace: Trajectory }[]): Trajectory | undefined {
  const [first] = parts;
  if (!first || (parts.length === 1 && !first.title)) return first?.trace;
  const steps = parts.flatMap(({ title, trace }, index): Step[] => {
    renameSubAgents(trace, `${index + 1}/`);
    return title ? [{ step_id: 0, source: 'system', message: title }, ...trace.steps] : trace.steps;
  });
  const subAgents = parts.flatMap(({ trace }) => trace.subagent_trajectories ?? []);
  const damaged = parts.flatMap(({ trace }) => trace.extra?.damaged ?? []);
  const extra = parts.at(-1)?.trace.extra;
  return {
    ...first.trace,
    steps: steps.map((step, index) => ({ ...step, step_id: index + 1 })),
    final_metrics: toFinalMetrics(sumStatedUsage(parts.map(({ trace }) => usageOfTrace(trace)))),
    subagent_trajectories: subAgents.length > 0 ? subAgents : undefined,
    extra: damaged.length > 0 ? { ...extra, damaged } : extra,
  };
}

/** Two parts may have given their sub-agents the same ids. */
function renameSubAgents(trace: Trajectory, prefix: string): void {
  for (const result of trace.steps.flatMap((step) => step.observation?.results ?? [])) {
    for (const ref of result.subagent_trajectory_ref ?? []) ref.trajectory_id = prefix + ref.trajectory_id;
  }
  for (const nested of trace.subagent_trajectories ?? []) {
    nested.trajectory_id = prefix + nested.trajectory_id;
    renameSubAgents(nested, prefix);
  }
}
