import { plotHalfWidth } from '../../../support/text/intervals.js';
import {
  countConclusions,
  describeConclusionCounts,
  describeLean,
  describePartKind,
  describePartStatus,
  describePruneOutcome,
  EFFECTS_NOTE,
  formatPartLocation,
  inShownOrder,
} from '../../../workflows/experiments/prune/findings/text.js';
import type { PartFinding, PruneFindings } from '../../../workflows/experiments/prune/findings/types.js';
import { describeTally, EffectCell, effectColumnHeads } from '../effects.js';
import { type BadgeTone, spaced } from '../format.js';
import { LinkedText } from '../prose.js';
import { Badge, Disclosure, Notice, Table, useFirst } from '../widgets.js';

const TONES: Record<PartFinding['conclusion'], BadgeTone> = {
  helps: 'good',
  harms: 'bad',
  no_detectable_effect: 'plain',
  not_exercised: 'warn',
};

/** What `ahe prune` found of each part. The bars of a column share one scale, and so make a plot. */
export function Pruning({ findings }: { findings?: PruneFindings }) {
  const [parts, more] = useFirst('parts', inShownOrder(findings?.parts ?? []));
  if (!findings) return <Notice>The parts are still being measured. Their trials so far are under Tasks.</Notice>;
  const { outcome, lean } = findings;
  const reach = { score: plotHalfWidth(findings.parts, 'score'), cost: plotHalfWidth(findings.parts, 'cost') };
  const scales = effectColumnHeads(reach);
  return (
    <section class="card">
      <h2>Parts</h2>
      <h3>{describeConclusionCounts(countConclusions(findings.parts))}</h3>
      <p>
        <strong>{describePruneOutcome(outcome, lean?.parts ?? 0)}</strong> {lean && describeLean(lean)}
      </p>
      <Table kind="parts stacked" heads={['Part', 'Tokens a call', 'Fired', scales.score, scales.cost, 'Conclusion']}>
        {parts.map((part) => (
          <tr key={part.id}>
            <th scope="row">
              {part.name}
              <div class="muted small">
                {describePartKind(part.kind)} · {formatPartLocation(part)}
                {part.section && ` · in ${part.section.name}`}
              </div>
              <Disclosure name={part.id} kind="small" summary="Evidence">
                {() => <Evidence part={part} />}
              </Disclosure>
            </th>
            <td data-label="Tokens a call">{part.tokens_per_call.toLocaleString('en-US')}</td>
            <td data-label="Fired" class="unbroken">
              {part.fired ? `${part.fired.trials} of ${part.fired.of}` : '–'}
            </td>
            <EffectCell label={scales.score} interval={part.effect.score} reach={reach.score} />
            <EffectCell label={scales.cost} interval={part.effect.cost} reach={reach.cost} isCost />
            <td>
              <Badge word={spaced(part.conclusion)} tone={TONES[part.conclusion]} />
              <div class={part.removal ? 'small' : 'muted small'}>{describePartStatus(part)}</div>
            </td>
          </tr>
        ))}
      </Table>
      {more}
      <p class="muted small">{EFFECTS_NOTE}</p>
    </section>
  );
}

function Evidence({ part: { id, text, pointers = [], reason, kept_because, effect, traces } }: { part: PartFinding }) {
  return (
    <>
      {text && <blockquote>{text}</blockquote>}
      {pointers.map((rule) => (
        <blockquote key={formatPartLocation(rule)}>
          {formatPartLocation(rule)}: {rule.text}
        </blockquote>
      ))}
      <p>
        <LinkedText text={`${reason} ${kept_because ?? ''}`} />
      </p>
      <p>
        Passed with it: {describeTally(effect.trials_with)}. Without: {describeTally(effect.trials_without)}.
      </p>
      {traces.map((pair) => (
        <p key={pair.task}>
          <LinkedText text={`With it: ${pair.with}${pair.without ? ` Without: ${pair.without}` : ''}`} />
        </p>
      ))}
      <p class="muted">
        Its id is <code>{id}</code>.
      </p>
    </>
  );
}
