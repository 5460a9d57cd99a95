// What ahe asks of a worker thread, one job at a time, and what it hears back.
import type { MessagePort } from 'node:worker_threads';

/** Each job's arguments and result. `id` names an isolate among those of its thread. */
export interface WorkerJobs {
  /** Ends once the thread has loaded its modules. */
  prepare(): void;
  start(id: number, code: string, isStock: boolean): Promise<GuestRunResult>;
  /** `isFresh` gives the guest its whole CPU time again. Nothing, if the isolate ended with an earlier worker. */
  deliver(id: number, json: string, isFresh: boolean, isWatched: boolean): GuestRunResult | undefined;
  retire(id: number): void;
  /** What is wrong with a value by a JSON Schema. Nothing, if that cannot be told in time. */
  check(schema: string, value: string): Promise<string[] | undefined>;
}

/** What the guest did until it came to rest. */
export interface GuestRunResult {
  sent: string[];
  fault?: { message: string; stack: string };
  isMemoryFull: boolean;
}

export type ToWorker = { job: keyof WorkerJobs; args: unknown[] };

/** A question has the thread wait until it is answered. */
export type FromWorker = { result: unknown; question?: never } | { question: [method: string, json: string] };

export type HostAnswer = { json: string } | { error: string };

export interface WorkerData {
  quickjs: WebAssembly.Module;
  answers: MessagePort;
  /** Its one number turns 1 when there is an answer on the port. */
  isAnswered: Int32Array;
}
