import { type Lab, NO_TRIALS, type Observation, type Round, type Tally, tallyOf, trialsIn } from '../policy.js';
import { DRIFT, inheritedBeliefs } from './lineage.js';
import { type Belief, faded, fitPrior, updated } from './rates.js';

/** One harness of a round, and the trials that this round has seen of it. */
export class Arm {
  readonly #trials = new Map<string, { observations: Observation[]; tally: Tally }>();

  constructor(readonly changes: readonly string[]) {}

  observations(task: string): readonly Observation[] {
    return this.#trials.get(task)?.observations ?? [];
  }

  tally(task: string): Tally {
    return this.#trials.get(task)?.tally ?? NO_TRIALS;
  }

  add(task: string, more: readonly Observation[]): void {
    const observations = [...this.observations(task), ...more];
    this.#trials.set(task, { observations, tally: tallyOf(observations.map(({ status }) => status)) });
  }
}

/** One more trial. */
export interface Want {
  arm: Arm;
  task: string;
}

/** What a round knows of each harness and task, and the one place where it buys more. */
export class Ledger {
  readonly incumbent: Arm;
  readonly prior: Belief;
  readonly #arms = new Map<string, Arm>();
  readonly #inherited: ReadonlyMap<string, Belief>;
  spent = 0;
  #isRefused = false;

  constructor(
    readonly round: Round,
    private readonly lab: Pick<Lab, 'roll'>,
  ) {
    this.incumbent = this.arm([]);
    this.prior = fitPrior(round.lineage.flatMap((pool) => [...pool.values()]));
    this.#inherited = inheritedBeliefs(round.tasks, round.lineage, this.prior);
  }

  arm(ids: readonly string[]): Arm {
    const changes = this.round.changes.map(({ id }) => id).filter((id) => ids.includes(id));
    const key = JSON.stringify(changes);
    const arm = this.#arms.get(key) ?? new Arm(changes);
    this.#arms.set(key, arm);
    return arm;
  }

  /** The incumbent's trials from before this round. */
  earlier(task: string): Tally {
    return this.round.lineage.at(-1)?.get(task) ?? NO_TRIALS;
  }

  hasPassed(task: string): boolean {
    return this.incumbent.tally(task).passes > 0 || this.round.lineage.some((pool) => pool.get(task)?.passes);
  }

  belief(arm: Arm, task: string): Belief {
    const inherited =
      arm === this.incumbent
        ? (this.#inherited.get(task) ?? this.prior)
        : faded(this.belief(this.incumbent, task), this.prior, DRIFT.harness);
    return updated(inherited, arm.tally(task));
  }

  /** The rollouts that may still be bought. */
  get room(): number {
    return this.#isRefused ? 0 : (this.round.allowance ?? Number.POSITIVE_INFINITY) - this.spent;
  }

  /** Buys one trial of each, however often it is wanted. Returns whether the budget allowed it. */
  async buy(wanted: readonly Want[]): Promise<boolean> {
    const keyOf = ({ arm, task }: Want) => JSON.stringify([arm.changes, task]);
    const wants = [...new Map(wanted.map((want) => [keyOf(want), want])).values()].slice(0, Math.max(0, this.room));
    if (wants.length === 0) return false;
    const results = await this.lab.roll(
      wants.map(({ arm, task }) => ({
        changes: arm.changes,
        task,
        after: arm.observations(task).length + (arm === this.incumbent ? trialsIn(this.earlier(task)) : 0),
        trials: 1,
      })),
    );
    this.#isRefused = !results;
    if (!results) return false;
    this.spent += wants.length;
    for (const [index, { arm, task }] of wants.entries()) arm.add(task, results[index] ?? []);
    return true;
  }
}
