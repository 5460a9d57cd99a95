// parts.json: what a run found of each part, for `status`, the report and the text of a pull request.

import path from 'node:path';
import type { Run } from '../../../../run/run.js';
import { FORMAT_VERSION, formatVersionSchema, readStored, toJson } from '../../../../support/files.js';
import type { Interval } from '../../../../support/intervals.js';
import { Schema } from '../../../../support/schema.js';
import type { PartConclusion } from '../../../../verdict/parts/types.js';
import type { ChangeEffect } from '../../../../verdict/policy.js';
import { arraySchema, intervalSchema, objectSchema } from '../../comparison/file.js';
import type { PartFacts } from '../harness-parts.js';
import type { TracePair } from '../measure/trace-pairs.js';
import type { RemovalReason } from '../removal/choice.js';
import { PART_CONCLUSIONS } from './text.js';

export const FINDINGS_FILE = 'parts.json';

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

const [text, number] = [{ type: 'string' }, { type: 'number' }];
const part = objectSchema(
  {
    ...{ id: text, kind: text, name: text, file: text, tokens_per_call: number, reason: text },
    effect: objectSchema({ score: intervalSchema }, { cost: intervalSchema }),
    conclusion: { enum: PART_CONCLUSIONS },
    traces: arraySchema(objectSchema({ task: text, with: text }, { without: text })),
  },
  { text, kept_because: text },
);
const lean = objectSchema(
  { parts: number, tokens_saved_per_call: number },
  { score: intervalSchema, cost: intervalSchema },
);
const findingsFormat = new Schema<PruneFindings>(
  objectSchema({ format_version: formatVersionSchema, outcome: text, parts: arraySchema(part) }, { lean }),
);

export function saveFindings(run: Run, findings: PruneFindings): Promise<void> {
  return run.write(FINDINGS_FILE, toJson({ format_version: FORMAT_VERSION, ...findings }));
}

/** Nothing, until the parts are measured. */
export async function readFindings(run: Run): Promise<PruneFindings | undefined> {
  return run.state.pruning?.is_measured ? readStored(path.join(run.dir, FINDINGS_FILE), findingsFormat) : undefined;
}
