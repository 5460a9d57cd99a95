// A worker thread's entry point. All that a harness can make endless runs here, where it holds up no timer or socket.
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { TOO_SLOW, withinTime } from '../../../support/async/time-limit.js';
import type { Schema } from '../../../support/formats/schema.js';
import { MAX_CALLS, TOO_MANY_CALLS } from '../limits.js';
import { GuestError, QuickJsEngine } from './engine.js';
import type { FromWorker, GuestRunResult, HostAnswer, ToWorker, WorkerData, WorkerJobs } from './jobs.js';

const MAX_MESSAGE_MB = 16;
/** The main thread has to parse all that one entry sends. */
const MAX_SENT_MB = 64;
const CHECK_LIMIT_MS = 5000;

const { quickjs, answers, isAnswered } = workerData as WorkerData;
const post = (message: FromWorker) => parentPort?.postMessage(message);
const engines = new Map<number, QuickJsEngine>();
const schemas = new Map<string, Schema<unknown>>();
let outbox: { sent: string[]; chars: number; excess?: string } = { sent: [], chars: 0 };

function isTooLong(chars: number, mb: number): boolean {
  if (chars > mb * 2 ** 20) outbox.excess ??= `handed over more than ${mb} MB at once`;
  return outbox.excess !== undefined;
}

function send(json = ''): undefined {
  outbox.chars += json.length;
  if (outbox.sent.length > MAX_CALLS) outbox.excess ??= TOO_MANY_CALLS;
  if (!isTooLong(json.length, MAX_MESSAGE_MB) && !isTooLong(outbox.chars, MAX_SENT_MB)) outbox.sent.push(json);
}

function ask(method = '', json = ''): string {
  if (isTooLong(method.length + json.length, MAX_MESSAGE_MB)) throw new Error(outbox.excess);
  Atomics.store(isAnswered, 0, 0);
  post({ question: [method, json] });
  while (Atomics.load(isAnswered, 0) === 0) Atomics.wait(isAnswered, 0, 0);
  const answer: HostAnswer = receiveMessageOnPort(answers)?.message;
  if ('error' in answer) throw new Error(answer.error);
  return answer.json;
}

function enter(engine: QuickJsEngine, work: () => void): GuestRunResult {
  outbox = { sent: [], chars: 0 };
  let fault: GuestRunResult['fault'];
  try {
    work();
  } catch (error) {
    if (!(error instanceof GuestError)) throw error;
    fault = { message: error.message, stack: error.guestStack };
  }
  const { sent, excess } = outbox;
  if (excess) fault = { message: excess, stack: '' };
  return { sent: fault ? [] : sent, fault, isMemoryFull: engine.isMemoryFull };
}

const jobs: WorkerJobs = {
  prepare() {},

  async start(id, code, isStock) {
    const engine = await QuickJsEngine.start(quickjs, isStock);
    engines.set(id, engine);
    engine.expose('__send', send);
    engine.expose('__ask', ask);
    return enter(engine, () => engine.evaluate(code));
  },

  deliver(id, json, isFresh, isWatched) {
    const engine = engines.get(id);
    if (!engine) return undefined;
    if (isFresh) engine.renewCpu();
    return enter(engine, () => engine.call('__receive', json, isWatched));
  },

  retire(id) {
    engines.get(id)?.release();
    engines.delete(id);
  },

  async check(definition, value) {
    const { Schema } = await import('../../../support/formats/schema.js');
    const schema = schemas.get(definition) ?? new Schema(JSON.parse(definition));
    schemas.set(definition, schema);
    try {
      const problems = withinTime(CHECK_LIMIT_MS, () => schema.problems(JSON.parse(value)));
      return problems === TOO_SLOW ? undefined : problems;
    } catch (error) {
      if (error instanceof RangeError) return undefined;
      throw error;
    }
  },
};

parentPort?.on('message', async ({ job, args }: ToWorker) => {
  // An entry that was stopped from outside may have left its last question's answer unread.
  while (receiveMessageOnPort(answers));
  post({ result: await (jobs[job] as (...args: unknown[]) => unknown)(...args) });
});
