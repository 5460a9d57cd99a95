import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import {
  asBoolean,
  asObject,
  asString,
  asStrings,
  type JsonObject,
  parseJsonObject,
} from '../../support/formats/lenient-json.js';
import { decodeText } from '../../support/text/encoding.js';
import type { StatedResult } from './format.js';

const MAX_REPORT_BYTES = 2 ** 24;
/** The lists of instances in a run's report. The first that has an instance gives its verdict. */
const LISTS = [
  ['resolved_ids', 'pass'],
  ['resolved', 'pass'],
  ['unresolved_ids', 'fail'],
  ['empty_patch_ids', 'fail'],
  ['error_ids', 'error'],
  ['no_generation', 'fail'],
  ['generated', 'fail'],
] as const;

/** An instance's name, with the verdict that SWE-bench's reports near its trace give it. */
export function sweBenchResult(
  task: string,
  file: string,
  patch: unknown,
  runReports = ['results.json'],
): StatedResult {
  if (!/^\w[\w.-]*$/.test(task)) return { task };
  // A trace may lie in `<run>/`, `<run>/<instance>/` or `<run>/trajs/<instance>/`.
  const folders = ['.', '..', '../..', '../../..'].map((way) => path.resolve(path.dirname(file), way));
  const run = folders.findIndex((folder) => ![task, 'trajs'].includes(path.basename(folder)));
  const stated = folders
    .slice(0, run + 1)
    .flatMap((folder) => [
      statusInFolder(path.join(folder, 'logs', task), task),
      ...runReports.map((name) => listedStatus(readReport(path.join(folder, name)), task)),
    ]);
  const status = stated.find(Boolean) ?? statusOfPatch(folders, task, asString(patch)?.trim());
  return status ? { task, status } : { task };
}

/** SWE-bench logs every evaluation in the folder where it was started. Only the patch says which was of this trace. */
function statusOfPatch(folders: string[], task: string, patch: string | undefined): StatedResult['status'] {
  if (!patch) return undefined;
  const evaluations = folders.flatMap((folder) =>
    listFolder(path.join(folder, 'logs', 'run_evaluation')).flatMap(listFolder),
  );
  return evaluations
    .map((evaluation) => path.join(evaluation, task))
    .filter((folder) => readSmallFile(path.join(folder, 'patch.diff')).trim() === patch)
    .map((folder) => statusInFolder(folder, task))
    .find(Boolean);
}

function statusInFolder(folder: string, task: string): StatedResult['status'] {
  const report = readReport(path.join(folder, 'report.json'));
  return statusFromResolved(asObject(report[task] ?? report).resolved);
}

export function statusFromResolved(isResolved: unknown): 'pass' | 'fail' | undefined {
  if (asBoolean(isResolved) === undefined) return undefined;
  return isResolved ? 'pass' : 'fail';
}

function listedStatus(report: JsonObject, task: string): StatedResult['status'] {
  return LISTS.find(([key]) => asStrings(report[key])?.includes(task))?.[1];
}

const readReport = (file: string): JsonObject => parseJsonObject(readSmallFile(file)) ?? {};

/** Empty for a file that cannot be read, which leaves its traces unscored. */
function readSmallFile(file: string): string {
  try {
    const info = lstatSync(file, { throwIfNoEntry: false });
    return info?.isFile() && info.size <= MAX_REPORT_BYTES ? decodeText(readFileSync(file)) : '';
  } catch {
    return '';
  }
}

function listFolder(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => path.join(folder, name));
  } catch {
    return [];
  }
}
