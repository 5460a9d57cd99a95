// An Inspect log lacks exit codes and the steps of sub-agents. Its totals include every model that the sample used,
// graders too.

import {
  asAmount,
  asCount,
  asId,
  asObject,
  asObjects,
  asString,
  type JsonObject,
} from '../../support/formats/lenient-json.js';
import { oneLine } from '../../support/text/text.js';
import { TraceBuilder } from '../builder/builder.js';
import { asTimestamp, contentAsText, type StepMetrics } from '../builder/values.js';
import type { Trajectory } from '../trace.js';
import type { StatedResult, TraceFormat } from './format.js';
import { readReplyText } from './messages.js';

const LIMITS = new Map<unknown, string>([
  ['context', 'context_length'],
  ['time', 'timeout'],
  ['working', 'timeout'],
  ['message', 'step_limit'],
  ['turn', 'step_limit'],
  ['token', 'token_limit'],
  ['cost', 'token_limit'],
]);
const GRADES = new Map<unknown, number>([
  ['C', 1],
  [true, 1],
  ['P', 0.5],
  ['I', 0],
  ['N', 0],
  [false, 0],
]);

/** An Inspect log in JSON. Each epoch of each sample is a trace. */
export const inspectLog: TraceFormat = {
  name: 'inspect',
  title: 'Inspect JSON logs',
  recognises(value) {
    const { task, task_id } = asObject(asObject(value).eval);
    return Boolean(task && task_id);
  },
  split: (log) => asObjects(asObject(log).samples).map((sample) => ({ eval: asObject(log).eval, samples: [sample] })),
  read: ([log]) => readSample(sampleIn(log), asObject(asObject(log).eval)),
  resultOf(log) {
    const sample = sampleIn(log);
    return {
      task: `${contentAsText(asObject(asObject(log).eval).task)}/${contentAsText(sample.id)}`,
      ...readScore(sample),
    };
  },
};

const sampleIn = (log: unknown) => asObjects(asObject(log).samples)[0] ?? {};

/** By the first scorer. */
function readScore({ scores, score, error }: JsonObject): StatedResult {
  const { value } = asObject(Object.values(asObject(scores))[0] ?? score);
  const reward = GRADES.get(value) ?? asAmount(value);
  if (reward !== undefined) return { status: reward >= 1 ? 'pass' : 'fail' };
  return error ? { status: 'error', reason: oneLine(contentAsText(asObject(error).message), 1000) } : {};
}

function readSample(sample: JsonObject, { model, packages }: JsonObject): Trajectory {
  const trace = new TraceBuilder();
  const events = asObjects(sample.events);
  const replies = new Map(events.map((each) => [replyIdOf(each), each]));
  const calls = new Map(events.flatMap((each) => (each.event === 'tool' ? [[each.id, each]] : [])));
  for (const message of asObjects(sample.messages)) {
    if (message.role === 'assistant') addReply(trace, message, message.id ? replies.get(message.id) : undefined);
    else if (message.role === 'tool') addResult(trace, message, calls.get(message.tool_call_id));
    else trace.addStep(message.role === 'user' ? 'user' : 'system', contentAsText(message.content));
  }
  if (trace.steps.length === 0 && sample.input) trace.addStep('user', contentAsText(sample.input));
  const ending = sample.error ? 'error' : LIMITS.get(asObject(sample.limit).type);
  return trace.finish({
    name: 'inspect',
    version: asString(asObject(packages).inspect_ai),
    model: asString(model),
    stated: sumUsages(asObjects(Object.values(asObject(sample.model_usage)))),
    extra: ending ? { ending, ending_detail: asString(asObject(sample.error).message) } : undefined,
  });
}

function replyIdOf({ output }: JsonObject): unknown {
  return asObject(asObjects(asObject(output).choices)[0]?.message).id;
}

function addReply(trace: TraceBuilder, message: JsonObject, event: JsonObject = {}): void {
  const step = trace.addStep('agent', '', asTimestamp(event.completed ?? event.timestamp));
  const withText = (part: JsonObject) => (part.type === 'reasoning' ? { ...part, text: reasoningIn(part) } : part);
  readReplyText(step, {
    content: Array.isArray(message.content) ? asObjects(message.content).map(withText) : message.content,
  });
  for (const call of asObjects(message.tool_calls))
    trace.addCall(step, asId(call.id), asString(call.function), call.arguments);
  step.model_name = asString(message.model);
  step.metrics = sumUsages(asObjects([asObject(event.output).usage]));
}

const reasoningIn = ({ redacted, summary, reasoning }: JsonObject) => contentAsText(redacted ? summary : reasoning);

/** Inspect's shell tool gives no exit code, so a result with no error may still be a failure. */
function addResult(trace: TraceBuilder, { tool_call_id, content, error }: JsonObject, event: JsonObject = {}): void {
  const seconds = asAmount(event.working_time);
  trace.addResult(
    asId(tool_call_id),
    [asObject(error).message, content].map(contentAsText).filter(Boolean).join('\n'),
    {
      is_error: error ? true : undefined,
      duration_ms: seconds && Math.round(seconds * 1000),
    },
  );
}

/** Whether `input_tokens` includes the cache depends on the version and the provider. The total always does. */
function sumUsages(usages: JsonObject[]): StepMetrics | undefined {
  if (usages.length === 0) return undefined;
  const sum = (read: (usage: JsonObject) => number | undefined) =>
    usages.reduce((all, each) => all + (read(each) ?? 0), 0);
  const promptOf = (usage: JsonObject) => {
    const { input_tokens, input_tokens_cache_read, input_tokens_cache_write, output_tokens, total_tokens } = usage;
    const counts = [input_tokens, input_tokens_cache_read, input_tokens_cache_write, output_tokens, total_tokens];
    const [input = 0, read = 0, written = 0, output = 0, total = 0] = counts.map(asCount);
    return total >= input + read + written + output ? input + read + written : input;
  };
  const prompt_tokens = sum(promptOf);
  const isPriced = usages.every((usage) => asAmount(usage.total_cost) !== undefined);
  return {
    prompt_tokens,
    cached_tokens: sum((usage) => asCount(usage.input_tokens_cache_read)),
    completion_tokens: Math.max(
      sum((usage) => asCount(usage.output_tokens)),
      sum((usage) => asCount(usage.total_tokens)) - prompt_tokens,
    ),
    cost_usd: isPriced ? sum((usage) => asAmount(usage.total_cost)) : undefined,
  };
}
