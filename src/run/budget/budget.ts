// Holds a run to its limits in dollars, trials and minutes. The other files say what was spent and what a trial costs.

import type { BudgetLimits } from '../../config/schema/schema.js';
import type { SpendingLimit } from '../../evaluation/evaluation.js';
import { isTry } from '../../evaluation/store/tries.js';
import type { Model } from '../../model/model.js';
import { guardModel } from '../../model/wrap.js';
import { BudgetSpent } from '../../support/errors.js';
import type { AheEvent, Role } from '../../support/events.js';
import { count } from '../../support/text/text.js';
import { sumUsage } from '../../support/usage.js';
import type { EventLogWriter } from '../log/writer.js';
import type { Spending } from './spending.js';
import { trialsCounted } from './spending.js';

export const BUDGET_UNITS = ['usd', 'trials', 'minutes'] as const;
export type BudgetUnit = (typeof BUDGET_UNITS)[number];
export type BudgetAmounts = Record<BudgetUnit, number>;

/** The final harness may cost more and take longer than the trials so far. */
const RESERVE_MARGIN = 1.25;

/** After a try, the Evolve Agent still has to record its change and end its round. */
const AFTER_A_TRY = { calls: 3, shareOfMinutes: 0.1 };

/** How many trials at this price each fit in what is left, beside a reserve of trials. */
export function trialsAffordable(left: BudgetLimits, each: BudgetAmounts, reserve: number): BudgetAmounts {
  const inUnit = (unit: BudgetUnit) => {
    const amount = left[unit] ?? Number.POSITIVE_INFINITY;
    const kept = unit === 'trials' ? reserve : reserve * RESERVE_MARGIN;
    return amount > 0 ? Math.max(0, Math.floor(amount / each[unit] - kept)) : 0;
  };
  return { usd: inUnit('usd'), trials: inUnit('trials'), minutes: inUnit('minutes') };
}

/** What this many trials and a reserve take, which is the inverse of `trialsAffordable`. */
export function amountsNeededFor(trials: number, each: BudgetAmounts, reserve: number): BudgetAmounts {
  const withMargin = trials + reserve * RESERVE_MARGIN;
  return { usd: withMargin * each.usd, trials: trials + reserve, minutes: withMargin * each.minutes };
}

export function tightestUnit(room: BudgetAmounts): BudgetUnit {
  return BUDGET_UNITS.reduce((tightest, unit) => (room[unit] < room[tightest] ? unit : tightest));
}

export function remainingLimits(spending: Spending, limits: BudgetLimits = {}, isDefaultCap = false): BudgetLimits {
  const usd = sumUsage(Object.values(spending.usage)).cost_usd ?? 0;
  return subtractFrom(limits, { usd, trials: trialsCounted(spending, isDefaultCap), minutes: spending.minutes });
}

function subtractFrom(limits: BudgetLimits, used: BudgetAmounts): BudgetLimits {
  return Object.fromEntries(
    BUDGET_UNITS.flatMap((unit) => (limits[unit] === undefined ? [] : [[unit, limits[unit] - used[unit]]])),
  );
}

/** A run's limits, and what all three agents have spent against them, in this process and earlier ones. */
export class Budget implements SpendingLimit {
  /** Trials that are kept back for the final comparison. */
  reserve = 0;
  /** Trials that are kept back to settle the open changes. */
  openChangesReserve = 0;
  /** Undefined while the provider is down. */
  #workingSince: number | undefined = performance.now();
  #earlierMinutes: number;
  readonly #usd: Record<Role, number>;
  readonly #costliestCall: Record<Role, number>;
  #finished: number;
  #underWay = 0;

  constructor(
    readonly limits: BudgetLimits,
    spending: Spending,
    private readonly log?: Pick<EventLogWriter, 'logCallsOf'>,
    costliestCall = { agent: 0, debugger: 0, evolver: 0 },
    /** The user set no limit, and `limits` is the default cap. */
    private readonly isDefaultCap = false,
  ) {
    this.#costliestCall = { ...costliestCall };
    const usd = (role: Role) => spending.usage[role].cost_usd ?? 0;
    this.#usd = { agent: usd('agent'), debugger: usd('debugger'), evolver: usd('evolver') };
    this.#finished = trialsCounted(spending, isDefaultCap);
    this.#earlierMinutes = spending.minutes;
  }

  record(event: AheEvent): void {
    if (event.type === 'usage') {
      const cost = event.usage.cost_usd ?? 0;
      this.#usd[event.role] += cost;
      this.#costliestCall[event.role] = Math.max(this.#costliestCall[event.role], cost);
    }
    if (event.type === 'provider_outage') {
      this.#earlierMinutes = this.#used().minutes;
      this.#workingSince = event.is_down ? undefined : performance.now();
    }
    if (event.type !== 'trial_finished') return;
    if (event.status !== 'error' && !(this.isDefaultCap && isTry(event))) this.#finished += 1;
    this.#underWay -= 1;
  }

