import { isTransientError, requireScored } from '../../evaluation/scheduler/outage.js';
import { hasFailedAfterResume } from '../../evaluation/scheduler/retries.js';
import { equalTrialsPerTask, scoreOf } from '../../evaluation/store/results.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import type { RunState, RunStopReason } from '../../run/state.js';
import { InfrastructureError } from '../../support/errors.js';
import type { EvolveContext } from './context.js';

const IDLE_ROUNDS = 2;

export function reachedGoal({ config }: EvolveContext, trials: readonly TrialResult[]): RunStopReason | undefined {
  if (config.goal === 'cost') return undefined;
  const { target_pass_rate: target = Number.POSITIVE_INFINITY } = config;
  if (scoreOf(equalTrialsPerTask(trials)).pass_rate >= target) return 'target_pass_rate';
  return scoreOf(trials).failures === 0 ? 'nothing_to_fix' : undefined;
}

export function stopReasonOf(context: EvolveContext, trials: readonly TrialResult[]): RunStopReason | undefined {
  requireScored(trials);
  const reached = reachedGoal(context, trials);
  const noRound = stopReasonFromState(context.run.state);
  const transient = reached === 'nothing_to_fix' ? trials.filter(isTransientError) : [];
  const [first] = transient;
  if (!first) return reached ?? noRound;
  const message = `No trial fails, but ${first.task} could not be scored: ${first.reason}`;
  if (!noRound && !transient.every(hasFailedAfterResume))
    throw new InfrastructureError(
      `${message}\nRun the same command to try it again. If it cannot be scored then, the run ends.`,
    );
  context.emit({ type: 'warning', code: 'stopped_with_unscored_task', subject: first.task, message });
  return noRound ?? reached;
}

/** The reasons that do not depend on the current harness's trials. */
export function stopReasonFromState({ rounds, iterations, extended_after = 0 }: RunState): RunStopReason | undefined {
  if (rounds.length >= iterations) return 'iterations';
  const latest = rounds.slice(extended_after).slice(-IDLE_ROUNDS);
  return latest.length === IDLE_ROUNDS && latest.every(({ manifest }) => !manifest) ? 'no_changes' : undefined;
}
