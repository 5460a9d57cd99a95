import { formatIntervalBriefly, type Interval, isBounded, plotHalfWidth } from '../../../support/text/intervals.js';
import { listSome, oneLine, shellWord } from '../../../support/text/text.js';
import {
  confirmationCaveats,
  countConclusions,
  describeConclusion,
  describeConclusionCounts,
  describeConfirmingTasks,
  describeLean,
  describePartStatus,
  describePruneOutcome,
  EFFECTS_NOTE,
  formatPartLocation,
  inShownOrder,
} from '../../../workflows/experiments/prune/findings/text.js';
import type { PartFinding } from '../../../workflows/experiments/prune/findings/types.js';
import { pendingRemoval } from '../../../workflows/experiments/prune/removal/confirmation.js';
import type { PruneReport } from '../../../workflows/experiments/prune/result.js';
import { fitToWidth, rewrappedRow, wrapText } from '../../terminal/columns.js';
import type { Line, Tone } from '../../terminal/terminal.js';
import { renderAdoption } from '../evolve/adoption.js';
import { renderComparisonBlock, renderSpendingRows } from './comparison.js';

const TONES: Record<PartFinding['conclusion'], Tone> = {
  helps: 'green',
  harms: 'red',
  no_detectable_effect: 'dim',
  not_exercised: 'yellow',
};
const COLUMNS = { number: 3, tokens: 6, fired: 7, conclusion: 20, fate: 9, score: 19, cost: 20 };
const INDENT = ' '.repeat(COLUMNS.number + 1);

const numbered = (index: number) => `${String(index + 1).padStart(COLUMNS.number)} `;
const bold = (text: string): Line => [{ text, tone: 'bold' }];
const dim = (text: string): Line => [{ text, tone: 'dim' }];

export function renderPruning(report: PruneReport, width: number): Line[] {
  const parts = inShownOrder(report.parts);
  const sections = [
    wrapText(describeConclusionCounts(countConclusions(parts)), width).map(bold),
    renderTable(parts, width),
    [...renderPlot(parts, width), ...wrapText(EFFECTS_NOTE, width).map(dim)],
    parts.flatMap((part, index) => renderEvidence(part, index, width)),
    renderCaveats(report).flatMap((text) => wrapText(text, width)),
    renderConfirmation(report, width),
    renderOutcome(report, width),
    renderSpendingRows([report]).flatMap((line) => rewrappedRow(line, width)),
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? ['', ...lines] : []));
}

function renderTable(parts: readonly PartFinding[], width: number): Line[] {
  const { tokens, fired, conclusion, fate } = COLUMNS;
  const room = width - INDENT.length - tokens - fired - conclusion - fate - 5;
  const figures = (name: string, size: string, firing: string) =>
    `${fitToWidth(name, room)} ${size.padStart(tokens)} ${firing.padStart(fired)}  `;
  return [
    bold(`${INDENT}${figures('Part', 'Tokens', 'Fired')}Conclusion`),
    ...parts.flatMap((part, index): Line[] => [
      [
        numbered(index),
        figures(part.name, String(part.tokens_per_call), part.fired ? `${part.fired.trials}/${part.fired.of}` : '–'),
        { text: describeConclusion(part.conclusion).padEnd(conclusion), tone: TONES[part.conclusion] },
        { text: ` ${describePartStatus(part)}`, tone: part.removal ? 'bold' : 'dim' },
      ],
      ...wrapText(`${formatPartLocation(part)} · ${part.id}`, width, INDENT).map(dim),
    ]),
  ];
}

function renderPlot(parts: readonly PartFinding[], width: number): Line[] {
  const room = width - INDENT.length - COLUMNS.score - COLUMNS.cost - 3;
  const half = Math.floor((room - 1) / 4) + 1;
  const nameWidth = room - 2 * half - 1;
  const reach = plotHalfWidth(parts, 'score');
  const points = Math.round(100 * reach);
  const axis = `${`-${points}`.padEnd(half)}0${`+${points}`.padStart(half)}`;
  return [
    bold(
      `${INDENT}${fitToWidth('Effect', nameWidth)} ${axis} ${'Score, in points'.padEnd(COLUMNS.score)} Cost of a trial`,
    ),
    ...parts.map(
      ({ name, effect: { score, cost }, conclusion }, index): Line => [
        `${numbered(index)}${fitToWidth(name, nameWidth)} `,
        { text: drawInterval(score, reach, half), tone: TONES[conclusion] },
        ` ${formatIntervalBriefly(score).padEnd(COLUMNS.score)} ${cost ? formatCostBriefly(cost) : 'not measured'}`,
      ],
    ),
  ];
}

