// How sure a verdict is, for JSON and in words. The report's pages use this too, so it loads nothing of Node's.

import type { Change } from '../../harness/manifest/manifest.js';
import { describeChance, describeInterval } from '../../support/text/intervals.js';
import { count } from '../../support/text/text.js';

export type VerdictFigures = Pick<Change, 'confidence' | 'effect' | 'fired' | 'earlier_verdicts'>;
export type VerdictLabel = Pick<Change, 'verdict' | 'outcome' | 'confidence'>;

export function verdictFiguresOf({ confidence, effect, fired, earlier_verdicts }: Change): VerdictFigures {
  return { confidence, effect, fired, earlier_verdicts };
}

/** An open change, and an unproven edit made by hand, have the verdict `partial`, which would read as kept. */
export function verdictWord({ verdict, outcome }: VerdictLabel): string {
  return outcome === 'open' || (outcome === 'unproven' && verdict === 'partial') ? outcome : (verdict ?? 'pending');
}

/** As in "kept (likely)", "open" or "refuted". */
export function describeVerdict({ verdict, outcome, confidence }: VerdictLabel): string {
  if (verdict === 'revert') return outcome ?? 'reverted';
  const word = verdict === 'keep' ? 'kept' : verdictWord({ verdict, outcome });
  return confidence ? `${word} (${confidence})` : word;
}

export function describeFired(fired: VerdictFigures['fired']): string | undefined {
  if (!fired || fired.of === 0) return undefined;
  return `${fired.trials === 0 ? 'never fired in' : `fired in ${fired.trials} of`} ${count(fired.of, 'trial')}`;
}

/** For where `verdict_reason`, which has the same figures, is not shown. */
export function describeFigures({ effect, fired }: VerdictFigures): string[] {
  return [
    effect && describeInterval(effect.score),
    effect && `chance of helping ${describeChance(effect.chance_of_helping)}`,
    effect?.cost && `cost ${describeInterval(effect.cost, '%')}`,
    describeFired(fired),
  ].flatMap((figure) => figure ?? []);
}

/** As in "open from round 1, then kept (likely) from round 3". A verdict that was only repeated is given once. */
export function describeEarlierVerdicts({ earlier_verdicts: earlier = [] }: VerdictFigures): string | undefined {
  const words = earlier.map(describeVerdict);
  const turns = earlier.flatMap(({ judged_in: round }, index) =>
    words[index] === words[index - 1] ? [] : `${words[index]}${round === undefined ? '' : ` from round ${round}`}`,
  );
  return turns.length > 0 ? turns.join(', then ') : undefined;
}
