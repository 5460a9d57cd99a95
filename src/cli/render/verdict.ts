import type { Verdict } from '../../support/events.js';
import type { Tone } from '../terminal.js';

const TONES: Record<Verdict, Tone> = { keep: 'green', partial: 'yellow', revert: 'red' };

export function verdictLabel(verdict: Verdict | undefined): { text: string; tone: Tone } {
  return { text: (verdict ?? 'pending').padEnd('partial'.length), tone: verdict ? TONES[verdict] : 'dim' };
}
