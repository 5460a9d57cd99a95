import { loadHarness } from '../agent/code-agent.js';
import type { Contestant } from '../evaluation/contestants.js';
import type { TrialOrder } from '../evaluation/evaluator.js';
import { linkTo, type TrialResult } from '../evaluation/store.js';
import type { Snapshot } from '../harness/snapshot.js';
import { buildSubset, type ChangeSeries } from '../harness/subset.js';
import { InputError } from '../support/errors.js';
import type { TrialStatus } from '../support/events.js';
import { formatLink } from '../trace/link.js';
import type { Lab, Order } from '../verdict/policy.js';
import type { Campaign } from './campaign.js';

/** Builds and runs the subsets of a round's changes that a policy asks about. */
export class RoundLab implements Lab {
  readonly #contestants = new Map<string, Contestant>();
  readonly #failures: { changes: readonly string[]; trial: TrialResult }[] = [];

  constructor(
    private readonly campaign: Campaign,
    private readonly series: ChangeSeries,
  ) {}

  subset(changes: readonly string[]) {
    return buildSubset(this.series, changes, loads);
  }

  async standing(changes: readonly string[]): Promise<string[]> {
    return (await this.subset(changes)).applied;
  }

  async roll(batch: readonly Order[]): Promise<TrialStatus[][]> {
    const { tasks, evaluator } = this.campaign;
    const wanted: (TrialOrder & { order: Order })[] = [];
    for (const order of batch) {
      const contestant = await this.#contestantWith(order.changes);
      const task = tasks.find(({ name }) => name === order.task);
      if (!task) throw new Error(`The policy asked for ${order.task}, which is not a task of this run`);
      for (let n = 1; n <= order.trials; n += 1) wanted.push({ contestant, task, n, order });
    }
    wanted.sort((a, b) => a.n - b.n);
    const tried = [...new Set(batch.flatMap(({ changes }) => changes))];
    const trials = await evaluator.run(tried.length > 0 ? `Trying ${tried.join(', ')}` : 'Current harness', wanted);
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

  async #contestantWith(changes: readonly string[]): Promise<Contestant> {
    const known = this.#contestants.get(changes.join());
    if (known) return known;
    const { files } = await this.subset(changes);
    await this.campaign.run.harnesses.put(files);
    const contestant = this.campaign.contestantOf(await loadHarness(files));
    this.#contestants.set(changes.join(), contestant);
    return contestant;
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
