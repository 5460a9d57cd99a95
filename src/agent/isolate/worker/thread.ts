import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { MessageChannel, Worker } from 'node:worker_threads';
import { assetPath } from '../../../support/assets.js';
import { InfrastructureError, messageOf } from '../../../support/errors.js';
import type { FromWorker, HostAnswer, ToWorker, WorkerData } from './jobs.js';

/** Roughly the bytes of a function's code that have been run. V8's own figure is under 2 million. */
const WORK_BEFORE_OPTIMIZING = 200_000_000;
/** The stack is as deep as the main thread's. Little is allocated outside QuickJS, so a large nursery is wasted. */
const RESOURCE_LIMITS = { stackSizeMb: 1, maxYoungGenerationSizeMb: 4 };

/** Answers, in JSON, a question that the guest asks while it runs. */
export type GuestCallHandler = (method: string, json: string) => string;

interface Running {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  answer?: GuestCallHandler;
}

let prepared: Promise<[WebAssembly.Module, string | URL]> | undefined;

/** A worker thread, which starts with its first job and keeps the process alive only while it has one. */
export class WorkerThread {
  /** How many isolates live on it. */
  isolates = 0;
  failure?: InfrastructureError;
  #worker?: Promise<Worker>;
  #running?: Running;

  /** Only one job may run at a time. */
  async run(job: ToWorker, answer?: GuestCallHandler): Promise<unknown> {
    this.#worker ??= this.#start();
    const worker = await this.#worker;
    if (this.failure) throw this.failure;
    worker.ref();
    try {
      return await new Promise((resolve, reject) => {
        this.#running = { resolve, reject, answer };
        worker.postMessage(job);
      });
    } finally {
      this.#running = undefined;
      worker.unref();
    }
  }

  /** Ends every isolate on it. The running job gives nothing, and the next starts a new worker. */
  async stop(): Promise<void> {
    const [stopping, running] = [this.#worker, this.#running];
    this.#worker = undefined;
    await (await stopping)?.removeAllListeners('message').terminate();
    running?.resolve(undefined);
  }

  async #start(): Promise<Worker> {
    prepared ??= Promise.all([compileQuickJs(), workerModule()]);
    const [quickjs, file] = await prepared;
    const { port1: answering, port2: answers } = new MessageChannel();
    const isAnswered = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    const workerData: WorkerData = { quickjs, answers, isAnswered };
    const options = { workerData, transferList: [answers], env: {}, execArgv: [], resourceLimits: RESOURCE_LIMITS };
    return new Worker(file, options)
      .on('message', (message: FromWorker) => {
        if (!message.question) return this.#running?.resolve(message.result);
        answering.postMessage(this.#answer(...message.question));
        Atomics.store(isAnswered, 0, 1);
        Atomics.notify(isAnswered, 0);
      })
      .on('error', (error) => {
        this.failure = new InfrastructureError(
          `A thread that runs the harness's code has stopped: ${messageOf(error)}. Run the command again.`,
        );
        this.#running?.reject(this.failure);
      });
  }

  #answer(method: string, json: string): HostAnswer {
    try {
      return { json: this.#running?.answer?.(method, json) ?? 'null' };
    } catch (error) {
      return { error: messageOf(error) };
    }
  }
}

/** Once, for all threads. */
async function compileQuickJs(): Promise<WebAssembly.Module> {
  // Optimizing QuickJS takes a second of CPU, and by default V8 would start on it before the first tool has run.
  setFlagsFromString(`--wasm-tiering-budget=${WORK_BEFORE_OPTIMIZING}`);
  const file = createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/wasm');
  return WebAssembly.compile(await readFile(file));
}

/** A thread cannot load TypeScript, so when ahe runs from its source, the worker is compiled first. */
async function workerModule(): Promise<string | URL> {
  if (!import.meta.url.endsWith('.ts')) return assetPath('dist/agent/isolate/worker/worker.js');
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    entryPoints: [assetPath('src/agent/isolate/worker/worker.ts')],
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    define: { 'import.meta.url': JSON.stringify(new URL('../../../support/assets.ts', import.meta.url)) },
  });
  return new URL(`data:text/javascript,${encodeURIComponent(outputFiles[0]?.text ?? '')}`);
}
