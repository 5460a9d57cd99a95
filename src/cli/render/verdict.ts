import type { Verdict } from '../../support/events.js';
import { type VerdictLabel, verdictWord } from '../../workflows/words/verdicts.js';
import type { Tone } from '../terminal/terminal.js';

const TONES: Record<Verdict, Tone> = { keep: 'green', partial: 'yellow', revert: 'red' };

/** As wide as the widest of those `beside` it. */
export function verdictLabel(label: VerdictLabel, beside: readonly VerdictLabel[] = []): { text: string; tone: Tone } {
  const width = Math.max('partial'.length, ...beside.map((each) => wordsFor(each).length));
  return { text: wordsFor(label).padEnd(width), tone: label.verdict ? TONES[label.verdict] : 'dim' };
}

function wordsFor(label: VerdictLabel): string {
  return `${verdictWord(label)}${label.confidence ? ` (${label.confidence})` : ''}`;
}
