import { canLoad } from '../../agent/layouts.js';
import { rewardOf } from '../../evaluation/store/results.js';
import { linkTo, type TrialResult } from '../../evaluation/store/store.js';
import type { Layout } from '../../harness/harness.js';
import { buildSubset, type ChangeSeries } from '../../harness/merge/subset.js';
import { BudgetSpent } from '../../support/errors.js';
import { count } from '../../support/text/text.js';
import { totalTokens } from '../../support/usage.js';
import { formatLink } from '../../trace/link.js';
import type { Lab, Order, Trial } from '../../verdict/policy.js';
import type { TrialSource } from '../trials/trials.js';

const MAX_NAMED = 4;

/** A trial as a policy sees it, and as it is stored. */
export type LabTrial = Trial & { result: TrialResult };

export function labTrialOf(result: TrialResult, changes: readonly string[]): LabTrial {
  const { task, status, usage, ending, steps } = result;
  const cost = { tokens: totalTokens(usage), usd: usage.cost_usd, calls: steps };
  const isTraceCut = ending === 'harness_crash' || steps === 0;
  return { changes, task, status, reward: rewardOf(result), ...cost, isTraceCut, result };
}

/** Builds the subsets of changes that a policy asks about, and fetches their trials. */
export class RoundLab implements Lab {
  readonly trials: LabTrial[] = [];
  readonly #subsets = new Map<string, ReturnType<typeof buildSubset>>();
  #batches = 0;
  /** Set when the budget runs out. Setting it again stops a replay at the same point. */
  fundedBatches?: number;

  /** `kept` are the changes that the base of the series has already. */
  constructor(
    readonly layout: Layout,
    readonly series: ChangeSeries,
    private readonly source: TrialSource,
    private readonly kept: readonly string[] = [],
  ) {}

  get spent(): number {
    return this.trials.length;
  }

  get room(): number {
    return Number.POSITIVE_INFINITY;
  }

  subset(changes: readonly string[]) {
    const key = JSON.stringify(changes.filter((id) => !this.kept.includes(id)).sort());
    const subset = this.#subsets.get(key) ?? this.build(changes);
    this.#subsets.set(key, subset);
    return subset;
  }

  protected build(changes: readonly string[]): ReturnType<typeof buildSubset> {
    return buildSubset(this.series, changes, (files) => canLoad(this.layout, files));
  }

  async compatibleAmong(changes: readonly string[]): Promise<string[]> {
    return [...this.kept, ...(await this.subset(changes)).applied];
  }

  async roll(batch: readonly Order[]): Promise<Trial[] | undefined> {
    const trials = await this.fetch(batch);
    this.trials.push(...(trials ?? []));
    return trials;
  }

  /** A link to the latest failure of a task with a change in place. */
  failureWith(change: string, task: string): string | undefined {
    const failure = this.trials.findLast(
      (trial) => trial.status === 'fail' && trial.task === task && trial.changes.includes(change),
    );
    return failure && formatLink(linkTo(failure.result));
  }

  protected async fetch(batch: readonly Order[]): Promise<LabTrial[] | undefined> {
    if (this.#batches === this.fundedBatches) return undefined;
    const wanted = [];
    for (const { changes, task, n = 1 } of batch) wanted.push({ files: (await this.subset(changes)).files, task, n });
    try {
      const results = await this.source(this.labelOf(batch), wanted);
      this.#batches += 1;
      return results.map((result, index) => labTrialOf(result, batch[index]?.changes ?? []));
    } catch (error) {
      if (!(error instanceof BudgetSpent)) throw error;
      this.fundedBatches = this.#batches;
      return undefined;
    }
  }

  protected labelOf(batch: readonly Order[]): string {
    const tried = this.series.changes.flatMap(({ id }) =>
      batch.some(({ changes }) => changes.includes(id)) ? id : [],
    );
    const isMixed = new Set(batch.map(({ changes }) => changes.join())).size > 1;
    const names = tried.length > MAX_NAMED ? count(tried.length, 'change') : tried.join(', ');
    return tried.length > 0 ? `Trying ${isMixed ? 'mixtures of ' : ''}${names}` : 'Current harness';
  }
}
