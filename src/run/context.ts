import type { Config } from '../config/config.js';
import type { Emit } from '../support/events.js';

/** What every command that runs trials is given. */
export interface CommandContext {
  config: Config;
  emit: Emit;
  signal: AbortSignal;
}
