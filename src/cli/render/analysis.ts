import path from 'node:path';
import { displayPath } from '../../support/files/files.js';
import { count, oneLine, shellWord } from '../../support/text/text.js';
import { describeUsage } from '../../support/usage.js';
import type { AnalyzeResult } from '../../workflows/analyze/analyze.js';
import { describeAnalysis } from '../../workflows/text/analysis.js';
import type { Line } from '../terminal/terminal.js';

const MAX_LISTED = 10;

export function renderAnalysis({ dir, analysis, usage }: AnalyzeResult): Line[] {
  const { tasks, patterns, damaged, model } = analysis;
  const { overview, leftOut } = describeAnalysis(analysis);
  const diagnosed = tasks.filter(({ diagnosis }) => diagnosis).length;
  const asked = diagnosed + tasks.filter(({ shortfall }) => shortfall).length;
  const modelSummary =
    asked > 0
      ? `${model} diagnosed ${diagnosed} of ${count(asked, 'task')}. This command spent ${describeUsage(usage)}.`
      : `No trace shows a failure, so ${model} was not asked.`;
  const ranked = patterns
    .slice(0, MAX_LISTED)
    .flatMap(({ title, tasks: lost, component, evidence }, index): Line[] => [
      [
        `${String(index + 1).padStart(2)}. `,
        { text: oneLine(title), tone: 'bold' },
        ` (${count(lost.length, 'task')}; ${component})`,
      ],
      [{ text: `    ${evidence[0]}`, tone: 'dim' }],
    ]);
  return [
    ...overview,
    ...[...leftOut, ...damaged.slice(0, MAX_LISTED)].map(
      (each): Line => [{ text: 'Left out: ', tone: 'yellow' }, each],
    ),
    ...(damaged.length > MAX_LISTED ? [`${damaged.length - MAX_LISTED} more are listed in analysis.json.`] : []),
    '',
    ...(ranked.length > 0 ? ranked : ['No failure pattern was found.']),
    ...(patterns.length > MAX_LISTED ? [`${patterns.length - MAX_LISTED} more are in analysis.json.`] : []),
    '',
    model ? modelSummary : 'No model was asked: these findings come from fixed rules.',
    `Digests: ${displayPath(path.join(dir, 'overview.md'))}`,
    `To browse them: ahe view ${shellWord(displayPath(dir))}`,
  ];
}
