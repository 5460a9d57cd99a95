// Runs inside the isolate, ahead of the workspace's modules. Nothing here is trusted by the host.
import type { CallChoice, Context, Message, ModelRequest, Reply, ToolCall } from '../api.js';
import type { GuestGlobals, ToGuest, ToHost, WireMessage } from './channel.js';

type Callable = (...args: unknown[]) => unknown;
type Tagged = Message & { ref?: number };

const channel = globalThis as unknown as GuestGlobals;
const send = (message: ToHost) => channel.__send(JSON.stringify(message));
const ask = (method: string, ...args: unknown[]) => JSON.parse(channel.__ask(method, JSON.stringify(args)));

function show(value: unknown): string {
  try {
    return typeof value === 'object' && !(value instanceof Error) ? JSON.stringify(value) : String(value);
  } catch {
    return '[an object that JSON cannot hold]';
  }
}

const log = (...parts: unknown[]) => void ask('log', parts.map(show).join(' '));
Object.assign(globalThis, { console: { log, info: log, warn: log, error: log, debug: log } });

const calls = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
const hostErrors = new WeakMap<object, number>();
let lastCall = 0;

function call<Result>(method: string, ...args: unknown[]): Promise<Result> {
  return new Promise((resolve, reject) => {
    const id = ++lastCall;
    calls.set(id, { resolve, reject });
    send({ type: 'call', id, method, args });
  });
}

const known = new Map<number, Tagged>();

/** Hands out a copy, so that workspace code may edit a message in place. */
function unpack(wire: WireMessage<Message>): Message {
  if (typeof wire !== 'number') known.set(wire.ref ?? -1, wire);
  const message = known.get(typeof wire === 'number' ? wire : (wire.ref ?? -1)) as Tagged;
  if (message.role === 'tool' && message.images) return { ...message, images: copy(message.images) };
  if (message.role !== 'assistant') return { ...message };
  return { ...message, toolCalls: copy(message.toolCalls) };
}

/** Shares the strings, which is far cheaper than a trip through JSON. */
function copy<T>(value: T): T {
  if (typeof value !== 'object' || !value) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, copy(each)])) as T;
}

function pack(message: Tagged | undefined): WireMessage<Message> | undefined {
  const original = known.get(message?.ref ?? -1);
  return original && isSame(original, message) ? original.ref : message;
}

/** Anything but a list is passed on as it is, for the host to explain. */
const packAll = (messages: unknown) => (Array.isArray(messages) ? messages.map(pack) : messages);

function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  const keys = Object.keys(a) as (keyof object)[];
  return keys.length === Object.keys(b).length && keys.every((key) => isSame(a[key], b[key]));
}

function createContext(handle: number, { params, state }: Pick<Context, 'params' | 'state'>): Context {
  return {
    params,
    state,
    get instruction() {
      return ask('instruction', handle);
    },
    get workdir() {
      return ask('workdir', handle);
    },
    get step() {
      return ask('step', handle);
    },
    get remaining() {
      return ask('remaining', handle);
    },
    get model() {
      return ask('model', handle);
    },
    get messages() {
      return ask('messages', handle).map(unpack);
    },
    exec: (command, options) => call('exec', handle, { command, options }),
    readFile: (path) => call('readFile', handle, { path }),
    writeFile: (path, content) => call('writeFile', handle, { path, content }),
    askModel: (prompt, options) => call('askModel', handle, { prompt, options }),
    sleep: (milliseconds) => call('sleep', handle, { milliseconds }),
    log,
  };
}

/** A request whose parts are fetched into `opened` when they are first read. */
function lazyRequest(hookCall: number, opened: Partial<ModelRequest>): ModelRequest {
  return {
    get messages() {
      opened.messages ??= ask('requestMessages', hookCall).map(unpack) as Message[];
      return opened.messages;
    },
    set messages(messages) {
      opened.messages = messages;
    },
    get tools() {
      opened.tools ??= ask('requestTools', hookCall) as ModelRequest['tools'];
      return opened.tools;
    },
    set tools(tools) {
      opened.tools = tools;
    },
  };
}

