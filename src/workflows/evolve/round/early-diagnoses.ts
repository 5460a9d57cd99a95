import { existsSync } from 'node:fs';
import path from 'node:path';
import { diagnoseAhead } from '../../../analysis/analysis.js';
import type { BatchOptions } from '../../../evaluation/evaluation.js';
import { byTask } from '../../../evaluation/store/results.js';
import type { TrialResult } from '../../../evaluation/store/store.js';
import type { HarnessOutline } from '../../../harness/harness.js';
import { analysisDirOf, trialSetOf } from '../../../run/trials/analysis-input.js';
import type { EvolveContext } from '../context.js';
import { finalTrialsToCome } from '../final-comparison.js';
import { stopReasonFromState } from '../stopping.js';
import { debuggerOptionsOf } from './analysis.js';

/**
 * Has failed tasks diagnosed in the slots that the last of a harness's `k` trials of each task leave idle.
 * The analysis then finds the answers stored. Nothing is asked unless that analysis is sure to take place, as
 * otherwise the diagnoses would be paid for and never read.
 */
export async function earlyDiagnoses(
  context: EvolveContext,
  harness: HarnessOutline,
): Promise<BatchOptions['meanwhile']> {
  const { run, tasks, config, policy, budget } = context;
  const { k, target_pass_rate: target = Number.POSITIVE_INFINITY, secrets } = config;
  const isAnalyzed = existsSync(path.join(analysisDirOf(run, run.state.rounds.length + 1), 'overview.md'));
  // What the last trials will cost is not known, so neither is whether dollars or minutes will cover the round.
  if (config.goal === 'cost' || isAnalyzed || budget.isMetered || stopReasonFromState(run.state)) return undefined;
  // The baseline runs before the reserve is set.
  const needed =
    policy.leastTrials({ tasks: tasks.length, k }, run.state.rounds.length + 1) +
    (await finalTrialsToCome(run)) -
    budget.reserve;
  const total = tasks.length * k;
  const taken = new Set<string>();
  let hasFailed = false;

  // A trial that ended in an error may be run again, which would change what the debugger is shown.
  const isDue = (own: readonly TrialResult[]) =>
    own.filter(({ status }) => status !== 'error').length === k && own.some(({ status }) => status === 'fail');
  return (finished) => {
    const bestRate = (total - finished.filter(({ status }) => status !== 'pass').length) / total;
    if (hasFailed || bestRate >= target || budget.room < needed) return undefined;
    const [task, trials] = [...byTask(finished)].find(([name, own]) => !taken.has(name) && isDue(own)) ?? [];
    if (task === undefined || !trials) return undefined;
    taken.add(task);
    const debuggerOptions = debuggerOptionsOf(context, harness);
    return (signal) =>
      // Trials under way must not be lost to the debugger's trouble. The analysis meets it again, and reports it.
      diagnoseAhead(trialSetOf(run, trials), { ...debuggerOptions, secrets, signal }).catch(() => {
        hasFailed = true;
      });
  };
}
