import type { Change } from '../../../harness/manifest/manifest.js';
import type { EvidenceInRound } from '../../../run/judging/evidence.js';
import { describeChance, plotHalfWidth } from '../../../support/text/intervals.js';
import { scoredCount } from '../../../verdict/policy.js';
import { earlierReasonOf } from '../../../workflows/text/reasons.js';
import { EffectCell, effectColumnHeads } from '../effects.js';
import { verdictBadge } from '../format.js';
import { LinkedText } from '../prose.js';
import { Badge, Disclosure, Table } from '../widgets.js';

/** A row for each round that judged the change. The bars of a column share one scale, and so make a plot. */
export function EvidenceByRound({ change, evidence }: { change: Change; evidence: EvidenceInRound[] }) {
  const earlier = change.earlier_verdicts ?? [];
  const isMeasured = evidence.some(({ effect }) => effect);
  const hasFiring = evidence.some(({ fired }) => fired);
  if (!isMeasured && !hasFiring && evidence.length < 2 && earlier.length === 0) return null;
  const reach = { score: plotHalfWidth(evidence, 'score'), cost: plotHalfWidth(evidence, 'cost') };
  const scales = effectColumnHeads(reach);
  const figures = isMeasured ? [scales.score, scales.cost, 'Chance it helps', 'Scored trials'] : [];
  return (
    <section class="card">
      <h2>Evidence by round</h2>
      <Table kind="stacked rounds" heads={['After round', ...figures, ...(hasFiring ? ['Fired in'] : [])]}>
        {evidence.map(({ round, effect, fired, ...label }) => (
          <tr key={round}>
            <th scope="row" class="unbroken" data-label="After round">
              {round} <Badge {...verdictBadge(label)} />
            </th>
            {effect && (
              <>
                <EffectCell label={scales.score} interval={effect.score} reach={reach.score} />
                <EffectCell label={scales.cost} interval={effect.cost} reach={reach.cost} isCost />
                <td data-label="Chance it helps">{describeChance(effect.chance_of_helping)}</td>
                <td data-label="Scored trials">
                  <span class="unbroken">{scoredCount(effect.trials_with)} with it,</span>{' '}
                  <span class="unbroken">{scoredCount(effect.trials_without)} without</span>
                </td>
              </>
            )}
            {isMeasured && !effect && (
              <td colSpan={figures.length} class="muted">
                {fired?.trials === 0 ? 'No estimate, as it had not fired.' : 'No estimate was stored for this round.'}
              </td>
            )}
            {hasFiring && (
              <td data-label="Fired in" class="unbroken">
                {fired ? `${fired.trials} of ${fired.of}` : '–'}
              </td>
            )}
          </tr>
        ))}
      </Table>
      <p class="muted small">
        Each row counts all the trials up to the end of that round.
        {isMeasured && ' A dot is the estimate and a bar is its 95% interval. The vertical line marks no effect.'}
      </p>
      {earlier.length > 0 && (
        <Disclosure name="earlier reasons" kind="small" summary="Reasons for the earlier verdicts">
          {() =>
            earlier.map((each, index) => (
              <p key={index}>
                {each.judged_in !== undefined && `From round ${each.judged_in} `}
                <Badge {...verdictBadge(each)} /> <LinkedText text={earlierReasonOf(each)} />
              </p>
            ))
          }
        </Disclosure>
      )}
    </section>
  );
}
