import path from 'node:path';
import type { Run } from '../../../run/run.js';
import { INTERVAL_SCOPES } from '../../../support/events.js';
import { FORMAT_VERSION, formatVersionSchema, readStored, toJson } from '../../../support/files/files.js';
import { Schema } from '../../../support/formats/schema.js';
import type { HarnessComparison } from './comparison.js';
import { CONCLUSION_WORDS } from './text.js';

export const COMPARISONS_FILE = 'comparisons.json';

export interface TitledComparison {
  title: string;
  /** Null if a harness that it needs does not load. */
  comparison: HarnessComparison | null;
}

const text = { type: 'string' };
const number = { type: 'number' };
export const objectSchema = (properties: object, optional = {}) => ({
  type: 'object',
  required: Object.keys(properties),
  properties: { ...properties, ...optional },
});
export const arraySchema = (items: object) => ({ type: 'array', items });

const tally = { passes: number, failures: number, errors: number };
const score = objectSchema({ ...tally, harness: text, trials: number, pass_rate: number }, { mean_reward: number });
export const intervalSchema = objectSchema({
  estimate: number,
  low: number,
  high: number,
  scope: { enum: INTERVAL_SCOPES },
});
const rewards = objectSchema({ before: number, after: number });
const tasks = arraySchema(
  objectSchema(
    { task: text, before: objectSchema(tally), after: objectSchema(tally) },
    { trace: text, mean_reward: rewards },
  ),
);
const reused = objectSchema({
  a: number,
  b: number,
  runs: arraySchema(text),
  oldest_started_at: text,
  age_days: number,
});
const comparison = objectSchema(
  {
    conclusion: { enum: Object.keys(CONCLUSION_WORDS) },
    before: score,
    after: score,
    intervals: objectSchema(Object.fromEntries(INTERVAL_SCOPES.map((scope) => [scope, intervalSchema]))),
    differences: tasks,
    obscured: tasks,
  },
  { cost: intervalSchema, reused },
);
const comparisonsFormat = new Schema<{ comparisons: TitledComparison[] }>(
  objectSchema({
    format_version: formatVersionSchema,
    comparisons: arraySchema(objectSchema({ title: text, comparison: { ...comparison, type: ['object', 'null'] } })),
  }),
);

export function saveComparisons(run: Run, comparisons: readonly TitledComparison[]): Promise<void> {
  return run.write(COMPARISONS_FILE, toJson({ format_version: FORMAT_VERSION, comparisons }));
}

export async function readComparisons(run: Run): Promise<TitledComparison[] | undefined> {
  const stored = await readStored(path.join(run.dir, COMPARISONS_FILE), comparisonsFormat);
  // A comparison stored with no mean reward counted only passes, in its intervals too.
  for (const { comparison } of stored?.comparisons ?? [])
    for (const side of comparison ? [comparison.before, comparison.after] : []) side.mean_reward ??= side.pass_rate;
  return stored?.comparisons;
}
