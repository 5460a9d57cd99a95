import { runInNewContext } from 'node:vm';
import { hasCode } from './errors.js';

export const TOO_SLOW = Symbol('too slow');

/** Runs synchronous work that a model's regex or schema could make endless. */
export function withinTime<T>(limitMs: number, work: () => T): T | typeof TOO_SLOW {
  try {
    return runInNewContext('work()', { work }, { timeout: limitMs });
  } catch (error) {
    if (hasCode(error, 'ERR_SCRIPT_EXECUTION_TIMEOUT')) return TOO_SLOW;
    throw error;
  }
}
