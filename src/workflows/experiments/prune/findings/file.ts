// parts.json: what a run found of each part, for `status`, the report and the text of a pull request.

import path from 'node:path';
import type { Run } from '../../../../run/run.js';
import { FORMAT_VERSION, formatVersionSchema, readStored, toJson } from '../../../../support/files/files.js';
import { Schema } from '../../../../support/formats/schema.js';
import { arraySchema, intervalSchema, objectSchema } from '../../comparison/file.js';
import { PART_CONCLUSIONS } from './text.js';
import type { PruneFindings } from './types.js';

export const FINDINGS_FILE = 'parts.json';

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

/** Gives nothing until the parts are measured. */
export async function readFindings(run: Run): Promise<PruneFindings | undefined> {
  return run.state.pruning?.is_measured ? readStored(path.join(run.dir, FINDINGS_FILE), findingsFormat) : undefined;
}
