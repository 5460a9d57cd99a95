// Runs inside the isolate, ahead of the workspace's modules. Nothing here is trusted by the host.
import type { Context, Message, ModelRequest, Reply, ToolCall } from '../api.js';
import type { Channel, ToGuest, ToHost, WireMessage } from './channel.js';

type Callable = (...args: unknown[]) => unknown;
type Tagged = Message & { ref?: number };
type WireRequest = { messages: WireMessage<Message>[]; tools: ModelRequest['tools'] };

const channel = globalThis as unknown as Channel;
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

function createContext(params: Context['params']): Context {
  return {
    params,
    state: {},
    get instruction() {
      return ask('instruction');
    },
    get workdir() {
      return ask('workdir');
    },
    get step() {
      return ask('step');
    },
    get remaining() {
      return ask('remaining');
    },
    get model() {
      return ask('model');
    },
    get messages() {
      return ask('messages').map(unpack);
    },
    exec: (command, options) => call('exec', { command, options }),
    readFile: (path) => call('readFile', { path }),
    writeFile: (path, content) => call('writeFile', { path, content }),
    askModel: (prompt, options) => call('askModel', { prompt, options }),
    sleep: (milliseconds) => call('sleep', { milliseconds }),
    log,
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

/** How each kind of invocation reaches workspace code. `next` names the host's continuation. */
const ADAPTERS: Record<string, (hook: Callable, ctx: Context, input: never, next: number) => Promise<unknown>> = {
  tool: async (tool, ctx, args: object) => packResult(await tool(args, ctx)),
  beforeAgent: async (hook, ctx) => packEffect(await hook(ctx)),
  beforeModel: async (hook, ctx) => packEffect(await hook(ctx)),
  afterModel: async (hook, ctx, reply: WireMessage<Reply>) => packEffect(await hook(unpack(reply), ctx)),
  beforeFinish: async (hook, ctx, reply: WireMessage<Reply>) => packEffect(await hook(unpack(reply), ctx)),
  async wrapToolCall(hook, ctx, original: ToolCall, next) {
    return packResult(await hook(original, (passed = original) => call('next', { next, input: passed }), ctx));
  },
  async wrapModelCall(hook, ctx, wire: WireRequest, next) {
    const request = { messages: wire.messages.map(unpack), tools: wire.tools };
    const callModel = async ({ messages = request.messages, tools = request.tools } = {}) =>
      unpack(await call('next', { next, input: { messages: packAll(messages), tools } }));
    return pack((await hook(request, callModel, ctx)) as Reply);
  },
};

export function serve(modules: Record<string, Record<string, unknown>>): void {
  const entries: { target: Record<string, Callable> & Callable; ctx: Context }[] = [];

  /** Says what the export is, for the host to judge. */
  function attach(file: string, names: string[], params: Context['params']) {
    const exported = modules[file] ?? {};
    const target = exported[
      names.find((name) => Object.hasOwn(exported, name)) ?? ''
    ] as (typeof entries)[number]['target'];
    const functions = Object.keys(target ?? {}).filter((key) => typeof target[key] === 'function');
    return {
      entry: entries.push({ target, ctx: createContext(params) }) - 1,
      kind: typeof target,
      functions,
      exports: Object.keys(exported),
    };
  }

  async function invoke(method: string, args: unknown[]): Promise<unknown> {
    if (method === 'attach') return attach(...(args as Parameters<typeof attach>));
    const [entry, input, next] = args as [number, never, number];
    const { target, ctx } = entries[entry] as (typeof entries)[number];
    return ADAPTERS[method]?.(method === 'tool' ? target : (target[method] as Callable).bind(target), ctx, input, next);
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
    const error = Object.assign(new Error(message.error.message), { code: message.error.code });
    hostErrors.set(error, id);
    waiting?.reject(error);
  };
}