/** A hook may give its message as a bare string, and null for what it leaves alone. */
function packEffect(effect: unknown): unknown {
  if (typeof effect === 'string') return { message: effect };
  if (!effect || typeof effect !== 'object') return effect || {};
  const given = Object.fromEntries(Object.entries(effect).filter(([, value]) => value !== null));
  return { ...given, messages: packAll(given.messages), reply: pack(given.reply) };
}

const packResult = (result: unknown) => (typeof result === 'string' ? { content: result } : result);

/** How each kind of invocation reaches workspace code. `hookCall` names the host's `next`. */
const ADAPTERS: Record<string, (hook: Callable, ctx: Context, input: never, hookCall: number) => Promise<unknown>> = {
  tool: async (tool, ctx, args: object) => packResult(await tool(args, ctx)),
  beforeAgent: async (hook, ctx) => packEffect(await hook(ctx)),
  beforeModel: async (hook, ctx) => packEffect(await hook(ctx)),
  afterModel: async (hook, ctx, reply: WireMessage<Reply>) => packEffect(await hook(unpack(reply), ctx)),
  beforeFinish: async (hook, ctx, reply: WireMessage<Reply>) => packEffect(await hook(unpack(reply), ctx)),
  async wrapToolCall(hook, ctx, original: ToolCall, hookCall) {
    return packResult(await hook(original, (passed = original) => call('next', hookCall, passed), ctx));
  },
  async wrapModelCall(hook, ctx, _input, hookCall) {
    const opened: Partial<ModelRequest> = {};
    const request = lazyRequest(hookCall, opened);
    const callModel = async (passed: Partial<ModelRequest> = request, choice?: CallChoice) => {
      const { messages = opened.messages, tools = opened.tools } = passed === request ? opened : passed;
      return unpack(await call('next', hookCall, { messages: packAll(messages), tools, choice }));
    };
    return pack((await hook(request, callModel, ctx)) as Reply);
  },
};

interface AttachedExport {
  target: Record<string, Callable> & Callable;
  handle: number;
  ctx: Context;
}

export function serve(modules: Record<string, Record<string, unknown>>): void {
  const entries: AttachedExport[] = [];

  /** Says what the export is, for the host to judge. */
  function attach(file: string, names: string[], given: Context['params']) {
    const exported = modules[file] ?? {};
    const target = exported[names.find((name) => Object.hasOwn(exported, name)) ?? ''] as AttachedExport['target'];
    const defaults = exported.defaults as object | undefined;
    const params = { ...copy(defaults), ...given };
    let refusal: string | undefined;
    try {
      (exported.checkParams as Callable | undefined)?.(params);
    } catch (error) {
      refusal = error instanceof Error ? error.message : show(error);
    }
    return {
      entry: entries.push({ target, handle: -1, ctx: createContext(-1, { params, state: {} }) }) - 1,
      kind: typeof target,
      functions: Object.keys(target ?? {}).filter((key) => typeof target[key] === 'function'),
      exports: Object.keys(exported),
      defaults,
      refusal,
    };
  }

  async function invoke(method: string, args: unknown[]): Promise<unknown> {
    if (method === 'attach') return attach(...(args as Parameters<typeof attach>));
    const [index, handle, input, hookCall] = args as [number, number, never, number];
    const entry = entries[index] as AttachedExport;
    if (entry.handle !== handle) Object.assign(entry, { handle, ctx: createContext(handle, entry.ctx) });
    const { target, ctx } = entry;
    return ADAPTERS[method]?.(
      method === 'tool' ? target : (target[method] as Callable).bind(target),
      ctx,
      input,
      hookCall,
    );
  }

  channel.__receive = (json) => {
    const message: ToGuest = JSON.parse(json);
    const { id } = message;
    if (message.type === 'invoke') {
      invoke(message.method, message.args)
        .then((value) => send({ type: 'return', id, value }))
        .catch((error) =>
          send({ type: 'throw', id, message: show(error), stack: String(error?.stack), call: hostErrors.get(error) }),
        );
      return;
    }
    const waiting = calls.get(id);
    calls.delete(id);
    if (!message.error) return waiting?.resolve(message.value as never);
    const { message: text, ...details } = message.error;
    const error = Object.assign(new Error(text), details);
    hostErrors.set(error, id);
    waiting?.reject(error);
  };
}
