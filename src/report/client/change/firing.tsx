import type { Change } from '../../../harness/manifest/manifest.js';
import type { EvidenceInRound } from '../../../run/judging/evidence.js';
import { sum } from '../../../verdict/intervals.js';
import { describeFired } from '../../../workflows/text/verdicts.js';
import { capitalized, count } from '../format.js';
import { LinkedText } from '../prose.js';
import { Table, useFirst } from '../widgets.js';

const TASKS_LISTED = 10;

type Fired = Record<'trials' | 'of', number>;

export function Firing({ change, evidence }: { change: Change; evidence: EvidenceInRound[] }) {
  const { fired } = change;
  const latest = evidence.at(-1);
  const words = describeFired(fired);
  return (
    <section class="card">
      <h2>How often it fired</h2>
      {fired && words ? (
        <>
          <h3>{capitalized(words)}</h3>
          <p class="muted small">
            A change fires when a trial's trace shows that it acted, as when a skill is read or a tool is called. Only
            scored trials that had the change are counted.
          </p>
          <ByTask id={change.change_id} total={fired} tasks={latest?.fired_by_task ?? []} />
        </>
      ) : (
        <p>{whyUnknown(change, latest)}</p>
      )}
    </section>
  );
}

function whyUnknown({ effect }: Change, latest: EvidenceInRound | undefined): string {
  if (latest?.has_trigger === false)
    return 'Firing cannot be observed for this kind of change. Like a rule that is in every prompt, it can act in any trial and leave no sign in the trace.';
  return effect
    ? 'Not known. Traces cannot show it for a change that can act and leave no sign, such as a rule that is in every prompt or a hook that prints nothing.'
    : 'Firing was not counted for this change.';
}

function ByTask({ id, total, tasks }: { id: string; total: Fired; tasks: (Fired & { task: string })[] }) {
  const [shown, more] = useFirst(`firing of ${id}`, tasks, TASKS_LISTED);
  if (tasks.length === 0) return null;
  const rest = (key: keyof Fired) => total[key] - sum(tasks.map((each) => each[key]));
  const others = { trials: rest('trials'), of: rest('of') };
  // A caller's own policy may give a total that is of other trials.
  const hasOthers = others.of > 0 && others.trials >= 0 && others.trials <= others.of;
  return (
    <>
      <Table kind="firing" heads={['Task', 'Fired in']}>
        {shown.map(({ task, ...fired }) => (
          <tr key={task}>
            <th scope="row">
              <LinkedText text={task} />
            </th>
            <Share {...fired} />
          </tr>
        ))}
        {hasOthers && (
          <tr>
            <th scope="row" class="muted">
              All other tasks
            </th>
            <Share {...others} />
          </tr>
        )}
      </Table>
      {more}
    </>
  );
}

function Share({ trials, of }: Fired) {
  return (
    <td class="unbroken">
      <svg class="share" aria-hidden="true">
        <rect width={`${(100 * trials) / of}%`} height="100%" />
      </svg>
      {trials} of {count(of, 'trial')}
    </td>
  );
}
