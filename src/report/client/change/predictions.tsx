import type { Change } from '../../../harness/manifest/manifest.js';
import { describeTaskFinding, type TaskFinding } from '../../../verdict/task-counts.js';
import { findingOn, judgedTasksOf } from '../../../workflows/text/reasons.js';
import { describeTally } from '../effects.js';
import type { BadgeTone } from '../format.js';
import { LinkedText } from '../prose.js';
import { Badge, Facts, Table, useFirst } from '../widgets.js';

const TASKS_LISTED = 15;
const TONES: Record<TaskFinding, BadgeTone> = { broke: 'bad', fixed: 'good', not_fixed: 'warn' };

export function PredictionTable({ change }: { change: Change }) {
  const { predicted_impact: predicted, counts = [], failed_trials: failures = [] } = change;
  const tasks = new Set([...predicted.expected_fixes, ...predicted.at_risk_regressions, ...judgedTasksOf(change)]);
  const [shown, more] = useFirst(change.change_id, [...tasks], TASKS_LISTED);
  return (
    <section class="card">
      <h2>Prediction against outcome</h2>
      <Table kind="stacked" heads={['Task', 'Predicted', 'Outcome', 'Passed without it', 'Passed with it']}>
        {shown.map((task) => {
          const { before, after } = counts.find((each) => each.task === task) ?? {};
          const risk = predicted.at_risk_regressions.includes(task) ? 'at risk' : 'no effect';
          return (
            <tr key={task}>
              <th scope="row">
                <LinkedText text={task} />
              </th>
              <td data-label="Predicted">{predicted.expected_fixes.includes(task) ? 'a fix' : risk}</td>
              <td data-label="Outcome">
                <Badge {...findingBadge(task, change)} />
              </td>
              <td data-label="Passed without it">{describeTally(before)}</td>
              <td data-label="Passed with it">{describeTally(after)}</td>
            </tr>
          );
        })}
      </Table>
      {more}
      <p class="muted small">
        The counts are of the trials that the verdict turned on. A task is called fixed or broken only if chance alone
        would give such counts at most 1 time in 10.
      </p>
      <Facts rows={{ 'Failed with it': failures.join(' ') }} />
    </section>
  );
}

/** Only a finding that the task's own counts support has a colour. */
function findingBadge(task: string, change: Change): { word: string; tone: BadgeTone } {
  const finding = findingOn(task, change);
  if (!finding) return { word: change.verdict && change.outcome !== 'open' ? 'none shown' : 'pending', tone: 'plain' };
  const counts = change.counts?.find((each) => each.task === task);
  const { word, isClear } = describeTaskFinding(finding, counts);
  return { word, tone: isClear ? TONES[finding] : 'plain' };
}
