import { addResultToStep, linkSubAgent, type StepResult, withDamage } from '../../../trace/builder/builder.js';
import { toFinalMetrics } from '../../../trace/builder/totals.js';
import type { Step, Trajectory } from '../../../trace/trace.js';
import { sumStatedUsage, usageOfTrace } from '../../../trace/usage.js';

/** A shorter id could occur in any output by chance. */
const SHORTEST_ID_SOUGHT = 6;

/** Makes a sub-agent's trace, read from a file of its own, a part of its parent's trace and totals. */
export function nestTrace(parent: Trajectory, child: Trajectory, wanted: string): void {
  const nested = parent.subagent_trajectories ?? [];
  let id = wanted;
  for (let n = 2; nested.some(({ trajectory_id }) => trajectory_id === id); n += 1) id = `${wanted}-${n}`;
  const result = resultOfPrompt(parent, child) ?? resultNaming(parent, wanted) ?? resultAtStart(parent, child);
  linkSubAgent(result, id);
  parent.subagent_trajectories = [...nested, { ...child, trajectory_id: id }];
  withDamage(parent, child.extra?.damaged ?? []);
  const [own, added] = [usageOfTrace(parent), usageOfTrace(child)];
  // An estimate is not added to what was counted.
  if (own.estimated || !added.estimated) parent.final_metrics = toFinalMetrics(sumStatedUsage([own, added]));
}

/** The result of the first call that passed the sub-agent's prompt, and has no sub-agent yet. */
function resultOfPrompt({ steps }: Trajectory, child: Trajectory): StepResult | undefined {
  const prompts = new Set<unknown>(
    child.steps.flatMap((step) => (step.source === 'user' && !step.is_copied_context && step.message) || []),
  );
  for (const step of steps) {
    for (const { tool_call_id, arguments: given } of step.tool_calls ?? []) {
      if (!prompts.has(given.prompt ?? given.message)) continue;
      const result = resultsOf(step).find(({ source_call_id }) => source_call_id === tool_call_id);
      if (!result?.subagent_trajectory_ref) return result ?? addResultToStep(step, { content: '' });
    }
  }
  return undefined;
}

function resultNaming({ steps }: Trajectory, id: string): StepResult | undefined {
  if (id.length < SHORTEST_ID_SOUGHT) return undefined;
  return steps.flatMap(resultsOf).find(({ content }) => content.includes(id));
}

/** An empty result, in the step that was under way when the sub-agent began. */
function resultAtStart({ steps }: Trajectory, child: Trajectory): StepResult {
  const start = Date.parse(child.steps[0]?.timestamp ?? '');
  const step = steps.findLast(({ timestamp }) => !(Date.parse(timestamp ?? '') > start)) ?? steps[0];
  return step ? addResultToStep(step, { content: '' }) : { content: '' };
}

const resultsOf = (step: Step) => step.observation?.results ?? [];
