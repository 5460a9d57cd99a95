import type { Warning } from '../support/warning.js';

/** Says that a backend only approximates `feature`, which a task asks for. */
export function caveat(feature: string, message: string): Warning {
  return { code: 'sandbox_differs', subject: feature, message };
}
