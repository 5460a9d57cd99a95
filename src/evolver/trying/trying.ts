// `try_change` and `run_in_sandbox`, with which the Evolve Agent tries its draft before it records it.

import type { ToolDefinition } from '../../agent/api.js';
import { type AgentTool, hostTool, ToolError } from '../../agent/tools/tools.js';
import type { Task } from '../../dataset/task/task.js';
import type { TrialResult } from '../../evaluation/store/store.js';
import type { CommandResult } from '../../evaluation/trial/command.js';
import type { HarnessOutline } from '../../harness/harness.js';
import { changedFiles, harnessId, type Snapshot } from '../../harness/snapshot.js';
import { renderPrompt } from '../../support/assets.js';
import { slugOf } from '../../support/files/slug.js';
import { count, listSome } from '../../support/text/text.js';
import type { Trajectory } from '../../trace/trace.js';
import type { ChangeLog } from '../change-log.js';
import type { TryLimits } from './limits.js';
import { describeCommandResult, describeFiring, describeTry } from './results.js';

const COMMAND_SEC = 300;
const TASKS_LISTED = 30;

/** What a tool said, as it is stored. A refusal uses up no call. */
export interface TryAnswer {
  content: string;
  is_refusal: boolean;
}

export interface TryRequest {
  files: Snapshot;
  task: Task;
  /** Counts this Evolve Agent's tries of these files on this task, from 1. */
  n: number;
}

/** Where one Evolve Agent's tries are run. What the budget has no room for is a `ToolError`, and is `stopped` if begun. */
export interface TryRunner {
  limits: TryLimits;
  /** The training tasks. */
  tasks: readonly Task[];
  /** Those whose checkout holds no held-out task's fix, for a command can print any file. */
  commandTasks: readonly Task[];
  /** The harness that the round starts from, and its trials. */
  harness: HarnessOutline;
  trials: readonly TrialResult[];
  secrets: readonly string[];
  /** The answer that is stored under `key`, or else that of `work`, which is then stored. */
  once(key: unknown, work: () => Promise<TryAnswer>): Promise<TryAnswer>;
  runTrial(request: TryRequest, signal: AbortSignal): Promise<{ result: TrialResult; trace?: Trajectory } | 'stopped'>;
  /** Lets the Evolve Agent open a try, and has the leak guard learn from it. */
  reveal(request: TryRequest): Promise<void>;
  runCommand(
    request: { files: Snapshot; task: Task; command: string; timeoutSec: number },
    signal: AbortSignal,
  ): Promise<CommandResult | 'stopped'>;
}

const task = { type: 'string', description: "A training task's name, as the analysis gives it." };

const TRY_CHANGE: ToolDefinition = {
  name: 'try_change',
  description:
    'Runs the coding agent once on a task, with the workspace as it now stands, recorded or not. ' +
    'Gives the outcome, whether your edit fired, and a link to the trace. It costs a trial.',
  inputSchema: { type: 'object', required: ['task'], properties: { task } },
};

const RUN_IN_SANDBOX: ToolDefinition = {
  name: 'run_in_sandbox',
  description:
    "Runs a bash command in the working folder of a task's fresh sandbox, with the workspace as it now stands in " +
    `place, for up to ${COMMAND_SEC} s. The task's hidden tests and solution are not there, and nothing is kept.`,
  inputSchema: {
    type: 'object',
    required: ['task', 'command'],
    properties: { task, command: { type: 'string', pattern: '\\S', maxLength: 20_000 } },
  },
};

/** For the system prompt. */
export function describeTrying({ max_tries: tries = 0, max_commands: commands = 0 }: Partial<TryLimits> = {}): string {
  return [
    renderPrompt(`evolver/trying-${tries + commands > 0 ? 'advice' : 'none'}`),
    ...(commands > 0 ? [renderPrompt('evolver/trying-commands', { calls: count(commands, 'call') })] : []),
    ...(tries > 0 ? [renderPrompt('evolver/trying-tries', { calls: count(tries, 'call') })] : []),
  ].join('\n\n');
}

