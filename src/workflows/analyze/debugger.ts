import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import type { AssistantOptions } from '../../agent/assistant.js';
import type { Config } from '../../config/config.js';
import { modelSettings } from '../../config/models/models.js';
import { connectModel } from '../../model/connect.js';
import { Budget } from '../../run/budget/budget.js';
import type { CommandContext } from '../../run/context.js';
import { readSpending } from '../../run/log/log.js';
import { EventLogWriter } from '../../run/log/writer.js';
import { requirePrices } from '../../run/preflight/preflight.js';
import { withReplyCache } from '../../run/reply-cache.js';
import { InputError } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { addUsage, NO_USAGE } from '../../support/usage.js';

export function assistantLimitsOf(
  config: Config,
  role: 'debugger' | 'evolver',
): Pick<AssistantOptions, 'maxSteps' | 'maxTokens'> {
  if (role === 'evolver') return { maxSteps: config.evolver?.max_steps ?? 60 };
  return { maxSteps: config.debugger?.max_steps ?? 20, maxTokens: config.debugger?.max_tokens ?? 300_000 };
}

/** A debugger outside a run. What it spends is logged in `dir`, and all that was ever spent there counts against the budget. */
export async function openDebugger({ config, signal, ...command }: CommandContext, dir: string, withoutModel: string) {
  const model = connectModel(debuggerModelSettings(config, withoutModel));
  requirePrices(config, config.budget, ['debugger']);
  await mkdir(dir, { recursive: true });
  const log = await EventLogWriter.open(dir, config, signal);
  const budget = new Budget({ usd: config.budget?.usd }, await readSpending(dir, config), log);
  let spent = NO_USAGE;
  const emit: Emit = (event) => {
    if (event.type === 'usage') {
      budget.record(event);
      spent = addUsage(spent, event.usage);
    }
    command.emit(event);
  };
  const guarded = withReplyCache(budget.guard(model, 'debugger'), path.join(dir, 'replies'));
  const setting = { ...assistantLimitsOf(config, 'debugger'), model: guarded, emit, signal: log.signal };
  return { setting, spent: () => spent };
}

function debuggerModelSettings(config: Config, withoutModel: string) {
  try {
    return modelSettings(config, 'debugger');
  } catch (error) {
    if (error instanceof InputError) error.message += `\nWith --no-model, ${withoutModel}.`;
    throw error;
  }
}
