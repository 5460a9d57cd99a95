// The labels that the terminal and a webhook's message both put before a value.

import { type VerdictLabel, verdictWord } from './verdicts.js';

/** Rows line up, as every label is padded to one width. */
export const labelledRow = (label: string, text: string) => `${label.padEnd(13)}${text}`;

/** As in "keep (likely)". */
export function verdictWithConfidence(label: VerdictLabel): string {
  return `${verdictWord(label)}${label.confidence ? ` (${label.confidence})` : ''}`;
}
