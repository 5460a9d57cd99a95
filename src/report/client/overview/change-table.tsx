// Every change of a run, a row each. The rows share one scale, and so make a plot.

import type { ComponentChildren } from 'preact';
import type { Change } from '../../../harness/manifest/manifest.js';
import {
  describeChance,
  formatIntervalParts,
  type Interval,
  withinScoreRange,
} from '../../../support/text/intervals.js';
import { sumTallies, type Tally, trialCount } from '../../../verdict/policy.js';
import type { ReportRound } from '../../data.js';
import { EffectBar, formatShortInterval, percentAlong, type Range } from '../effects.js';
import { changeTitle, spaced, verdictBadge } from '../format.js';
import { UnlinkedText } from '../prose.js';
import { hrefTo } from '../routes.js';
import { Legend, verdictSign } from '../verdict-signs.js';
import { Badge, Table } from '../widgets.js';

const TICK_STEPS = [1, 2, 5, 10, 20, 25, 50];
const MAX_TICKS = 6;

interface Scale {
  /** In points. */
  ticks: number[];
  range: Range;
}

/** Policies that do not grade their verdicts measure a change only on the tasks that the verdict turned on. */
function effectOf({ effect, interval }: Change): { score?: Interval; cost?: Interval } {
  if (effect) return effect;
  return interval?.of === 'cost' ? { cost: interval } : { score: interval };
}

export function ChangeTable({ rounds }: { rounds: ReportRound[] }) {
  const changes = rounds.flatMap((round) => round.changes);
  if (changes.length === 0) return <p class="muted">No change has been recorded.</p>;
  const scores = changes.flatMap((change) => effectOf(change).score ?? []);
  const scale = scores.length > 0 ? scaleOf(scores.map(withinScoreRange)) : undefined;
  const isGraded = changes.some(({ effect }) => effect);
  const figures: Record<string, (change: Change) => ComponentChildren> = {
    'Passed with it': ({ counts }) => !isGraded && passesIn(counts?.flatMap(({ after }) => after ?? [])),
    'Passed without': ({ counts }) => !isGraded && passesIn(counts?.flatMap(({ before }) => before ?? [])),
    'Chance it helps': ({ effect }) => effect && describeChance(effect.chance_of_helping),
    'Trial cost': (change) => costFigure(effectOf(change).cost),
    Fired: ({ fired }) =>
      fired?.of ? (fired.trials > 0 ? `${fired.trials} of ${fired.of}` : 'never fired') : undefined,
  };
  const columns = Object.entries(figures).filter(([, figureOf]) => changes.some(figureOf));
  return (
    <>
      <Table
        kind="effects stacked"
        heads={['Change', ...(scale ? [<Axis scale={scale} />] : []), ...columns.map(([head]) => head), 'Verdict']}
      >
        {rounds.flatMap(({ iteration, changes: own }) =>
          own.map((change) => (
            <tr key={change.change_id}>
              <th scope="row">
                <a href={hrefTo.changes(change.change_id)}>
                  <code>{change.change_id}</code> <UnlinkedText text={changeTitle(change)} />
                </a>{' '}
                {change.corrects && <Badge word="corrects your lines" tone="warn" />}
                <div class="muted small">
                  Round {iteration} · {spaced(change.component)}
                </div>
              </th>
              {scale && <ScoreCell change={change} scale={scale} isNoted={isGraded && !change.effect} />}
              {columns.map(([head, figureOf]) => (
                <td key={head} data-label={head} class="unbroken">
                  {figureOf(change) || '–'}
                </td>
              ))}
              <td>
                <Badge {...verdictBadge(change)} />
              </td>
            </tr>
          )),
        )}
      </Table>
      <p class="muted small">
        {!isGraded && 'The figures are of the tasks that each verdict turned on, and say nothing of others. '}
        {scale ? (
          <>
            Each bar is the 95% interval of a change's effect on the score, in points
            {isGraded && ', as estimated for tasks that the run has not seen'}. The upright line is no effect.{' '}
            <Legend signs={changes.map(verdictSign)} />
          </>
        ) : (
          'No change has an interval to plot.'
        )}
      </p>
    </>
  );
}

function passesIn(tallies: Tally[] = []): string | undefined {
  const total = sumTallies(tallies);
  return trialCount(total) > 0 ? `${total.passes} of ${trialCount(total)}` : undefined;
}

function costFigure(cost?: Interval) {
  if (!cost) return undefined;
  const { estimate, bounds, doubt } = formatIntervalParts(cost, '%');
  return (
    <>
      {estimate}
      <div class={`muted small ${doubt ? 'prose' : ''}`}>{doubt ?? bounds}</div>
    </>
  );
}

function scaleOf(intervals: Interval[]): Scale {
  const low = 100 * Math.min(-0.02, ...intervals.map((each) => each.low));
  const high = 100 * Math.max(0.02, ...intervals.map((each) => each.high));
  const step = TICK_STEPS.find((each) => (high - low) / each < MAX_TICKS) ?? 50;
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step),
    range: [(first * step) / 100, (last * step) / 100],
  };
}

function Axis({ scale: { ticks, range } }: { scale: Scale }) {
  return (
    <svg class="axis" width="100%" height="18" role="img" aria-label="Effect on the score, in points">
      {ticks.map((points) => (
        <text key={points} x={percentAlong(range, points / 100)} y="13" text-anchor="middle" fill="currentColor">
          {points > 0 ? `+${points}` : points}
        </text>
      ))}
    </svg>
  );
}

function ScoreCell({ change, scale: { range }, isNoted }: { change: Change; scale: Scale; isNoted: boolean }) {
  const { score } = effectOf(change);
  if (!score) return <td class="plot muted">no estimate</td>;
  return (
    <td class="plot">
      <EffectBar interval={score} range={range} verdict={verdictSign(change)} />
      <span class="figure">
        {formatShortInterval(score)}
        {isNoted && ', on the tasks tested'}
      </span>
    </td>
  );
}
