import { createContext, Script } from 'node:vm';
import { hasCode } from '../errors.js';

export const TOO_SLOW = Symbol('too slow');

/** Made once, as a new context costs far more than most of the work done in it. */
let runner: { script: Script; context: { work?: () => unknown } } | undefined;

/** Runs synchronous work that a model's regex or schema could make endless. */
export function withinTime<T>(limitMs: number, work: () => T): T | typeof TOO_SLOW {
  runner ??= { script: new Script('work()'), context: createContext() };
  const { script, context } = runner;
  context.work = work;
  try {
    return script.runInContext(context, { timeout: limitMs });
  } catch (error) {
    if (hasCode(error, 'ERR_SCRIPT_EXECUTION_TIMEOUT')) return TOO_SLOW;
    throw error;
  } finally {
    context.work = undefined;
  }
}
