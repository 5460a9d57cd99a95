import type { VerifyReport } from './verify.js';

/** What working out the verdicts of an `evolve` or `prune` run again has found. */
export interface RunVerification extends VerifyReport {
  run: string;
  /** Whether every verdict came out as the run recorded it. */
  agrees: boolean;
}
