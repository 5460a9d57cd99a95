// The debugger is a model that diagnoses each failed task from its traces, and then groups the diagnoses into patterns.
// claims.ts checks its links and quotations.

import { ModelError } from '../../model/model.js';
import { ping } from '../../model/ping.js';
import { mapInParallel } from '../../support/async/parallel.js';
import { BudgetSpent, InfrastructureError } from '../../support/errors.js';
import { oneLine } from '../../support/text/text.js';
import type { DiagnosisGroup } from '../patterns.js';
import type { Analysis, TaskAnalysis } from '../record.js';
import type { TrialSet } from '../trial-set.js';
import type { DebuggerContext } from './context.js';
import { diagnoseTask, trialsToShow } from './diagnosis.js';
import { DiagnosisGrouper } from './grouping.js';

export interface DebuggerOptions extends Omit<DebuggerContext, 'source' | 'secrets'> {
  concurrency: number;
}

interface DebuggerRequest extends DebuggerOptions {
  trialSet: TrialSet;
  iteration?: number;
  previous?: Analysis;
  secrets: readonly string[];
}

interface DebuggerResult {
  tasks: TaskAnalysis[];
  groups: DiagnosisGroup[];
  groupingShortfall?: string;
  stoppedBy?: Error;
}

/** The model's part: a diagnosis of each task that failed, in the order given, then the patterns among them. */
export async function runDebugger(
  analyzed: readonly TaskAnalysis[],
  request: DebuggerRequest,
): Promise<DebuggerResult> {
  const { trialSet, iteration, previous, emit } = request;
  const context = { ...request, source: trialSet.source, harnessOf: trialSet.harnessOf };
  const tasks = analyzed.map((task) => ({ ...task }));
  const failing = tasks.filter((task) => trialsToShow(task).length > 0);
  emit({ type: 'analysis_started', iteration, tasks: failing.length });
  let stoppedBy: Error | undefined;
  const stop = (error: unknown) => {
    if (!(error instanceof InfrastructureError || error instanceof BudgetSpent)) throw error;
    stoppedBy ??= error;
    return stoppedBy instanceof BudgetSpent ? 'the budget ran out' : 'its model stopped answering';
  };
  await mapInParallel(failing, request, async (task, signal) => {
    const own = { ...context, signal };
    // Tasks under way are left to finish, as they are half paid for.
    const { answer, shortfall } = stoppedBy
      ? { answer: undefined, shortfall: stop(stoppedBy) }
      : await diagnoseTask(task, own)
          .catch((error) => shortfallUnlessOutage(error, task, own))
          .catch((error) => ({ answer: undefined, shortfall: stop(error) }));
    Object.assign(task, { diagnosis: answer, shortfall });
    if (shortfall && !stoppedBy)
      emit({
        type: 'warning',
        code: 'diagnosis_missing',
        subject: task.task,
        message: `The debugger gave no diagnosis of ${task.task}: ${shortfall}`,
      });
    emit({ type: 'task_analyzed', task: task.task });
  });
  const grouping = new DiagnosisGrouper(tasks, previous);
  const groupingStopped = stoppedBy ? stop(stoppedBy) : await grouping.groupAll(context).catch(stop);
  return { tasks, groups: grouping.groups, groupingShortfall: groupingStopped ?? grouping.shortfall, stoppedBy };
}

/** A server may fail on one task's text, time after time. That is an outage only if it answers nothing else. */
async function shortfallUnlessOutage(error: unknown, { slug }: TaskAnalysis, { model, signal, emit }: DebuggerContext) {
  if (
    !(error instanceof InfrastructureError && error.cause instanceof ModelError && error.cause.kind === 'unavailable')
  )
    throw error;
  await ping(model, { signal, onUsage: (usage) => emit({ type: 'usage', role: 'debugger', usage }) }, slug).catch(
    () => {
      signal.throwIfAborted();
      throw error;
    },
  );
  return { answer: undefined, shortfall: oneLine(error.cause.withoutAdvice, 300) };
}
