import type { AskAboutCost } from '../../../run/budget/confirm-cost.js';
import type { RunFlags } from '../../../run/flags.js';

/** A limit in `budget` stays with the run, and a higher one buys a finished measurement more trials. */
export interface PruneRequest extends Pick<RunFlags, 'budget'> {
  runName?: string;
  /** Removes the parts from the workspace, once the lean harness is confirmed. */
  apply?: boolean;
  /** Removes them on a new branch instead, and leaves the work tree alone. */
  branch?: string;
  /** The ids of parts to remove besides those that the trials speak against. */
  remove?: readonly string[];
  /** Whether to look for broken tasks first. By default, it does. */
  shouldCheck?: boolean;
  /** Without it, no cost has to be confirmed. */
  askAboutCost?: AskAboutCost;
}

export function isRemoving({ apply, branch }: PruneRequest): boolean {
  return Boolean(apply) || branch !== undefined;
}
