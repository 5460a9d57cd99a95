import { isDeepStrictEqual } from 'node:util';
import type { CodeOrigin } from '../../harness/load/bindings.js';
import { ranInsteadNote } from '../../trace/notes.js';
import type { Recorder } from '../../trace/recorder.js';
import type { MiddlewareConduct } from '../../trace/trace.js';
import type {
  CallChoice,
  CallModel,
  Hooks,
  Message,
  ModelRequest,
  Reply,
  RunContext,
  ToolCall,
  ToolResult,
} from '../api.js';

export interface NamedMiddleware extends Hooks<RunContext> {
  name: string;
  origin: CodeOrigin;
}

/** A message from a middleware to the model. */
export interface MiddlewareMessage {
  from: string;
  text: string;
}

/** Runs hooks in the order they are registered, the first wrapper outermost, and puts what each did in the trace. */
export class MiddlewareChain {
  #waiting: MiddlewareMessage[] = [];
  readonly #contexts = new Map<NamedMiddleware, RunContext>();
  readonly #efforts = new Map<NamedMiddleware, CallChoice['effort']>();

  constructor(
    private readonly chain: readonly NamedMiddleware[],
    private readonly ctx: RunContext,
    private readonly recorder: Recorder,
  ) {
    for (const { name } of chain) recorder.conduct(name, 'idle');
  }

  /** Messages wait here, because nothing may come between a tool call and its result. */
  takeMessages(): MiddlewareMessage[] {
    return this.#waiting.splice(0);
  }

  /** Returns the rules to add to the system prompt. */
  async beforeAgent(): Promise<string[]> {
    const rules: string[] = [];
    for (const each of this.chain) {
      const effect = await each.beforeAgent?.(this.#contextOf(each));
      this.#queue(each, effect?.message);
      if (!effect?.rules) continue;
      rules.push(effect.rules);
      this.#note(each, 'added to the system rules');
    }
    return rules;
  }

  async beforeModel(replaceHistory: (messages: readonly Message[]) => void): Promise<void> {
    for (const each of this.chain) {
      const effect = await each.beforeModel?.(this.#contextOf(each));
      this.#queue(each, effect?.message);
      if (!effect?.messages || isDeepStrictEqual(effect.messages, this.ctx.messages)) continue;
      this.#note(each, `rewrote the history (${this.ctx.messages.length} messages to ${effect.messages.length})`);
      replaceHistory(effect.messages);
    }
  }

  wrapModelCall(request: ModelRequest, call: CallModel): Promise<Reply> {
    const notes = {
      input: () => 'changed the request to the model',
      skipped: 'answered in place of the model',
      output: () => "changed the model's reply",
    };
    return this.#wrap((each) => each.wrapModelCall, notes, call)(request);
  }

  async afterModel(original: Reply): Promise<Reply> {
    let reply = original;
    for (const each of this.chain) {
      const effect = await each.afterModel?.(reply, this.#contextOf(each));
      this.#queue(each, effect?.message);
      if (!effect?.reply || isDeepStrictEqual(effect.reply, reply)) continue;
      this.#note(each, "changed the model's reply");
      reply = effect.reply;
    }
    return reply;
  }

  wrapToolCall(call: ToolCall, run: (call: ToolCall) => Promise<ToolResult>): Promise<ToolResult> {
    const notes = {
      input: (changed: ToolCall) => ranInsteadNote(changed.name, changed.arguments),
      skipped: `answered in place of ${call.name}`,
      output: (from: ToolResult, to: ToolResult) =>
        `changed the result of ${call.name} (${from.content.length} characters to ${to.content.length})`,
    };
    return this.#wrap((each) => each.wrapToolCall, notes, run)(call);
  }

  /** The first middleware to object sends the agent back to work; the rest are asked next time. */
  async mayFinish(reply: Reply): Promise<boolean> {
    for (const each of this.chain) {
      if (this.#waiting.length > 0) break;
      this.#queue(each, (await each.beforeFinish?.(reply, this.#contextOf(each)))?.message);
    }
    return this.#waiting.length === 0;
  }

  #wrap<In, Out>(
    hookOf: (each: NamedMiddleware) => undefined | ((input: In, next: Next<In, Out>, ctx: RunContext) => Promise<Out>),
    notes: { input(changed: In): string; skipped: string; output(from: Out, to: Out): string },
    innermost: Next<In, Out>,
  ): Next<In, Out> {
    return this.chain.reduceRight<Next<In, Out>>((inner, each) => {
      const hook = hookOf(each)?.bind(each);
      if (!hook) return inner;
      return async (input, outerChoice) => {
        let received: Out | undefined;
        let calls = 0;
        const next: Next<In, Out> = async (passed, choice = {}) => {
          if (++calls > 1) this.recorder.conduct(each.name, 'acted');
          if (!isDeepStrictEqual(passed, input)) this.#note(each, notes.input(passed));
          this.#noteChoice(each, choice);
          received = await inner(passed, { ...outerChoice, ...choice });
          return received;
        };
        const output = await hook(input, next, this.#contextOf(each));
        if (received === undefined) this.#note(each, notes.skipped);
        else if (!isDeepStrictEqual(output, received)) this.#note(each, notes.output(received, output));
        return output;
      };
    }, innermost);
  }

  /** Records what a middleware does through its context. The isolate keeps each that it is handed, so there is one. */
  #contextOf(each: NamedMiddleware): RunContext {
    const known = this.#contexts.get(each);
    if (known) return known;
    const { ctx, recorder } = this;
    const recording =
      <Args extends unknown[], Result>(conduct: MiddlewareConduct, run: (...args: Args) => Result) =>
      (...args: Args) => {
        recorder.conduct(each.name, conduct);
        return run(...args);
      };
    const watched: Partial<RunContext> = {
      // By themselves, the commands of stock middleware change nothing that the agent meets.
      exec: recording(each.origin === 'ahe' ? 'idle' : 'ran_commands', ctx.exec),
      writeFile: recording('acted', ctx.writeFile),
      askModel: recording('acted', ctx.askModel),
      sleep: recording('acted', ctx.sleep),
    };
    // Inheriting keeps the context's getters live.
    const own: RunContext = Object.create(ctx, Object.getOwnPropertyDescriptors(watched));
    this.#contexts.set(each, own);
    return own;
  }

  /** An effort is usually asked for again at every step, so only a change of it is news. */
  #noteChoice(each: NamedMiddleware, { effort, fallback }: CallChoice): void {
    if (fallback) this.#note(each, `sent the request to fallback model ${fallback}`);
    if (!effort || effort === this.#efforts.get(each)) return;
    this.#efforts.set(each, effort);
    this.#note(each, `asked for ${effort} reasoning effort`);
  }

  #queue({ name }: NamedMiddleware, text: string | undefined): void {
    if (!text) return;
    this.recorder.conduct(name, 'acted');
    this.#waiting.push({ from: name, text });
  }

  #note({ name }: NamedMiddleware, what: string): void {
    this.recorder.conduct(name, 'acted');
    this.recorder.intervention(`${name} ${what}`);
  }
}

type Next<In, Out> = (input: In, choice?: CallChoice) => Promise<Out>;
