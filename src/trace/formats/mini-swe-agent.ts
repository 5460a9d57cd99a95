import path from 'node:path';
import { asAmount, asId, asObject, asObjects, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { appendStepText, TraceBuilder } from '../builder/builder.js';
import { asTimestamp, contentAsText, millisecondsBetween, readMetrics } from '../builder/values.js';
import { unwrapJsonResult } from '../json-results.js';
import type { Step, Trajectory } from '../trace.js';
import type { TraceFormat } from './format.js';
import { readReply, readReplyText } from './messages.js';
import { sweBenchResult } from './swe-bench.js';

const RETURN_CODE = /<returncode>(-?\d+)<\/returncode>/;
const ENDINGS = new Map([
  ['Submitted', 'finished'],
  ['TimeExceeded', 'timeout'],
  ['ContextWindowExceededError', 'context_length'],
  ['RepeatedFormatError', 'no_reply'],
]);
/** How the stock configurations mark a command in a reply's text. */
const BLOCKS: [RegExp, string][] = [
  [/```mswea_bash_command\s*\n/, '\n```'],
  [/<mswea_bash_command>/, '</mswea_bash_command>'],
  [/<bash_code>/, '</bash_code>'],
  [/```bash\s*\n/, '\n```'],
];
const ANY_BLOCK: [RegExp, string] = [/```\w*\n/, '\n```'];

/** A `.traj.json` of version 1 or 2, or the bare list of messages that the first releases wrote. */
export const miniSweAgent: TraceFormat = {
  name: 'mini-swe-agent',
  title: 'mini-swe-agent',
  isWholeInValue: true,
  recognises(value) {
    const { trajectory_format: format, info, messages = value } = asObject(value);
    const { mini_version, model_stats } = asObject(info);
    if (asString(format)?.startsWith('mini-swe-agent') || mini_version) return true;
    const isResult = ({ role, content }: JsonObject) =>
      role === 'user' && contentAsText(content).startsWith('<returncode>');
    return asObjects(messages).some((message) => (model_stats && 'role' in message) || isResult(message));
  },
  read: ([value]) => readRun(value),
  resultOf(value, file) {
    const { instance_id, info } = asObject(value);
    const task = asId(instance_id) ?? /^(.+__.+)\.traj(\.json)?$/.exec(path.basename(file))?.[1];
    const exit = asString(asObject(info).exit_status);
    return {
      ...(task && sweBenchResult(task, file, asObject(info).submission)),
      ...(exit && exit !== 'Submitted' && { reason: exit }),
    };
  },
};

function readRun(value: unknown): Trajectory {
  const { info: given, messages: list = value } = asObject(value);
  const [info, messages] = [asObject(given), asObjects(list)];
  const [stats, config] = [asObject(info.model_stats), asObject(info.config)];
  const trace = new TraceBuilder();
  let askedAt: string | undefined;
  for (const [index, message] of messages.entries()) {
    const extra = asObject(message.extra);
    const time = asTimestamp(extra.timestamp ?? message.timestamp);
    if (message.role === 'assistant' || message.object === 'response') {
      addReply(trace, message, time, messages[index + 1]);
    } else if (message.role === 'exit') {
      if (hasOpenCall(trace) && extra.exit_status === 'Submitted')
        trace.addResult(undefined, contentAsText(message.content));
      else trace.addStep('system', contentAsText(message.content) || contentAsText(extra.exit_status), time);
    } else if (hasOpenCall(trace)) addResult(trace, message, millisecondsBetween(askedAt, time));
    else {
      // Version 2 keeps a reply that it could not parse, which was paid for, only in its complaint.
      if (extra.response ?? extra.model_response) addUnparsedReply(trace, extra);
      trace.addStep(message.role === 'system' ? 'system' : 'user', contentAsText(message.content), time);
    }
    askedAt = time;
  }
  const exit = asString(info.exit_status);
  if (trace.steps.length === 0 && exit) trace.addStep('system', `It ended before its first step: ${exit}`);
  return trace.finish({
    name: 'mini-swe-agent',
    version: asString(info.mini_version),
    model: asString(asObject(config.model).model_name),
    stated: { cost_usd: asAmount(stats.instance_cost) },
    extra: exit ? { ending: endingOf(exit, stats, asObject(config.agent)), ending_detail: exit } : undefined,
  });
}

function endingOf(exit: string, stats: JsonObject, limits: JsonObject): string {
  if (exit !== 'LimitsExceeded') return ENDINGS.get(exit) ?? 'error';
  const budget = asAmount(limits.cost_limit);
  return budget && (asAmount(stats.instance_cost) ?? 0) >= budget ? 'token_limit' : 'step_limit';
}

function addReply(
  trace: TraceBuilder,
  message: JsonObject,
  time: string | undefined,
  next: JsonObject | undefined,
): void {
  const extra = asObject(message.extra);
  const step = trace.addStep('agent', '', time);
  if (message.object === 'response') readItems(trace, step, asObjects(message.output));
  else readReply(trace, step, message);
  readUsage(step, message.object === 'response' ? message : asObject(extra.response), extra.cost);
  if (step.tool_calls) return;
  const commands = extra.actions ? asObjects(extra.actions) : commandsIn(step.message, contentAsText(next?.content));
  for (const { command } of commands) trace.addCall(step, undefined, 'bash', { command });
}

function readItems(trace: TraceBuilder, step: Step, items: JsonObject[]): void {
  for (const item of items) {
    if (item.type === 'function_call')
      trace.addCall(step, asId(item.call_id ?? item.id), asString(item.name), item.arguments);
    else if (item.type === 'reasoning') appendStepText(step, 'reasoning_content', contentAsText(item.summary));
    else readReplyText(step, item);
  }
}

function addUnparsedReply(trace: TraceBuilder, extra: JsonObject): void {
  const response = asObject(extra.response);
  const step = trace.addStep('agent', '');
  readReplyText(step, asObject(asObjects(response.choices)[0]?.message ?? { content: extra.model_response }));
  readItems(
    trace,
    step,
    asObjects(response.output).filter(({ type }) => type !== 'function_call'),
  );
  readUsage(step, response, extra.cost);
}

function readUsage(step: Step, response: JsonObject, cost: unknown): void {
  const usage = asObject(response.usage);
  step.timestamp ??= asTimestamp(response.created ?? response.created_at);
  step.model_name = asString(response.model) ?? step.model_name;
  step.metrics = readMetrics({ ...usage, cost_usd: cost ?? usage.cost }) ?? step.metrics;
  step.reasoning_content ??= asString(reasoningOf(asObject(asObjects(response.choices)[0]?.message)));
}

const reasoningOf = (message: JsonObject) => message.reasoning_content ?? message.reasoning;

/** A reply is run if it has just one block. One that has a result was run, however a configuration marks it. */
function commandsIn(reply: string, answer: string): JsonObject[] {
  const wasRun = RETURN_CODE.test(answer);
  for (const [opening, closing] of wasRun ? [...BLOCKS, ANY_BLOCK] : BLOCKS) {
    const blocks = reply.split(opening).filter((text, index) => index > 0 && text.includes(closing));
    const [first] = blocks;
    if (first === undefined) continue;
    return wasRun || blocks.length === 1 ? [{ command: first.slice(0, first.indexOf(closing)).trim() }] : [];
  }
  return [];
}

function hasOpenCall({ steps }: TraceBuilder): boolean {
  const { tool_calls: calls = [], observation } = steps.at(-1) ?? {};
  return calls.length > (observation?.results.length ?? 0);
}

function addResult(trace: TraceBuilder, message: JsonObject, duration_ms?: number): void {
  const extra = asObject(message.extra);
  const shown = contentAsText(message.content ?? message.output);
  const content = unwrapJsonResult(shown)?.text ?? shown;
  const code = extra.returncode ?? RETURN_CODE.exec(content)?.[1];
  const isKilled = content.startsWith('The last command <command>') || undefined;
  trace.addResult(asId(message.tool_call_id ?? message.call_id), content, {
    is_error: code === undefined || code === null ? isKilled : Number(code) !== 0,
    duration_ms,
  });
}
