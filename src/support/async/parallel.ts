import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';

/**
 * Maps over `items`, `concurrency` at a time. The first failure aborts the rest, and is thrown only once
 * they have all wound down, so that no sandbox or model call outlives the caller.
 */
export async function mapInParallel<Item, Result>(
  items: readonly Item[],
  options: { concurrency: number; signal: AbortSignal },
  work: (item: Item, signal: AbortSignal) => Promise<Result>,
): Promise<Result[]> {
  const failure = new AbortController();
  const signal = AbortSignal.any([options.signal, failure.signal]);
  setMaxListeners(0, signal);
  const limit = pLimit(options.concurrency);
  const results = items.map((item) =>
    limit(async () => {
      signal.throwIfAborted();
      try {
        return await work(item, signal);
      } catch (error) {
        failure.abort(error);
        throw error;
      }
    }),
  );
  await Promise.allSettled(results);
  signal.throwIfAborted();
  return Promise.all(results);
}
