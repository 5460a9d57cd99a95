import type { TaskStep } from './step.js';
import { DEFAULT_SECONDS, stepsOf, type Task } from './task.js';

/** The task with this time for the agent in each step, in place of its own, and a sandbox that lives long enough. */
export function withAgentSeconds(task: Task, seconds: number | undefined): Task {
  if (seconds === undefined) return task;
  const timeoutMs = Math.ceil(seconds * 1000);
  const timed = <T extends TaskStep>(step: T): T => ({ ...step, agent: { ...step.agent, timeoutMs } });
  const { lifetimeMs } = task.environment;
  const addedMs = stepsOf(task).reduce(
    (sum, { agent }) => sum + timeoutMs - (agent.timeoutMs ?? DEFAULT_SECONDS * 1000),
    0,
  );
  return {
    ...timed(task),
    steps: task.steps?.map(timed),
    environment: { ...task.environment, lifetimeMs: lifetimeMs && lifetimeMs + addedMs },
  };
}
