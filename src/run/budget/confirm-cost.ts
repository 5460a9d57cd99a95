import type { Config } from '../../config/config.js';
import { Interrupted } from '../../support/errors.js';
import { sumUsage } from '../../support/usage.js';
import { evolvePlanOf, type PlanInput } from '../../workflows/evolve/plan/plan.js';
import { budgetFor } from '../flags.js';
import { readSpending } from '../log/log.js';
import type { TrialCost } from './trial-cost.js';

const MOST_USD_WITHOUT_ASKING = 100;

export interface CostQuestion {
  /** Of the trials to come, and of all that the run has had. */
  usd: number;
  spent_usd: number;
  trials: number;
  is_assumed: boolean;
}

/** Answers whether the run may go on. */
export type AskAboutCost = (question: CostQuestion) => Promise<boolean>;

/** The trials to come, and what each costs. */
type Projection = { rollouts: { total: number }; per_rollout: TrialCost };

export function confirmCost(planned: PlanInput, config: Config, ask?: AskAboutCost): Promise<boolean> {
  return confirmProjectedCost({ ...planned, project: () => evolvePlanOf(planned, config, () => {}) }, config, ask);
}

/** Asks before a costly run with no budget goes on, and throws at a no. True if this or an earlier answer was yes. */
export async function confirmProjectedCost(
  { run, terms, project }: Pick<PlanInput, 'run' | 'terms'> & { project(): Promise<Projection> },
  config: Config,
  ask?: AskAboutCost,
): Promise<boolean> {
  if (run?.state.is_cost_confirmed) return true;
  if (!ask || budgetFor(run?.state, config, terms)) return false;
  const { rollouts, per_rollout: each } = await project();
  const usd = rollouts.total * (each.usd ?? 0);
  const spent = run ? (sumUsage(Object.values((await readSpending(run.dir, config)).usage)).cost_usd ?? 0) : 0;
  if (usd === 0 || usd + spent <= MOST_USD_WITHOUT_ASKING) return false;
  if (await ask({ usd, spent_usd: spent, trials: rollouts.total, is_assumed: each.assumed !== undefined })) return true;
  const state = run ? `The run ${run.name} is stopped, and the same command continues it.` : 'Nothing was spent.';
  throw new Interrupted(`${state} --budget-usd sets a limit, and --plan shows what that buys.`);
}
