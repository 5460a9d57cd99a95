import { ModelError } from '../../model/model.js';
import { ping } from '../../model/ping.js';
import { BudgetSpent, InfrastructureError } from '../../support/errors.js';
import { mapInParallel } from '../../support/parallel.js';
import { oneLine } from '../../support/text.js';
import type { TrialSet } from '../corpus.js';
import type { DiagnosisGroup } from '../patterns.js';
import type { Analysis, TaskAnalysis } from '../record.js';
import { diagnoseTask, rolloutsToShow } from './diagnosis.js';
import { Grouping } from './grouping.js';
import type { DebuggerSetting } from './setting.js';

export interface Consultation extends Omit<DebuggerSetting, 'source' | 'secrets'> {
  concurrency: number;
}

interface Request extends Consultation {
  corpus: TrialSet;
  iteration?: number;
  previous?: Analysis;
  secrets: readonly string[];
}

interface Opinion {
  tasks: TaskAnalysis[];
  groups: DiagnosisGroup[];
  groupingShortfall?: string;
  stoppedBy?: Error;
}

/** The model's part: a diagnosis of each task that failed, in the order given, then the patterns among them. */
export async function consult(studied: readonly TaskAnalysis[], request: Request): Promise<Opinion> {
  const { corpus, iteration, previous, emit } = request;
  const setting = { ...request, source: corpus.source, harnessOf: corpus.harnessOf };
  const tasks = studied.map((task) => ({ ...task }));
  const failing = tasks.filter((task) => rolloutsToShow(task).length > 0);
  emit({ type: 'analysis_started', iteration, tasks: failing.length });
  let stoppedBy: Error | undefined;
  const stop = (error: unknown) => {
    if (!(error instanceof InfrastructureError || error instanceof BudgetSpent)) throw error;
    stoppedBy ??= error;
    return stoppedBy instanceof BudgetSpent ? 'the budget ran out' : 'its model stopped answering';
  };
  await mapInParallel(failing, request, async (task, signal) => {
    const own = { ...setting, signal };
    // Tasks under way are left to finish, as they are half paid for.
    const { answer, shortfall } = stoppedBy
      ? { answer: undefined, shortfall: stop(stoppedBy) }
      : await diagnoseTask(task, own)
          .catch((error) => unlessOutage(error, task, own))
          .catch((error) => ({ answer: undefined, shortfall: stop(error) }));
    Object.assign(task, { diagnosis: answer, shortfall });
    if (shortfall && !stoppedBy)
      emit({
        type: 'warning',
        code: 'diagnosis_missing',
        subject: `${task.task}: ${shortfall}`,
        message: `The debugger gave no diagnosis of ${task.task}: ${shortfall}`,
      });
    emit({ type: 'task_analyzed', task: task.task });
  });
  const grouping = new Grouping(tasks, previous);
  const cut = stoppedBy ? stop(stoppedBy) : await grouping.sort(setting).catch(stop);
  return { tasks, groups: grouping.groups, groupingShortfall: cut ?? grouping.shortfall, stoppedBy };
}

/** A server may fail on one task's text, time after time. That is an outage only if it answers nothing else. */
async function unlessOutage(error: unknown, { slug }: TaskAnalysis, { model, signal, emit }: DebuggerSetting) {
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
  return { answer: undefined, shortfall: oneLine(error.cause.message, 300).replace(/\. Check that .*/, '') };
}
