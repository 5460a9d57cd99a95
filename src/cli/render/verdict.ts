import type { Verdict } from '../../support/events.js';
import { verdictWithConfidence } from '../../workflows/text/labels.js';
import type { VerdictLabel } from '../../workflows/text/verdicts.js';
import type { Tone } from '../terminal/terminal.js';

const TONES: Record<Verdict, Tone> = { keep: 'green', partial: 'yellow', revert: 'red' };

/** As wide as the widest of those `beside` it. */
export function verdictLabel(label: VerdictLabel, beside: readonly VerdictLabel[] = []): { text: string; tone: Tone } {
  const width = Math.max('partial'.length, ...beside.map((each) => verdictWithConfidence(each).length));
  return { text: verdictWithConfidence(label).padEnd(width), tone: label.verdict ? TONES[label.verdict] : 'dim' };
}
