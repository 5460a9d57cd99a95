import path from 'node:path';
import { FileFault } from '../../support/files/file-fault.js';
import {
  asAmount,
  asBoolean,
  asId,
  asObject,
  asObjects,
  asString,
  asStrings,
  type JsonObject,
} from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { addResultToStep, linkSubAgent, type StepResult, TraceBuilder, withDamage } from '../builder/builder.js';
import { addMetrics } from '../builder/totals.js';
import { asTimestamp, contentAsText, readMetrics, type StepMetrics } from '../builder/values.js';
import { type CompanionFiles, notReadNote } from '../files/companions.js';
import { traceFault } from '../files/files.js';
import type { Step, Trajectory } from '../trace.js';
import type { TraceFormat } from './format.js';
import { stampBeforeCalls } from './gemini-cli/times.js';

const SOURCES = new Map<unknown, Step['source']>([
  ['system', 'system'],
  ['user', 'user'],
  ['agent', 'agent'],
  ['assistant', 'agent'],
]);

export const atif: TraceFormat = {
  name: 'atif',
  title: 'ATIF v1',
  isWholeInValue: true,
  recognises(value) {
    const { schema_version: version, steps } = asObject(value);
    return (
      /^ATIF/i.test(asString(version) ?? '') || asObjects(steps).some((step) => 'step_id' in step && 'source' in step)
    );
  },
  async read([value], file, companions) {
    return withDamage(await readAtif(asObject(value), file, companions), companions.damaged);
  },
};

/** ATIF v1.0 to v1.8, with the sub-agent and continuation files that it names. */
export async function readAtif(first: JsonObject, firstFile: string, companions: CompanionFiles): Promise<Trajectory> {
  const trace = new TraceBuilder();
  let [part, file] = [first, firstFile];
  let stated: StepMetrics | undefined;
  for (;;) {
    const start = trace.steps.length;
    await readPart(trace, part, file, companions);
    stated = statedSoFar(stated, part, trace.steps.slice(start));
    const name = asString(part.continued_trajectory_ref);
    if (!name) break;
    const next = await openPart(name, file, companions);
    if (typeof next === 'string') {
      trace.addStep('system', next);
      break;
    }
    // A continuation opens with a copy of the context so far.
    part = { ...next, steps: asObjects(next.steps).filter((step) => !step.is_copied_context) };
    file = path.resolve(path.dirname(file), name);
  }
  dropInflatedCosts(trace.steps, stated?.cost_usd);
  const [agent, extra] = [asObject(first.agent), asObject(part.extra)];
  const trajectory = trace.finish({
    name: asString(agent.name) ?? 'unknown',
    version: asId(agent.version),
    model: asString(agent.model_name),
    tools: agent.tool_definitions,
    session: asId(first.session_id),
    stated,
    extra: extra.ending ? { ending: asString(extra.ending), ending_detail: asString(extra.ending_detail) } : undefined,
  });
  if (asObject(asObject(part.final_metrics).extra).estimated === true) {
    trajectory.final_metrics = { ...trajectory.final_metrics, extra: { estimated: true } };
  }
  return trajectory;
}

/** The totals of a continuation run from the start of the trace for some writers, and from its own for others. */
function statedSoFar(
  before: StepMetrics | undefined,
  part: JsonObject,
  steps: readonly Step[],
): StepMetrics | undefined {
  const totals = asObject(part.final_metrics);
  const given = readMetrics({
    prompt_tokens: totals.total_prompt_tokens,
    cached_tokens: totals.total_cached_tokens,
    completion_tokens: totals.total_completion_tokens,
    cost_usd: totals.total_cost_usd,
  });
  const summed = steps.reduce<StepMetrics>((sum, { metrics }) => addMetrics(sum, metrics), {});
  const isShort = countsCacheSeparately(part) && (given?.prompt_tokens ?? 0) < (summed.prompt_tokens ?? 0);
  const stated = isShort || leavesOutCache(given) ? withCacheInPrompt(given) : given;
  if (!before) return stated;
  const input = stated?.prompt_tokens ?? 0;
  const isOfPart = !stated || (input > 0 && input === summed.prompt_tokens) || input < (before.prompt_tokens ?? 0);
  return isOfPart ? addMetrics(before, stated ?? summed) : stated;
}

/** Some writers give each step a running total, or a share of the total so far. Those are not what it cost. */
function dropInflatedCosts(steps: readonly Step[], total = 0): void {
  if (total === 0 || steps.reduce((sum, { metrics }) => sum + (metrics?.cost_usd ?? 0), 0) <= total * 1.01) return;
  for (const { metrics } of steps) if (metrics) metrics.cost_usd = undefined;
}

async function openPart(name: string, from: string, companions: CompanionFiles): Promise<JsonObject | string> {
  const values = await companions.read(name, from);
  if (typeof values === 'string') return values;
  const part = asObject(values[0]);
  return Array.isArray(part.steps) ? part : notReadNote(name, 'it is not an ATIF trace');
}

