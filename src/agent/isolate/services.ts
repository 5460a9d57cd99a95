import { ModelError } from '../../model/model.js';
import { Schema } from '../../support/formats/schema.js';
import { clip } from '../../support/text/text.js';
import type { ExecOptions, Message, ModelRequest, RunContext } from '../api.js';
import { RecoverableError } from '../loop/ending.js';
import type { HostServices } from './isolate.js';
import type { MessageTable } from './messages.js';

const MAX_LOG_LINES = 2000;
const MAX_LOG_LINE_LENGTH = 2000;
const text = { type: 'string' } as const;

function service<Arguments>(
  required: Record<string, object>,
  options: Record<string, object>,
  run: (ctx: RunContext, args: Arguments) => Promise<unknown>,
) {
  const format = new Schema<Arguments>({
    type: 'object',
    required: Object.keys(required),
    properties: { ...required, options: { type: 'object', additionalProperties: false, properties: options } },
  });
  return (ctx: RunContext, method: string, args: unknown) => {
    if (format.accepts(args)) return run(ctx, args);
    throw new RecoverableError(`ctx.${method}: ${format.problems(args).join('; ')}`);
  };
}

const execOptions = {
  timeoutSec: { type: 'number' },
  cwd: text,
  stdin: text,
  env: { type: 'object', propertyNames: { pattern: '^[A-Za-z_]\\w*$' }, additionalProperties: text },
};

const CALLS = new Map(
  Object.entries({
    exec: service<{ command: string; options?: ExecOptions }>({ command: text }, execOptions, (ctx, args) =>
      ctx.exec(args.command, args.options),
    ),
    readFile: service<{ path: string }>({ path: text }, {}, (ctx, args) => ctx.readFile(args.path)),
    writeFile: service<{ path: string; content: string }>({ path: text, content: text }, {}, (ctx, args) =>
      ctx.writeFile(args.path, args.content),
    ),
    askModel: service<{ prompt: string; options?: { system?: string } }>(
      { prompt: text },
      { system: text },
      (ctx, args) => ctx.askModel(args.prompt, args.options),
    ),
    sleep: service<{ milliseconds: number }>({ milliseconds: { type: 'number' } }, {}, (ctx, args) =>
      ctx.sleep(args.milliseconds),
    ),
  }),
);

const CONTEXT_FIELDS = ['instruction', 'workdir', 'step', 'remaining', 'model'] as const;

/** What a wrapping hook may use while it runs. */
export interface HookCall {
  next(input: unknown): Promise<unknown>;
  /** Fetched only by a hook that looks at it, so that the others cost the same however long the history is. */
  request?: ModelRequest;
}

/** The whole of what workspace code can reach: the contexts that it was handed, and the `next` of each hook in progress. */
export class ContextServices implements HostServices {
  readonly #contexts: RunContext[] = [];
  readonly #handles = new WeakMap<RunContext, number>();
  readonly #hookCalls = new Map<unknown, HookCall>();
  #lastHookCall = 0;
  #logLines = 0;

  constructor(
    private readonly messages: MessageTable,
    private readonly isStock = false,
  ) {}

  /** The number by which the guest names a context. Calls that run side by side may each have their own. */
  handleOf(ctx: RunContext): number {
    const handle = this.#handles.get(ctx) ?? this.#contexts.push(ctx) - 1;
    this.#handles.set(ctx, handle);
    return handle;
  }

  ask(method: string, [subject]: unknown[]): unknown {
    if (method === 'log') return this.#log(String(subject));
    if (method === 'requestTools') return this.#hookCalls.get(subject)?.request?.tools;
    const pack = (messages?: readonly Message[]) => messages?.map((message) => this.messages.pack(message));
    if (method === 'requestMessages') return pack(this.#hookCalls.get(subject)?.request?.messages);
    const ctx = this.#contexts[Number(subject)];
    if (method === 'messages') return pack(ctx?.messages);
    const fact = CONTEXT_FIELDS.find((name) => name === method);
    return fact && ctx?.[fact];
  }

  async call(method: string, [subject, args]: unknown[]): Promise<unknown> {
    const hookCall = method === 'next' ? this.#hookCalls.get(subject) : undefined;
    if (hookCall) return hookCall.next(args);
    const [run, ctx] = [CALLS.get(method), this.#contexts[Number(subject)]];
    if (!run || !ctx) throw new RecoverableError(`${method} cannot be called here`);
    const result = run(ctx, method, args);
    return this.isStock ? result.catch(throwCatchably) : result;
  }

  async withHookCall<Result>(hookCall: HookCall, invoke: (hookCallId: number) => Promise<Result>): Promise<Result> {
    const number = ++this.#lastHookCall;
    this.#hookCalls.set(number, hookCall);
    try {
      return await invoke(number);
    } finally {
      this.#hookCalls.delete(number);
    }
  }

  #log(line: string): void {
    if (++this.#logLines > MAX_LOG_LINES) return;
    const shown = this.#logLines < MAX_LOG_LINES ? clip(line, MAX_LOG_LINE_LENGTH) : 'further lines are dropped';
    this.#contexts[0]?.log(`harness: ${shown}`);
  }
}

/**
 * An outage must not be scored, so workspace code may catch a provider's failure only around the model call,
 * where it can try again. Stock code may also do without a summary.
 */
export function throwCatchably(error: unknown): never {
  throw error instanceof ModelError ? new RecoverableError(error.message, { cause: error }) : error;
}
