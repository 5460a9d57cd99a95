// How the debugger and the Evolve Agent are set up, in a run or by `ahe analyze`.

import type { AssistantOptions } from '../agent/assistant.js';
import type { Config } from '../config/config.js';
import type { Model } from '../model/model.js';
import type { Budget } from './budget/budget.js';
import type { CommandContext } from './context.js';
import { replyCacheIn, withReplyCache } from './reply-cache.js';

type AssistantRole = 'debugger' | 'evolver';

/** Its calls count against the budget. Its replies are kept in `dir`, so that none is paid for twice. */
export function assistantOptionsFor(
  role: AssistantRole,
  model: Model,
  { config, budget, dir, emit, signal }: CommandContext & { budget: Budget; dir: string },
): AssistantOptions {
  return {
    model: withReplyCache(budget.guard(model, role), replyCacheIn(dir)),
    ...assistantLimitsOf(config, role),
    emit,
    signal,
  };
}

function assistantLimitsOf(config: Config, role: AssistantRole): Pick<AssistantOptions, 'maxSteps' | 'maxTokens'> {
  if (role === 'evolver') return { maxSteps: config.evolver?.max_steps ?? 60 };
  return { maxSteps: config.debugger?.max_steps ?? 20, maxTokens: config.debugger?.max_tokens ?? 300_000 };
}
