import { dot, gridY, line, type PlotOptions, plot, ruleX, ruleY, text } from '@observablehq/plot';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Interval, isBounded, withinScoreRange } from '../../support/text/intervals.js';
import { formatReward, hasPartialRewards } from '../../workflows/text/scores.js';
import type { ScoreWithInterval } from '../data.js';
import { type BadgeTone, percent } from './format.js';

/** A label under a lower point would run into the axis. */
const NEAR_THE_AXIS = 0.1;

export interface Point {
  label: string;
  score?: ScoreWithInterval;
}

export function Chart({ data, options }: { data: unknown; options: (width: number) => PlotOptions }) {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const draw = () => {
      const width = element.clientWidth;
      element.replaceChildren(plot({ width, style: 'font: 12px system-ui, sans-serif', ...options(width) }));
    };
    draw();
    addEventListener('resize', draw);
    return () => removeEventListener('resize', draw);
  }, [JSON.stringify(data)]);
  return <div ref={frame} class="chart" />;
}

/** A point with no score leaves a gap. */
export function ScoreChart({ points, isSeries }: { points: Point[]; isSeries: boolean }) {
  const rows = points.map(({ label, score }) => ({ label, ...score }));
  const scored = rows.filter(({ rate }) => rate !== undefined);
  const rewarded = hasPartialRewards(...points.map(({ score }) => score)) ? scored : [];
  const [y, format] = rewarded.length > 0 ? (['mean_reward', formatReward] as const) : (['rate', percent] as const);
  const labels = (isAbove: boolean) =>
    text(
      scored.filter((row) => (row[y] ?? 0) < NEAR_THE_AXIS === isAbove),
      {
        x: 'label',
        y,
        dx: 10,
        dy: isAbove ? -12 : 12,
        textAnchor: 'start',
        stroke: 'var(--card)',
        fill: 'currentColor',
        text: (row) => format(row[y]),
        fontWeight: 600,
      },
    );
  const options = (width: number): PlotOptions => {
    const isCrowded = width / rows.length < 72;
    const colour = 'var(--accent)';
    return {
      height: 250,
      marginLeft: 44,
      marginBottom: isCrowded ? 60 : 30,
      ariaLabel: 'Pass rates with their 95% intervals',
      x: {
        type: 'point',
        domain: rows.map(({ label }) => label),
        label: null,
        tickSize: 0,
        tickPadding: 10,
        tickRotate: isCrowded ? -45 : 0,
      },
      y: { domain: [0, 1], tickFormat: '%', ticks: 5, tickSize: 0, label: null },
      marks: [
        gridY({ ticks: 5 }),
        ruleX(scored, { x: 'label', y1: 'low', y2: 'high', stroke: colour, strokeWidth: 10, strokeOpacity: 0.22 }),
        isSeries ? line(rows, { x: 'label', y: 'rate', stroke: colour, strokeWidth: 2 }) : null,
        dot(scored, { x: 'label', y: 'rate', fill: colour, r: 4.5 }),
        dot(rewarded, { x: 'label', y: 'mean_reward', stroke: 'currentColor', r: 6 }),
        ...(isCrowded ? [] : [labels(true), labels(false)]),
      ],
    };
  };
  return <Chart data={points} options={options} />;
}

export const colourOf = (tone: BadgeTone) => `var(--${tone === 'plain' ? 'muted' : tone})`;

/** Labels an axis of differences, as in "+2.5" or "-40%". */
export const signedTick = (unit: '%' | '') => (share: number) =>
  `${share > 0 ? '+' : ''}${Math.round(share * 1000) / 10}${unit}`;

export function toneOf({ low, high }: Interval, isCost = false): BadgeTone {
  const [better, worse] = isCost ? [high < 0, low > 0] : [low > 0, high < 0];
  return better ? 'good' : worse ? 'bad' : 'plain';
}

/** An effect and its interval, against the line of no effect. A cost that is not bounded is left to the words. */
export function IntervalChart({ interval, isCost = false }: { interval: Interval; isCost?: boolean }) {
  if (isCost && !isBounded(interval)) return null;
  const { estimate, low, high } = isCost ? interval : withinScoreRange(interval);
  const reach = Math.max(0.05, -low, high) * 1.1;
  const colour = colourOf(toneOf(interval, isCost));
  const tickFormat = signedTick(isCost ? '%' : '');
  const options = (): PlotOptions => ({
    height: 54,
    marginTop: 2,
    marginBottom: 22,
    ariaLabel: 'The effect with its 95% interval',
    x: { domain: [isCost ? Math.max(-1, -reach) : -reach, reach], ticks: 5, tickFormat, tickSize: 3, label: null },
    marks: [
      ruleX([0], { strokeOpacity: 0.5, strokeDasharray: '3 2' }),
      ruleY([0], { y: null, x1: low, x2: high, stroke: colour, strokeWidth: 10, strokeOpacity: 0.3 }),
      dot([estimate], { x: estimate, y: null, fill: colour, r: 5 }),
    ],
  });
  return <Chart data={interval} options={options} />;
}
