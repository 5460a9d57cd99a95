import type { VerdictLabel } from '../../workflows/words/verdicts.js';
import { type Tone, verdictOf } from './words.js';

export interface Sign {
  sign: string;
  word: string;
  tone: Tone;
}

/** A plot tells verdicts apart by shape as well as by colour. */
const SIGNS: Record<string, string> = { proven: '●', likely: '○', kept: '◆', open: '◇', pending: '◇', refuted: '✕' };

export function signOf(label: VerdictLabel): Sign {
  const { word: standing, tone } = verdictOf(label);
  const word = (tone === 'good' && label.confidence) || standing;
  return { sign: SIGNS[word] ?? '△', word, tone };
}

export function Legend({ signs }: { signs: Sign[] }) {
  const rank = ({ word }: Sign) => [...Object.keys(SIGNS), word].indexOf(word);
  const distinct = [...new Map(signs.map((each) => [each.word, each])).values()];
  return (
    <span class="legend">
      {distinct
        .sort((a, b) => rank(a) - rank(b))
        .map(({ sign, word, tone }) => (
          <span key={word}>
            <b class={`sign ${tone}`}>{sign}</b> {word}
          </span>
        ))}
    </span>
  );
}
