import type { Task } from '../../../dataset/task/task.js';
import type { RunWithModel } from '../../../run/trials/trials.js';
import type { HarnessParts } from './harness-parts.js';
import type { PruneSize } from './plan/sizing.js';

/** Its `tasks` are the training tasks. */
export interface PruneContext extends RunWithModel {
  harness: HarnessParts;
  heldOut: readonly Task[];
  size: PruneSize;
  /** For when the first trials have shown what one costs. It throws if the user will not pay for the rest. */
  confirmCost(): Promise<void>;
}
