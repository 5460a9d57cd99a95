// Until February 2026, Gemini CLI recorded a reply that had no words only once its calls had ended.

import type { StepCall } from '../../builder/builder.js';
import { asTimestamp } from '../../builder/values.js';
import type { Step } from '../../trace.js';

/** When a call began. Those versions put the time at which the model made it in its id. */
export function startOfCall(
  { tool_call_id: id, function_name: name }: StepCall,
  { timestamp }: Step,
): string | undefined {
  const made = madeAt(id, name);
  // A reply with no words or thoughts was added to the message before it.
  return made > Date.parse(timestamp ?? '') ? asTimestamp(made) : timestamp;
}

/** Stamps a reply before its calls, so that their time is not taken for that of the step before. */
export function stampBeforeCalls(step: Step): void {
  const [first] = step.tool_calls ?? [];
  const made = first ? madeAt(first.tool_call_id, first.function_name) : Number.NaN;
  if (made < Date.parse(step.timestamp ?? '')) step.timestamp = asTimestamp(made);
}

function madeAt(id: string, name: string): number {
  return id.startsWith(name) ? Number(/^-(\d{13})-[0-9a-f]+$/.exec(id.slice(name.length))?.[1]) : Number.NaN;
}
