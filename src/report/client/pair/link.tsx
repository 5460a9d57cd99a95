import type { TraceLink } from '../../../trace/link.js';
import type { ReportData } from '../../data.js';
import { hrefTo } from '../routes.js';
import { trialAt, trialsByColumn } from '../trace/trials.js';

/** Leads from a trial to its pair with one that ended the other way, if its task has one. */
export function PairLink({ report, link }: { report: ReportData; link: TraceLink }) {
  const other = counterpartOf(report, link);
  if (!other) return null;
  const whole = { ...link, step: undefined };
  const isPassing = other.status === 'pass';
  return (
    <a class="button" href={isPassing ? hrefTo.pair(whole, other) : hrefTo.pair(other, whole)}>
      Beside a {isPassing ? 'passing' : 'failing'} trial
    </a>
  );
}

/** The trial that ended the other way under the most similar harness, as that leaves the fewest possible causes. */
function counterpartOf(report: ReportData, link: TraceLink) {
  const status = trialAt(report, link)?.status;
  const opposite = status && { pass: 'fail', fail: 'pass', error: 'pass', unscored: undefined }[status];
  const ofTask = trialsByColumn(report, link.task).flatMap(({ trials }, column) =>
    trials.map((each) => ({ ...each, column })),
  );
  const home = ofTask.find(({ harness, n }) => harness === link.harness && n === link.n)?.column ?? 0;
  const ours = changesIn(report, link.harness);
  const ranked = ofTask
    .filter((each) => each.status === opposite)
    .map((trial) => {
      const theirs = changesIn(report, trial.harness);
      const unshared = [...ours, ...theirs].filter((id) => ours.includes(id) !== theirs.includes(id)).length;
      const isOther = Number(trial.harness !== link.harness);
      return { trial, isOther, columns: Math.abs(trial.column - home), unshared };
    })
    .sort((a, b) => a.isOther - b.isOther || a.columns - b.columns || a.unshared - b.unshared);
  return ranked[0]?.trial;
}

/** Those that set a mixture apart from the others of its round. */
function changesIn({ grids }: ReportData, harness: string): string[] {
  return grids.flatMap(({ columns }) => columns).find(({ mixtures }) => mixtures?.[harness])?.mixtures?.[harness] ?? [];
}
