// Finds out why trials failed. The first pass reads every trace by fixed rules, and the debugger, a model, then
// diagnoses each task that failed. sources/ lists the trials, and digest/ writes the result.

import { FORMAT_VERSION } from '../support/files/files.js';
import type { DebuggerContext } from './debugger/context.js';
import type { DebuggerOptions } from './debugger/debugger.js';
import { firstPass } from './first-pass/first-pass.js';
import { rankPatterns } from './patterns.js';
import type { Analysis } from './record.js';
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
export async function diagnoseAhead(trialSet: TrialSet, context: Omit<DebuggerContext, 'source'>): Promise<void> {
  const { diagnoseTask, trialsToShow } = await import('./debugger/diagnosis.js');
  for (const task of (await firstPass(trialSet, context)).tasks)
    if (trialsToShow(task).length > 0) await diagnoseTask(task, { ...context, source: trialSet.source });
}
