import { describeInterval } from '../../../support/text/intervals.js';
import { listSome } from '../../../support/text/text.js';
import type { HarnessComparison } from '../../../workflows/experiments/comparison/comparison.js';
import type { TitledComparison } from '../../../workflows/experiments/comparison/file.js';
import {
  COMPARISON_NOTE,
  describeReuse,
  describeSide,
  NOT_LOADED,
} from '../../../workflows/experiments/comparison/text.js';
import { measureOf } from '../../../workflows/text/scores.js';
import { IntervalChart } from '../charts.js';
import { capitalized } from '../format.js';
import { LinkedText } from '../prose.js';
import { Facts, ScoresSideBySide, Table, useFirst } from '../widgets.js';
import { conclusionOf } from './headline.js';

const TASKS_LISTED = 10;

/** What `compare`, `ablate` or `transfer` concluded. */
export function Comparisons({ comparisons }: { comparisons: TitledComparison[] }) {
  return (
    <>
      {comparisons.map(({ title, comparison }) => (
        <section class="card" key={title}>
          <h2>{title}</h2>
          {comparison ? <Paired title={title} comparison={comparison} /> : <p class="muted verdict">{NOT_LOADED}</p>}
        </section>
      ))}
      <p class="muted small">{COMPARISON_NOTE}</p>
    </>
  );
}

function Paired({ title, comparison }: { title: string; comparison: HarnessComparison }) {
  const { word, tone } = conclusionOf(comparison);
  const { before, after, intervals, cost, differences, obscured, reused } = comparison;
  const [listed, more] = useFirst(title, differences, TASKS_LISTED);
  return (
    <>
      <p class={`headline verdict ${tone}`}>{word}</p>
      <ScoresSideBySide scores={{ [`Before: ${before.harness}`]: before, [`After: ${after.harness}`]: after }} />
      <IntervalChart interval={intervals.these_tasks} />
      <Facts
        rows={{
          [capitalized(measureOf(before, after))]: describeInterval(intervals.these_tasks),
          'On other tasks': describeInterval(intervals.unseen_tasks),
          'Trial cost': cost && describeInterval(cost, '%'),
          Reused: reused && describeReuse(reused),
          Errors: obscured.length > 0 && `hid most trials of ${listSome(obscured.map(({ task }) => task))}`,
        }}
      />
      {listed.length > 0 && (
        <Table kind="stacked" heads={['Task', 'Passed before', 'Passed after', 'A failure']}>
          {listed.map((each) => (
            <tr key={each.task}>
              <th scope="row">{each.task}</th>
              <td data-label="Passed before">{describeSide(each, 'before', ' of ')}</td>
              <td data-label="Passed after">{describeSide(each, 'after', ' of ')}</td>
              <td>
                <LinkedText text={each.trace ?? ''} />
              </td>
            </tr>
          ))}
        </Table>
      )}
      {more}
    </>
  );
}
