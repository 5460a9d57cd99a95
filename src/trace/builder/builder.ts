// What a trace format uses to put its trace together: the steps here, their values in values.ts and usage in totals.ts.

import { parseJsonObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import type { Step, Trajectory } from '../trace.js';
import { toFinalMetrics, totalUsage } from './totals.js';
import type { StepMetrics } from './values.js';

export type StepCall = NonNullable<Step['tool_calls']>[number];
export type StepResult = NonNullable<Step['observation']>['results'][number];

interface TraceMetadata {
  name: string;
  version?: string;
  model?: string;
  tools?: unknown;
  session?: string;
  stated?: StepMetrics;
  extra?: Trajectory['extra'];
}

/** Puts a trace together from whatever format, numbering its steps and pairing its calls and results. */
export class TraceBuilder {
  readonly steps: Step[] = [];
  readonly #subAgents = new Map<string, Trajectory>();
  readonly #callers = new Map<string, Step>();
  #calls = 0;

  addStep(source: Step['source'], message: string, timestamp?: string): Step {
    const step: Step = { step_id: this.steps.length + 1, timestamp, source, message };
    this.steps.push(step);
    return step;
  }

  addCall(step: Step, id: string | undefined, name: string | undefined, given: unknown): StepCall {
    this.#calls += 1;
    const isFree = id !== undefined && this.#callers.get(id) !== step;
    const call: StepCall = {
      tool_call_id: isFree ? id : `ahe-call-${this.#calls}`,
      function_name: name ?? 'unknown',
      ...argumentsOf(given),
    };
    step.tool_calls ??= [];
    step.tool_calls.push(call);
    this.#callers.set(call.tool_call_id, step);
    return call;
  }

  /** The result joins the step that made the call. With no id, it answers the last step's first open call. */
  addResult(id: string | undefined, content: string, extra?: StepResult['extra']): StepResult {
    const caller = id === undefined ? undefined : this.#callers.get(id);
    if (caller) return addResultToStep(caller, { source_call_id: id, content, extra });
    const step = this.steps.at(-1) ?? this.addStep('system', '');
    const open = id === undefined ? step.tool_calls?.find((call) => !resultOf(step, call)) : undefined;
    return addResultToStep(step, { source_call_id: open?.tool_call_id, content, extra });
  }

  /** Returns the sub-agent's id, which differs from `wanted` if that is taken. */
  addSubAgent(trace: Trajectory, wanted: string): string {
    let id = wanted;
    for (let n = 2; this.#subAgents.has(id); n += 1) id = `${wanted}-${n}`;
    this.#subAgents.set(id, { ...trace, trajectory_id: id });
    return id;
  }

  /** Nests a sub-agent's trace under the result of the call that started it. One with no result gets an empty one. */
  nestSubAgent(trace: Trajectory, wanted: string, callId?: string): void {
    const caller = callId === undefined ? undefined : this.#callers.get(callId);
    const step = caller ?? this.steps.at(-1) ?? this.addStep('system', '');
    const answered = caller?.observation?.results.find((result) => result.source_call_id === callId);
    linkSubAgent(answered ?? addResultToStep(step, { content: '' }), this.addSubAgent(trace, wanted));
  }

  finish({ name, version = 'unknown', model, tools, session, stated, extra }: TraceMetadata): Trajectory {
    const subAgents = [...this.#subAgents.values()];
    return {
      schema_version: 'ATIF-v1.7',
      session_id: session,
      agent: {
        name,
        version,
        model_name: model ?? this.steps.find((step) => step.model_name)?.model_name,
        tool_definitions: Array.isArray(tools) ? tools : undefined,
      },
      steps: this.steps,
      final_metrics: toFinalMetrics(totalUsage(this.steps, subAgents, stated)),
      subagent_trajectories: subAgents.length > 0 ? subAgents : undefined,
      extra,
    };
  }
}

/** Adds what is wrong with parts of a trace that was read all the same. */
export function withDamage(trace: Trajectory, damage: readonly string[]): Trajectory {
  if (damage.length > 0) trace.extra = { ...trace.extra, damaged: [...(trace.extra?.damaged ?? []), ...damage] };
  return trace;
}

export function addResultToStep(step: Step, result: StepResult): StepResult {
  step.observation ??= { results: [] };
  step.observation.results.push(result);
  return result;
}

export function linkSubAgent(result: StepResult, id: string): void {
  result.subagent_trajectory_ref ??= [];
  result.subagent_trajectory_ref.push({ trajectory_id: id });
}

/** Adds to a step's words or its reasoning, which some formats give in pieces. */
export function appendStepText(step: Step, field: 'message' | 'reasoning_content', text: string): void {
  if (text) step[field] = step[field] ? `${step[field]}\n${text}` : text;
}

/** For a format that keeps a command's exit code apart from what it printed. */
export function withExitCode(output: string, code: unknown): string {
  return typeof code === 'number' && code !== 0 ? `Exit code: ${code}\n${output}` : output;
}

function resultOf(step: Step, call: StepCall): StepResult | undefined {
  return step.observation?.results.find((result) => result.source_call_id === call.tool_call_id);
}

/** Text that sets out to be an object and is none is malformed. Any other value is the tool's one `input`. */
function argumentsOf(given: unknown): Pick<StepCall, 'arguments' | 'extra'> {
  if (isRecord(given)) return { arguments: given };
  if (given === undefined || given === null || given === '') return { arguments: {} };
  if (typeof given !== 'string' || !/^\s*\{/.test(given)) return { arguments: { input: given } };
  const parsed = parseJsonObject(given);
  return parsed ? { arguments: parsed } : { arguments: {}, extra: { malformed_arguments: given } };
}
