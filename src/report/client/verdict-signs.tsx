import type { VerdictLabel } from '../../workflows/text/verdicts.js';
import { type BadgeTone, verdictBadge } from './format.js';

export interface VerdictSign {
  sign: string;
  word: string;
  tone: BadgeTone;
}

/** A plot tells verdicts apart by shape as well as by colour. */
const SIGNS: Record<string, string> = { proven: '●', likely: '○', kept: '◆', open: '◇', pending: '◇', refuted: '✕' };

export function verdictSign(label: VerdictLabel): VerdictSign {
  const { word: standing, tone } = verdictBadge(label);
  const word = (tone === 'good' && label.confidence) || standing;
  return { sign: SIGNS[word] ?? '△', word, tone };
}

export function Legend({ signs }: { signs: VerdictSign[] }) {
  const rank = ({ word }: VerdictSign) => [...Object.keys(SIGNS), word].indexOf(word);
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
