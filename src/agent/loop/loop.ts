// The agent loop: ask the model, run the tools that it calls, and repeat until it finishes or meets a limit.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type AssistantMessage, ModelError, type ModelReply, type ModelToolCall } from '../../model/model.js';
import { renderPrompt } from '../../support/assets.js';
import { MAX_TIMER_MS } from '../../support/async/timers.js';
import { clip } from '../../support/text/text.js';
import { withAgentSpan } from '../../telemetry/span-attributes.js';
import type { RunContext, ToolResult } from '../api.js';
import { type AgentMachine, machineAccess } from '../machine.js';
import { type AgentTool, concurrentBatches, runToolCall } from '../tools/tools.js';
import type { AgentActivity, SavedConversation } from './activity.js';
import { type AgentEnding, AgentStop, endingForModelError } from './ending.js';
import { MessageHistory } from './history.js';
import { MiddlewareChain, type NamedMiddleware } from './middleware.js';
import { ModelCaller, type ModelCallerSetup } from './model-caller.js';

/** A last guard on what one call can cost. Cutting output well is a job for the harness. */
const MAX_RESULT_CHARS = 200_000;
const MAX_CALLS_AT_ONCE = 8;

export interface AgentSetup extends ModelCallerSetup {
  /** A sub-agent's. */
  name?: string;
  system: string;
  instruction: string;
  tools: readonly AgentTool[];
  middleware: readonly NamedMiddleware[];
  machine?: AgentMachine;
  /** For an agent that ends its work through a tool. Any agent ends it with a reply that calls none. */
  isDone?(): boolean;
  conversation?: SavedConversation;
  watch?(activity: AgentActivity): void;
  signal: AbortSignal;
}

/** The one agent loop: the built-in agent, its sub-agents, the debugger and the Evolve Agent all run on it. */
export function runAgent(setup: AgentSetup): Promise<AgentEnding> {
  return withAgentSpan(setup.name ?? setup.role, setup.model, () => runLoop(setup));
}

async function runLoop(setup: AgentSetup): Promise<AgentEnding> {
  const { limitTracker, recorder, signal } = setup;
  let ending: AgentEnding = { kind: 'finished' };
  try {
    await new AgentLoop(setup).run();
  } catch (error) {
    signal.throwIfAborted();
    ending = endingForError(limitTracker.signal.reason ?? error);
  } finally {
    limitTracker.close();
  }
  recorder.end(ending.kind, ending.detail);
  return ending;
}

function endingForError(error: unknown): AgentEnding {
  if (error instanceof AgentStop) return { kind: error.kind, detail: error.message };
  const ending = endingForModelError(error);
  if (ending) return ending;
  throw error;
}

class AgentLoop {
  readonly #signal: AbortSignal;
  readonly #history: MessageHistory;
  readonly #caller: ModelCaller;
  readonly #ctx: RunContext;
  readonly #middleware: MiddlewareChain;
  #system: string;
  /** How the model's earlier reply ended. */
  #lastStop?: ModelReply['stop'];

  constructor(private readonly setup: AgentSetup) {
    const { recorder, watch } = setup;
    this.#signal = AbortSignal.any([setup.signal, setup.limitTracker.signal]);
    setMaxListeners(0, this.#signal);
    this.#system = setup.system;
    this.#history = new MessageHistory(setup.conversation);
    this.#caller = new ModelCaller(setup, this.#signal);
    this.#ctx = this.#createContext();
    this.#middleware = new MiddlewareChain(setup.middleware, this.#ctx, recorder);
    recorder.onIntervention = (description) => watch?.({ agent: [], type: 'intervention', description });
  }

  async run(): Promise<void> {
    const { recorder, tools, instruction, isDone } = this.setup;
    this.#system = [this.#system, ...(await this.#middleware.beforeAgent())].join('\n\n');
    this.#history.setSystemAndTools({ system: this.#system, tools: this.#toolDefinitions() });
    recorder.tools(tools);
    recorder.message('system', this.#system);
    this.#addUserMessage(instruction);
    while (!isDone?.()) {
      const { reply, answer } = await this.#nextReply();
      const earlierStop = this.#lastStop;
      this.#lastStop = answer?.stop ?? earlierStop;
      for (const batch of concurrentBatches(reply.toolCalls, tools)) await this.#runTogether(batch);
      if (reply.toolCalls.length > 0) continue;
      if (answer?.stop === 'length') this.#addUserMessage(renderPrompt('agent/cut-off'));
      else if (answer?.stop === 'unfinished') this.#askToGoOn(answer, earlierStop);
      else if (await this.#middleware.mayFinish(reply)) return;
    }
  }

  /** The same request has been sent several times by now. A model that thinks its turn is over needs a new one. */
  #askToGoOn({ stopDetail = '' }: ModelReply, earlierStop: ModelReply['stop'] | undefined): void {
    // A trial in which the model never said anything shows nothing of the harness.
    if (!earlierStop) throw new ModelError('unavailable', stopDetail);
    if (earlierStop === 'unfinished') throw new AgentStop('no_reply', stopDetail);
    this.#addUserMessage(renderPrompt('agent/no-reply'));
  }

  async #nextReply(): Promise<{ reply: AssistantMessage; answer?: ModelReply }> {
    this.#addMiddlewareMessages();
    await this.#middleware.beforeModel((messages) => this.#history.replace(messages));
    this.#addMiddlewareMessages();
    let { reply, answer } = await this.#requestReply();
    try {
      reply = await this.#middleware.afterModel(reply);
    } finally {
      this.#recordReply(reply);
    }
    this.#history.add(reply, answer?.contextTokens);
    return { reply, answer };
  }

  /** `answer` is the model's own last one, which middleware may have changed or done without. */
  async #requestReply(): Promise<{ reply: AssistantMessage; answer?: ModelReply }> {
    const { limitTracker, watch } = this.setup;
    const onText = watch && ((text: string) => watch({ agent: [], type: 'text', text }));
    const request = { messages: this.#history.messages, tools: this.#toolDefinitions() };
    const stepsBefore = limitTracker.steps;
    let answer: ModelReply | undefined;
    const reply = await this.#middleware
      .wrapModelCall(request, async (passed, choice = {}) => {
        answer = await this.#caller.reply({ system: this.#system, ...passed }, choice, onText);
        return answer.message;
      })
      .finally(() => this.#caller.throwIfUnanswered());
    if (limitTracker.steps === stepsBefore) {
      // A middleware that answers for the model could otherwise spin without end, and starve every timer.
      limitTracker.takeStep();
      await this.#ctx.sleep(0);
    }
    return { reply, answer };
  }

  #toolDefinitions() {
    return this.setup.tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  }

  /** Results are taken in call order. One call's failure stops the others, and is thrown once they have ended. */
  async #runTogether(calls: readonly ModelToolCall[]): Promise<void> {
    const limit = pLimit(MAX_CALLS_AT_ONCE);
    const running = calls.map((call) =>
      limit(() => this.#runTool(call)).catch((error) => this.setup.limitTracker.close(error)),
    );
    for (const each of running) {
      const finished = await each;
      if (finished) this.#recordResult(finished);
    }
    this.#signal.throwIfAborted();
  }

  async #runTool({ malformedArguments, ...call }: ModelToolCall) {
    const { tools, limitTracker, watch } = this.setup;
    this.#signal.throwIfAborted();
    watch?.({ agent: [], type: 'tool_started', call });
    const startedAt = performance.now();
    const scope = { callId: call.id, limitTracker, signal: this.#signal };
    const result: ToolResult =
      malformedArguments === undefined
        ? await this.#middleware.wrapToolCall(call, (passed) =>
            this.#caller.spans.tool(tools, passed, () => runToolCall(tools, passed, this.#ctx, scope)),
          )
        : { content: renderPrompt('agent/malformed-call'), isError: true };
    return { call, result, durationMs: Math.round(performance.now() - startedAt) };
  }

