import { asAmount, asObject, asObjects, asString, type JsonObject } from '../../../support/formats/lenient-json.js';
import { appendStepText, TraceBuilder } from '../../builder/builder.js';
import { asTimestamp, contentAsText, millisecondsBetween, readMetrics } from '../../builder/values.js';
import type { Step, Trajectory } from '../../trace.js';
import { finishOpenHandsTrace, type OpenHandsRun, readObservation, sumTokenUsages } from './run.js';

/** The tool that stands for an action, where the model's own call was not recorded. */
const TOOLS = new Map<unknown, string>([
  ['run', 'execute_bash'],
  ['run_ipython', 'execute_ipython_cell'],
  ['edit', 'str_replace_editor'],
]);
const MAX_DELEGATE_DEPTH = 20;
const BOOKKEEPING = new Set<unknown>(['null', 'change_agent_state', 'recall', 'initialize', 'start']);

export const isActionEvent = (value: JsonObject) => typeof (value.action ?? value.observation) === 'string';

/** The actions and observations of OpenHands 0.x. A delegate's events lie among those of the agent that called it. */
export function readActions(events: JsonObject[], run: OpenHandsRun): Trajectory {
  const meter = new UsageCounter();
  const main = new AgentEventReader(meter);
  const delegates: { agent: AgentEventReader; event: JsonObject }[] = [];
  const current = () => delegates.at(-1)?.agent ?? main;
  const endDelegate = (answer?: JsonObject) => {
    const ended = delegates.pop();
    if (answer) current().read({ ...answer, cause: ended?.event.id });
    if (!ended) return;
    const name = asString(asObject(ended.event.args).agent) ?? 'delegate';
    current().trace.nestSubAgent(finishOpenHandsTrace(ended.agent.trace, {}), name, current().callOf(ended.event.id));
  };
  for (const event of events) {
    if (event.observation === 'delegate') endDelegate(event);
    else current().read(event);
    if (event.action === 'delegate' && delegates.length < MAX_DELEGATE_DEPTH)
      delegates.push({ agent: new AgentEventReader(meter), event });
  }
  while (delegates.length > 0) endDelegate();
  const system = asObject(events.find(({ action }) => action === 'system')?.args);
  const state = asObject(events.findLast(({ observation }) => observation === 'agent_state_changed')?.extras);
  return finishOpenHandsTrace(main.trace, {
    ...run,
    metrics: run.metrics?.length ? run.metrics : [meter.soFar],
    error: run.error ?? (state.agent_state === 'error' ? (asString(state.reason) ?? 'The agent failed.') : undefined),
    version: asString(system.openhands_version),
    tools: system.tools,
  });
}

/** An action carries the running totals, so a reply's share is their rise since the last. */
class UsageCounter {
  soFar: JsonObject = {};

  count(step: Step, response: JsonObject, totals: unknown): void {
    step.metrics ??= readMetrics(response.usage);
    if (!totals) return;
    const [before, now] = [this.soFar, asObject(totals)];
    this.soFar = now;
    const rise = (a: unknown, b: unknown) => Math.max(0, (asAmount(a) ?? 0) - (asAmount(b) ?? 0));
    const [usage, earlier] = [asObject(now.accumulated_token_usage), asObject(before.accumulated_token_usage)];
    const spent = Object.fromEntries(Object.keys(usage).map((key) => [key, rise(usage[key], earlier[key])]));
    const cost_usd = (step.metrics?.cost_usd ?? 0) + rise(now.accumulated_cost, before.accumulated_cost);
    step.metrics = { ...(step.metrics ?? sumTokenUsages([spent])), cost_usd };
  }
}

class AgentEventReader {
  readonly trace = new TraceBuilder();
  readonly #calls = new Map<unknown, { id: string; event: JsonObject }>();
  /** One reply may make several calls, each an action. */
  #reply?: { id: unknown; step: Step };

  constructor(private readonly meter: UsageCounter) {}

  callOf(eventId: unknown): string | undefined {
    return this.#calls.get(eventId)?.id;
  }

  read(event: JsonObject): void {
    const kind = event.action ?? event.observation;
    const args = asObject(event.args ?? event);
    const timestamp = asTimestamp(event.timestamp);
    // The resolver's output names no sources.
    const isUser = event.source ? event.source === 'user' : kind === 'message' && !args.wait_for_response;
    if (BOOKKEEPING.has(kind) || kind === 'agent_state_changed' || !isActionEvent(event)) return;
    if (event.observation) this.#readObservation(event);
    else if (kind === 'system') this.trace.addStep('system', contentAsText(args.content), timestamp);
    else if (kind === 'condensation')
      this.trace.addStep('system', contentAsText(args.summary) || 'Context compacted', timestamp);
    else if (isUser) this.trace.addStep('user', contentAsText(args.content ?? event.message), timestamp);
    else this.#readAction(event, args, timestamp);
  }

  #readAction(event: JsonObject, args: JsonObject, timestamp?: string): void {
    const asked = asObject(event.tool_call_metadata);
    const response = asObject(asked.model_response);
    const reply = asObject(asObjects(response.choices)[0]?.message);
    if (!response.id || this.#reply?.id !== response.id) {
      const words = event.action === 'message' ? args.content : (reply.content ?? args.thought);
      const step = this.trace.addStep('agent', contentAsText(words), timestamp);
      appendStepText(step, 'reasoning_content', contentAsText(reply.reasoning_content));
      step.model_name = asString(response.model);
      this.#reply = { id: response.id, step };
    }
    const { step } = this.#reply;
    this.meter.count(step, response, event.llm_metrics);
    if (event.action === 'message') return;
    const own = asObject(asObjects(reply.tool_calls).find(({ id }) => id === asked.tool_call_id)?.function);
    const name = asString(own.name) ?? TOOLS.get(event.action) ?? asString(event.action);
    const { thought: _thought, action: _action, ...given } = args;
    const call = this.trace.addCall(step, asString(asked.tool_call_id), name, own.arguments ?? given);
    this.#calls.set(event.id, { id: call.tool_call_id, event });
  }

  #readObservation(event: JsonObject): void {
    const text = contentAsText(event.content);
    const call = this.#calls.get(event.cause);
    const { tool_calls: calls = [], observation } = this.trace.steps.at(-1) ?? {};
    const isFailed = event.observation === 'error' || event.observation === 'user_rejected';
    if (!call && calls.length <= (observation?.results.length ?? 0)) {
      if (text) this.trace.addStep('system', text, asTimestamp(event.timestamp));
      return;
    }
    const details = asObject(event.extras ?? event);
    const isRefused = /^(edit|read)$/.test(contentAsText(event.observation)) && text.startsWith('ERROR:');
    const elapsed = millisecondsBetween(call?.event.timestamp, event.timestamp);
    const { content, extra } = readObservation(text, details, isFailed || isRefused || details.error === true, elapsed);
    this.trace.addResult(call?.id, content, extra);
  }
}
