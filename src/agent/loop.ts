import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AssistantMessage, type Message, type Model, ModelError, type ToolCall } from '../model/model.js';
import { renderPrompt } from '../support/assets.js';
import type { Emit, Role } from '../support/events.js';
import { clip } from '../support/text.js';
import { totalTokens } from '../support/usage.js';
import type { Recorder } from '../trace/recorder.js';
import { Allowance, type Limits, LONGEST_TIMER_MS } from './allowance.js';
import type { ModelRequest, RunContext, ToolResult } from './api.js';
import { type Ending, Halt } from './ending.js';
import { type Machine, machineAccess } from './machine.js';
import { MiddlewareChain, type NamedMiddleware } from './middleware.js';
import { type AgentTool, dispatch } from './tools.js';

/** A last guard on what one call can cost. Cutting output well is a job for the harness. */
const LONGEST_RESULT_CHARS = 200_000;

export interface AgentSetup {
  role: Role;
  model: Model;
  system: string;
  instruction: string;
  tools: readonly AgentTool[];
  middleware: readonly NamedMiddleware[];
  limits: Limits;
  machine?: Machine;
  /** For an agent that ends its work through a tool. Any agent ends it with a reply that calls none. */
  isDone?(): boolean;
  recorder: Recorder;
  emit: Emit;
  signal: AbortSignal;
}

/** The one agent loop: the code agent, the debugger and the evolver all run on it. */
export async function runAgent(setup: AgentSetup): Promise<Ending> {
  const allowance = new Allowance(setup.limits);
  let ending: Ending = { kind: 'finished' };
  try {
    await new Conversation(setup, allowance).run();
  } catch (error) {
    setup.signal.throwIfAborted();
    ending = endingOf(allowance.signal.reason ?? error);
  } finally {
    allowance.close();
  }
  setup.recorder.end(ending.kind, ending.detail);
  return ending;
}

function endingOf(error: unknown): Ending {
  if (error instanceof Halt) return { kind: error.kind, detail: error.message };
  if (error instanceof ModelError && error.kind === 'context_length')
    return { kind: error.kind, detail: error.message };
  throw error;
}

class Conversation {
  readonly #signal: AbortSignal;
  readonly #ctx: RunContext;
  readonly #middleware: MiddlewareChain;
  #system: string;
  #messages: Message[] = [];
  #wasCutOff = false;

