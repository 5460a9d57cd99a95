// Runs an Evolve Agent's tries and commands within the run's budget, and stores what it is told of them.

import { ToolError } from '../../../agent/tools/tools.js';
import { startsAfterFixOf } from '../../../dataset/task/mined.js';
import { Evaluator } from '../../../evaluation/evaluation.js';
import type { TrialRequest } from '../../../evaluation/scheduler/retries.js';
import { idleModel } from '../../../evaluation/solvers.js';
import { linkTo, type TrialResult, type TrialStore } from '../../../evaluation/store/store.js';
import { TraceReader } from '../../../evaluation/store/trace-reader.js';
import { isTry, roundOfTry, tryId } from '../../../evaluation/store/tries.js';
import { type CommandRequest, type CommandResult, runCommandInTask } from '../../../evaluation/trial/command.js';
import type { LeakCheck } from '../../../evolver/leaks/leaks.js';
import { tryLimitsOf, variantTryLimits } from '../../../evolver/trying/limits.js';
import type { TryAnswer, TryRequest, TryRunner } from '../../../evolver/trying/trying.js';
import { harnessId, type Snapshot } from '../../../harness/snapshot.js';
import { guardModel } from '../../../model/wrap.js';
import { BUDGET_UNITS, type BudgetAmounts } from '../../../run/budget/budget.js';
import { cachedToolAnswer, replyCacheIn } from '../../../run/reply-cache.js';
import { solverOf } from '../../../run/trials/solver.js';
import { withRefusalAsCrash } from '../../../run/trials/trials.js';
import { BudgetSpent } from '../../../support/errors.js';
import type { Emit } from '../../../support/events.js';
import { formatLink, type TraceLink } from '../../../trace/link.js';
import type { TraceSource } from '../../../trace/source.js';
import type { EvolveContext } from '../context.js';
import type { RoundStart } from '../round/start.js';

const CLOCK_CHECK_MS = 500;
/** A command is not begun with less time than a sandbox may take to start. */
const MIN_COMMAND_MINUTES = 5 / 60;

/** Builds the leak guard from these trials' verifier logs. */
export type LeakCheckBuilder = (
  trials: readonly TrialResult[],
  store: Pick<TrialStore, 'verifierLog'>,
) => Promise<LeakCheck>;

/** What one Evolve Agent needs to try its edits, with traces and a leak guard that take in its own tries. */
export async function triesFor(context: EvolveContext, start: RoundStart, leaksOf: LeakCheckBuilder, variant?: string) {
  const { run, triesStore } = context;
  const tried: TrialResult[] = [];
  // A try that a rival has made, or that a resume has yet to replay, would make a reply depend on timing.
  const isVisible = (link: TraceLink) =>
    !isTry(link) ||
    roundOfTry(link) < start.iteration ||
    tried.some((each) => formatLink(linkTo(each)) === formatLink(link));
  const storeOf = (link: TraceLink) => (isTry(link) ? triesStore : run.trials);
  const source: TraceSource = {
    result: async (link) => (isVisible(link) ? storeOf(link).result(link) : undefined),
    trajectory: (link) => storeOf(link).trajectory(link),
    verifierLog: (link) => storeOf(link).verifierLog(link),
  };
  let leaks = await leaksOf(start.trials, source);
  const onReveal = async (result: TrialResult) => {
    tried.push(result);
    if (result.status === 'fail') leaks = await leaksOf([...start.trials, ...tried], source);
  };
  return {
    trying: new BudgetedTries(context, start, onReveal, variant),
    traces: new TraceReader(source),
    leaks: { refuse: (before: Snapshot, after: Snapshot) => leaks.refuse(before, after) },
  };
}

class BudgetedTries implements TryRunner {
  readonly limits;
  readonly tasks;
  readonly commandTasks;
  readonly harness;
  readonly trials;
  readonly secrets;

  constructor(
    private readonly context: EvolveContext,
    private readonly start: RoundStart,
    private readonly onReveal: (result: TrialResult) => Promise<void>,
    private readonly variant?: string,
  ) {
    const { run, config, tasks, heldOut } = context;
    const index = variant ? variant.charCodeAt(0) - 'a'.charCodeAt(0) : 0;
    const share = variantTryLimits(tryLimitsOf(config), {
      index,
      variants: run.state.variants ?? 1,
      round: start.iteration,
    });
    this.commandTasks = tasks.filter((task) => !startsAfterFixOf(task, heldOut));
    this.limits = this.commandTasks.length > 0 ? share : { ...share, max_commands: 0 };
    this.tasks = tasks;
    this.harness = start.harness;
    this.trials = start.trials;
    this.secrets = config.secrets;
  }

  once(key: unknown, work: () => Promise<TryAnswer>): Promise<TryAnswer> {
    return cachedToolAnswer(replyCacheIn(this.context.run.dir), [this.start.iteration, this.variant, key], work);
  }

  async runTrial(request: TryRequest, signal: AbortSignal) {
    const { triesStore } = this.context;
    await this.#whileAffordable(signal, (own) => this.#evaluate(request, own));
    // The budget may have run out only after the trial was stored, while its tests were being checked.
    const link = this.#linkTo(request);
    const result = await triesStore.result(link);
    return result ? { result, trace: await triesStore.trajectory(link) } : ('stopped' as const);
  }

