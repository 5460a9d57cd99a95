import { hasFired, type Trigger, triggersOf } from '../../evaluation/firing/firing.js';
import { linkTo } from '../../evaluation/store/store.js';
import { harnessId } from '../../harness/snapshot.js';
import { average } from '../../verdict/intervals.js';
import { idsOf, type Order, type Trial } from '../../verdict/policy.js';
import type { Budget } from '../budget/budget.js';
import type { Run } from '../run.js';
import { storedTrial } from '../trials/trials.js';
import { type Mixture, readMixtures, writeMixtures } from './mixtures.js';
import { type LabTrial, labTrialOf, RoundLab } from './round-lab.js';

/** The price of a trial is only a mean so far, and the run of the chosen harness on every task must not be cut short. */
const METERED_SHARE = 0.8;
/** The latest trials with the changes that are still being tried give the price of the next. */
const PRICING_TRIALS = 32;
/** Before any, a round's batch risks only this share of a budget in dollars or minutes, or this many trials. */
const UNPRICED_BATCH = { share: 1 / 8, least: 8 };

export interface MixtureLabOptions {
  run: Run;
  iteration: number;
  /** How many of the round's recorded mixtures have been judged. */
  judged: number;
  /** With none, nothing is run. */
  budget?: Pick<Budget, 'roomAt' | 'isMetered'>;
  /** The most trials that the round may have, whatever the budget. */
  most?: number;
}

type LabArguments = ConstructorParameters<typeof RoundLab>;

export async function readMixtureTrials(run: Run, mixtures: readonly Mixture[]): Promise<LabTrial[]> {
  const trials: LabTrial[] = [];
  for (const { changes, harness, trials: own } of mixtures)
    for (const trial of own) trials.push(labTrialOf(await storedTrial(run.trials, { harness, ...trial }), changes));
  return trials;
}

export async function mixturesBefore(run: Run, iteration: number): Promise<Mixture[]> {
  const rounds = run.state.rounds.filter((round) => round.iteration < iteration && round.judgings);
  return (await Promise.all(rounds.map((round) => readMixtures(run, round.iteration)))).flat();
}

/** A lab that remembers: it starts with the trials of earlier rounds, and records each batch before it is run. */
export class MixtureLab extends RoundLab {
  mixtures: Mixture[] = [];
  readonly #numbers = new Set<string>();
  #earlier = 0;
  /** The changes of this lab's latest batch. */
  #tried?: ReadonlySet<string>;

  protected constructor(
    private readonly setting: MixtureLabOptions,
    private readonly triggers: ReadonlyMap<string, Trigger>,
    ...rest: LabArguments
  ) {
    super(...rest);
  }

  /** Reads the stored trials. Mixtures that were recorded and not judged are finished first, and errors tried again. */
  static async open(setting: MixtureLabOptions, ...rest: LabArguments): Promise<MixtureLab> {
    const [layout, series] = rest;
    const lab = new MixtureLab(setting, await triggersOf(layout, series), ...rest);
    await lab.loadStoredTrials();
    return lab;
  }

