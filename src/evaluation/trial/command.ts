// One command in a task's sandbox, in place of the agent's work. The task's tests never reach that sandbox.

import { AgentStop } from '../../agent/loop/ending.js';
import { machineAccess } from '../../agent/machine.js';
import type { PlacedHarness } from '../../agent/placed-harness.js';
import type { Task } from '../../dataset/task/task.js';
import { InfrastructureError } from '../../support/errors.js';
import { nop, type Solver } from '../solvers.js';
import { runTrial, type TrialContext } from './trial.js';

export interface CommandRequest {
  solver: Solver;
  task: Task;
  command: string;
  timeoutSec: number;
}

export interface CommandOutput extends Pick<PlacedHarness, 'folder' | 'variables'> {
  /** As it was run. */
  command: string;
  workdir: string;
  stdout: string;
  stderr: string;
  exitCode: number;
  timedOut: boolean;
}

/** `problem` says why there is no output. */
export type CommandResult = CommandOutput | { problem: string };

/** Throws an `InfrastructureError` if no sandbox works just now. */
export async function runCommandInTask(
  order: CommandRequest,
  given: TrialContext,
  signal: AbortSignal,
): Promise<CommandResult> {
  const { solver, task, timeoutSec } = order;
  const context = { ...given, skipsTests: true };
  let result: CommandResult | undefined;
  const solve: Solver['solve'] = async (input) => {
    if (!solver.place) throw new Error(`${solver.id} has no harness to place`);
    try {
      const { folder, variables, asHook } = await solver.place(input);
      const command = await asHook(order.command);
      const { workdir, exec } = machineAccess(input.machine, input.signal);
      result = { ...(await exec(command, { env: variables, timeoutSec })), command, workdir, folder, variables };
    } catch (error) {
      if (!(error instanceof AgentStop)) throw error;
      result = { problem: `the harness cannot be put in place: ${error.message}` };
    }
    return { kind: 'finished' };
  };
  const { error, disqualified } = await runTrial(task, { ...solver, solve }, context, signal);
  if (disqualified) return { problem: disqualified };
  if (result) return result;
  // The command may have ended its own sandbox, which must not stop the run at every resume.
  if (error?.cause === 'sandbox' && (await runTrial(task, nop, context, signal)).error?.cause === 'sandbox') {
    throw new InfrastructureError(
      `The Evolve Agent's command could not be run: ${error.reason}\nRun the same command to continue once the sandbox is back.`,
    );
  }
  return { problem: `the sandbox failed: ${error?.reason}` };
}
