import { inspect } from 'node:util';
import releaseSync from '@jitl/quickjs-wasmfile-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from 'quickjs-emscripten-core';
import { TOO_SLOW, withinTime } from '../../../support/async/time-limit.js';
import { messageOf } from '../../../support/errors.js';
import { BUNDLE_NAME } from '../channel.js';
import { CPU_SECONDS, cpuLimitMessage, explainCrash, MAX_ENTRY_SECONDS, MEMORY_MB } from '../limits.js';
import { recentThreadCpuMs, threadCpuMs } from './thread-cpu.js';

/** Reading the CPU time is a system call, so an entry as short as this is timed by the clock. */
const BRIEF_MS = 5;
const STACK_BYTES = 192 * 1024;
const PAGES_PER_MB = 16;
const INITIAL_MB = 16;
/** For each thread: one trial's workspace code and its stock code. */
const MAX_SPARE_MEMORIES = 2;

/** The guest's code failed, or passed one of its limits. */
export class GuestError extends Error {
  constructor(
    message: string,
    readonly guestStack = '',
  ) {
    super(message);
  }
}

type Work = () => { error?: QuickJSHandle; dispose(): void };

/** V8 answers every few new memories with a full garbage collection, which costs far more than wiping an old one. */
const spareMemories: WebAssembly.Memory[] = [];

/** QuickJS in a WebAssembly instance of its own. It has no way out but the functions exposed to it. */
export class QuickJsEngine {
  readonly #cpuSeconds: number;
  #cpuLeftMs = 0;
  #entered = { clockMs: 0, cpuMs: 0 };

  private constructor(
    private readonly context: QuickJSContext,
    private readonly memory: WebAssembly.Memory,
    private readonly isStock: boolean,
  ) {
    this.#cpuSeconds = CPU_SECONDS[isStock ? 'stock' : 'workspace'];
    this.renewCpu();
    context.runtime.setMaxStackSize(STACK_BYTES);
    context.runtime.setInterruptHandler(() => this.#isOutOfCpu());
  }

  static async start(wasmModule: WebAssembly.Module, isStock: boolean): Promise<QuickJsEngine> {
    const variant = releaseSync as unknown as QuickJSSyncVariant;
    const wasmMemory = blankMemory();
    const quickjs = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmModule, wasmMemory }));
    return new QuickJsEngine(quickjs.newContext(), wasmMemory, isStock);
  }

  expose(name: string, implementation: (...args: string[]) => string | undefined): void {
    const { context } = this;
    const handle = context.newFunction(name, (...args) => {
      const result = implementation(...args.map((arg) => context.getString(arg)));
      return result === undefined ? undefined : context.newString(result);
    });
    context.setProp(context.global, name, handle);
  }

  evaluate(code: string): void {
    this.#enter(() => this.context.evalCode(code, BUNDLE_NAME, { type: 'global' }));
  }

  /** `isWatched` says that the main thread will stop this thread if the call does not end. */
  call(name: string, argument: string, isWatched: boolean): void {
    const { context } = this;
    const work = () =>
      context
        .newString(argument)
        .consume((text) =>
          context.getProp(context.global, name).consume((fn) => context.callFunction(fn, context.undefined, text)),
        );
    this.#enter(work, isWatched);
  }

  /** Hands the memory on to a later engine, so this one must not be used again. */
  release(): void {
    const hasGrown = this.memory.buffer.byteLength > INITIAL_MB * 2 ** 20;
    if (!hasGrown && spareMemories.length < MAX_SPARE_MEMORIES) spareMemories.push(this.memory);
  }

  /** Only the guest's own CPU counts, since it may wait minutes for a command or the model. */
  renewCpu(): void {
    this.#cpuLeftMs = this.#cpuSeconds * 1000;
  }

  get isMemoryFull(): boolean {
    return this.memory.buffer.byteLength > MEMORY_MB * 2 ** 20 * 0.8;
  }

  #enter(work: Work, isWatched = false): void {
    this.#entered = { clockMs: performance.now(), cpuMs: recentThreadCpuMs() };
    const run = () => this.#runUntilIdle(work);
    // The outer stop costs a thread for each entry, and stock code calls nothing that needs it.
    const fault = this.isStock || isWatched ? run() : withinTime(MAX_ENTRY_SECONDS * 1000, run);
    if (fault === TOO_SLOW || this.#isOutOfCpu()) {
      const reason = explainCrash(cpuLimitMessage(this.#cpuSeconds), this.isMemoryFull);
      throw new GuestError(reason, fault === TOO_SLOW ? '' : fault?.guestStack);
    }
    this.#cpuLeftMs -= this.#spentMs();
    if (fault) throw fault;
  }

  #runUntilIdle(work: Work): GuestError | undefined {
    const { context } = this;
    try {
      const result = work();
      if (result.error) {
        const thrown = context.dump(result.error);
        const { name, message, stack } = Object(thrown);
        const shown = name ? `${name}: ${message}` : inspect(thrown);
        return new GuestError(explainCrash(`threw ${shown}`, this.isMemoryFull), String(stack));
      }
      result.dispose();
      while (context.runtime.hasPendingJob() && !this.#isOutOfCpu()) context.runtime.executePendingJobs(100).dispose();
      return undefined;
    } catch (error) {
      // The WebAssembly instance itself gave up, as when it overflows the host's stack.
      return new GuestError(explainCrash(`crashed: ${messageOf(error)}`, this.isMemoryFull));
    }
  }

  #isOutOfCpu(): boolean {
    return this.#spentMs() > this.#cpuLeftMs;
  }

  #spentMs(): number {
    const elapsed = performance.now() - this.#entered.clockMs;
    return elapsed < BRIEF_MS ? elapsed : Math.min(elapsed, threadCpuMs() - this.#entered.cpuMs);
  }
}

function blankMemory(): WebAssembly.Memory {
  const spare = spareMemories.pop();
  if (!spare) return new WebAssembly.Memory({ initial: INITIAL_MB * PAGES_PER_MB, maximum: MEMORY_MB * PAGES_PER_MB });
  new Uint8Array(spare.buffer).fill(0);
  return spare;
}
