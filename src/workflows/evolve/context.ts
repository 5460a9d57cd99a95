import type { AssistantOptions } from '../../agent/assistant.js';
import type { Task } from '../../dataset/task/task.js';
import type { ReadOnlyFolder } from '../../evolver/run-view.js';
import type { RunWithModel } from '../../run/trials/trials.js';
import type { Policy } from '../../verdict/policy.js';

/** An evolving run and everything that it works with. Its `tasks` are the training tasks. */
export interface EvolveContext extends RunWithModel {
  policy: Policy;
  /** No agent may learn anything of these. */
  heldOut: readonly Task[];
  /** What the Evolve Agent can read in a round, beyond the run's own files. */
  readOnlyFoldersOf(iteration: number): Promise<ReadOnlyFolder[]>;
  debugger: AssistantOptions;
  evolver: AssistantOptions;
  /** For when the baseline has measured what a trial costs. It throws if the user will not pay for the rest. */
  confirmCost(): Promise<void>;
}