  protected async loadStoredTrials(): Promise<void> {
    const { run, iteration, judged, budget } = this.setting;
    const earlier = await mixturesBefore(run, iteration);
    const recorded = await readMixtures(run, iteration);
    const isFirst = earlier.length === 0;
    if (isFirst && recorded.length === 0) recorded.push(await this.#baseline());
    this.mixtures = recorded.slice(0, Math.max(judged, Number(isFirst)));
    await this.#add([...earlier, ...this.mixtures]);
    this.#earlier = countIn(isFirst ? this.mixtures.slice(0, 1) : earlier);
    if (budget) await this.#run(recorded.slice(this.mixtures.length));
  }

  override get spent(): number {
    return this.trials.length - this.#earlier;
  }

  override get room(): number {
    const { budget, most = Number.POSITIVE_INFINITY } = this.setting;
    const share = budget?.isMetered ? METERED_SHARE : 1;
    const room = budget ? Math.floor(share * budget.roomAt(this.#price())) : 0;
    return Math.max(0, Math.min(room, most - this.spent));
  }

  get largestBatch(): number | undefined {
    if (!this.setting.budget?.isMetered || this.#tried) return undefined;
    return Math.max(UNPRICED_BATCH.least, Math.floor(UNPRICED_BATCH.share * this.room));
  }

  /** In dollars, or 0 if it is not known. */
  #price(): number {
    const ids = idsOf(this.series.changes);
    const isAlike = ({ status, changes }: Trial) =>
      status !== 'error' && changes.some((id) => ids.includes(id)) && changes.every((id) => this.#tried?.has(id));
    const latest = this.trials.filter(isAlike).slice(-PRICING_TRIALS);
    return average(latest.map(({ usd }) => usd ?? 0)) || 0;
  }

  override async roll(batch: readonly Order[]): Promise<Trial[] | undefined> {
    const { budget } = this.setting;
    // Where the room is only an estimate, the batch may fit after all.
    if (!budget || (batch.length > this.room && !budget.isMetered)) return undefined;
    const mixtures = new Map<string, Mixture>();
    const taken = new Set(this.#numbers);
    for (const { changes, task } of batch) {
      const key = JSON.stringify(changes);
      const mixture = mixtures.get(key) ?? {
        changes: [...changes],
        harness: harnessId((await this.subset(changes)).files),
        trials: [],
      };
      mixtures.set(key, mixture);
      let n = 1;
      while (taken.has(keyOf(mixture, { task, n }))) n += 1;
      taken.add(keyOf(mixture, { task, n }));
      mixture.trials.push({ task, n });
    }
    const before = this.trials.length;
    return (await this.#run([...mixtures.values()])) ? this.trials.slice(before) : undefined;
  }

  /** Says whether the budget covered them all. Trials that it did not cover leave the record. */
  async #run(planned: Mixture[]): Promise<boolean> {
    const { run, iteration } = this.setting;
    await writeMixtures(run, iteration, [...this.mixtures, ...planned]);
    const orders = planned.flatMap(({ changes, trials }) => trials.map((trial) => ({ changes, ...trial })));
    const isWhole = orders.length === 0 || (await this.fetch(orders)) !== undefined;
    const done = isWhole ? planned : await this.#storedAmong(planned);
    this.mixtures.push(...done);
    if (!isWhole) await writeMixtures(run, iteration, this.mixtures);
    await this.#add(done);
    if (done.length > 0) this.#tried = new Set(done.flatMap(({ changes }) => changes));
    return isWhole;
  }

  async #storedAmong(mixtures: readonly Mixture[]): Promise<Mixture[]> {
    const stored: Mixture[] = [];
    for (const { changes, harness, trials: planned } of mixtures) {
      const trials = [];
      for (const trial of planned)
        if (await this.setting.run.trials.result(linkTo({ harness, ...trial }))) trials.push(trial);
      if (trials.length > 0) stored.push({ changes, harness, trials });
    }
    return stored;
  }

  async #baseline(): Promise<Mixture> {
    const harness = harnessId(this.series.base);
    const trials = await this.setting.run.trainingTrialsOf(harness);
    return { changes: [], harness, trials: trials.map(({ task, n }) => ({ task, n })) };
  }

  protected canFireIn({ changes }: Trial, id: string): boolean {
    return changes.includes(id);
  }

  async #add(mixtures: readonly Mixture[]): Promise<void> {
    const { run } = this.setting;
    for (const trial of await readMixtureTrials(run, mixtures)) {
      const watched = [...this.triggers].filter(([id]) => trial.status !== 'error' && this.canFireIn(trial, id));
      const trace = watched.length > 0 ? await run.trials.trajectory(linkTo(trial.result)) : undefined;
      const fired = new Map(watched.map(([id, trigger]) => [id, trace && hasFired(trigger, trace)]));
      this.trials.push({ ...trial, fired });
      this.#numbers.add(keyOf(trial.result, trial.result));
    }
  }
}

const keyOf = ({ harness }: { harness: string }, { task, n }: Mixture['trials'][number]) => `${harness} ${n} ${task}`;
const countIn = (mixtures: readonly Mixture[]) => mixtures.reduce((total, { trials }) => total + trials.length, 0);
