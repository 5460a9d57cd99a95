import type { Change } from '../../harness/manifest/manifest.js';
import {
  describeChance,
  describeInterval,
  formatIntervalParts,
  type Interval,
  isBounded,
} from '../../support/text/intervals.js';
import { type Tally, trialCount } from '../../verdict/policy.js';
import { colourOf, IntervalChart, toneOf } from './charts.js';
import { describePasses } from './format.js';
import type { VerdictSign } from './verdict-signs.js';
import { Facts } from './widgets.js';

export const unitOf = ({ of }: NonNullable<Change['interval']>) => (of === 'cost' ? '%' : ' points');

export function formatShortInterval(interval: Interval, unit?: '%' | ' points'): string {
  const { estimate, bounds, doubt } = formatIntervalParts(interval, unit);
  return `${estimate} (${doubt ?? bounds})`;
}

export function describeTally(tally?: Tally): string {
  return tally && trialCount(tally) > 0 ? describePasses({ ...tally, trials: trialCount(tally) }) : '–';
}

/** The heads of a column of scores and one of costs, with how far their bars reach each way. */
export function effectColumnHeads(reach: Record<'score' | 'cost', number>) {
  const [points, percent] = [reach.score, reach.cost].map((share) => Math.round(100 * share));
  return { score: `Score, ±${points} points`, cost: `Trial cost, ±${percent}%` };
}

/** The least and the greatest share that a plot has room for. */
export type Range = readonly [number, number];

/** As a percentage of the plot's width. */
export function percentAlong([least, greatest]: Range, share: number): string {
  return `${5 + 90 * Math.max(0, Math.min(1, (share - least) / (greatest - least)))}%`;
}

interface BarProps {
  interval: Interval;
  range: Range;
  isCost?: boolean;
  /** Marks the estimate. Without one it is a dot, coloured by the side of zero that the interval lies on. */
  verdict?: VerdictSign;
}

/** A row's part of one plot: rows with the same `range` share a scale, and the line of no effect. */
export function EffectBar({ interval, range, isCost, verdict }: BarProps) {
  const [zero, low, estimate, high] = [0, interval.low, interval.estimate, interval.high].map((share) =>
    percentAlong(range, share),
  );
  const colour = colourOf(verdict?.tone ?? toneOf(interval, isCost));
  return (
    <svg class="effect" height="22" role="img" aria-label={verdict?.word} aria-hidden={!verdict}>
      <line x1={zero} x2={zero} y2="22" stroke="currentColor" opacity="0.4" />
      {(!isCost || isBounded(interval)) && (
        <>
          <line class="bar" x1={low} x2={high} y1="11" y2="11" stroke={colour} stroke-width="10" opacity="0.25" />
          {verdict ? (
            <text x={estimate} y="11" text-anchor="middle" dominant-baseline="central" fill={colour}>
              {verdict.sign}
            </text>
          ) : (
            <circle cx={estimate} cy="11" r="4" fill={colour} />
          )}
        </>
      )}
    </svg>
  );
}

export function EffectCell(props: { label: string; interval?: Interval; reach: number; isCost?: boolean }) {
  const { label, interval, reach, isCost } = props;
  return (
    <td data-label={label} class="unbroken">
      {interval && <EffectBar interval={interval} range={[-reach, reach]} isCost={isCost} />}
      <span class="figure">{interval ? formatShortInterval(interval, isCost ? '%' : ' points') : 'not measured'}</span>
    </td>
  );
}

export function EffectFacts({ effect }: { effect: NonNullable<Change['effect']> }) {
  return (
    <>
      <IntervalChart interval={effect.score} />
      <Facts
        rows={{
          Effect: describeInterval(effect.score),
          'Chance it helps': describeChance(effect.chance_of_helping),
          'Trial cost': effect.cost && describeInterval(effect.cost, '%'),
          'Passed with it': describeTally(effect.trials_with),
          'Passed without': describeTally(effect.trials_without),
        }}
      />
    </>
  );
}
