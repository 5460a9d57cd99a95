// What a fresh trial of a task's reference solution says about the task's tests.

import type { Task } from '../../dataset/task/task.js';
import { redact } from '../../support/secrets.js';
import { oneLine } from '../../support/text/text.js';
import { failedStep, passed } from '../trial/trial.js';
import type { TaskChecker } from './checks.js';

/** Many test scripts install their tools first, and write a reward of 0 if that fails. */
const NETWORK_FAULT =
  /could not resolve|failure (in name resolution|resolving)|name or service not known|network is unreachable|no route to host|connection (refused|reset|timed out)|(failed|unable) to (fetch|connect|download)|\bE(AI_AGAIN|NOTFOUND|CONNREFUSED|CONNRESET|TIMEDOUT)\b|bad gateway|service unavailable|too many requests/i;

export interface TestsFault {
  task: Task;
  reason: string;
  /**
   * `down`: they have worked, and do not now. `broken`: they do not work, and may never have.
   * `stale`: they give the solution too low a reward, which may be the solution's own fault.
   */
  kind: 'down' | 'broken' | 'ambiguous' | 'stale';
}

export interface RecheckContext {
  checker: TaskChecker;
  secrets: readonly string[];
  /** How the task's other trials have been scored in this process. */
  seen?: { hasPassed?: boolean; hasFailed?: boolean };
}

/** Nothing, if the tests work. A task with no solution is tried with nothing done, which should earn a low reward. */
export async function recheckTests(
  task: Task,
  context: RecheckContext,
  signal: AbortSignal,
): Promise<TestsFault | undefined> {
  const { checker, secrets, seen = {} } = context;
  const hasWorked = await checker.hasWorked(task);
  let reference = await checker.runReference(task, signal);
  // One failure of a solution that has passed may be chance.
  if (hasWorked && task.hasSolution && !passed(reference)) reference = await checker.runReference(task, signal);
  if (passed(reference)) return undefined;

  const { verification, error, disqualified } = reference;
  if (verification?.faultCode === 'ambiguous') return { task, reason: verification.fault, kind: 'ambiguous' };
  const noReward = error?.reason ?? verification?.fault;
  if (!task.hasSolution)
    return noReward ? { task, reason: noReward, kind: hasWorked || seen.hasFailed ? 'down' : 'broken' } : undefined;
  const offline = networkFaultIn(redact(verification?.log ?? '', secrets));
  const ownFault = disqualified ?? failedStep(reference)?.ending.detail;
  const detail = offline ?? ownFault;
  const reason = noReward ?? `its reference solution fails too${detail ? ` (${detail})` : ''}`;
  // A stored check may be months old, so it proves less than what this process has seen.
  const isSolvedLately = checker.hasSeenSolutionPass(task);
  if (noReward || offline) {
    const isDown = isSolvedLately || (!ownFault && (hasWorked || seen.hasPassed || seen.hasFailed));
    return { task, reason, kind: isDown ? 'down' : 'broken' };
  }
  return { task, reason, kind: !ownFault && (isSolvedLately || (hasWorked && seen.hasPassed)) ? 'down' : 'stale' };
}

export function networkFaultIn(log = ''): string | undefined {
  const line = log.split('\n').find((each) => NETWORK_FAULT.test(each));
  return line && oneLine(line, 200);
}
