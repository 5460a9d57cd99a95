import type { TaskCheck } from '../../evaluation/checks/checks.js';
import type { CommandContext } from '../../run/context.js';
import { checkOutDatasets } from '../../run/preflight/pinned.js';
import { createTaskChecker, withBackend } from '../../run/preflight/preflight.js';
import { markUnsupportedTasks, readTasks } from '../../run/preflight/tasks.js';

export interface TaskCheckReport {
  sandbox: string;
  tasks: TaskCheck[];
}

/** `ahe tasks check`. It ignores cached checks, and counts a task that the sandbox cannot run as broken. */
export async function checkTasks(given: CommandContext, { repeats }: { repeats?: number }): Promise<TaskCheckReport> {
  const command = await checkOutDatasets(given);
  const { config, signal } = command;
  const dataset = await readTasks(config);
  return withBackend(command, undefined, async (backend) => {
    const { tasks, unusable } = await markUnsupportedTasks(dataset, backend);
    const checker = createTaskChecker(command, backend, repeats);
    const checks = await checker.checkAll(tasks, { concurrency: config.concurrency, signal, isFresh: true });
    const refused = unusable.map(({ name, problem }): TaskCheck => ({ task: name, status: 'broken', problem }));
    return { sandbox: backend.name, tasks: [...refused, ...checks] };
  });
}
