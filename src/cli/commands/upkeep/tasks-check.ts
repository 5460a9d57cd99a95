import { scaffoldTask } from '../../../dataset/scaffold.js';
import type { TaskCheck } from '../../../evaluation/checks/checks.js';
import { checkOutDatasets } from '../../../run/preflight/pinned.js';
import { createTaskChecker, markUnsupportedTasks, readTasks, withBackend } from '../../../run/preflight/preflight.js';
import { datasetName, isGitSource } from '../../../support/dataset-source.js';
import { EXIT, InputError } from '../../../support/errors.js';
import { displayPath } from '../../../support/files.js';
import { count, listSome, oneLine, shellWord } from '../../../support/text.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult, withSession } from '../../invocation.js';
import type { Line } from '../../terminal/terminal.js';

const FAULTS: readonly TaskCheck['status'][] = ['broken', 'trivial', 'flaky'];
const LOG_LINES = 8;

export async function tasksNewCommand(name: string, flags: SharedFlags, invocation: Invocation): Promise<void> {
  const { dataset } = await offlineConfigFor(flags, invocation);
  if (isGitSource(dataset)) {
    throw new InputError(
      `The dataset ${datasetName(dataset)} is in git, and cannot take a task. Pass --dataset with a folder.`,
    );
  }
  const dir = await scaffoldTask(dataset, name);
  printResult(flags, invocation, { task: name, dir }, () => [
    `Created ${displayPath(dir)}. Rewrite its instruction.md, environment/, solution/solve.sh and tests/test.sh, then run:`,
    `  ahe tasks check ${shellWord(displayPath(dir))}`,
  ]);
}

export async function tasksCheckCommand(
  flags: SharedFlags & { repeats?: number },
  invocation: Invocation,
): Promise<void> {
  const report = await withSession(await offlineConfigFor(flags, invocation), invocation, async (given) => {
    const session = await checkOutDatasets(given);
    const { config, signal } = session;
    const dataset = await readTasks(config);
    return withBackend(session, undefined, async (backend) => {
      const { tasks, unusable } = await markUnsupportedTasks(dataset, backend);
      const checker = createTaskChecker(session, backend, flags.repeats);
      const checks = await checker.checkAll(tasks, { concurrency: config.concurrency, signal, isFresh: true });
      const refused = unusable.map(({ name, problem }): TaskCheck => ({ task: name, status: 'broken', problem }));
      return { sandbox: backend.name, tasks: [...refused, ...checks] };
    });
  });
  printResult(flags, invocation, report, renderChecks);
  if (report.tasks.some(({ status }) => FAULTS.includes(status))) process.exitCode = EXIT.checkFailed;
}

function renderChecks({ sandbox, tasks }: { sandbox: string; tasks: TaskCheck[] }): Line[] {
  const having = (wanted: string) => tasks.filter(({ status }) => status === wanted);
  const unproven = having('unproven').map(({ task }) => task);
  const tally = ['ok', 'unproven', ...FAULTS].flatMap((status) =>
    having(status).length > 0 ? `${having(status).length} ${status}` : [],
  );
  return [
    ...FAULTS.flatMap(having).flatMap(renderFault),
    ...(unproven.length > 0 ? [`Unproven, as there is no solution to try: ${listSome(unproven)}.`] : []),
    `${count(tasks.length, 'task')} checked in ${sandbox} sandboxes: ${tally.join(', ')}.`,
  ];
}

function renderFault({ task, status, problem, fix, log }: TaskCheck): Line[] {
  return [
    [{ text: status, tone: status === 'broken' ? 'red' : 'yellow' }, ` ${oneLine(task)}: ${problem}`],
    ...(log?.split('\n').slice(-LOG_LINES) ?? []).map(
      (text): Line => [{ text: `  | ${oneLine(text, 200)}`, tone: 'dim' }],
    ),
    ...(fix ? [`  ${fix.replaceAll('\n', '\n    ')}`] : []),
    '',
  ];
}