export function tryingTools(log: Pick<ChangeLog, 'review'>, runner?: TryRunner): AgentTool[] {
  if (!runner) return [];
  const { max_tries: tries, max_commands: commands } = runner.limits;
  const made: TryRequest[] = [];

  const tryChange = limitedTool(TRY_CHANGE, tries, log, runner, ({ task, before, after, stored: files }) => {
    const id = harnessId(files);
    const n = made.filter((each) => each.task === task && harnessId(each.files) === id).length + 1;
    const request = { files, task, n };
    return {
      async run(signal) {
        const trial = await runner.runTrial(request, signal);
        if (trial === 'stopped') return stoppedByBudget('try');
        const firing =
          changedFiles(before.files, after.files).length > 0
            ? describeFiring('the unrecorded edits', before, after, trial.trace)
            : describeFiring("this round's recorded changes", runner.harness, { ...after, files }, trial.trace);
        return describeTry(trial.result, runner, firing);
      },
      async afterUse() {
        made.push(request);
        await runner.reveal(request);
      },
    };
  });

  const runInSandbox = limitedTool(RUN_IN_SANDBOX, commands, log, runner, ({ task, stored: files, command = '' }) => ({
    async run(signal) {
      if (!runner.commandTasks.includes(task))
        throw new ToolError(`That task's checkout cannot be opened. Use: ${namesOf(runner.commandTasks)}.`);
      const request = { files, task, command, timeoutSec: COMMAND_SEC };
      const result = await runner.runCommand(request, signal);
      return result === 'stopped' ? stoppedByBudget('command') : describeCommandResult(request, result, runner.secrets);
    },
  }));

  return [...(tries > 0 ? [tryChange] : []), ...(commands > 0 ? [runInSandbox] : [])];
}

type Call = Awaited<ReturnType<ChangeLog['review']>> & { task: Task; command?: string };

interface Work {
  run(signal: AbortSignal): Promise<string>;
  /** On a resume too, where `run` is not called. */
  afterUse?(): Promise<void>;
}

/** A tool that can be used `most` times, on a training task and a draft that passes the guards. */
function limitedTool(
  definition: ToolDefinition,
  most: number,
  log: Pick<ChangeLog, 'review'>,
  runner: TryRunner,
  workFor: (call: Call) => Work,
): AgentTool {
  const { name } = definition;
  let left = most;
  const withCount = (text: string) => `${text}\n\nCalls of ${name} left in this round: ${left}.`;
  return hostTool<{ task: string; command?: string }>(definition, async (args, { messages }, { callId, signal }) => {
    try {
      if (left === 0) throw new ToolError(`${name} has reached its limit of ${count(most, 'call')}. Go on without it.`);
      const work = workFor({
        task: taskNamed(args.task, runner.tasks),
        command: args.command,
        ...(await log.review()),
      });
      // By the conversation, as the replies are: a resume that has taken another course gets no stale answer.
      const answer = await runner.once([name, args, callId, messages], () => answerOf(work.run(signal)));
      if (answer.is_refusal) throw new ToolError(answer.content);
      left -= 1;
      await work.afterUse?.();
      return withCount(answer.content);
    } catch (error) {
      throw error instanceof ToolError ? new ToolError(withCount(error.message)) : error;
    }
  });
}

async function answerOf(running: Promise<string>): Promise<TryAnswer> {
  try {
    return { content: await running, is_refusal: false };
  } catch (error) {
    if (error instanceof ToolError) return { content: error.message, is_refusal: true };
    throw error;
  }
}

/** It knows only the training tasks, so its refusal cannot tell a held-out name from a wrong one. */
function taskNamed(given: string, tasks: readonly Task[]): Task {
  const found = tasks.find(({ name }) => name === given) ?? tasks.find(({ name }) => slugOf(name) === given);
  if (found) return found;
  throw new ToolError(`There is no training task of that name. Use: ${namesOf(tasks)}.`);
}

function namesOf(tasks: readonly Task[]): string {
  const names = tasks.map(({ name }) => name);
  return listSome(names, TASKS_LISTED);
}

function stoppedByBudget(what: string): string {
  return `The ${what} was stopped, as the rest of the budget is needed to verify this round's changes. That says nothing about your edit.`;
}
