import { asAmount, asObject, asObjects, asString, type JsonObject } from '../../../support/formats/lenient-json.js';
import { appendStepText, TraceBuilder } from '../../builder/builder.js';
import { asTimestamp, contentAsText, millisecondsBetween } from '../../builder/values.js';
import type { Step, Trajectory } from '../../trace.js';
import { finishOpenHandsTrace, type OpenHandsRun, readObservation, sumTokenUsages } from './run.js';

const KINDS = /^(SystemPrompt|Message|Action|Observation|AgentError|ConversationStateUpdate)Event$/;

/** `kind` comes last, so a file's head may lack it. */
export function isSdkEvent(value: JsonObject): boolean {
  if (!('id' in value && 'timestamp' in value)) return false;
  return KINDS.test(asString(value.kind) ?? '') || ('source' in value && 'system_prompt' in value);
}

/** The events of the OpenHands SDK, on which OpenHands 1.x runs. They carry no tokens, which are kept beside them. */
export class SdkEventReader {
  readonly #trace = new TraceBuilder();
  readonly #replies = new Map<unknown, Step>();
  readonly #calls = new Map<unknown, { id: string; event: JsonObject }>();
  /** The totals as a server last announced them. */
  #latestTotals: JsonObject[] = [];
  #error?: string;

  constructor(events: JsonObject[]) {
    for (const event of events) this.#read(event, asTimestamp(event.timestamp));
  }

  finish(run: OpenHandsRun, subAgents: readonly Trajectory[]): Trajectory {
    const metrics = run.metrics?.length ? run.metrics : this.#latestTotals;
    for (const each of metrics) this.#assignUsage(each);
    for (const trace of subAgents) {
      const prompt = JSON.stringify(trace.steps.find(({ source }) => source === 'user')?.message);
      const caller = [...this.#calls.values()].find(({ event }) => contentAsText(event.action).includes(prompt));
      this.#trace.nestSubAgent(trace, trace.session_id ?? 'sub-agent', caller?.id);
    }
    return finishOpenHandsTrace(this.#trace, { ...run, metrics, error: run.error ?? this.#error });
  }

  #read(event: JsonObject, timestamp?: string): void {
    const trace = this.#trace;
    const message = asObject(event.llm_message);
    if (event.kind === 'ActionEvent') this.#readAction(event, this.#reply(event, timestamp));
    else if (event.kind === 'MessageEvent' && event.source === 'agent') {
      const step = this.#reply(event, timestamp);
      appendStepText(step, 'message', contentAsText(message.content));
      appendStepText(step, 'reasoning_content', contentAsText(message.reasoning_content));
    } else if (event.kind === 'MessageEvent') {
      const words = contentAsText([...asObjects(message.content), ...asObjects(event.extended_content)]);
      trace.addStep(event.source === 'user' ? 'user' : 'system', words, timestamp);
    } else if (event.kind === 'SystemPromptEvent') {
      trace.addStep('system', contentAsText(asObjects([event.system_prompt, event.dynamic_context])), timestamp);
    } else if (event.kind === 'Condensation')
      trace.addStep('system', contentAsText(event.summary) || 'Context compacted', timestamp);
    else if (event.kind === 'ConversationErrorEvent') {
      this.#error = trace.addStep(
        'system',
        `${contentAsText(event.code)}: ${contentAsText(event.detail)}`,
        timestamp,
      ).message;
    } else if (event.kind === 'ConversationStateUpdateEvent') {
      const { usage_to_metrics: totals } = asObject(event.key === 'stats' ? event.value : asObject(event.value).stats);
      if (totals) this.#latestTotals = asObjects(Object.values(totals));
    } else if (event.kind === 'ACPToolCallEvent') this.#readAcpCall(event, timestamp);
    else if (event.observation ?? event.error ?? event.rejection_reason) this.#readObservation(event);
  }

  /** One reply may make several calls, each an event. */
  #reply({ llm_response_id: id }: JsonObject, timestamp?: string): Step {
    const step = this.#replies.get(id) ?? this.#trace.addStep('agent', '', timestamp);
    if (id) this.#replies.set(id, step);
    this.#error = undefined;
    return step;
  }

  #readAction(event: JsonObject, step: Step): void {
    appendStepText(step, 'message', contentAsText(event.thought));
    appendStepText(step, 'reasoning_content', contentAsText(event.reasoning_content));
    const asked = asObject(event.tool_call);
    const given = asObject(asked.function ?? asked).arguments ?? event.action;
    const call = this.#trace.addCall(step, asString(event.tool_call_id), asString(event.tool_name), given);
    this.#calls.set(event.tool_call_id ?? event.id, { id: call.tool_call_id, event });
  }

  /** A call by an agent that OpenHands only drives is announced again whenever its state changes. */
  #readAcpCall(event: JsonObject, timestamp?: string): void {
    if (event.status !== 'completed' && event.status !== 'failed') return;
    const step = this.#trace.addStep('agent', '', timestamp);
    const { tool_call_id: id } = this.#trace.addCall(step, undefined, asString(event.tool_kind), event.raw_input);
    this.#trace.addResult(id, contentAsText(event.raw_output), { is_error: event.status === 'failed' });
  }

  #readObservation(event: JsonObject): void {
    const seen = asObject(event.observation);
    const call = this.#calls.get(event.tool_call_id) ?? this.#calls.get(event.action_id);
    const text = contentAsText(event.error ?? event.rejection_reason ?? (seen.error || (seen.content ?? seen.output)));
    const isFailed = !event.observation || Boolean(seen.is_error || seen.error);
    const elapsed = millisecondsBetween(call?.event.timestamp, event.timestamp);
    const { content, extra } = readObservation(text, seen, isFailed, elapsed);
    this.#trace.addResult(call?.id, content, extra);
  }

  /** A cost names no reply, and a free call has none, so costs are paired with replies only when there is one each. */
  #assignUsage(metrics: JsonObject): void {
    const [usages, costs] = [asObjects(metrics.token_usages), asObjects(metrics.costs)];
    for (const [index, usage] of usages.entries()) {
      const step = this.#replies.get(usage.response_id);
      if (!step) continue;
      const cost_usd = costs.length === usages.length ? asAmount(costs[index]?.cost) : undefined;
      step.metrics = { ...sumTokenUsages([usage]), cost_usd };
      step.model_name = asString(usage.model);
    }
  }
}
