import type { HarnessOutline } from '../harness/harness.js';
import type { Usage } from '../support/usage.js';
import type { TraceLink } from '../trace/link.js';
import type { TraceResult, TraceSource } from '../trace/source.js';
import type { SkippedInputs } from './record.js';

/** A trial whose result is known, and whose trace has not been read yet. */
export interface ListedTrial extends TraceResult {
  link: TraceLink;
  /** What its result states, for when it has no trace. */
  usage?: Usage;
  /** It is known only by its trace, and so does not count as a trial if that is damaged. */
  isTraceOnly?: boolean;
}

/** The trials to analyze. Their traces are read one at a time, and none is kept. */
export interface TrialSet {
  source: TraceSource;
  trials: readonly ListedTrial[];
  /** A run's trials may each have had another mixture of its changes. */
  harnessOf?(id: string): Promise<HarnessOutline>;
  /** What is wrong with each file that could not even be listed. */
  damaged: readonly string[];
  /** What else was passed over. It is whole once the traces have been read. */
  leftOut?(): SkippedInputs;
}
