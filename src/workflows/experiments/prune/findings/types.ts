import type { Interval } from '../../../../support/text/intervals.js';
import type { MeasuredRemoval, PartConclusion } from '../../../../verdict/parts/types.js';
import type { ChangeEffect } from '../../../../verdict/policy.js';
import type { HarnessComparison } from '../../comparison/comparison.js';
import type { PartFacts } from '../harness-parts.js';
import type { TracePair } from '../measure/trace-pairs.js';

/** `named`: by `--remove`. */
export type RemovalReason = MeasuredRemoval | 'named';

export interface PartFinding extends PartFacts {
  /** The section that it is a rule of. */
  section?: { id: string; name: string };
  /** Null if traces cannot tell, as for a rule that every call carries. */
  fired: { trials: number; of: number } | null;
  /** Of its being present. */
  effect: ChangeEffect;
  conclusion: PartConclusion;
  reason: string;
  traces: TracePair[];
  /** Why it is removed, or would be by `--apply`. Null if it stays. */
  removal: RemovalReason | null;
  removed: boolean;
  /** Why it stays. */
  kept_because?: string;
}

/**
 * `measured`: no removal was asked for. `worse`: the lean harness did worse than the original. `unconfirmed`: the
 * budget ran out before that was known. `undelivered`: it was confirmed, and could not be written.
 */
export type PruneOutcome = 'measured' | 'nothing_to_remove' | 'removed' | 'worse' | 'unconfirmed' | 'undelivered';

export interface PruneFindings {
  outcome: PruneOutcome;
  /** A section that was split has its rules in its place. */
  parts: PartFinding[];
  /** The harness without the parts that have a `removal`. The effects are left out if `--remove` added to those. */
  lean?: { harness: string; parts: number; tokens_saved_per_call: number; score?: Interval; cost?: Interval };
  /** The trials ran out while some part was in doubt. */
  is_cut_short: boolean;
}

export interface LeanConfirmation extends HarnessComparison {
  /** With no task held out, it is on fresh trials of the training tasks, and says nothing of others. */
  on: 'held_out' | 'training';
}
