import type { TraceLink } from '../trace/link.js';
import type { RolloutResult, TraceSource } from '../trace/source.js';

/** The rollouts to study. Their traces are read one at a time, and none is kept. */
export interface Corpus {
  source: TraceSource;
  rollouts: readonly (RolloutResult & { link: TraceLink })[];
  /** What is wrong with each file that could not even be listed. */
  damaged: readonly string[];
}
