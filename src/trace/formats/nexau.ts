import path from 'node:path';
import {
  asAmount,
  asCount,
  asId,
  asObject,
  asObjects,
  asString,
  type JsonObject,
} from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { appendStepText, TraceBuilder } from '../builder/builder.js';
import { toFinalMetrics } from '../builder/totals.js';
import { asTimestamp, contentAsText, readMetrics } from '../builder/values.js';
import type { Step, Trajectory } from '../trace.js';
import { usageOfTrace } from '../usage.js';
import type { TraceFormat } from './format.js';
import { readReplyText } from './messages.js';

const SPANS = new Set<unknown>(['AGENT', 'SUB_AGENT', 'LLM', 'TOOL']);
const CLEANED_KEYS = ['messages_count', 'generation_count', 'observation_count'];
const isSpan = (value: JsonObject) => SPANS.has(value.type) && ('inputs' in value || 'children' in value);

/** A NexAU trace: the cleaned form, or the raw spans that it is made from. */
export const nexau: TraceFormat = {
  name: 'nexau',
  title: 'NexAU',
  recognises: (value) =>
    asObjects([value].flat()).some(isSpan) ||
    CLEANED_KEYS.some((key) => key in asObject(value)) ||
    asObjects(asObject(value).messages).some((message) => 'openai_obs_id' in message),
  read: readNexau,
  ownersOf: (file) => [path.join(path.dirname(file), `${path.parse(file).name}.cleaned.json`)],
};

function readNexau(values: readonly unknown[]): Trajectory {
  const records = asObjects(values.flat());
  const spans = records.filter(isSpan);
  if (spans.length === 0) return readCleaned(records[0] ?? {});
  const [only] = spans;
  return readAgent(only?.type === 'AGENT' && spans.length === 1 ? only : { children: spans }, true);
}

const unlessNotAvailable = (value: unknown) => (value === 'N/A' ? undefined : value);
/** Spans are named as in "Tool: read_file". */
const nameOf = (value: unknown) => asString(unlessNotAvailable(value))?.replace(/^(tool|agent|sub-?agent): */i, '');
const instructionOf = (input: unknown) => contentAsText(unlessNotAvailable(asObject(input).message ?? input));

function readCleaned(cleaned: JsonObject): Trajectory {
  const trace = new TraceBuilder();
  const messages = asObjects(cleaned.messages);
  const openings = {
    system: contentAsText(unlessNotAvailable(cleaned.system_prompt)),
    user: instructionOf(cleaned.user_message || cleaned.input),
  };
  for (const role of ['system', 'user'] as const) {
    const [said] = messages[0]?.role === role ? messages.splice(0, 1) : [];
    const text = said ? contentAsText(said.content) : openings[role];
    if (text) trace.addStep(role, text, asTimestamp(cleaned.timestamp));
  }
  for (const message of messages) {
    const source = message.role === 'assistant' ? 'agent' : message.role === 'system' ? 'system' : 'user';
    const step = trace.addStep(source, '', asTimestamp(message.startTime));
    readReplyText(step, message);
    step.model_name = asString(unlessNotAvailable(message.model));
    for (const call of asObjects(message.tool_calls)) {
      addCall(trace, step, { ...call, inputs: call.input, outputs: call.output, duration_ms: call.latency });
    }
  }
  for (const sub of asObjects(cleaned.subagents)) {
    trace.nestSubAgent(readCleaned(sub), asId(sub.id) ?? 'sub-agent', asId(sub.controller_observation_id ?? sub.id));
  }
  const trajectory = trace.finish({
    name: nameOf(cleaned.name) ?? 'nexau',
    model: asString(unlessNotAvailable(cleaned.model)),
    tools: cleaned.tool_definitions,
    session: asId(unlessNotAvailable(cleaned.id)),
    stated: { cost_usd: asAmount(cleaned.calculated_total_cost) },
  });
  const total = asCount(cleaned.total_tokens);
  if (!total) return trajectory;
  // The total is exact, but how it splits into input and output is not recorded.
  const usage = usageOfTrace(trajectory);
  const output_tokens = Math.min(usage.output_tokens, total);
  return {
    ...trajectory,
    final_metrics: toFinalMetrics({ ...usage, input_tokens: total - output_tokens, output_tokens }),
  };
}

