import { existsSync } from 'node:fs';
import path from 'node:path';
import { readHarborJob } from '../evaluation/store/harbor-job.js';
import { type Results, resultsSchema } from '../evaluation/store/results.js';
import type { TrialStatus } from '../support/events.js';
import { readDocument } from '../support/files/document.js';
import { FileFault } from '../support/files/file-fault.js';
import { displayPath, isFolder } from '../support/files/files.js';
import { parseJson } from '../support/formats/json.js';
import { coerceToSchema, isRecord, Schema } from '../support/formats/schema.js';
import { listSome } from '../support/text/text.js';
import { type Tally, tallyOf } from '../verdict/policy.js';

const { passed, failed, tasks, summary } = resultsSchema.properties;
const { new_failures, fixed_issues } = summary.properties;

/** Only the keys that a verdict rests on are checked, as other tools fill the rest differently. */
const resultsFormat = new Schema<Pick<Results, 'passed' | 'failed' | 'summary'>>({
  type: 'object',
  required: ['passed', 'failed'],
  properties: { passed, failed, summary: { type: 'object', properties: { new_failures, fixed_issues } } },
});
const talliesFormat = new Schema<Record<string, Tally>>(tasks);

/** One evaluation, whatever tool made it. */
export interface EvaluationResults {
  source: string;
  scores: Map<string, Tally>;
  newFailures?: string[];
  fixed?: string[];
  notes: string[];
}

/** Reads a results.json, a folder that holds one, such as an `ahe` run, or a Harbor job. */
export async function readEvaluationResults(given: string): Promise<EvaluationResults> {
  if (!isFolder(given)) return readResults(given);
  const inside = (name: string) => path.join(given, name);
  if (existsSync(inside('results.json'))) return readResults(inside('results.json'));
  if (existsSync(inside('run.json'))) {
    throw new FileFault(displayPath(given), 'this run has not finished', 'Run its command again to finish it.');
  }
  return readJob(given);
}

async function readResults(file: string): Promise<EvaluationResults> {
  const source = displayPath(file);
  const written = parseJson(await readDocument(file), source);
  if (isRecord(written) && 'n_total_trials' in written) return readJob(path.dirname(file));
  const results = resultsFormat.parse(coerceToSchema(written, resultsFormat.definition), source);
  const passing = new Set(results.passed);
  const both = results.failed.filter((task) => passing.has(task));
  if (both.length > 0) {
    const fix = 'With several trials of each task, list a task as passed only when all of them pass.';
    throw new FileFault(source, `it lists ${listSome(both)} as both passed and failed`, fix);
  }
  const detailed =
    isRecord(written) && talliesFormat.accepts(written.tasks) ? new Map(Object.entries(written.tasks)) : undefined;
  const tallyFor = (task: string): Tally => {
    const tally = detailed?.get(task);
    const agrees = tally && passing.has(task) === (tally.failures + tally.errors === 0);
    return agrees ? tally : tallyOf([passing.has(task) ? 'pass' : 'fail']);
  };
  const scores = new Map([...results.passed, ...results.failed].map((task) => [task, tallyFor(task)]));
  if (scores.size === 0) throw new FileFault(source, 'it lists no task', 'Fill in "passed" and "failed".');
  return {
    source,
    scores,
    newFailures: results.summary?.new_failures,
    fixed: results.summary?.fixed_issues,
    notes: [],
  };
}

async function readJob(dir: string): Promise<EvaluationResults> {
  const source = displayPath(dir);
  const { trials, expected = 0 } = await readHarborJob(dir);
  if (trials.length === 0) {
    throw new FileFault(source, 'it holds no results', 'Name a results.json, an ahe run or a Harbor job folder.');
  }
  const statuses = new Map<string, TrialStatus[]>();
  for (const { task, status } of trials) statuses.set(task, [...(statuses.get(task) ?? []), status]);
  const notes =
    expected > trials.length ? [`${source} holds only ${trials.length} of the job's ${expected} trials.`] : [];
  return { source, scores: new Map([...statuses].map(([task, own]) => [task, tallyOf(own)])), notes };
}