  /** The trials that may still be begun, at the mean price so far. */
  get room(): number {
    return this.roomAt(0);
  }

  /** The same, for trials that are expected to cost at least this many dollars each. */
  roomAt(usd: number): number {
    return Math.min(...Object.values(this.#affordable({ leastUsd: usd })));
  }

  /** Whether `room` is only an estimate, as the limits are not all in trials. */
  get isMetered(): boolean {
    return this.limits.usd !== undefined || this.limits.minutes !== undefined;
  }

  /** For trials that call no model, and so take only time. */
  get timeLimit(): SpendingLimit {
    const hasTime = () => this.#affordable().minutes > 0;
    return {
      admit: hasTime,
      require: () => {
        if (!hasTime()) throw this.#budgetSpentError();
      },
    };
  }

  require(trials: number): void {
    if (trials > this.room) throw this.#budgetSpentError(trials);
  }

  admit(): boolean {
    const fits = this.room > 0;
    if (fits) this.#underWay += 1;
    return fits;
  }

  /** For a trial that was admitted, and will never finish. */
  release(): void {
    this.#underWay -= 1;
  }

  /** In dollars. */
  costliestCallOf(role: Role): number {
    return this.#costliestCall[role];
  }

  /** What the Evolve Agent's tries may spend, and still leave this many trials beside the final comparison. */
  spareForTries(trials: number): BudgetAmounts {
    const { usd = Infinity, trials: left = Infinity, minutes = Infinity } = this.#left();
    const kept = trials + this.reserve;
    // Their price is the mean of all that has been spent, so whatever a try spends also raises that price.
    const weight = (kept * RESERVE_MARGIN) / Math.max(1, this.#finished);
    const spare = (amount: number, spent: number) => (amount - weight * spent) / (1 + weight);
    return {
      usd: spare(usd - AFTER_A_TRY.calls * this.#costliestCall.evolver, this.#usd.agent),
      trials: this.isDefaultCap ? Infinity : left - kept,
      minutes: spare(minutes * (1 - AFTER_A_TRY.shareOfMinutes), this.#used().minutes),
    };
  }

  /** A model that is not called past the limits. A trial under way may go on into the reserve, rather than be lost. */
  guard(model: Model, role: Role): Model {
    return guardModel(this.log?.logCallsOf(model, role) ?? model, () => {
      const { usd = 1, minutes = 1 } =
        role === 'agent' ? this.#left() : this.#affordable({ setAside: this.#costliestCall[role] });
      if (usd <= 0 || minutes <= 0) throw this.#budgetSpentError(undefined, usd <= 0 ? 'usd' : 'minutes');
    });
  }

  #used(): BudgetAmounts {
    const now = performance.now();
    return {
      usd: this.#usd.agent + this.#usd.debugger + this.#usd.evolver,
      trials: this.#finished + this.#underWay,
      minutes: this.#earlierMinutes + (now - (this.#workingSince ?? now)) / 60_000,
    };
  }

  #left(): BudgetLimits {
    return subtractFrom(this.limits, this.#used());
  }

  /** `setAside` is in dollars: one call of the Evolve Agent can cost as much as the whole reserve. */
  #affordable({ setAside = 0, leastUsd = 0 } = {}): BudgetAmounts {
    // A trial under way is taken to be half paid for. Until one has finished, nothing is known of their price.
    const paidFor = this.#finished > 0 ? this.#finished + this.#underWay / 2 : Number.POSITIVE_INFINITY;
    const each = {
      usd: Math.max(leastUsd, this.#usd.agent / paidFor),
      trials: 1,
      minutes: this.#used().minutes / paidFor,
    };
    const left = this.#left();
    if (left.usd !== undefined) left.usd -= setAside + (each.usd * this.#underWay) / 2;
    return trialsAffordable(left, each, this.reserve + this.openChangesReserve);
  }

  #budgetSpentError(wanted = Number.POSITIVE_INFINITY, unit = tightestUnit(this.#affordable())): BudgetSpent {
    const show = (amount = 0) => (unit === 'usd' ? `$${amount.toFixed(2)}` : `${Number(amount.toFixed(1))} ${unit}`);
    const reserved = this.reserve > 0 ? `, and ${this.reserve} trials are kept back for the final comparison` : '';
    const step = Number.isFinite(wanted) ? `, which needs ${count(wanted, 'trial')}` : '';
    return new BudgetSpent(
      `The ${this.isDefaultCap ? 'default cap' : 'budget'} of ${show(this.limits[unit])} does not cover the next step${step}: ${show(this.#used()[unit])} spent${reserved}. ` +
        `${this.isDefaultCap ? 'A --budget-trials above the cap' : `A higher --budget-${unit}`} lets the run go on.`,
    );
  }
}
