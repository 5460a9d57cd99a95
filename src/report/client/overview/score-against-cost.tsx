import { gridY, type PlotOptions, ruleX, ruleY, text } from '@observablehq/plot';
import { type Interval, isBounded, withinScoreRange } from '../../../support/text/intervals.js';
import type { RunFacts, TaskGrid } from '../../data.js';
import { Chart, colourOf, signedTick } from '../charts.js';
import { formatShortInterval } from '../effects.js';
import { Legend, type VerdictSign, verdictSign } from '../verdict-signs.js';

/** With more, the labels would cover each other, and the final harness, as their sum, would dwarf them. */
const MAX_LABELS = 10;
const HARNESS: VerdictSign = { sign: '■', word: 'a whole harness, against the seed', tone: 'plain' };

type Point = VerdictSign & { label: string; score: Interval; cost: Interval };

/** What each change gains and what it adds to a trial's cost, beside the same of the final harness. */
export function ScoreAgainstCost({ run, grid }: { run: RunFacts; grid: TaskGrid }) {
  const points = pointsOf(run, grid);
  if (points.length === 0) return null;
  const loose = points.filter(({ cost }) => !isBounded(cost));
  return (
    <section class="card">
      <h2>Score against cost</h2>
      <Chart data={points} options={() => optionsOf(points)} />
      <p class="muted small">
        Higher is better, and further left is cheaper. Lines are 95% intervals.
        {points.length > MAX_LABELS && ' Point at a sign for its name and figures.'}
        {loose.length > 0 && ` The cost is too uncertain for a line: ${loose.map(({ label }) => label).join(', ')}.`}{' '}
        <Legend signs={points} />
      </p>
    </section>
  );
}

function pointsOf({ rounds, comparison }: RunFacts, { columns }: TaskGrid): Point[] {
  const changes = rounds.flatMap((round) => round.changes).filter(({ effect }) => effect);
  // A policy that gives no effects of single changes scores the harness of every round instead.
  const parts =
    changes.length > 0
      ? changes.map((change) => ({ ...verdictSign(change), label: change.change_id, ...change.effect }))
      : columns.map(({ label, againstSeed }) => ({ ...HARNESS, label, ...againstSeed }));
  const final = { ...HARNESS, label: 'Final', score: comparison?.interval, cost: comparison?.cost };
  return (changes.length < MAX_LABELS ? [...parts, final] : parts).flatMap(
    ({ sign, word, tone, label, score, cost }) =>
      score && cost ? { sign, word, tone, label, score: withinScoreRange(score), cost } : [],
  );
}

function optionsOf(points: Point[]): PlotOptions {
  const at = { x: ({ cost }: Point) => cost.estimate, y: ({ score }: Point) => score.estimate };
  const colour = ({ tone }: Point) => colourOf(tone);
  const lines = { stroke: colour, strokeWidth: 2, strokeOpacity: points.length > MAX_LABELS ? 0.15 : 0.35 };
  const labelled = points.length <= MAX_LABELS ? points : [];
  return {
    height: 250,
    marginLeft: 44,
    marginTop: 26,
    marginBottom: 38,
    marginRight: 44,
    inset: 8,
    ariaLabel: 'Changes in score against changes in the cost of a trial',
    color: { type: 'identity' },
    x: {
      label: 'Trial cost',
      labelAnchor: 'center',
      labelArrow: false,
      ticks: 5,
      tickFormat: signedTick('%'),
      tickSize: 0,
    },
    y: { label: 'Score, in points', labelArrow: false, ticks: 5, tickFormat: signedTick(''), tickSize: 0 },
    marks: [
      gridY({ ticks: 5 }),
      ruleX([0], { strokeOpacity: 0.5 }),
      ruleY([0], { strokeOpacity: 0.5 }),
      ruleX(points, { x: at.x, y1: ({ score }) => score.low, y2: ({ score }) => score.high, ...lines }),
      ruleY(
        points.filter(({ cost }) => isBounded(cost)),
        { y: at.y, x1: ({ cost }) => cost.low, x2: ({ cost }) => cost.high, ...lines },
      ),
      text(labelled, {
        ...at,
        text: 'label',
        dx: 7,
        dy: -9,
        textAnchor: 'start',
        fill: 'currentColor',
        stroke: 'var(--card)',
      }),
      text(points, {
        ...at,
        text: 'sign',
        fill: colour,
        fontSize: 15,
        fontWeight: 700,
        title: ({ label, word, score, cost }) =>
          `${label}, ${word}: ${formatShortInterval(score)}, cost ${formatShortInterval(cost, '%')}`,
      }),
    ],
  };
}
