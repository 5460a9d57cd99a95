// A run goes on without a few tasks whose check fails, and remembers which they were.

import type { Split } from '../../dataset/split.js';
import type { Task } from '../../dataset/task/task.js';
import { areTooManyBroken } from '../../evaluation/checks/broken-tasks.js';
import type { TaskCheck, TaskChecker } from '../../evaluation/checks/checks.js';
import { verifierOutageError } from '../../evaluation/checks/verifier-watch.js';
import type { Emit } from '../../support/events.js';
import { bullets, count, listSome } from '../../support/text/text.js';
import type { WarningCode } from '../../support/warning.js';
import type { CommandContext } from '../context.js';
import { checksumsOf } from '../inputs.js';
import { allTasksOf, refuseUnusableTasks } from '../preflight/tasks.js';
import type { RunState } from '../state.js';
import type { ChosenRun } from './choose-run.js';

export type LeftOutTasks = NonNullable<RunState['left_out']>;

interface CheckedTasks {
  checks: readonly TaskCheck[];
  split: Split;
  critical?: readonly string[];
  /** The run has chosen its tasks already. Trials of those that have broken since are recorded as errors. */
  hasBegun: boolean;
}

/** Checks the tasks, and gives those to go on with. A new run remembers the rest, once it is saved. */
export async function leaveOutBrokenTasks(
  { config, emit, signal }: CommandContext,
  { run, resumed }: ChosenRun,
  checker: TaskChecker,
  split: Split,
): Promise<Split> {
  const checks = await checker.checkAll(allTasksOf(split), { concurrency: config.concurrency, signal });
  const leftOut = chooseTasksToLeaveOut({ checks, split, critical: config.critical_tasks, hasBegun: resumed }, emit);
  if (leftOut.length === 0) return split;
  const rest = withoutLeftOutTasks(split, leftOut);
  const held_out = rest.heldOut.length > 0 ? checksumsOf(rest.heldOut) : undefined;
  const inputs = { ...run.state.inputs, tasks: checksumsOf(rest.training), held_out };
  run.state = { ...run.state, inputs, left_out: leftOut };
  return rest;
}

/** Gives the broken tasks to leave out, or refuses to go on. A trivial or flaky task only wastes trials. */
function chooseTasksToLeaveOut({ checks, split, critical = [], hasBegun }: CheckedTasks, emit: Emit): LeftOutTasks {
  const warn = (code: WarningCode, message: string) => emit({ type: 'warning', code, message });
  const having = (status: TaskCheck['status']) => checks.filter((check) => check.status === status);
  const broken = having('broken');
  const leftOut = broken.map(({ task, problem = '' }) => ({ task, problem }));
  const { training, heldOut } = withoutLeftOutTasks(split, leftOut);
  const [first] = leftOut;
  const isNeeded = broken.some(({ task }) => critical.includes(task));
  const emptiesASet = training.length === 0 || (heldOut.length === 0 && split.heldOut.length > 0);
  if (first && (areTooManyBroken(broken.length, checks.length) || isNeeded || emptiesASet)) {
    if (hasBegun) throw verifierOutageError({ task: { name: first.task }, reason: first.problem });
    refuseUnusableTasks(
      broken.map(({ task, problem, fix }) => ({ name: task, problem: `${problem}. ${fix ?? ''}`.trim() })),
    );
  }
  if (first) {
    const lines = bullets(leftOut.map(({ task, problem }) => `${task}: ${problem}`));
    const tasks = `${count(broken.length, 'broken task')} of ${checks.length}`;
    warn('tasks_broken', `The run goes on without ${tasks}:\n${lines}\n\`ahe tasks check\` says more.`);
  }
  const warnings = { trivial: 'Trivial, as doing nothing passes', flaky: 'Flaky, as the solution sometimes fails' };
  for (const status of ['trivial', 'flaky'] as const) {
    const names = listSome(having(status).map(({ task }) => task));
    if (names) warn(`tasks_${status}`, `${warnings[status]}: ${names}. \`ahe tasks check\` says more.`);
  }
  return hasBegun ? [] : leftOut;
}

/** Taken out after the split, so that no other task changes sides. */
export function withoutLeftOutTasks({ training, heldOut }: Split, leftOut: LeftOutTasks = []): Split {
  const isKept = ({ name }: Task) => !leftOut.some(({ task }) => task === name);
  return { training: training.filter(isKept), heldOut: heldOut.filter(isKept) };
}