function readAgent(agent: JsonObject, isRoot = false): Trajectory {
  const trace = new TraceBuilder();
  const spans = childSpans(agent, isRoot);
  const request = requestOf(spans.find(({ type }) => type === 'LLM'));
  const history = asObjects(request.messages ?? request.input);
  const system = contentAsText(
    history.find(({ role }) => role === 'system')?.content ?? request.instructions ?? request.system,
  );
  const instruction = asObject(agent.inputs).message ?? history.findLast(({ role }) => role === 'user')?.content;
  if (system) trace.addStep('system', system, asTimestamp(agent.start_time));
  if (instruction) trace.addStep('user', contentAsText(instruction), asTimestamp(agent.start_time));
  let reply: Step | undefined;
  for (const span of spans) {
    if (span.type === 'LLM') {
      reply = addReply(trace, span) ?? reply;
      continue;
    }
    reply ??= trace.addStep('agent', '', asTimestamp(span.start_time));
    const callId = addCall(trace, reply, span);
    for (const sub of agentsIn(span)) trace.nestSubAgent(readAgent(sub), asId(sub.id) ?? 'sub-agent', callId);
  }
  return trace.finish({
    name: nameOf(agent.name) ?? 'nexau',
    model: asString(request.model),
    tools: request.tools,
    session: asId(agent.id),
    extra: agent.error ? { ending_detail: contentAsText(agent.error) } : undefined,
  });
}

/** An agent's model calls, tool calls and sub-agents, in order. A dump may hold several turns of one agent. */
function childSpans(agent: JsonObject, isRoot: boolean): JsonObject[] {
  const isWrapper = ({ type }: JsonObject) =>
    type === 'AGENT'
      ? isRoot && agent.type === undefined
      : !['LLM', 'TOOL', 'SUB_AGENT'].includes(asString(type) ?? '');
  const spans = asObjects(agent.children).flatMap((span) => (isWrapper(span) ? childSpans(span, false) : [span]));
  return spans.sort((a, b) => Number(asAmount(a.start_time)) - Number(asAmount(b.start_time)) || 0);
}

/** The innermost agent spans that do work of their own. */
function agentsIn(span: JsonObject): JsonObject[] {
  const children = asObjects(span.children);
  const isAgent = span.type === 'AGENT' || span.type === 'SUB_AGENT';
  return isAgent && children.some(({ type }) => type === 'LLM') ? [span] : children.flatMap(agentsIn);
}

function requestOf(span: JsonObject | undefined): JsonObject {
  const inputs = asObject(span?.inputs);
  return asObjects(inputs.args)[0] ?? inputs;
}

/** The calls in a reply are left out, as each has a span of its own. */
function addReply(trace: TraceBuilder, span: JsonObject): Step | undefined {
  const timestamp = asTimestamp(span.start_time);
  if (span.error) {
    trace.addStep('system', `The model call failed: ${contentAsText(span.error)}`, timestamp);
    return undefined;
  }
  const step = trace.addStep('agent', '', timestamp);
  const outputs = asObject(span.outputs);
  for (const item of asObjects(outputs.output ?? [asObjects(outputs.choices)[0]?.message ?? outputs])) {
    if (item.type === 'reasoning') appendStepText(step, 'reasoning_content', contentAsText(item.summary));
    else readReplyText(step, item);
  }
  step.model_name = asString(outputs.model ?? requestOf(span).model ?? asObject(span.attributes).model);
  step.metrics = readMetrics(outputs.usage);
  return step;
}

function addCall(trace: TraceBuilder, step: Step, span: JsonObject): string {
  const inputs = asObject(span.inputs).parameters ?? span.inputs;
  const { tool_call_id: id } = trace.addCall(step, asId(span.id), nameOf(span.name), inputs);
  const outputs = unlessNotAvailable(span.outputs);
  const result = isRecord(outputs) && 'result' in outputs ? outputs.result : outputs;
  const { error, exit_code: code, status } = asObject(result);
  const is_error = Boolean(span.error || error || (typeof code === 'number' && code !== 0) || status === 'error');
  const content = [isRecord(result) ? formatResult(result) : contentAsText(result), contentAsText(span.error)]
    .filter(Boolean)
    .join('\n');
  trace.addResult(id, content, { is_error, duration_ms: asAmount(span.duration_ms) });
  return id;
}

const BODIES = new Set(['content', 'output', 'stdout']);

/** A tool's result is an object. As JSON its output would be one escaped line, which no quotation would match. */
function formatResult(result: JsonObject): string {
  return Object.entries(result)
    .map(([key, value]) => [key, contentAsText(value)] as const)
    .filter(([, text]) => text)
    .map(([key, text]) => (BODIES.has(key) ? text : `${key}: ${text}`))
    .join('\n');
}
