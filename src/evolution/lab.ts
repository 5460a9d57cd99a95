import { loadHarness } from '../agent/code-agent.js';
import { linkTo, type TrialResult } from '../evaluation/store.js';
import type { Snapshot } from '../harness/snapshot.js';
import { buildSubset, type ChangeSeries } from '../harness/subset.js';
import { InputError } from '../support/errors.js';
import type { TrialStatus } from '../support/events.js';
import { formatLink } from '../trace/link.js';
import type { Lab, Order } from '../verdict/policy.js';

export interface WantedTrial {
  files: Snapshot;
  task: string;
  n: number;
}

/** Runs trials, or only reads stored ones. It answers in the order asked. */
export type TrialSource = (label: string, wanted: readonly WantedTrial[]) => Promise<TrialResult[]>;

/** Builds the subsets of a round's changes that a policy asks about, and fetches their trials. */
export class RoundLab implements Lab {
  readonly #subsets = new Map<string, ReturnType<typeof buildSubset>>();
  readonly #failures: { changes: readonly string[]; trial: TrialResult }[] = [];

  constructor(
    private readonly series: ChangeSeries,
    private readonly source: TrialSource,
  ) {}

  subset(changes: readonly string[]) {
    const key = JSON.stringify(changes);
    const subset = this.#subsets.get(key) ?? buildSubset(this.series, changes, loads);
    this.#subsets.set(key, subset);
    return subset;
  }

  async standing(changes: readonly string[]): Promise<string[]> {
    return (await this.subset(changes)).applied;
  }

  async roll(batch: readonly Order[]): Promise<TrialStatus[][]> {
    const wanted: (WantedTrial & { order: Order })[] = [];
    for (const order of batch) {
      const { files } = await this.subset(order.changes);
      for (let n = 1; n <= order.trials; n += 1) wanted.push({ files, task: order.task, n, order });
    }
    wanted.sort((a, b) => a.n - b.n);
    const tried = [...new Set(batch.flatMap(({ changes }) => changes))];
    const trials = await this.source(tried.length > 0 ? `Trying ${tried.join(', ')}` : 'Current harness', wanted);
    return batch.map((order) => {
      const own = trials.filter((_, index) => wanted[index]?.order === order);
      for (const trial of own) if (trial.status === 'fail') this.#failures.push({ changes: order.changes, trial });
      return own.map(({ status }) => status);
    });
  }

  /** A link to the latest failure of a task with a change in place. */
  failureWith(change: string, task: string): string | undefined {
    const failure = this.#failures.findLast(({ changes, trial }) => trial.task === task && changes.includes(change));
    return failure && formatLink(linkTo(failure.trial));
  }
}

async function loads(files: Snapshot): Promise<boolean> {
  try {
    await loadHarness(files);
    return true;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}
