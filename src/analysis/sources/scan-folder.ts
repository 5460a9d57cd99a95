import { existsSync } from 'node:fs';
import path from 'node:path';
import { TRIAL_STATUSES } from '../../support/events.js';
import { asCount, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { traceFault } from '../../trace/files/files.js';
import { mayHoldTraces } from '../../trace/read/listing.js';
import { type HarborTrial, harborTrial } from './harbor.js';
import { type FoundTrial, type OnDamage, reportingDamage, sortedEntries } from './search.js';
import { readTrialRecord, readVerifierLog } from './trial-files.js';
import { readAgentTrace } from './trial-trace.js';

const NEVER_TRACES = new Set(['.git', 'node_modules']);
const JOB_RECORDS = new Set(['result.json', 'config.json', 'lock.json']);
/** Of a run, only `trials/` is entered: its held-out trials must reach no agent. */
const RUN_TRIALS = 'trials';
/** A trial that was interrupted has no result to mark it as one, and the agent wrote what is in here. */
const OWN_ARTIFACTS = /[/\\](trials|final|idle)([/\\][^/\\]+){2}[/\\]\d+[/\\]artifacts$/;

export interface FolderScan {
  ownTrials: FoundTrial[];
  harborTrials: HarborTrial[];
  /** How many trials each Harbor job says that it has, by its folder. */
  jobs: Map<string, number>;
  /** The files that are in no trial, and may hold traces. */
  files: string[];
}

/** Walks a folder, following no link and opening no trace. */
export function scanFolder(root: string, skip: string | undefined, onDamage: OnDamage): FolderScan {
  const found: FolderScan = { ownTrials: [], harborTrials: [], jobs: new Map(), files: [] };
  const visit = (dir: string) => {
    const entries = reportingDamage(dir, onDamage, () => sortedEntries(dir)) ?? [];
    const files = entries.filter((entry) => entry.isFile()).map(({ name }) => name);
    const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
    const isRun = files.includes('run.json') && [RUN_TRIALS, 'final', 'idle'].some((name) => folders.includes(name));
    if (!isRun) {
      if (addTrial(found, dir, files, folders, onDamage)) return;
      const others = found.jobs.has(dir) ? files.filter((name) => !JOB_RECORDS.has(name)) : files;
      for (const name of others) if (mayHoldTraces(name)) found.files.push(path.join(dir, name));
    }
    for (const name of folders) {
      const folder = path.join(dir, name);
      if (OWN_ARTIFACTS.test(folder)) continue;
      if (isRun ? name === RUN_TRIALS : !NEVER_TRACES.has(name) && folder !== skip) visit(folder);
    }
  };
  const trial = trialAbove(root);
  if (trial) found.harborTrials.push(trial);
  else visit(root);
  return found;
}

/** A Harbor trial's `agent/` folder with no ATIF may hold one run in several forms, so it is read as that trial. */
function trialAbove(root: string): HarborTrial | undefined {
  const dir = path.dirname(root);
  if (path.basename(root) !== 'agent' || existsSync(path.join(root, 'trajectory.json'))) return undefined;
  const file = path.join(dir, 'result.json');
  const result = reportingDamage(
    file,
    () => {},
    () => readTrialRecord(file),
  );
  return result?.task_name === undefined ? undefined : harborTrial(dir, result);
}

function addTrial(found: FolderScan, dir: string, files: string[], folders: string[], onDamage: OnDamage): boolean {
  const damage: string[] = [];
  const read = (name: string, note: OnDamage) => {
    const file = path.join(dir, name);
    return files.includes(name) ? reportingDamage(file, note, () => readTrialRecord(file)) : undefined;
  };
  const result = read('result.json', (each) => damage.push(each));
  if (result?.task_name !== undefined) {
    found.harborTrials.push(harborTrial(dir, result));
  } else if (result?.format_version !== undefined && 'harness' in result) {
    const trial = reportingDamage(dir, onDamage, () => ownTrial(dir, result));
    if (trial) found.ownTrials.push(trial);
  } else if (result?.n_total_trials !== undefined) {
    found.jobs.set(dir, asCount(result.n_total_trials) ?? 0);
    return false;
  } else {
    const config = read('config.json', () => {});
    if (!config?.trial_name && !(damage.length > 0 && folders.includes('agent'))) return false;
    damage.forEach(onDamage);
    if (config?.trial_name) found.harborTrials.push(harborTrial(dir, undefined, config));
    else found.files.push(...scanFolder(path.join(dir, 'agent'), undefined, onDamage).files);
  }
  return true;
}

function ownTrial(dir: string, { harness, task, n, status: stated, reason, ending }: JsonObject): FoundTrial {
  const status = TRIAL_STATUSES.find((each) => each === stated);
  const isNumbered = typeof n === 'number' && Number.isSafeInteger(n) && n > 0;
  if (typeof harness !== 'string' || typeof task !== 'string' || !isNumbered || !status) {
    const problem = 'its "harness", "task", "n" or "status" is missing or wrong';
    throw traceFault(path.join(dir, 'result.json'), problem, 'Restore it, or upgrade ahe.');
  }
  return {
    harness,
    n,
    result: { task, status, reason: asString(reason), ending: asString(ending) },
    trajectory: () => readAgentTrace(dir),
    verifierLog: () => readVerifierLog(dir),
  };
}