  async reveal(request: TryRequest): Promise<void> {
    const result = await this.context.triesStore.result(this.#linkTo(request));
    if (result) await this.onReveal(result);
  }

  async runCommand(
    { files, ...request }: Pick<CommandRequest, 'task' | 'command' | 'timeoutSec'> & { files: Snapshot },
    signal: AbortSignal,
  ) {
    const { config, evaluatorOptions, emit } = this.context;
    this.#require({ usd: 0, trials: 0, minutes: MIN_COMMAND_MINUTES }, 'command');
    // The Evolve Agent reads all that its command prints, and masking cannot find a secret that has been encoded.
    const solver = await solverOf({ ...config, pass_secrets: [] }, files, idleModel);
    const task = request.task.name;
    emit({ type: 'try_started', kind: 'command', task });
    let result: CommandResult | undefined;
    try {
      result = await this.#whileAffordable(signal, (own) =>
        runCommandInTask({ ...request, solver }, { ...evaluatorOptions, emit }, own),
      );
      return result ?? ('stopped' as const);
    } finally {
      // However it ended, as the log counts a run's minutes only up to its last event.
      emit({ type: 'command_finished', task, exit_code: result && 'exitCode' in result ? result.exitCode : undefined });
    }
  }

  async #evaluate(request: TryRequest, signal: AbortSignal): Promise<void> {
    const { config, budget, evaluatorOptions, triesStore: store } = this.context;
    const { files, task, n } = request;
    const model = guardModel(this.context.model, () => {
      if (this.#spare().usd < budget.costliestCallOf('agent')) throw new BudgetSpent('The try is out of dollars.');
    });
    const solver = withRefusalAsCrash(await solverOf(config, files, model));
    let isUnderWay = false;
    // A try is no stage of the run, and has no score.
    const emit: Emit = (event) => {
      if (event.type === 'trial_finished') isUnderWay = false;
      if (event.type === 'batch_started') this.context.emit({ type: 'try_started', kind: 'trial', task: task.name });
      else if (event.type !== 'batch_finished') this.context.emit(event);
    };
    const spendingLimit = {
      // It takes its place at once, so that two variants cannot both have the last one.
      require: () => {
        this.#require(this.#priceOf(task.name), 'try');
        isUnderWay = budget.admit();
      },
      admit: () => isUnderWay,
    };
    const requests: TrialRequest[] = [{ solver: { ...solver, id: this.#linkTo(request).harness }, task, n }];
    try {
      await new Evaluator({ ...evaluatorOptions, emit, spendingLimit, store, signal }).run('Try', requests, {
        isPartial: true,
      });
    } finally {
      if (isUnderWay) budget.release();
    }
  }

  #linkTo({ files, task, n }: TryRequest): TraceLink {
    return linkTo({ harness: tryId(harnessId(files), this.start.iteration, this.variant), task: task.name, n });
  }

  /** The most that the task has taken. A try runs alone, so it takes its whole time and not a batch's share. */
  #priceOf(name: string): BudgetAmounts {
    const own = this.trials.filter(({ task }) => task === name);
    return {
      // Its last call is made only if there is room for the costliest so far.
      usd: Math.max(0, ...own.map(({ usage }) => usage.cost_usd ?? 0)) + this.context.budget.costliestCallOf('agent'),
      trials: 1,
      minutes: Math.max(0, ...own.map(({ duration_sec }) => duration_sec / 60)),
    };
  }

  #spare(): BudgetAmounts {
    const { budget, policy, config } = this.context;
    return budget.spareForTries(policy.leastTrials({ tasks: this.tasks.length, k: config.k }, this.start.iteration));
  }

  #require(price: BudgetAmounts, what: 'try' | 'command'): void {
    const spare = this.#spare();
    const fits = BUDGET_UNITS.every((unit) => price[unit] <= Math.max(0, spare[unit]));
    if (fits && (price.trials === 0 || this.context.budget.room > 0)) return;
    const message = `  The Evolve Agent's ${what} is refused, to leave enough to verify the round. A higher budget makes room for it.`;
    this.context.emit({ type: 'notice', message });
    throw new ToolError(
      `The budget has no room for this ${what}: the rest is needed to verify this round's changes. Go on without it.`,
    );
  }

  /** Gives nothing if `work` had to be stopped for the budget. */
  async #whileAffordable<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const stopping = new AbortController();
    // Not one timer, as the budget's clock stands still while the provider is down.
    const clock = setInterval(() => {
      if (this.#spare().minutes <= 0) stopping.abort(new BudgetSpent('The try is out of time.'));
    }, CLOCK_CHECK_MS);
    try {
      return await work(AbortSignal.any([signal, stopping.signal]));
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof BudgetSpent) && !stopping.signal.aborted) throw error;
      const message = '  It is stopped, to leave enough of the budget to verify the round.';
      this.context.emit({ type: 'notice', message });
      return undefined;
    } finally {
      clearInterval(clock);
    }
  }
}
