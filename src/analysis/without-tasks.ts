import { rankPatterns } from './patterns.js';
import type { Analysis, TaskAnalysis } from './record.js';

/** As if those tasks had never been analyzed. A pattern that the model drew from one of them could tell of it, and goes too. */
export function analysisWithoutTasks(analysis: Analysis, isDropped: (task: TaskAnalysis) => boolean): Analysis {
  const tasks = analysis.tasks.filter((task) => !isDropped(task));
  const kept = new Set(tasks.map(({ task }) => task));
  const groups = analysis.patterns.filter(
    (pattern) => pattern.origin === 'model' && pattern.tasks.every((task) => kept.has(task)),
  );
  return { ...analysis, ...rankPatterns(tasks, groups, {}), tasks, damaged: [], left_out: undefined };
}
