import type { AgentEnding } from '../../agent/loop/ending.js';
import type { AgentLimits, LimitUsage } from '../../agent/loop/limit-tracker.js';
import { DEFAULT_SECONDS } from '../../dataset/task/task.js';
import { renderPrompt } from '../../support/assets.js';
import { count } from '../../support/text/text.js';

export const DEFAULT_STEPS = 200;

/**
 * What an agent may use on a step, after what it `used` on the trial's earlier ones; or how it ends if nothing is left.
 * A time limit caps the task's own, and stands in where the task has none.
 */
export function limitsLeft(
  limits: Partial<AgentLimits>,
  timeoutMs: number | undefined,
  used: LimitUsage[],
): AgentLimits | AgentEnding {
  const { steps = DEFAULT_STEPS, seconds, tokens } = limits;
  const left = (key: keyof LimitUsage, all = Number.POSITIVE_INFINITY) =>
    used.reduce((rest, each) => rest - each[key], all);
  const gone = (kind: AgentEnding['kind'], what: string) => ({
    kind,
    detail: `the trial had already used its ${what}`,
  });
  if (left('steps', steps) <= 0) return gone('step_limit', count(steps, 'model call'));
  if (left('seconds', seconds) <= 0) return gone('timeout', `${seconds} s`);
  if (tokens !== undefined && left('tokens', tokens) <= 0) return gone('token_limit', count(tokens, 'token'));
  const own = timeoutMs === undefined ? (seconds ?? DEFAULT_SECONDS) : timeoutMs / 1000;
  const index = used.length;
  return {
    steps: left('steps', steps),
    seconds: Math.min(own, Math.round(left('seconds', seconds) * 1000) / 1000),
    tokens: tokens && left('tokens', tokens),
    onClose: (total) => void used.splice(index, 1, total),
  };
}

/** For the debugger and the Evolve Agent, who would otherwise take a limit for a fault of the run. */
export function describeLimits({ steps = DEFAULT_STEPS, seconds, tokens }: Partial<AgentLimits> = {}): string {
  const limits = [count(steps, 'model call'), ...(tokens === undefined ? [] : [count(tokens, 'token')])];
  const time = `the task's time limit${seconds === undefined ? '' : ` (at most ${seconds} s)`}`;
  return renderPrompt('trial-limits', { limits: `${limits.join(', ')} or ${time}` });
}
