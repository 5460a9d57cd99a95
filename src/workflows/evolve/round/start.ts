import type { TrialResult } from '../../../evaluation/store/store.js';
import type { HarnessOutline } from '../../../harness/harness.js';

export interface AnalyzedTrials {
  trials: readonly TrialResult[];
  /** By change, the tasks that fail here only in trials that did not carry it. */
  untried: ReadonlyMap<string, string[]>;
}

/** The harness that a round starts from, and up to `k` trials of each task with it or nearly so. */
export interface RoundStart extends AnalyzedTrials {
  iteration: number;
  harness: HarnessOutline;
}
