// Keeps a fixed number of trials running. The other files here decide their order, build their images ahead of them,
// retry their errors and stop a batch in an outage.

import { setMaxListeners } from 'node:events';

/** Gives something to do with a slot that would otherwise stand idle, if there is anything. */
export type IdleSlotWork = () => ((signal: AbortSignal) => Promise<void>) | undefined;

export interface SlotPlan<Item> {
  concurrency: number;
  signal: AbortSignal;
  /** Resolves once the item can begin at once. Until then it takes no slot. It never rejects. */
  whenReady(item: Item, signal: AbortSignal): Promise<unknown>;
  /** Asked anew whenever a slot is free. The highest goes first, and equals go in the order given. */
  priority(item: Item): number;
  /** Asked just before an item begins. After a refusal no more begin, and those under way are finished. */
  admit?(): boolean;
  /** Asked only between the start of the last item and the end of the slowest. */
  idleSlotWork?: IdleSlotWork;
}

/**
 * Keeps `concurrency` slots at work on the items that are ready. The first failure aborts the rest, and is thrown
 * only once they have all wound down, so that no sandbox or model call outlives the caller.
 */
export async function fillSlots<Item>(
  items: readonly Item[],
  plan: SlotPlan<Item>,
  work: (item: Item, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const ending = new AbortController();
  const signal = AbortSignal.any([plan.signal, ending.signal]);
  setMaxListeners(0, signal);
  // With one slot, no order is faster than another.
  const priority = (item: Item) => (plan.concurrency > 1 ? plan.priority(item) : 0);
  const waiting = new Set(items);
  const ready = new Set<Item>();
  let unfinished = items.length;
  let busy = 0;
  let wake = () => {};

  const nextJob: IdleSlotWork = () => {
    if (waiting.size === 0) return unfinished > 0 ? plan.idleSlotWork?.() : undefined;
    const item = highest(waiting, (each) => (ready.has(each) ? priority(each) : Number.NEGATIVE_INFINITY));
    if (item === undefined) return undefined;
    if (plan.admit?.() === false) {
      waiting.clear();
      unfinished = 0;
      return undefined;
    }
    waiting.delete(item);
    return () => work(item, signal).finally(() => unfinished--);
  };
  const occupy = async (job: (signal: AbortSignal) => Promise<void>) => {
    busy += 1;
    await job(signal).catch((error) => ending.abort(error));
    busy -= 1;
    wake();
  };

  signal.addEventListener('abort', () => wake(), { once: true });
  for (const item of items.toSorted((a, b) => priority(b) - priority(a))) {
    void plan.whenReady(item, signal).then(() => {
      ready.add(item);
      wake();
    });
  }
  for (;;) {
    while (busy < plan.concurrency && !signal.aborted) {
      const job = nextJob();
      if (!job) break;
      void occupy(job);
    }
    if (busy === 0 && (waiting.size === 0 || signal.aborted)) break;
    await new Promise<void>((resolve) => {
      wake = resolve;
    });
  }
  signal.throwIfAborted();
  // Items that were never admitted may still be on their way to being ready.
  ending.abort();
}

function highest<Item>(items: Iterable<Item>, rank: (item: Item) => number): Item | undefined {
  let best: Item | undefined;
  let bestRank = Number.NEGATIVE_INFINITY;
  for (const item of items) {
    const own = rank(item);
    if (own > bestRank) [best, bestRank] = [item, own];
  }
  return best;
}
