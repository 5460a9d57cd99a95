import type { AgentEnding } from '../../agent/loop/ending.js';
import type { TaskStep } from '../../dataset/task/step.js';
import { stepsOf, type Task } from '../../dataset/task/task.js';
import { clip, oneLine } from '../../support/text/text.js';
import type { Rewards } from './verifier/reward.js';
import type { Verification } from './verifier/verifier.js';

const TRACED_LOG_CHARS = 2000;

/** A step that the solver has worked on. It is not verified if the harness crashed. */
export interface TaskStepResult {
  step: TaskStep;
  ending: AgentEnding;
  verification?: Verification;
}

export function inStep({ stepName }: TaskStep, text: string): string {
  return stepName === undefined ? text : `in step ${stepName}, ${text}`;
}

/** Why no later step may follow this one. */
export function whyStepsStop({ step, ending, verification }: TaskStepResult): string | undefined {
  if (!verification) return `the harness crashed: ${ending.detail}`;
  if (verification.fault !== undefined) return verification.fault;
  const given = new Map(Object.entries(verification.rewards));
  for (const [name, least] of Object.entries(step.minRewards)) {
    const value = given.get(name);
    if (value === undefined) return `the verifier gave no "${name}", which min_reward asks for`;
    if (value < least) return `${name} was ${value}, below the min_reward of ${least}`;
  }
  return undefined;
}

/** The first step whose reward is too low for the trial to pass, whatever follows. */
export function firstFailedStep(task: Task, results: readonly TaskStepResult[]): TaskStepResult | undefined {
  if (task.rewardStrategy === 'final') return undefined;
  return results.find(({ verification }) => verification?.reward !== undefined && verification.reward < 1);
}

/** The whole trial's verification. A step that never ran earns nothing, so stopping early cannot raise the reward. */
export function combineVerifications(task: Task, results: readonly TaskStepResult[]): Verification | undefined {
  const last = results.at(-1);
  if (!task.steps || !last?.verification) return last?.verification;
  const log = results.map((result) => `=== ${summariseStep(result)}\n${result.verification?.log.trimEnd()}\n`).join('');
  if (last.verification.fault !== undefined)
    return { ...last.verification, log, fault: inStep(last.step, last.verification.fault) };
  const all = stepsOf(task).map((_, index) => results[index]?.verification);
  const counted = task.rewardStrategy === 'final' ? all.slice(-1) : all;
  const mean = (values: (number | undefined)[]) =>
    values.reduce((sum: number, each = 0) => sum + each, 0) / values.length;
  const maps = counted.map((each) => new Map(Object.entries(each?.rewards ?? {})));
  const names = new Set(maps.flatMap((map) => [...map.keys()]));
  const rewards: Rewards = Object.fromEntries([...names].map((name) => [name, mean(maps.map((map) => map.get(name)))]));
  return { log, reward: mean(counted.map((each) => each?.reward)), rewards };
}

/** For the trace, where the debugger sees it beside the work that earned it. */
export function describeStepResult(result: TaskStepResult): string {
  const { reward = 0, log = '' } = result.verification ?? {};
  const printed = reward < 1 && log.trim() ? ` Its tests printed:\n${clip(log.trim(), TRACED_LOG_CHARS)}` : '';
  return `${summariseStep(result)}. The agent is not told this.${printed}`;
}

function summariseStep(result: TaskStepResult): string {
  const { step, verification } = result;
  if (verification?.reward === undefined) return `Step ${step.stepName} has no reward: ${whyStepsStop(result)}`;
  const rewards = Object.entries(verification.rewards).map(([name, value]) => `${name} ${value}`);
  return `Step ${step.stepName} ${verification.reward >= 1 ? 'passed' : 'failed'} with ${oneLine(rewards.join(', '), 300)}`;
}
