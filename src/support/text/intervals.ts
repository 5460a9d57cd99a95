// An estimate with its interval, and how the terminal, the Markdown and the report's pages show one.

import type { IntervalScope } from '../events.js';

/** An estimate with its 95% interval. */
export type Interval = { estimate: number; low: number; high: number; scope: IntervalScope };

/** The most that a cost interval's highest cost may be of its lowest, as from -68% to +216%. */
const WIDEST_COST_RATIO = 10;

/** Whether a cost interval is narrow enough to print or draw. From two tasks, it can run to thousands of percent. */
export function isBounded({ low, high }: Pick<Interval, 'low' | 'high'>): boolean {
  return low > -1 && 1 + high <= WIDEST_COST_RATIO * (1 + low);
}

/** No score moves by more than 100 points, whatever interval a caller's policy or a hand-written manifest gives. */
export function withinScoreRange({ estimate, low, high, scope }: Interval): Interval {
  const within = (share: number) => Math.max(-1, Math.min(1, share));
  return { estimate: within(estimate), low: within(low), high: within(high), scope };
}

type Measure = 'score' | 'cost';

/** Half the width of a plot of these effects. One that was hardly measured would flatten all the others. */
export function plotHalfWidth(
  measured: readonly { effect?: Partial<Record<Measure, Interval>> }[],
  measure: Measure,
): number {
  const intervals = measured
    .flatMap(({ effect }) => effect?.[measure] ?? [])
    .filter((each) => each.high - each.low < 2 && (measure === 'score' || isBounded(each)));
  const furthest = Math.max(0.05, ...intervals.flatMap(({ low, high }) => [-low, high]));
  return intervals.length > 0 ? Math.min(1, Math.ceil(20 * furthest) / 20) : 1;
}

function signed(share: number, decimals: number): string {
  return `${Math.round(share * 100 * 10 ** decimals) < 0 ? '-' : '+'}${Math.abs(share * 100).toFixed(decimals)}`;
}

/** The estimate and its bounds, in words. A cost that is not bounded has a rough estimate and a `doubt` instead. */
export function formatIntervalParts(interval: Interval, unit: ' points' | '%' = ' points') {
  if (unit === '%' && !isBounded(interval)) {
    const direction = interval.high < 0 ? 'lower, but ' : interval.low > 0 ? 'higher, but ' : '';
    return { estimate: `about ${signed(interval.estimate, 0)}%`, doubt: `${direction}too uncertain to bound` };
  }
  const { estimate, low, high } = unit === '%' ? interval : withinScoreRange(interval);
  const figure = (share: number) => signed(share, share > 1 ? 0 : 1);
  return { estimate: `${figure(estimate)}${unit}`, bounds: `${figure(low)} to ${figure(high)}` };
}

export function describeInterval(interval: Interval, unit: ' points' | '%' = ' points'): string {
  const { estimate, bounds, doubt } = formatIntervalParts(interval, unit);
  return `${estimate} (${doubt ?? `95% interval ${bounds}`}, for ${interval.scope.replace('_', ' ')})`;
}

/** It is an estimate, so it is never rounded to certainty. */
export function describeChance(chance: number): string {
  return chance > 0.99 ? 'over 99%' : chance < 0.01 ? 'under 1%' : `${Math.round(chance * 100)}%`;
}

/** For a narrow column, as in "+12 (+4.5 to +20)". */
export function formatIntervalBriefly({ estimate, low, high }: Interval, unit = ''): string {
  const figure = (share: number) => signed(share, Math.abs(100 * share) < 9.95 ? 1 : 0);
  return `${figure(estimate)}${unit} (${figure(low)} to ${figure(high)})`;
}