  #recordResult({ call, result, durationMs }: { call: ModelToolCall; result: ToolResult; durationMs: number }): void {
    const { recorder, watch } = this.setup;
    const { images, isError = false } = result;
    const content = clip(result.content, MAX_RESULT_CHARS);
    recorder.toolResult(call.id, content, {
      is_error: isError,
      duration_ms: durationMs,
      images: images?.map(({ mediaType, data }) => `${mediaType}, ${Buffer.byteLength(data, 'base64')} bytes`),
    });
    recorder.log(`${call.name} ${isError ? 'failed' : 'ran'} in ${durationMs} ms`);
    this.#history.add({ role: 'tool', toolCallId: call.id, content, ...(images && { images }) });
    watch?.({ agent: [], type: 'tool_finished', call, content, isError, durationMs });
  }

  #recordReply({ content, reasoning, toolCalls }: AssistantMessage): void {
    const calls = toolCalls.map((call) => ({
      tool_call_id: call.id,
      function_name: call.name,
      arguments: call.arguments,
      extra: call.malformedArguments === undefined ? undefined : { malformed_arguments: call.malformedArguments },
    }));
    this.setup.recorder.reply(
      { message: content, reasoning_content: reasoning, tool_calls: calls.length > 0 ? calls : undefined },
      this.#caller.lastModel.name,
    );
    this.setup.watch?.({ agent: [], type: 'reply', content, toolCalls });
  }

  #addMiddlewareMessages(): void {
    for (const { from, text } of this.#middleware.takeMessages()) {
      this.#addUserMessage(clip(text, MAX_RESULT_CHARS), from);
      this.setup.watch?.({ agent: [], type: 'interjection', from, text });
    }
  }

  #addUserMessage(content: string, middleware?: string): void {
    this.setup.recorder.message('user', content, middleware);
    this.#history.add({ role: 'user', content });
  }

  #createContext(): RunContext {
    const { limitTracker, recorder, machine, instruction, model } = this.setup;
    const history = this.#history;
    return {
      ...machineAccess(machine, this.#signal),
      instruction,
      get step() {
        return limitTracker.steps;
      },
      get remaining() {
        return limitTracker.remaining;
      },
      get model() {
        const { contextTokens = null, reasoningEffort: effort = null, fallbacks = [] } = model;
        return { contextTokens, historyTokens: history.tokens, effort, fallbacks: fallbacks.length };
      },
      get messages() {
        return history.messages;
      },
      askModel: async (prompt, { system = renderPrompt('agent/ask') } = {}) => {
        const { message } = await this.#caller.askOutsideConversation({
          system,
          messages: [{ role: 'user', content: prompt }],
          tools: [],
        });
        recorder.intervention(
          `the harness asked the model: ${clip(prompt, 400)}\nIt said: ${clip(message.content, 400)}`,
        );
        return message.content;
      },
      sleep: (milliseconds) =>
        sleep(Math.min(Math.max(milliseconds, 0), MAX_TIMER_MS), undefined, { signal: this.#signal }),
      log: (text) => recorder.log(text),
    };
  }
}
