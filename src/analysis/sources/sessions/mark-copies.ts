import type { Usage } from '../../../support/usage.js';
import { toFinalMetrics, usageOfSteps } from '../../../trace/builder/totals.js';
import type { Step, Trajectory } from '../../../trace/trace.js';
import { allSteps } from '../../../trace/trace.js';
import { usageOfTrace } from '../../../trace/usage.js';
import type { CopiedReplies } from './copies.js';
import { hashToNumber } from './fingerprint.js';

/** Marks the copied replies and the steps that lead up to them, and takes them out of the trace's totals. */
export function markCopies(trace: Trajectory, { ids, cost, carried }: CopiedReplies): void {
  if (carried) subtractUsage(trace, carried);
  if (ids.size === 0) return;
  const copiesIn = ({ steps, subagent_trajectories: nested = [] }: Trajectory): Step[] => {
    let isCopy = false;
    const own = steps.toReversed().filter(({ extra }) => {
      if (extra?.reply_id) isCopy = ids.has(hashToNumber(extra.reply_id));
      return isCopy;
    });
    return [...own, ...nested.flatMap(copiesIn)];
  };
  markSteps(trace, copiesIn(trace), cost);
}

/** A step of a task may resume the session of the one before, and its trace then opens with all of that one's. */
export function markResumed(trace: Trajectory, earlier: Trajectory): void {
  const isSame = (a: Step, b?: Step) =>
    a.timestamp === b?.timestamp && a.source === b?.source && a.message === b.message;
  const isResumed =
    earlier.steps.some(({ source, timestamp }) => source === 'agent' && timestamp) &&
    earlier.steps.every((step, index) => isSame(step, trace.steps[index]));
  if (!isResumed) return;
  const known = new Set(earlier.subagent_trajectories?.map(({ trajectory_id }) => trajectory_id));
  const nested = trace.subagent_trajectories?.filter(({ trajectory_id }) => known.has(trajectory_id)) ?? [];
  const cost = earlier.steps.findLast(({ source }) => source === 'agent')?.extra?.cost_so_far;
  markSteps(trace, [...trace.steps.slice(0, earlier.steps.length), ...nested.flatMap(allSteps)], cost);
}

/** The steps stay, so that the trace reads as the agent saw it and its links hold whatever lies beside it. */
function markSteps(trace: Trajectory, steps: readonly Step[], cost?: number): void {
  const copied = usageOfSteps(steps);
  subtractUsage(trace, { ...copied, cost_usd: copied.cost_usd ?? cost ?? null });
  for (const step of steps) Object.assign(step, { is_copied_context: true, metrics: undefined });
}

/** What is left of a cost is unknown if that of the part is. */
function subtractUsage(trace: Trajectory, part: Usage): void {
  const whole = usageOfTrace(trace);
  trace.final_metrics = toFinalMetrics({
    input_tokens: Math.max(0, whole.input_tokens - part.input_tokens),
    cached_tokens: Math.max(0, whole.cached_tokens - part.cached_tokens),
    output_tokens: Math.max(0, whole.output_tokens - part.output_tokens),
    cost_usd: whole.cost_usd === null || part.cost_usd === null ? null : Math.max(0, whole.cost_usd - part.cost_usd),
    estimated: whole.estimated,
  });
}
