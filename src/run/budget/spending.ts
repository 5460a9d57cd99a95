import type { Role } from '../../support/events.js';
import type { Usage } from '../../support/usage.js';

/** All that a run has spent, including on trials that were interrupted or retried. */
export interface Spending {
  usage: Record<Role, Usage>;
  /** Those that were scored. One that ends in an error is bought again, and an outage must not use up a budget. */
  trials: number;
  /** While a process was at work on it, and not waiting out the provider's outage. */
  minutes: number;
  /** Those of `trials` that were the Evolve Agent's tries, and the commands that it ran. Absent until there is one. */
  tries?: number;
  commands?: number;
}

/** The default cap is sized for verdicts, so the Evolve Agent's tries come on top of it. */
export function trialsCounted({ trials, tries = 0 }: Spending, isDefaultCap: boolean): number {
  return isDefaultCap ? trials - tries : trials;
}
