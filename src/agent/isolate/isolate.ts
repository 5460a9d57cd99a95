// A harness's tools and middleware may be model-written, so they run in QuickJS and reach only what `ctx` offers.

import pLimit from 'p-limit';
import { ModelError } from '../../model/model.js';
import { messageOf } from '../../support/errors.js';
import { isTooDeep, MAX_JSON_DEPTH } from '../../support/formats/lenient-json.js';
import { oneLine } from '../../support/text/text.js';
import { AgentStop, RecoverableError } from '../loop/ending.js';
import type { CompiledCode } from './bundle.js';
import type { ToGuest, ToHost } from './channel.js';
import { FORMATS } from './formats.js';
import { explainCrash, MAX_CALLS, TOO_MANY_CALLS } from './limits.js';
import type { CodeLocation } from './load-error.js';
import type { GuestRunResult } from './worker/jobs.js';
import type { TrialThread } from './worker/trial-thread.js';

/** Code in the isolate threw, hung or passed a limit. */
export class CodeCrash extends AgentStop {
  constructor(
    what: string,
    readonly location?: CodeLocation,
  ) {
    super('harness_crash', location ? `${what} (at ${location.file}:${location.line})` : what);
  }
}

/** What the guest may ask of ahe. A `RecoverableError` is thrown in the guest; any other ends the isolate. */
export interface HostServices {
  ask(method: string, args: unknown[]): unknown;
  call(method: string, args: unknown[]): Promise<unknown>;
}

interface Invocation {
  /** Names the workspace code, for the reason given when it fails. */
  label: string;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

let lastIsolate = 0;

/** Calls into and out of one trial's workspace code. After its first fault, every invocation fails alike. */
export class Isolate {
  readonly #id = ++lastIsolate;
  readonly #invocations = new Map<number, Invocation>();
  readonly #calls = new Set<Promise<void>>();
  readonly #errorsSentToGuest = new Map<number, unknown>();
  /** The guest is entered for one thing at a time, and what it sent is dealt with before the next. */
  readonly #inOrder = pLimit(1);
  #lastInvocation = 0;
  #isMemoryFull = false;
  #ended?: { error: unknown };
  #closed?: Promise<void>;

  /** A bundle that fails to load fails the first invocation. */
  constructor(
    private readonly thread: TrialThread,
    private readonly bundle: CompiledCode,
    private readonly services: HostServices,
  ) {
    thread.countIsolate(1);
    const start = () => thread.run('start', [this.#id, bundle.code, bundle.isStock ?? false], this.#answer);
    void this.#inOrder(() => this.#run(start));
  }

  invoke(label: string, method: string, args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      void this.#inOrder(() => {
        if (this.#ended) return reject(this.#ended.error);
        const isFresh = this.#invocations.size === 0;
        const id = ++this.#lastInvocation;
        this.#invocations.set(id, { label, resolve, reject });
        return this.#deliver({ type: 'invoke', id, method, args }, isFresh);
      });
    });
  }

  /** Waits for calls that the guest left running. The agent's end has already aborted them. */
  async close(): Promise<void> {
    this.#end(new AgentStop('finished', 'the agent has ended'));
    this.#closed ??= Promise.all(this.#calls)
      .then(() => this.thread.run('retire', [this.#id]))
      // A thread that has stopped holds no memory.
      .catch(() => {})
      .finally(() => this.thread.countIsolate(-1));
    await this.#closed;
  }

  readonly #answer = (method: string, json: string): string =>
    JSON.stringify(this.services.ask(method, JSON.parse(json)) ?? null);

  #deliver(message: ToGuest, isFresh = false): Promise<void> {
    const { isStock = false } = this.bundle;
    return this.#run(() => this.thread.deliver([this.#id, JSON.stringify(message), isFresh], isStock, this.#answer));
  }

  async #run(enter: () => Promise<GuestRunResult>): Promise<void> {
    if (this.#ended) return;
    try {
      const entry = await enter().catch((error) => this.#end(error));
      if (!entry) return;
      this.#isMemoryFull = entry.isMemoryFull;
      if (entry.fault) this.#crash(entry.fault.message, entry.fault.stack);
      if (entry.sent.length + this.#calls.size > MAX_CALLS + 1) this.#crash(TOO_MANY_CALLS);
      for (const json of entry.sent) if (!this.#ended) this.#handle(parseMessage(json));
    } catch (error) {
      this.#crash(messageOf(error));
    }
    // Each invocation in progress waits on a call to the host, if only the `next` that led to the one inside it.
    if (this.#calls.size < this.#invocations.size)
      this.#crash(explainCrash('hangs on a promise that nothing will settle', this.#isMemoryFull));
  }

  #handle(message: ToHost): void {
    if (message.type === 'call') this.#serve(message.id, message.method, message.args);
    else this.#finishInvocation(message);
  }

  #finishInvocation(message: Exclude<ToHost, { type: 'call' }>): void {
    const invocation = this.#invocations.get(message.id);
    const hostError = message.type === 'throw' ? this.#errorsSentToGuest.get(message.call ?? -1) : undefined;
    if (message.type === 'return') invocation?.resolve(message.value);
    else if (hostError instanceof ModelError) invocation?.reject(hostError);
    else this.#crash(explainCrash(`threw ${message.message}`, this.#isMemoryFull), message.stack);
    this.#invocations.delete(message.id);
  }

  #serve(id: number, method: string, args: unknown[]): void {
    const settle = (outcome: Omit<ToGuest & { type: 'settle' }, 'type' | 'id'>) =>
      this.#inOrder(() => {
        this.#calls.delete(call);
        return this.#deliver({ type: 'settle', id, ...outcome });
      });
    // Not started at once, since a later message of the same entry may end the isolate.
    const call: Promise<void> = Promise.resolve()
      .then(() => (this.#ended ? undefined : this.services.call(method, args)))
      .then(
        (value) => settle({ value }),
        (error) => {
          const failure = catchableFailure(error);
          if (failure) this.#errorsSentToGuest.set(id, failure);
          else if (!(error instanceof RecoverableError)) this.#end(error);
          return settle({ error: { message: messageOf(error), code: failure?.kind, status: failure?.status } });
        },
      );
    this.#calls.add(call);
  }

  #crash(what: string, stack = ''): void {
    const label = [...this.#invocations.values()].at(-1)?.label ?? 'workspace code';
    this.#end(new CodeCrash(`${label} ${oneLine(what, 500)}`, this.bundle.locate(stack)));
  }

  #end(error: unknown): void {
    this.#ended ??= { error };
    for (const { reject } of this.#invocations.values()) reject(this.#ended.error);
    this.#invocations.clear();
  }
}

function catchableFailure(error: unknown): ModelError | undefined {
  if (error instanceof RecoverableError && error.cause instanceof ModelError) return error.cause;
  return error instanceof ModelError && error.kind === 'context_length' ? error : undefined;
}

function parseMessage(json: string): ToHost {
  const message: unknown = JSON.parse(json);
  if (isTooDeep(message)) throw new Error(`handed over data nested over ${MAX_JSON_DEPTH} deep`);
  return FORMATS.toHost.parse(message, 'its message');
}