/** The interval as a line, its estimate as a dot, and no effect as an upright. */
function drawInterval({ estimate, low, high }: Interval, reach: number, half: number): string {
  // What is on one side of zero is drawn on that side, however near it is.
  const cellOf = (value: number, round: (cells: number) => number) =>
    half + Math.sign(value) * Math.min(half, round((half * Math.abs(value)) / reach));
  const [from, to] = [cellOf(low, low > 0 ? Math.ceil : Math.round), cellOf(high, high < 0 ? Math.ceil : Math.round)];
  const dot = Math.max(from, Math.min(to, cellOf(estimate, Math.round)));
  return Array.from({ length: 2 * half + 1 }, (_, cell) => {
    const isInside = cell >= from && cell <= to;
    if (cell === dot) return '●';
    if (cell === half) return isInside ? '┼' : '│';
    return isInside ? '─' : ' ';
  }).join('');
}

function formatCostBriefly(cost: Interval): string {
  return isBounded(cost) ? formatIntervalBriefly(cost, '%') : 'too uncertain';
}

/** For each part that matters, or that goes. */
function renderEvidence(part: PartFinding, index: number, width: number): Line[] {
  const { name, conclusion, removal, reason, kept_because: whyKept, traces } = part;
  if (conclusion !== 'helps' && conclusion !== 'harms' && !removal) return [];
  const [pair] = traces;
  const why = removal === 'named' ? 'It was named with --remove.' : reason;
  return [
    bold(`${numbered(index)}${fitToWidth(name, width - INDENT.length).trimEnd()}`),
    ...wrapText(why, width, INDENT),
    ...(part.pointers ?? []).flatMap((rule) =>
      wrapText(`The rule at ${formatPartLocation(rule)} goes with it.`, width, INDENT),
    ),
    ...wrapText((conclusion === 'harms' && whyKept) || '', width, INDENT).map(
      (text): Line => [{ text, tone: 'yellow' }],
    ),
    ...(pair ? [dim(`${INDENT}with it  ${pair.with}`)] : []),
    ...(pair?.without ? [dim(`${INDENT}without  ${pair.without}`)] : []),
  ];
}

function renderCaveats({ parts, fixed, left_out: leftOut, is_cut_short, cap }: PruneReport): string[] {
  const unused = parts.filter(({ conclusion, removal }) => conclusion === 'not_exercised' && !removal);
  const more = cap ? `a --budget-trials above ${cap.trials}` : 'a higher budget';
  return [
    unused.length > 0 &&
      'A part that these tasks never exercised may matter in other work, so it stays unless --remove names its id.',
    fixed.length > 0 &&
      `Not measured, and never removed: ${listSome(
        fixed.map(({ name }) => oneLine(name, 40)),
        3,
      )}.`,
    leftOut && `Left out as broken: ${listSome(leftOut.map(({ task }) => oneLine(task)))}.`,
    is_cut_short &&
      `The trials ran out while some parts were in doubt. To measure them further, run ahe prune with ${more}.`,
  ].filter((line) => typeof line === 'string');
}

function renderConfirmation({ confirmation }: PruneReport, width: number): Line[] {
  if (!confirmation) return [];
  const scope = confirmation.on === 'held_out' ? 'unseen_tasks' : 'these_tasks';
  const [heading = '', ...rows] = renderComparisonBlock('Lean against original', confirmation, [scope]).slice(0, -1);
  return [
    ...wrapText(`Confirmation, on ${describeConfirmingTasks(confirmation)}:`, width),
    heading,
    ...rows.flatMap((line) => rewrappedRow(line, width)),
    ...confirmationCaveats(confirmation).flatMap((text) => wrapText(text, width)),
  ];
}

function renderOutcome(report: PruneReport, width: number): Line[] {
  const { run, outcome, lean, confirmation, adoption, summary_file: summaryFile } = report;
  const due = pendingRemoval(report, confirmation);
  const told =
    outcome === 'measured'
      ? `Nothing was changed.${lean ? '' : ' No part is to be removed.'}`
      : describePruneOutcome(outcome, lean?.parts ?? 0);
  const next = due && [
    'To confirm and remove them, with no new measurement (or --branch NAME):',
    bold(`  ahe prune --run ${[run, ...due.flags].map(shellWord).join(' ')}`),
  ];
  const again = 'To measure the harness as it is now, run ahe prune with no --apply.';
  return [
    ...wrapText(lean ? describeLean(lean) : '', width),
    ...wrapText(told, width).map(bold),
    ...(next ?? []),
    ...(adoption && outcome === 'removed' ? renderAdoption(adoption, run, summaryFile, true) : []).flatMap((line) =>
      // An indented line is a command to copy.
      typeof line === 'string' && !line.startsWith(' ') ? wrapText(line, width) : [line],
    ),
    ...(adoption?.status === 'nothing_new' && !adoption.branch ? wrapText(again, width) : []),
  ];
}
