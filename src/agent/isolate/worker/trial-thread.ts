import { availableParallelism } from 'node:os';
import pLimit, { type LimitFunction } from 'p-limit';
import type { LimitTracker } from '../../loop/limit-tracker.js';
import { CPU_SECONDS, cpuLimitMessage, MAX_ENTRY_SECONDS } from '../limits.js';
import type { GuestRunResult, WorkerJobs } from './jobs.js';
import { type GuestCallHandler, WorkerThread } from './thread.js';

/** One for each core. Further trials share them, as each takes memory and may keep a core busy. */
export const MAX_THREADS = Math.min(Math.max(availableParallelism(), 2), 8);

const STOPPED: GuestRunResult = {
  sent: [],
  fault: { message: cpuLimitMessage(CPU_SECONDS.workspace), stack: '' },
  isMemoryFull: false,
};

interface SharedThread {
  thread: WorkerThread;
  inTurn: LimitFunction;
}

let pool: SharedThread[] = [];
const ofTrial = new WeakMap<LimitTracker, TrialThread>();

/**
 * One trial's use of a worker thread. Trials that share a thread take turns, a job each, and a trial's clock is
 * stopped while it waits for another's job. So code that spins uses up only its own trial's time.
 */
export class TrialThread {
  readonly #oneByOne = pLimit(1);
  #isolates = 0;

  private constructor(
    private readonly shared: SharedThread,
    private readonly limitTracker?: LimitTracker,
  ) {}

  /** The same for an agent and its sub-agents, which must not stop their clock by keeping each other waiting. */
  static of(limitTracker?: LimitTracker): TrialThread {
    const root = limitTracker?.root;
    const own = (root && ofTrial.get(root)) ?? new TrialThread(leastUsed(), root);
    if (root) ofTrial.set(root, own);
    return own;
  }

  /** New trials go where the fewest isolates are. */
  countIsolate(change: 1 | -1): void {
    this.#isolates += change;
    this.shared.thread.isolates += change;
  }

  run<Job extends keyof WorkerJobs>(job: Job, args: Parameters<WorkerJobs[Job]>, answer?: GuestCallHandler) {
    return this.#inTurn((thread) => thread.run({ job, args }, answer)) as Promise<Awaited<ReturnType<WorkerJobs[Job]>>>;
  }

  /** On a thread that this trial has to itself, the cheapest way to stop an endless builtin is to stop the thread. */
  deliver(
    args: [id: number, json: string, isFresh: boolean],
    isStock: boolean,
    answer: GuestCallHandler,
  ): Promise<GuestRunResult> {
    return this.#inTurn(async (thread) => {
      const isWatched = !isStock && thread.isolates === this.#isolates;
      // Counted in ticks, so that a process that was suspended blames nobody.
      let seconds = 0;
      const tick = () => ++seconds === MAX_ENTRY_SECONDS && thread.stop();
      const watch = isWatched ? setInterval(tick, 1000) : undefined;
      const running = thread.run({ job: 'deliver', args: [...args, isWatched] }, answer);
      return ((await running.finally(() => clearInterval(watch))) as GuestRunResult | undefined) ?? STOPPED;
    });
  }

  #inTurn<Result>(use: (thread: WorkerThread) => Promise<Result>): Promise<Result> {
    const { thread, inTurn } = this.shared;
    return this.#oneByOne(() => {
      let begin = () => {};
      if (inTurn.activeCount + inTurn.pendingCount > 0)
        void this.limitTracker?.pause(() => new Promise<void>((resolve) => (begin = resolve)));
      return inTurn(() => {
        begin();
        return use(thread);
      });
    });
  }
}

function leastUsed(): SharedThread {
  pool = pool.filter(({ thread }) => !thread.failure);
  const load = ({ thread, inTurn }: SharedThread) => thread.isolates + inTurn.activeCount;
  const [least] = pool.toSorted((a, b) => load(a) - load(b));
  if (least && (load(least) === 0 || pool.length === MAX_THREADS)) return least;
  const fresh = { thread: new WorkerThread(), inTurn: pLimit(1) };
  pool.push(fresh);
  // As a job of no trial's, starting is charged to none. If it fails, so does the next job.
  fresh.inTurn(() => fresh.thread.run({ job: 'prepare', args: [] })).catch(() => {});
  return fresh;
}
