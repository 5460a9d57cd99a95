import type { TraceLink } from '../../../trace/link.js';
import type { ReportData } from '../../data.js';
import { mixtureName } from '../format.js';

/** The task's trials in each column that has some. */
export function trialsByColumn({ grids }: ReportData, task: string) {
  return grids.flatMap(({ title, tasks, columns }, index) => {
    const row = tasks.findIndex(({ slug }) => slug === task);
    return columns.flatMap(({ harness, label, cells, ...column }) => {
      const trials = (cells[row] ?? []).map((trial) => ({
        harness,
        task,
        mixture: mixtureName(column, trial.harness),
        ...trial,
      }));
      return trials.length > 0 ? { harness, label: index > 0 ? `${title}: ${label}` : label, trials } : [];
    });
  });
}

/** The trial that a link names, with the label of its column. */
export function trialAt(report: ReportData, { harness, task, n }: TraceLink) {
  const tries = (report.run?.tries ?? []).filter((each) => each.task === task);
  const mixture = 'a try by the Evolve Agent, which counts for no verdict';
  return [...trialsByColumn(report, task), { label: 'Try', trials: tries.map((each) => ({ ...each, mixture })) }]
    .flatMap(({ label, trials }) => trials.map((trial) => ({ label, ...trial })))
    .find((each) => each.harness === harness && each.n === n);
}
