import type { Outline } from '../harness/layout.js';
import type { TraceLink } from '../trace/link.js';
import type { RolloutResult, TraceSource } from '../trace/source.js';

/** The rollouts to study. Their traces are read one at a time, and none is kept. */
export interface Corpus {
  source: TraceSource;
  rollouts: readonly (RolloutResult & { link: TraceLink })[];
  /** A run's trials may each have had another mixture of its changes. */
  harnessOf?(id: string): Promise<Outline>;
  /** What is wrong with each file that could not even be listed. */
  damaged: readonly string[];
}
