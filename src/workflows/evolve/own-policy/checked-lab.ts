import pLimit from 'p-limit';
import { InputError } from '../../../support/errors.js';
import { Schema } from '../../../support/formats/schema.js';
import { listSome } from '../../../support/text/text.js';
import { findDependencies } from '../../../verdict/dependencies.js';
import { idsOf, type Lab, type Order, ordersFor, type Round, type Trial } from '../../../verdict/policy.js';

/** A policy that goes on asking when it gets nothing would never end. */
const MAX_EMPTY_ANSWERS = 100;

const ids = { type: 'array', items: { type: 'string' } } as const;
const idsFormat = new Schema<string[]>(ids);
const batchFormat = new Schema<Order[]>({
  type: 'array',
  items: {
    type: 'object',
    required: ['changes', 'task'],
    properties: { changes: ids, task: { type: 'string' }, n: { type: 'integer', minimum: 1, maximum: 1_000_000 } },
  },
});

/** Stands between a caller's policy and the run. The policy gets copies, and only orders for this round's work pass. */
export class CheckedLab {
  /** The budget has refused a batch. */
  hasRunOut = false;
  readonly #oneAtATime = pLimit(1);
  readonly #numbers = new Set<string>();
  readonly #copies: Trial[] = [];
  /** Unless the policy pools its trials, an order names one trial, which must be counted once. */
  #answers?: Map<string, Trial>;
  #baselineTrials = 0;
  #roomAtStart = 0;
  #emptyAnswers = 0;
  #isClosed = false;
  #failure?: { error: unknown };

  /** `source` names the policy in errors. */
  constructor(
    private readonly lab: Lab,
    private readonly round: Round,
    private readonly source: string,
  ) {}

  /** For a policy that does not pool its trials, whose lab starts empty. They are stored, and so take no room. */
  async readBaseline(): Promise<void> {
    this.#answers = new Map();
    this.#roomAtStart = this.lab.room;
    this.#baselineTrials = (await this.#fetch(ordersFor({ ...this.round, changes: [] })))?.length ?? 0;
  }

  /** All that the policy can reach. */
  view(): Lab {
    const { lab } = this;
    const copies = this.#copies;
    const spent = () => lab.spent - this.#baselineTrials;
    const room = () => (this.#answers ? Math.max(0, this.#roomAtStart - spent()) : lab.room);
    return {
      get trials() {
        for (const trial of lab.trials.slice(copies.length)) copies.push(copyOf(trial));
        return [...copies];
      },
      get spent() {
        return spent();
      },
      get room() {
        return room();
      },
      get largestBatch() {
        return lab.largestBatch;
      },
      compatibleAmong: async (changes) => {
        const given = idsFormat.parse(changes, `${this.source} called lab.compatibleAmong wrongly`);
        this.#requireAmong(given, idsOf(this.round.changes));
        return lab.compatibleAmong([...given]);
      },
      roll: async (batch) => {
        if (this.#isClosed)
          throw new InputError(`${this.source} used a lab after its judge had returned. Each round has its own.`);
        const orders = this.#checked(batch);
        // The run's record and its budget take one batch at a time, though a policy may ask for several at once.
        const trials = this.#oneAtATime(() => this.#roll(orders));
        // A call that the policy did not await is never answered: a rejection that nobody handles ends the process.
        return trials.finally(() => this.#isClosed && new Promise(() => {}));
      },
    };
  }

  /** Waits for a batch that is under way. An outage or an abort stops the run, even if the policy caught it. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#oneAtATime(() => {});
    if (this.#failure) throw this.#failure.error;
  }

  #checked(batch: unknown): Order[] {
    const { tasks, changes: all } = this.round;
    const usable = idsOf(all.filter(({ closed }) => closed !== 'dropped'));
    return batchFormat.parse(batch, `${this.source} called lab.roll wrongly`).map(({ changes, task, n }) => {
      if (!tasks.includes(task)) {
        throw new InputError(
          `${this.source} asked for a trial of ${task}, which is not a training task of this run. Take the tasks from round.tasks.`,
        );
      }
      this.#requireAmong(changes, usable);
      return { changes: [...new Set(changes)], task, n };
    });
  }

  #requireAmong(changes: readonly string[], known: readonly string[]): void {
    const unknown = changes.find((id) => !known.includes(id));
    if (unknown === undefined) return;
    throw new InputError(
      `${this.source} asked about the change ${unknown}, which is not on trial. The changes are ${listSome(known)}.`,
    );
  }

  async #roll(batch: readonly Order[]): Promise<Trial[] | undefined> {
    if (this.#isClosed) return undefined;
    if (this.#failure) throw this.#failure.error;
    try {
      const orders: Order[] = [];
      for (const order of batch) orders.push(this.#numbered({ ...order, changes: await this.#carried(order.changes) }));
      const trials = await this.#fetch(orders);
      this.hasRunOut ||= !trials;
      this.#emptyAnswers = trials?.length ? 0 : this.#emptyAnswers + 1;
      if (this.#emptyAnswers < MAX_EMPTY_ANSWERS) return trials?.map(copyOf);
      throw new InputError(
        `${this.source} goes on calling lab.roll and gets no trials. Once that answers undefined, the budget has run out: return the verdicts.`,
      );
    } catch (error) {
      this.#failure = { error };
      throw error;
    }
  }

  async #fetch(orders: readonly Order[]): Promise<Trial[] | undefined> {
    const answers = this.#answers;
    if (!answers) return orders.length > 0 ? this.lab.roll(orders) : [];
    const wanted = new Map(orders.flatMap((order) => (answers.has(keyOf(order)) ? [] : [[keyOf(order), order]])));
    const trials = wanted.size > 0 ? await this.lab.roll([...wanted.values()]) : [];
    if (!trials) return undefined;
    for (const [index, key] of [...wanted.keys()].entries()) answers.set(key, trials[index] as Trial);
    return orders.flatMap((order) => answers.get(keyOf(order)) ?? []);
  }

  /** What a trial of these changes really carries: also those that they need, and none that cannot stand beside the rest. */
  async #carried(wanted: readonly string[]): Promise<readonly string[]> {
    let compatible = await this.lab.compatibleAmong(wanted);
    const open = idsOf(this.round.changes.filter(({ closed }) => !closed));
    const needs: string[] = [];
    for (const id of wanted.filter((each) => !compatible.includes(each)))
      needs.push(...((await findDependencies(id, open.slice(0, open.indexOf(id)), this.lab)) ?? []));
    if (needs.length > 0) compatible = await this.lab.compatibleAmong([...new Set([...wanted, ...needs])]);
    return compatible.length === wanted.length && wanted.every((id) => compatible.includes(id)) ? wanted : compatible;
  }

  /** The same orders get the same numbers on a resume, and so find their stored trials. */
  #numbered(order: Order): Order {
    let n = order.n ?? 1;
    while (order.n === undefined && this.#numbers.has(keyOf({ ...order, n }))) n += 1;
    this.#numbers.add(keyOf({ ...order, n }));
    return { ...order, n };
  }
}

function keyOf({ changes, task, n }: Order): string {
  return JSON.stringify([changes.toSorted(), task, n]);
}

/** A stored trial also holds its whole result, which the run goes on using. */
function copyOf({ result: _result, ...trial }: Trial & { result?: unknown }): Trial {
  return structuredClone(trial);
}
