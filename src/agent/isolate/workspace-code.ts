import type { Binding, HarnessMiddleware, HarnessTool } from '../../harness/load/bindings.js';
import type { AssistantMessage } from '../../model/model.js';
import { isRecord, Schema } from '../../support/formats/schema.js';
import { didYouMean } from '../../support/text/text.js';
import type { Hooks, RunContext, ToolResult } from '../api.js';
import { AgentStop, RecoverableError } from '../loop/ending.js';
import type { NamedMiddleware } from '../loop/middleware.js';
import type { AgentTool } from '../tools/tools.js';
import type { CompiledCode } from './bundle.js';
import { FORMATS, type PackedMessage } from './formats.js';
import { Isolate } from './isolate.js';
import { MessageTable } from './messages.js';
import { ContextServices, throwCatchably } from './services.js';
import type { TrialThread } from './worker/trial-thread.js';

/** A bundle running in a fresh isolate, behind the interfaces that the loop uses. Its faults are thrown as `AgentStop`s. */
export class WorkspaceCode {
  private constructor(
    private readonly isolate: Isolate,
    private readonly services: ContextServices,
    private readonly messages: MessageTable,
  ) {}

  static start(thread: TrialThread, bundle: CompiledCode): WorkspaceCode {
    const messages = new MessageTable();
    const services = new ContextServices(messages, bundle.isStock);
    return new WorkspaceCode(new Isolate(thread, bundle, services), services, messages);
  }

  async tool(tool: HarnessTool): Promise<AgentTool> {
    const { entry } = await this.#attach(tool, 'function', 'a function (args, ctx)');
    const { name, description, inputSchema, origin, readOnly, access, file } = tool;
    const run: AgentTool['run'] = async (args, ctx) =>
      toolResult(
        await this.#invoke(`${file} (${name})`, 'tool', [entry, this.services.handleOf(ctx), args], FORMATS.result),
      );
    return { name, description, inputSchema, origin, readOnly, access, run };
  }

  async middleware(middleware: HarnessMiddleware): Promise<NamedMiddleware> {
    const { name, origin, file } = middleware;
    const { entry, functions } = await this.#attach(middleware, 'object', 'a plain object whose methods are hooks');
    return { name, origin, ...ownHooks(file, functions, this.#hooks(file, entry)) };
  }

  close(): Promise<void> {
    return this.isolate.close();
  }

  async #attach({ name, file, exports, params }: Binding & { name: string }, kind: string, description: string) {
    const found = await this.#invoke(file, 'attach', [file, exports, params], FORMATS.attached);
    if (found.kind !== kind) {
      const has =
        found.kind === 'undefined' ? `it exports ${found.exports.join(', ') || 'nothing'}` : `that is a ${found.kind}`;
      throw crash(`${file} must export ${exports.join(' or ')} as ${description}, but ${has}`);
    }
    const fault = paramProblems(params, found.defaults).join('; ') || found.refusal;
    if (fault) throw crash(`The params of ${name} are refused: ${fault}`);
    return found;
  }

  #hooks(file: string, entry: number): Required<Hooks<RunContext>> {
    const { messages, services } = this;
    const invoke = <T>(hook: string, ctx: RunContext, format: Schema<T>, ...args: unknown[]) =>
      this.#invoke(`${file} (${hook})`, hook, [entry, services.handleOf(ctx), ...args], format);
    const unpackAll = (wires?: PackedMessage[]) => wires?.map((wire) => messages.unpack(wire));
    const unpackReply = (wire: PackedMessage): AssistantMessage => {
      const message = messages.unpack(wire);
      if (message.role === 'assistant') return message;
      throw crash(`${file} gave a reply whose role is not "assistant"`);
    };
    return {
      beforeAgent: (ctx) => invoke('beforeAgent', ctx, FORMATS.beforeAgent),
      async beforeModel(ctx) {
        const { message, messages: wires } = await invoke('beforeModel', ctx, FORMATS.beforeModel);
        return { message, messages: unpackAll(wires) };
      },
      async wrapModelCall(request, callModel, ctx) {
        const next = async (input: unknown) => {
          const { messages: wires, tools = request.tools, choice } = checkedInput(FORMATS.request, input);
          const passed = { messages: unpackAll(wires) ?? request.messages, tools };
          return messages.pack(await callModel(passed, choice).catch(throwCatchably));
        };
        return unpackReply(
          await services.withHookCall({ next, request }, (hookCall) =>
            invoke('wrapModelCall', ctx, FORMATS.reply, null, hookCall),
          ),
        );
      },
      async afterModel(original, ctx) {
        const { message, reply } = await invoke('afterModel', ctx, FORMATS.afterModel, messages.pack(original));
        return { message, reply: reply === undefined ? undefined : unpackReply(reply) };
      },
      async wrapToolCall(call, runTool, ctx) {
        const next = async (input: unknown) => toolResult(await runTool(checkedInput(FORMATS.call, input)));
        return toolResult(
          await services.withHookCall({ next }, (hookCall) =>
            invoke('wrapToolCall', ctx, FORMATS.result, call, hookCall),
          ),
        );
      },
      beforeFinish: (reply, ctx) => invoke('beforeFinish', ctx, FORMATS.beforeFinish, messages.pack(reply)),
    };
  }

  async #invoke<T>(label: string, method: string, args: unknown[], format: Schema<T>): Promise<T> {
    const value = await this.isolate.invoke(label, method, args);
    if (format.accepts(value)) return value;
    throw crash(
      `${label} returned ${value === undefined ? 'nothing' : `the wrong shape: ${format.problems(value).join('; ')}`}`,
    );
  }
}

/** A module that exports `defaults` takes only those params, each of its default's type. */
function paramProblems(params: Binding['params'], defaults: unknown): string[] {
  if (!isRecord(defaults) || Object.keys(params).length === 0) return [];
  const shapeOf = (value: unknown) => (value === null ? {} : { type: Array.isArray(value) ? 'array' : typeof value });
  const properties = Object.fromEntries(Object.entries(defaults).map(([key, value]) => [key, shapeOf(value)]));
  return new Schema({ type: 'object', additionalProperties: false, properties }).problems(params);
}

/** A misspelt hook would never run, and its change would be judged on nothing. */
function ownHooks(file: string, functions: string[], hooks: Required<Hooks<RunContext>>): Hooks<RunContext> {
  const known = Object.keys(hooks);
  const stray = functions.find((name) => !known.includes(name));
  if (stray || functions.length === 0) {
    const hint =
      (stray && didYouMean(stray, known)) ?? `The hooks are ${known.join(', ')}; keep helpers outside the object`;
    throw crash(`${file} has ${stray ? `${stray}, which is not a hook` : 'no hooks'}. ${hint}`);
  }
  return Object.fromEntries(Object.entries(hooks).filter(([name]) => functions.includes(name)));
}

function checkedInput<T>(format: Schema<T>, input: unknown): T {
  if (format.accepts(input)) return input;
  throw new RecoverableError(`next() was given the wrong shape: ${format.problems(input).join('; ')}`);
}

function toolResult({ content, isError = false, images }: ToolResult): ToolResult {
  return { content, isError, ...(images?.length && { images }) };
}

function crash(detail: string): AgentStop {
  return new AgentStop('harness_crash', detail);
}
