import { type Standing, verdictWord } from '../../evolution/grades.js';
import type { Verdict } from '../../support/events.js';
import type { Tone } from '../terminal.js';

const TONES: Record<Verdict, Tone> = { keep: 'green', partial: 'yellow', revert: 'red' };

export function verdictLabel(standing: Standing): { text: string; tone: Tone } {
  const { verdict, confidence } = standing;
  const text = `${verdictWord(standing)}${confidence ? ` (${confidence})` : ''}`;
  return { text: text.padEnd('partial'.length), tone: verdict ? TONES[verdict] : 'dim' };
}
