import { Schema } from '../../support/schema.js';
import { clip } from '../../support/text.js';
import type { ExecOptions, RunContext } from '../api.js';
import { Recoverable } from '../ending.js';
import type { Services } from './isolate.js';
import type { MessageTable } from './messages.js';

const MOST_LOG_LINES = 2000;
const LONGEST_LOG_LINE = 2000;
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
    throw new Recoverable(`ctx.${method}: ${format.problems(args).join('; ')}`);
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

/** The whole of what workspace code can reach: the trial's context, and the `next` of a hook in progress. */
export class ContextServices implements Services {
  readonly #continuations = new Map<unknown, (input: unknown) => Promise<unknown>>();
  #lastContinuation = 0;
  #logLines = 0;
  /** Unset while modules load. */
  ctx?: RunContext;

  constructor(private readonly messages: MessageTable) {}

  ask(method: string, [line]: unknown[]): unknown {
    const { ctx } = this;
    if (method === 'messages') return ctx?.messages.map((message) => this.messages.pack(message));
    if (method === 'instruction' || method === 'workdir' || method === 'step' || method === 'remaining')
      return ctx?.[method];
    if (method !== 'log' || ++this.#logLines > MOST_LOG_LINES) return undefined;
    return ctx?.log(
      `harness: ${this.#logLines < MOST_LOG_LINES ? clip(String(line), LONGEST_LOG_LINE) : 'further lines are dropped'}`,
    );
  }

  async call(method: string, [args]: unknown[]): Promise<unknown> {
    const { next, input } = Object(args);
    const continuation = method === 'next' ? this.#continuations.get(next) : undefined;
    if (continuation) return continuation(input);
    const run = CALLS.get(method);
    if (!run || !this.ctx) throw new Recoverable(`${method} cannot be called here`);
    return run(this.ctx, method, args);
  }

  /** Lends the guest a `next` for as long as `invoke` runs. */
  async withNext<Result>(
    continuation: (input: unknown) => Promise<unknown>,
    invoke: (next: number) => Promise<Result>,
  ) {
    const next = ++this.#lastContinuation;
    this.#continuations.set(next, continuation);
    try {
      return await invoke(next);
    } finally {
      this.#continuations.delete(next);
    }
  }
}
