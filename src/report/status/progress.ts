// How far a run has come against its limits, for `ahe status` and the report alike.

import type { Spending } from '../../run/budget/spending.js';
import { trialsCounted } from '../../run/budget/spending.js';
import type { LogTotals } from '../../run/log/log.js';
import type { RunState } from '../../run/state.js';
import { count } from '../../support/text/text.js';
import { sumUsage } from '../../support/usage.js';
import type { BudgetUse, ReportProgress } from '../data.js';

type Limits = Pick<RunState, 'budget' | 'cap'>;

/** Each limit that is set, with what has been spent of it. */
export function budgetUse(spending: Spending, { budget = {}, cap }: Limits): BudgetUse[] {
  const { cost_usd: usd } = sumUsage(Object.values(spending.usage));
  const { trials, minutes } = spending;
  const limit = (used: number, most: number, words: string) => ({
    share: used / most,
    words: `${words} (${Math.round((100 * used) / most)}%)`,
  });
  const capped = trialsCounted(spending, true);
  return [
    budget.usd &&
      (usd === null
        ? { words: `$${budget.usd.toFixed(2)}, at a price that is not known here` }
        : limit(usd, budget.usd, `$${usd.toFixed(2)} of $${budget.usd.toFixed(2)}`)),
    budget.trials && limit(trials, budget.trials, `${trials} of ${count(budget.trials, 'trial')}`),
    budget.minutes && limit(minutes, budget.minutes, `${minutes.toFixed(1)} of ${budget.minutes} min`),
    cap && limit(capped, cap.trials, `${capped} of the default cap of ${count(cap.trials, 'trial')}`),
  ].flatMap((each) => each || []);
}

export function reportProgress(
  { spending, activity, plannedTrials, lastAt }: LogTotals,
  state: RunState,
): ReportProgress {
  const trials = trialsCounted(spending, true);
  // The run ends with its plan or its tightest limit, whichever comes first.
  const shares = [plannedTrials && trials / plannedTrials, ...budgetUse(spending, state).map(({ share }) => share)];
  const share = Math.max(...shares.map((each) => each ?? 0));
  return {
    stage: activity.stage,
    stopped: activity.stopped,
    lastModelError: activity.lastModelError,
    errors: Object.keys(activity.errors).length,
    iterations: state.iterations,
    lastAt,
    minutesLeft: trials > 0 && share > 0 && share < 1 ? (spending.minutes * (1 - share)) / share : undefined,
  };
}
