// Joins the measurement and the choice of parts into one finding for each part. The other files store and word those.

import { isDeepStrictEqual } from 'node:util';
import type { Part } from '../../../../harness/parts/part.js';
import { harnessId } from '../../../../harness/snapshot.js';
import type { Interval } from '../../../../support/text/intervals.js';
import { sum } from '../../../../verdict/intervals.js';
import type { MeasuredPart } from '../../../../verdict/parts/types.js';
import { partAndItsRules } from '../../../../verdict/parts/units.js';
import type { PruneContext } from '../context.js';
import { factsOf } from '../harness-parts.js';
import type { PartsMeasurement } from '../measure/measure.js';
import { tracePairsOf } from '../measure/trace-pairs.js';
import type { RemovalChoice } from '../removal/choice.js';
import type { RemovalResult } from '../removal/removal.js';
import { whyKept } from './text.js';
import type { PartFinding, PruneFindings } from './types.js';

/** Of a part that no trials tell about. */
const ANY_EFFECT: Interval = { estimate: 0, low: -1, high: 1, scope: 'these_tasks' };

export function findingsOf(
  { harness }: PruneContext,
  { result, lab, tokensOf }: PartsMeasurement,
  { reasons, delivered, lean }: RemovalChoice,
  { outcome }: RemovalResult,
): PruneFindings {
  const measured = new Map(result.parts.map((part) => [part.id, part]));
  const chosen = [...reasons.keys()];
  const isSplit = (section: Part) =>
    section.rules?.flatMap(partAndItsRules).some(({ id }) => measured.has(id) || reasons.has(id));
  const listed = (part: Part, section?: Part, ofSection?: MeasuredPart): PartFinding[] => {
    // `--remove` may name a rule of a section that was only measured whole.
    const own =
      measured.get(part.id) ?? (ofSection && { ...ofSection, reason: 'It was measured only with its section.' });
    if (isSplit(part)) return (part.rules ?? []).flatMap((rule) => listed(rule, part, own));
    if (!own) return [];
    const { score = ANY_EFFECT, cost, chanceOfHelping = 0.5, conclusion, reason, fired = null } = own;
    const [, removal = null] = [...reasons].find(([id]) => !lab.isPresent(part.id, [id])) ?? [];
    const facts = {
      ...factsOf(part),
      tokens_per_call: tokensOf(part),
      section: section && { id: section.id, name: section.name },
    };
    const sides = { trials_with: own.trialsWith, trials_without: own.trialsWithout };
    return [
      {
        ...{
          ...facts,
          fired,
          effect: { score, cost, chance_of_helping: chanceOfHelping, ...sides },
          conclusion,
          reason,
        },
        traces: tracePairsOf(lab, part.id, conclusion),
        removal,
        removed: !lab.isPresent(part.id, outcome === 'removed' ? chosen : delivered),
        kept_because: removal ? undefined : whyKept({ ...facts, conclusion }),
      },
    ];
  };
  const parts = harness.parts.flatMap((part) => listed(part));
  const going = parts.filter(({ removal }) => removal);
  const isAsMeasured = isDeepStrictEqual(chosen.toSorted(), result.removed.toSorted());
  const saving = { parts: going.length, tokens_saved_per_call: sum(going.map((part) => part.tokens_per_call)) };
  return {
    outcome,
    parts,
    lean: going.length > 0 ? { harness: harnessId(lean), ...saving, ...(isAsMeasured ? result.lean : {}) } : undefined,
    is_cut_short: result.isCutShort,
  };
}
