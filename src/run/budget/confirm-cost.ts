import type { Config } from '../../config/config.js';
import { Interrupted } from '../../support/errors.js';
import { sumUsage } from '../../support/usage.js';
import { budgetFor, type RunFlags } from '../flags.js';
import { readSpending } from '../log/log.js';
import type { Run } from '../run.js';
import type { TrialCost } from './trial-cost.js';

const MAX_USD_WITHOUT_ASKING = 100;

export interface CostQuestion {
  /** Of the trials to come, and of all that the run has had. */
  usd: number;
  spent_usd: number;
  trials: number;
  is_assumed: boolean;
}

/** Answers whether the run may go on. */
export type AskAboutCost = (question: CostQuestion) => Promise<boolean>;

interface CostRequest extends Pick<RunFlags, 'budget'> {
  /** Without it, no cost has to be confirmed. */
  askAboutCost?: AskAboutCost;
}

/** The trials to come, and what each costs. `run` is absent if it has not begun. */
type ForecastCost = (run?: Run) => Promise<{ rollouts: { total: number }; per_rollout: TrialCost }>;

export interface CostConfirmation {
  /** Records a yes in the run, which must be open by now, so that a resume does not ask again. */
  save(): Promise<void>;
  /** For when the first trials have shown what one costs. It throws if the user will not pay for the rest. */
  askAgain(): Promise<void>;
}

/** Asks before a costly run with no budget is opened, and throws at a no. */
export async function confirmCost(
  config: Config,
  { run, resumed }: { run: Run; resumed: boolean },
  request: CostRequest,
  forecast: ForecastCost,
): Promise<CostConfirmation> {
  const saveIf = async (isConfirmed: boolean) => {
    if (isConfirmed) await run.save({ is_cost_confirmed: true });
  };
  const isConfirmed = await ask(config, resumed ? run : undefined, request, forecast);
  return {
    save: () => saveIf(isConfirmed),
    askAgain: async () => saveIf(await ask(config, run, request, forecast)),
  };
}

/** True if this or an earlier answer was yes. False if there was no need to ask. */
async function ask(
  config: Config,
  run: Run | undefined,
  request: CostRequest,
  forecast: ForecastCost,
): Promise<boolean> {
  const { askAboutCost } = request;
  if (run?.state.is_cost_confirmed) return true;
  if (!askAboutCost || budgetFor(run?.state, config, request)) return false;
  const { rollouts: trials, per_rollout: each } = await forecast(run);
  const usd = trials.total * (each.usd ?? 0);
  const spent = run ? (sumUsage(Object.values((await readSpending(run.dir, config)).usage)).cost_usd ?? 0) : 0;
  if (usd === 0 || usd + spent <= MAX_USD_WITHOUT_ASKING) return false;
  const question = { usd, spent_usd: spent, trials: trials.total, is_assumed: each.assumed !== undefined };
  if (await askAboutCost(question)) return true;
  const state = run ? `The run ${run.name} is stopped, and the same command continues it.` : 'Nothing was spent.';
  throw new Interrupted(`${state} --budget-usd sets a limit, and --plan shows what that buys.`);
}