  constructor(
    private readonly setup: AgentSetup,
    private readonly allowance: Allowance,
  ) {
    this.#signal = AbortSignal.any([setup.signal, allowance.signal]);
    setMaxListeners(0, this.#signal);
    this.#system = setup.system;
    this.#ctx = this.#createContext();
    this.#middleware = new MiddlewareChain(setup.middleware, this.#ctx, setup.recorder);
  }

  async run(): Promise<void> {
    const { recorder, tools, instruction, isDone } = this.setup;
    this.#system = [this.#system, ...(await this.#middleware.beforeAgent())].join('\n\n');
    recorder.tools(tools);
    recorder.message('system', this.#system);
    this.#tell(instruction);
    while (!isDone?.()) {
      const reply = await this.#nextReply();
      for (const call of reply.toolCalls) await this.#runTool(call);
      if (reply.toolCalls.length > 0) continue;
      if (this.#wasCutOff) this.#tell(renderPrompt('agent/cut-off'));
      else if (await this.#middleware.mayFinish(reply)) return;
    }
  }

  async #nextReply(): Promise<AssistantMessage> {
    this.#deliverInterjections();
    await this.#middleware.beforeModel((messages) => {
      this.#messages = [...messages];
    });
    this.#deliverInterjections();
    let reply = await this.#requestReply();
    try {
      reply = await this.#middleware.afterModel(reply);
    } finally {
      this.#record(reply);
    }
    this.#messages.push(reply);
    return reply;
  }

  async #requestReply(): Promise<AssistantMessage> {
    const tools = this.setup.tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    const stepsBefore = this.allowance.steps;
    this.#wasCutOff = false;
    const reply = await this.#middleware.wrapModelCall({ messages: this.#messages, tools }, async (request) => {
      const { message, stop } = await this.#callModel(this.#system, request);
      this.#wasCutOff = stop === 'length';
      return message;
    });
    if (this.allowance.steps === stepsBefore) {
      // A middleware that answers for the model could otherwise spin without end, and starve every timer.
      this.allowance.takeStep();
      await this.#ctx.sleep(0);
    }
    return reply;
  }

  #callModel(system: string, { messages, tools }: ModelRequest) {
    const { model, role, recorder, emit } = this.setup;
    this.#signal.throwIfAborted();
    return this.allowance.modelCall(() =>
      model.complete(
        { system, messages, tools },
        {
          signal: this.#signal,
          onUsage: (usage) => {
            this.allowance.tokens += totalTokens(usage);
            recorder.spend(usage);
            emit({ type: 'usage', role, usage });
          },
          onRetry: ({ reason, waitMs }) => {
            recorder.log(`model call failed, trying again in ${waitMs} ms: ${reason}`);
            emit({ type: 'model_retried', role, reason, wait_ms: waitMs });
          },
          onWarning: (message) => emit({ type: 'warning', message }),
        },
      ),
    );
  }

  async #runTool({ id, name, arguments: args, malformedArguments }: ToolCall): Promise<void> {
    this.#signal.throwIfAborted();
    const startedAt = performance.now();
    const result: ToolResult =
      malformedArguments === undefined
        ? await this.#middleware.wrapToolCall({ id, name, arguments: args }, (call) =>
            dispatch(this.setup.tools, call, this.#ctx),
          )
        : { content: renderPrompt('agent/malformed-call'), isError: true };
    const content = clip(result.content, LONGEST_RESULT_CHARS);
    const duration = Math.round(performance.now() - startedAt);
    this.setup.recorder.toolResult(id, content, { is_error: result.isError ?? false, duration_ms: duration });
    this.setup.recorder.log(`${name} ${result.isError ? 'failed' : 'ran'} in ${duration} ms`);
    this.#messages.push({ role: 'tool', toolCallId: id, content });
  }

  #record({ content, reasoning, toolCalls }: AssistantMessage): void {
    const calls = toolCalls.map((call) => ({
      tool_call_id: call.id,
      function_name: call.name,
      arguments: call.arguments,
      extra: call.malformedArguments === undefined ? undefined : { malformed_arguments: call.malformedArguments },
    }));
    this.setup.recorder.reply({
      message: content,
      reasoning_content: reasoning,
      tool_calls: calls.length > 0 ? calls : undefined,
    });
  }

  #deliverInterjections(): void {
    for (const { from, text } of this.#middleware.takeInterjections())
      this.#tell(clip(text, LONGEST_RESULT_CHARS), from);
  }

  #tell(content: string, middleware?: string): void {
    this.#messages.push({ role: 'user', content });
    this.setup.recorder.message('user', content, middleware);
  }

  #createContext(): RunContext {
    const { allowance, setup } = this;
    const history = () => this.#messages;
    return {
      ...machineAccess(setup.machine, this.#signal),
      instruction: setup.instruction,
      get step() {
        return allowance.steps;
      },
      get remaining() {
        return allowance.remaining;
      },
      get model() {
        const { contextTokens = null, reasoningEffort = null, fallbacks = [] } = setup.model;
        return { contextTokens, historyTokens: 0, effort: reasoningEffort, fallbacks: fallbacks.length };
      },
      get messages() {
        return history();
      },
      askModel: async (prompt, { system = renderPrompt('agent/ask') } = {}) => {
        const { message } = await this.#callModel(system, { messages: [{ role: 'user', content: prompt }], tools: [] });
        setup.recorder.intervention(
          `the harness asked the model: ${clip(prompt, 400)}\nIt said: ${clip(message.content, 400)}`,
        );
        return message.content;
      },
      sleep: (milliseconds) =>
        sleep(Math.min(Math.max(milliseconds, 0), LONGEST_TIMER_MS), undefined, { signal: this.#signal }),
      log: (text) => setup.recorder.log(text),
    };
  }
}
