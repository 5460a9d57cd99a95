import type { Binding, HarnessCode } from '../../harness/harness.js';
import type { AssistantMessage } from '../../model/model.js';
import { Schema } from '../../support/schema.js';
import { didYouMean } from '../../support/text.js';
import type { Hooks, Message, ModelRequest, RunContext, ToolCall, ToolResult } from '../api.js';
import { Halt, Recoverable } from '../ending.js';
import type { NamedMiddleware } from '../middleware.js';
import type { AgentTool } from '../tools.js';
import type { Bundle } from './bundle.js';
import type { WireMessage } from './channel.js';
import { Isolate } from './isolate.js';
import { MessageTable, toolCallSchema, wireMessageSchema } from './messages.js';
import { ContextServices } from './services.js';

type Wire = WireMessage<Message>;

const text = { type: 'string' } as const;
const names = { type: 'array', items: text } as const;
const wireMessages = { type: 'array', minItems: 1, items: wireMessageSchema } as const;
const effect = <Extra>(extra: object = {}) =>
  new Schema<{ message?: string } & Extra>({
    type: 'object',
    additionalProperties: false,
    properties: { message: text, ...extra },
  });

const FORMATS = {
  attached: new Schema<{ entry: number; kind: string; functions: string[]; exports: string[] }>({
    type: 'object',
    required: ['entry', 'kind', 'functions', 'exports'],
    properties: { entry: { type: 'integer' }, kind: text, functions: names, exports: names },
  }),
  result: new Schema<ToolResult>({
    type: 'object',
    required: ['content'],
    properties: { content: text, isError: { type: 'boolean' } },
  }),
  call: new Schema<ToolCall>(toolCallSchema),
  reply: new Schema<Wire>(wireMessageSchema),
  request: new Schema<{ messages: Wire[]; tools: ModelRequest['tools'] }>({
    type: 'object',
    required: ['messages', 'tools'],
    properties: {
      messages: wireMessages,
      tools: {
        type: 'array',
        items: {
          type: 'object',
          required: ['name', 'description', 'inputSchema'],
          properties: { name: text, description: text, inputSchema: { type: 'object' } },
        },
      },
    },
  }),
  beforeAgent: effect<{ rules?: string }>({ rules: text }),
  beforeModel: effect<{ messages?: Wire[] }>({ messages: wireMessages }),
  afterModel: effect<{ reply?: Wire }>({ reply: wireMessageSchema }),
  beforeFinish: effect(),
};

/** A harness's tools and middleware, running in a fresh isolate behind the interfaces that the loop uses. */
export class WorkspaceCode {
  readonly tools: AgentTool[] = [];
  readonly middleware: NamedMiddleware[] = [];

  private constructor(
    private readonly isolate: Isolate,
    private readonly services: ContextServices,
    private readonly messages: MessageTable,
  ) {}

  /** Throws a `Halt` when a module fails to load or does not export what is registered. */
  static async start(harness: HarnessCode, bundle: Bundle): Promise<WorkspaceCode> {
    const messages = new MessageTable();
    const services = new ContextServices(messages);
    const code = new WorkspaceCode(await Isolate.start(bundle, services), services, messages);
    for (const tool of harness.tools) {
      const { entry } = await code.#attach(tool, 'function', 'a function (args, ctx)');
      const { name, description, inputSchema } = tool;
      const run: AgentTool['run'] = async (args, ctx) =>
        toolResult(await code.#invoke(`${tool.file} (${name})`, 'tool', [entry, args], ctx, FORMATS.result));
      code.tools.push({ name, description, inputSchema, run });
    }
    for (const middleware of harness.middleware) {
      const { entry, functions } = await code.#attach(middleware, 'object', 'a plain object whose methods are hooks');
      code.middleware.push({
        name: middleware.name,
        ...ownHooks(middleware.file, functions, code.#hooks(middleware.file, entry)),
      });
    }
    return code;
  }

  close(): Promise<void> {
    return this.isolate.close();
  }

  async #attach({ file, exports, params }: Binding, kind: string, description: string) {
    const found = await this.#invoke(file, 'attach', [file, exports, params], undefined, FORMATS.attached);
    if (found.kind === kind) return found;
    const has =
      found.kind === 'undefined' ? `it exports ${found.exports.join(', ') || 'nothing'}` : `that is a ${found.kind}`;
    throw crash(`${file} must export ${exports.join(' or ')} as ${description}, but ${has}`);
  }

  #hooks(file: string, entry: number): Required<Hooks<RunContext>> {
    const { messages, services } = this;
    const invoke = <T>(hook: string, ctx: RunContext, format: Schema<T>, ...args: unknown[]) =>
      this.#invoke(`${file} (${hook})`, hook, [entry, ...args], ctx, format);
    const unpackAll = (wires: Wire[]) => wires.map((wire) => messages.unpack(wire));
    const unpackReply = (wire: Wire): AssistantMessage => {
      const message = messages.unpack(wire);
      if (message.role === 'assistant') return message;
      throw crash(`${file} gave a reply whose role is not "assistant"`);
    };
    return {
      beforeAgent: (ctx) => invoke('beforeAgent', ctx, FORMATS.beforeAgent),
      async beforeModel(ctx) {
        const { message, messages: wires } = await invoke('beforeModel', ctx, FORMATS.beforeModel);
        return { message, messages: wires && unpackAll(wires) };
      },
      async wrapModelCall(request, next, ctx) {
        const packed = { messages: request.messages.map((each) => messages.pack(each)), tools: request.tools };
        const callModel = async (input: unknown) => {
          const passed = checkedInput(FORMATS.request, input);
          return messages.pack(await next({ messages: unpackAll(passed.messages), tools: passed.tools }));
        };
        return unpackReply(
          await services.withNext(callModel, (id) => invoke('wrapModelCall', ctx, FORMATS.reply, packed, id)),
        );
      },
      async afterModel(original, ctx) {
        const { message, reply } = await invoke('afterModel', ctx, FORMATS.afterModel, messages.pack(original));
        return { message, reply: reply === undefined ? undefined : unpackReply(reply) };
      },
      async wrapToolCall(call, next, ctx) {
        const runTool = async (input: unknown) => toolResult(await next(checkedInput(FORMATS.call, input)));
        return toolResult(
          await services.withNext(runTool, (id) => invoke('wrapToolCall', ctx, FORMATS.result, call, id)),
        );
      },
      beforeFinish: (reply, ctx) => invoke('beforeFinish', ctx, FORMATS.beforeFinish, messages.pack(reply)),
    };
  }

  async #invoke<T>(
    label: string,
    method: string,
    args: unknown[],
    ctx: RunContext | undefined,
    format: Schema<T>,
  ): Promise<T> {
    this.services.ctx = ctx;
    const value = await this.isolate.invoke(label, method, args);
    if (format.accepts(value)) return value;
    throw crash(
      `${label} returned ${value === undefined ? 'nothing' : `the wrong shape: ${format.problems(value).join('; ')}`}`,
    );
  }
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
  throw new Recoverable(`next() was given the wrong shape: ${format.problems(input).join('; ')}`);
}

function toolResult({ content, isError = false }: ToolResult): ToolResult {
  return { content, isError };
}

function crash(detail: string): Halt {
  return new Halt('harness_crash', detail);
}
