import { type Standing, verdictWord } from '../../manifests/grades.js';
import type { Verdict } from '../../support/events.js';
import type { Tone } from '../terminal.js';

const TONES: Record<Verdict, Tone> = { keep: 'green', partial: 'yellow', revert: 'red' };

/** As wide as the widest of those `beside` it. */
export function verdictLabel(standing: Standing, beside: readonly Standing[] = []): { text: string; tone: Tone } {
  const width = Math.max('partial'.length, ...beside.map((each) => wordsFor(each).length));
  return { text: wordsFor(standing).padEnd(width), tone: standing.verdict ? TONES[standing.verdict] : 'dim' };
}

function wordsFor(standing: Standing): string {
  return `${verdictWord(standing)}${standing.confidence ? ` (${standing.confidence})` : ''}`;
}