async function readPart(
  trace: TraceBuilder,
  part: JsonObject,
  file: string,
  companions: CompanionFiles,
): Promise<void> {
  if (!Array.isArray(part.steps)) throw traceFault(file, 'it has no list of "steps"');
  const ids = new Map<unknown, string>();
  for (const nested of asObjects(part.subagent_trajectories)) {
    const wanted = asId(nested.trajectory_id ?? nested.session_id) ?? 'sub-agent';
    ids.set(wanted, trace.addSubAgent(await readAtif(nested, file, companions), wanted));
  }
  const follow = async (ref: JsonObject, result: StepResult) => {
    const [wanted, name] = [asId(ref.trajectory_id ?? ref.session_id), asString(ref.trajectory_path)];
    const known = (name ? ids.get(name) : undefined) ?? ids.get(wanted);
    if (known) return linkSubAgent(result, known);
    const nested = name
      ? await readSubAgent(name, file, companions)
      : notReadNote(wanted ?? 'a sub-agent', 'it is missing');
    if (typeof nested === 'string') result.content = `${result.content}\n${nested}`.trimStart();
    else
      linkSubAgent(
        result,
        ids.set(name, trace.addSubAgent(nested, wanted ?? path.parse(name ?? '').name)).get(name) ?? '',
      );
  };
  const isCacheApart = countsCacheSeparately(part);
  for (const [index, raw] of part.steps.entries()) {
    const source = SOURCES.get(asObject(raw).source);
    if (!source) throw traceFault(file, `step ${index + 1} has no known "source"`, 'Make it system, user or agent.');
    const step = readStep(trace, source, raw);
    if (isCacheApart) step.metrics = withCacheInPrompt(step.metrics);
    const results = resultsOf(raw);
    for (const [place, each] of results.entries()) {
      const result = addResultToStep(step, readResult(each, answeredCallId(step, results, place), asObject(raw.extra)));
      for (const ref of asObjects(each.subagent_trajectory_ref)) await follow(ref, result);
    }
  }
}

const countsCacheSeparately = (part: JsonObject) =>
  asObjects(part.steps).some(({ metrics }) => leavesOutCache(metrics));

/** ATIF counts cached tokens among the prompt's. One call that cannot be read so shows that its writer does not. */
function leavesOutCache(raw: unknown): boolean {
  const { prompt_tokens: prompt, cached_tokens: cached = 0, completion_tokens: output = 0 } = readMetrics(raw) ?? {};
  if (prompt === undefined || cached === 0) return false;
  return cached > prompt || asObject(asObject(raw).extra).total_tokens === prompt + cached + output;
}

function withCacheInPrompt(metrics: StepMetrics | undefined): StepMetrics | undefined {
  if (metrics?.prompt_tokens === undefined) return metrics;
  return { ...metrics, prompt_tokens: metrics.prompt_tokens + (metrics.cached_tokens ?? 0) };
}

async function readSubAgent(name: string, from: string, companions: CompanionFiles): Promise<Trajectory | string> {
  const part = await openPart(name, from, companions);
  if (typeof part === 'string') return part;
  return readAtif(part, path.resolve(path.dirname(from), name), companions).catch((error) => {
    if (error instanceof FileFault) return companions.noteDamage(name, error);
    throw error;
  });
}

function readStep(trace: TraceBuilder, source: Step['source'], raw: JsonObject): Step {
  const step = trace.addStep(source, contentAsText(raw.message), asTimestamp(raw.timestamp));
  step.model_name = asString(raw.model_name);
  step.reasoning_content = contentAsText(raw.reasoning_content) || undefined;
  if (raw.is_copied_context) step.is_copied_context = true;
  else step.metrics = readMetrics(raw.metrics);
  for (const each of asObjects(raw.tool_calls)) {
    const call = trace.addCall(step, asId(each.tool_call_id), asString(each.function_name), each.arguments);
    const malformed = asObject(each.extra).malformed_arguments;
    if (typeof malformed === 'string') call.extra = { malformed_arguments: malformed };
  }
  stampBeforeCalls(step);
  const { middleware, interventions } = asObject(raw.extra);
  if (middleware || interventions) {
    step.extra = { middleware: asString(middleware), interventions: asStrings(interventions) };
  }
  return step;
}

function resultsOf({ observation }: JsonObject): JsonObject[] {
  return asObjects(isRecord(observation) ? observation.results : observation);
}

/** A result that names no call is paired by its place, when there is one result for each call. */
function answeredCallId({ tool_calls: calls = [] }: Step, results: JsonObject[], place: number): string | undefined {
  const id = asId(results[place]?.source_call_id);
  if (id !== undefined) return calls.find((call) => call.tool_call_id === id)?.tool_call_id;
  const isPaired = calls.length === results.length && results.every((result) => !result.source_call_id);
  return isPaired ? calls[place]?.tool_call_id : undefined;
}

/** Harbor's Claude Code adapter marks a failure in its own keys: on the step, and in later versions on the result. */
function readResult(raw: JsonObject, source_call_id: string | undefined, stepExtra: JsonObject): StepResult {
  const extra = asObject(raw.extra);
  const is_error = asBoolean(extra.is_error ?? extra.tool_result_is_error ?? stepExtra.tool_result_is_error);
  const duration_ms = asAmount(extra.duration_ms ?? extra.elapsed_ms);
  const images = asStrings(extra.images);
  const known = (is_error ?? duration_ms ?? images) !== undefined;
  return {
    source_call_id,
    content: contentAsText(raw.content),
    extra: known ? { is_error, duration_ms, images } : undefined,
  };
}
