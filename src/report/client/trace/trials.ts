import type { TraceLink } from '../../../trace/link.js';
import type { ReportData } from '../../data.js';
import { mixtureName } from '../words.js';

/** The task's trials in each column that has some. */
export function trialsOf({ sheets }: ReportData, task: string) {
  return sheets.flatMap(({ title, tasks, columns }, index) => {
    const row = tasks.findIndex(({ slug }) => slug === task);
    return columns.flatMap(({ harness, label, cells, ...column }) => {
      const rollouts = (cells[row] ?? []).map((rollout) => ({
        harness,
        task,
        mixture: mixtureName(column, rollout.harness),
        ...rollout,
      }));
      return rollouts.length > 0 ? { harness, label: index > 0 ? `${title}: ${label}` : label, rollouts } : [];
    });
  });
}

/** The trial that a link names, with the label of its column. */
export function trialAt(report: ReportData, { harness, task, n }: TraceLink) {
  const tries = (report.run?.tries ?? []).filter((each) => each.task === task);
  const mixture = 'a try by the Evolve Agent, which counts for no verdict';
  return [...trialsOf(report, task), { label: 'Try', rollouts: tries.map((each) => ({ ...each, mixture })) }]
    .flatMap(({ label, rollouts }) => rollouts.map((rollout) => ({ label, ...rollout })))
    .find((each) => each.harness === harness && each.n === n);
}
