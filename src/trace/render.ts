import { clip, oneLine } from '../support/text/text.js';
import type { Step } from './trace.js';

const OUTLINE_FIELD_CHARS = 110;
const OUTLINE_LINE_CHARS = 400;
const GAP_CHARS = 30;

/** A step as plain text, with each of its parts cut to `partLimit` characters. */
export function renderStep(step: Step, partLimit = Number.POSITIVE_INFINITY): string {
  const parts = [`--- step ${step.step_id} (${authorOf(step)})`];
  if (step.reasoning_content) parts.push(`[reasoning] ${step.reasoning_content}`);
  if (step.message) parts.push(step.message);
  for (const call of step.tool_calls ?? []) {
    parts.push(`[call] ${call.function_name} ${argumentsOf(call)}`);
    const result = resultOf(step, call.tool_call_id);
    parts.push(result ? `[${result.extra?.is_error ? 'error' : 'result'}] ${result.content}` : '[no result]');
    for (const image of result?.extra?.images ?? []) parts.push(`[image] ${image}`);
    for (const { trajectory_id: id } of result?.subagent_trajectory_ref ?? []) parts.push(`[sub-agent trace] ${id}`);
  }
  // Some agents give one result for several calls, or one for none.
  for (const result of step.observation?.results.filter((each) => each.source_call_id === undefined) ?? []) {
    if (result.content) parts.push(`[observation] ${result.content}`);
    for (const { trajectory_id: id } of result.subagent_trajectory_ref ?? []) parts.push(`[sub-agent trace] ${id}`);
  }
  parts.push(...(step.extra?.interventions ?? []).map((note) => `[middleware] ${note}`));
  return parts.map((part) => clip(part, partLimit)).join('\n');
}

/** A step on one line, enough to tell whether it is worth opening. */
export function outlineStep(step: Step): string {
  const calls = (step.tool_calls ?? []).map((call) => {
    const result = resultOf(step, call.tool_call_id);
    const outcome = result ? `${result.extra?.is_error ? 'error, ' : ''}${result.content.length} chars` : 'no result';
    return `${call.function_name} ${oneLine(argumentsOf(call), OUTLINE_FIELD_CHARS)} -> ${outcome}`;
  });
  const summary = calls.join('; ') || oneLine(step.message, OUTLINE_FIELD_CHARS);
  return oneLine(`${step.step_id}. ${authorOf(step)}: ${summary}`, OUTLINE_LINE_CHARS);
}

/** A line for each step, as far as `chars` goes: first the `notable` ones, then two from the end for each from the start. */
export function outlineSteps(steps: readonly Step[], chars: number, notable: readonly number[] = []): string {
  const lines = new Map<number, string>();
  const fromEnds = steps.flatMap((_, index) => [steps.length - 2 * index, steps.length - 2 * index - 1, index + 1]);
  let left = chars;
  for (const id of [...notable, ...fromEnds]) {
    const step = steps[id - 1];
    if (!step || lines.has(id)) continue;
    const line = outlineStep(step);
    left -= line.length + (lines.has(id - 1) || lines.has(id + 1) ? 1 : GAP_CHARS);
    if (left < 0) break;
    lines.set(id, line);
  }
  const shown = [...lines.keys()].sort((a, b) => a - b);
  return [...shown, steps.length + 1]
    .flatMap((id, index) => {
      const before = shown[index - 1] ?? 0;
      return [...(id > before + 1 ? [`[steps ${before + 1} to ${id - 1}]`] : []), lines.get(id) ?? []].flat();
    })
    .join('\n');
}

function argumentsOf(call: NonNullable<Step['tool_calls']>[number]): string {
  return call.extra?.malformed_arguments ?? JSON.stringify(call.arguments);
}

function authorOf(step: Step): string {
  return step.extra?.middleware ? `middleware ${step.extra.middleware}` : step.source;
}

function resultOf(step: Step, callId: string) {
  return step.observation?.results.find((result) => result.source_call_id === callId);
}
