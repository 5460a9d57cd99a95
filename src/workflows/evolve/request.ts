import type { AskAboutCost } from '../../run/budget/confirm-cost.js';
import type { RunFlags } from '../../run/flags.js';
import type { CheckedPolicy } from './own-policy/types.js';

export interface EvolveRequest extends RunFlags {
  runName?: string;
  shouldAdopt: boolean;
  /** Receives the kept changes in place of the work tree. A run remembers it. */
  branch?: string;
  shouldCheck: boolean;
  /** What the caller writes in the run's folder once it has ended. */
  reportFile?: string;
  /** Without it, no cost has to be confirmed. */
  askAboutCost?: AskAboutCost;
  /** A caller's own. The config's `policy` is then the shipped one that it is like. */
  policy?: CheckedPolicy;
  /** The absolute paths of leads for the Evolve Agent. A run keeps those that it was last given. */
  notes?: string | readonly string[];
}
