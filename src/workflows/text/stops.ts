import type { RunStopReason } from '../../run/state.js';
import type { TrialCap } from '../../support/events.js';

const STOP_WORDS: Record<RunStopReason, string> = {
  iterations: 'it reached its number of rounds',
  target_pass_rate: 'it reached the target pass rate',
  nothing_to_fix: 'no scored trial fails, so there is nothing to fix',
  no_changes: 'two rounds in a row recorded no change',
  budget: 'it reached its budget',
};

export function describeStop(stop: RunStopReason, cap: TrialCap | undefined): string {
  return stop === 'budget' && cap ? 'it reached the default cap on trials' : STOP_WORDS[stop];
}
