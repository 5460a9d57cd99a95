import { readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { FORMAT_VERSION, ifPresent, toJson, writeAtomically } from '../support/files.js';
import { mapInParallel } from '../support/parallel.js';
import type { DebuggerContext } from './debugger/context.js';
import type { DebuggerOptions } from './debugger/debugger.js';
import { renderDetail } from './digest/detail.js';
import { renderOverview } from './digest/overview.js';
import { firstPass } from './first-pass/first-pass.js';
import { rankPatterns } from './patterns.js';
import { ANALYSIS_FILE, type Analysis, DETAILS_FOLDER } from './record.js';
import type { TrialSet } from './trial-set.js';

export interface AnalysisRequest {
  trialSet: TrialSet;
  iteration?: number;
  /** The analysis whose patterns this one carries on. */
  previous?: Analysis;
  /** Without it, only the first pass runs. */
  debuggerOptions?: DebuggerOptions;
  secrets: readonly string[];
  signal: AbortSignal;
}

/** The Agent Debugger. `stoppedBy` is the outage or budget that kept the model from the rest of its work. */
export async function analyzeTrials(request: AnalysisRequest): Promise<{ analysis: Analysis; stoppedBy?: Error }> {
  const { trialSet, iteration, previous, debuggerOptions } = request;
  const { tasks, damaged } = await firstPass(trialSet, request);
  const diagnosed = debuggerOptions
    ? await (await import('./debugger/debugger.js')).runDebugger(tasks, { ...request, ...debuggerOptions })
    : { tasks, groups: [] };
  const analysis = {
    format_version: FORMAT_VERSION,
    iteration,
    model: debuggerOptions?.model.name,
    ...rankPatterns(diagnosed.tasks, diagnosed.groups, { iteration, previous }),
    grouping_shortfall: diagnosed.groupingShortfall,
    tasks: diagnosed.tasks,
    damaged,
    left_out: trialSet.leftOut?.(),
  };
  return { analysis, stoppedBy: diagnosed.stoppedBy };
}

/** Stores the diagnosis that a later analysis will ask for. `trialSet` has all that it will have of those tasks. */
export async function diagnoseAhead(trialSet: TrialSet, setting: Omit<DebuggerContext, 'source'>): Promise<void> {
  const { diagnoseTask, trialsToShow } = await import('./debugger/diagnosis.js');
  for (const task of (await firstPass(trialSet, setting)).tasks)
    if (trialsToShow(task).length > 0) await diagnoseTask(task, { ...setting, source: trialSet.source });
}

/** Returns the overview, which is written last: an analysis is whole once it is there. */
export async function writeDigests(analysis: Analysis, outDir: string, signal: AbortSignal): Promise<string> {
  const details = path.join(outDir, DETAILS_FOLDER);
  const wanted = new Map(
    analysis.tasks
      .filter(({ outcome, rollouts }) => outcome !== 'passed' || rollouts.some(({ findings }) => findings.length > 0))
      .map((task) => [`${task.slug}.md`, task]),
  );
  for (const name of (await ifPresent(readdir(details))) ?? [])
    if (!wanted.has(name) && name.endsWith('.md')) await rm(path.join(details, name));
  await mapInParallel([...wanted], { concurrency: 8, signal }, ([name, task]) =>
    writeAtomically(path.join(details, name), renderDetail(task)),
  );
  await writeAtomically(path.join(outDir, ANALYSIS_FILE), toJson(analysis));
  const overview = renderOverview(analysis);
  await writeAtomically(path.join(outDir, 'overview.md'), overview);
  return overview;
}
