import type { TaskCheck } from '../../../evaluation/checks/checks.js';
import { EXIT } from '../../../support/errors.js';
import { count, listSome, oneLine } from '../../../support/text/text.js';
import { checkTasks, type TaskCheckReport } from '../../../workflows/tasks/check.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult, runWorkflow } from '../../invocation.js';
import type { Line } from '../../terminal/terminal.js';

const FAULTS: readonly TaskCheck['status'][] = ['broken', 'trivial', 'flaky'];
const LOG_LINES = 8;

export async function tasksCheckCommand(
  flags: SharedFlags & { repeats?: number },
  invocation: Invocation,
): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  const report = await runWorkflow(config, invocation, (command) => checkTasks(command, { repeats: flags.repeats }));
  printResult(flags, invocation, report, renderChecks);
  if (report.tasks.some(({ status }) => FAULTS.includes(status))) process.exitCode = EXIT.checkFailed;
}

function renderChecks({ sandbox, tasks }: TaskCheckReport): Line[] {
  const withStatus = (wanted: string) => tasks.filter(({ status }) => status === wanted);
  const unproven = withStatus('unproven').map(({ task }) => task);
  const tally = ['ok', 'unproven', ...FAULTS].flatMap((status) =>
    withStatus(status).length > 0 ? `${withStatus(status).length} ${status}` : [],
  );
  return [
    ...FAULTS.flatMap(withStatus).flatMap(renderFault),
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
