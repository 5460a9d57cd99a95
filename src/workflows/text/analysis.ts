import { leftOutLines } from '../../analysis/digest/left-out.js';
import { analysisHeadline } from '../../analysis/digest/summary.js';
import type { Analysis } from '../../analysis/record.js';
import { analysisTotals } from '../../analysis/record.js';
import { count } from '../../support/text/text.js';
import { describeUsage } from '../../support/usage.js';

/** The opening of an analysis: what was read and how it went, and then what was left out. */
export function describeAnalysis(analysis: Analysis): { overview: string[]; leftOut: string[] } {
  const { traces, steps, usage } = analysisTotals(analysis.tasks);
  const read = `Read ${count(traces, 'trace')} of ${count(analysis.tasks.length, 'task')}: ${count(steps, 'step')}, ${describeUsage(usage)}.`;
  return { overview: [read, analysisHeadline(analysis)], leftOut: leftOutLines(analysis) };
}
