import { mkdir } from 'node:fs/promises';
import type { Config } from '../config/config.js';
import { modelSettings } from '../config/models/models.js';
import { connectModel } from '../model/connect.js';
import { InputError } from '../support/errors.js';
import type { Emit } from '../support/events.js';
import { addUsage, NO_USAGE } from '../support/usage.js';
import { assistantOptionsFor } from './assistants.js';
import { Budget } from './budget/budget.js';
import type { CommandContext } from './context.js';
import { readSpending } from './log/log.js';
import { EventLogWriter } from './log/writer.js';
import { requirePrices } from './preflight/preflight.js';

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
  const setting = assistantOptionsFor('debugger', model, { config, budget, dir, emit, signal: log.signal });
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
