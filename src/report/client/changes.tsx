import type { Change } from '../../harness/manifest.js';
import { describeChance, describeInterval } from '../../verdict/intervals.js';
import type { Round } from '../data.js';
import { IntervalChart } from './charts.js';
import { Diff } from './diff.js';
import { briefly, describeTally, EarlierVerdicts, Effect, EffectBar } from './effects.js';
import { hrefTo } from './routes.js';
import { Badge, Facts, Linked, Notice, Table, useFirst } from './widgets.js';
import { spaced, type Tone, verdictOf } from './words.js';

const unitOf = ({ of }: NonNullable<Change['interval']>) => (of === 'cost' ? '%' : ' points');
const titleOf = ({ summary, targeted_fix }: Change) => summary ?? targeted_fix;

export function ChangeTable({ rounds }: { rounds: Round[] }) {
  if (rounds.every(({ changes }) => changes.length === 0)) return <p class="muted">No change has been recorded.</p>;
  const scores = rounds.flatMap(({ changes }) => changes.flatMap(({ effect }) => effect?.score ?? []));
  const reach = Math.max(0.05, ...scores.flatMap(({ low, high }) => [-low, high]));
  const isGraded = scores.length > 0;
  const heads = isGraded
    ? ['Effect on unseen tasks (95% interval)', 'Chance it helps', 'Trial cost', 'Fired']
    : ['Component', 'Effect on the tasks tested (95% interval)'];
  return (
    <Table heads={['Round', 'Change', ...heads, 'Verdict']}>
      {rounds.flatMap(({ iteration, changes }) =>
        changes.map((change) => (
          <tr key={change.change_id}>
            <td>{iteration}</td>
            <td>
              <a href={hrefTo.changes(change.change_id)}>
                <code>{change.change_id}</code> {titleOf(change)}
              </a>{' '}
              {change.corrects && <Badge word="corrects your lines" tone="warn" />}
            </td>
            {isGraded ? (
              <GradeCells change={change} reach={reach} />
            ) : (
              <>
                <td>{spaced(change.component)}</td>
                <td>{testedEffectOf(change) ?? <span class="muted">not measured</span>}</td>
              </>
            )}
            <td>
              <Badge {...verdictOf(change)} />
            </td>
          </tr>
        )),
      )}
    </Table>
  );
}

function testedEffectOf({ interval }: Change): string | undefined {
  return interval && `${briefly(interval, unitOf(interval))}${interval.of === 'cost' ? ' in cost' : ''}`;
}

function GradeCells({ change, reach }: { change: Change; reach: number }) {
  const { effect, fired } = change;
  const tested = testedEffectOf(change);
  return (
    <>
      {effect ? (
        <td class="unbroken">
          <EffectBar interval={effect.score} reach={reach} /> {briefly(effect.score)}
        </td>
      ) : (
        <td class="muted">{tested ? `${tested}, on the tasks tested` : 'not measured'}</td>
      )}
      <td class="unbroken">{effect && describeChance(effect.chance_of_helping)}</td>
      <td class="unbroken">{effect?.cost && briefly(effect.cost, '%')}</td>
      <td class="unbroken">{fired?.of ? (fired.trials > 0 ? `${fired.trials} of ${fired.of}` : 'never fired') : ''}</td>
    </>
  );
}

export function Changes({ rounds, id }: { rounds: Round[]; id?: string }) {
  const all = rounds.flatMap((round) => round.changes.map((change) => ({ round, change })));
  const shown = id ? all.find(({ change }) => change.change_id === id) : all[0];
  return (
    <div class="beside">
      <nav class="side" aria-label="Changes">
        {rounds.map(({ iteration, changes }) => (
          <div key={iteration}>
            <h2>Round {iteration}</h2>
            {changes.length === 0 && <p class="muted small">No change was recorded.</p>}
            {changes.map((change) => (
              <a key={change.change_id} href={hrefTo.changes(change.change_id)} aria-current={change === shown?.change}>
                <code>{change.change_id}</code> <Badge {...verdictOf(change)} />
                <span>{titleOf(change)}</span>
              </a>
            ))}
          </div>
        ))}
      </nav>
      {shown ? <ChangePage {...shown} /> : <Notice>This run has no change {id ?? 'yet'}.</Notice>}
    </div>
  );
}

function ChangePage({ round, change }: { round: Round; change: Change }) {
  const { verdict, judged_in: judgedIn } = change;
  const interval = change.effect ? undefined : change.interval;
  const { word, tone } = verdictOf(change);
  return (
    <article>
      <h1>{titleOf(change)}</h1>
      <p class="muted">
        <code>{change.change_id}</code> · round {round.iteration} · {spaced(change.component)}
        {change.corrects && ` · corrects your lines in ${change.corrects.join(', ')}`}
      </p>
      <section class="card">
        <h2>Verdict{judgedIn !== undefined && ` in round ${judgedIn}`}</h2>
        <p class={`headline verdict ${tone}`}>
          {word}
          {verdict === 'revert' && word !== 'reverted' && ', so reverted'}
        </p>
        <p>
          <Linked text={change.verdict_reason ?? 'It has not been judged yet.'} />
        </p>
        {interval && <IntervalChart interval={interval} isCost={interval.of === 'cost'} />}
        {interval && (
          <p class="muted small">
            {interval.of === 'cost' ? 'Cost' : 'Pass rate on the tasks that the verdict turned on'}:{' '}
            {describeInterval(interval, unitOf(interval))}
          </p>
        )}
        {(change.effect || change.fired) && <Effect change={change} />}
      </section>
      <EarlierVerdicts change={change} />
      <section class="card">
        <h2>Why it was made</h2>
        <Facts
          rows={{
            Evidence: change.failure_evidence,
            'Root cause': change.root_cause,
            Fix: change.targeted_fix,
            Rationale: change.predicted_impact.rationale,
            "Round's note": round.note,
          }}
        />
      </section>
      <Outcomes change={change} />
      <section class="card">
        <h2>Diff</h2>
        {change.patch ? <Diff patch={change.patch} /> : <p class="muted">The manifest holds no patch.</p>}
      </section>
    </article>
  );
}

function Outcomes({ change }: { change: Change }) {
  const { predicted_impact: predicted, result = {}, counts = [], failed_trials: failures = [] } = change;
  const happened: [string[] | undefined, string, Tone][] = [
    [result.regressions_observed, 'broke', 'bad'],
    [result.expected_fixes_verified, 'fixed', 'good'],
    [result.unexpected_fixes, 'fixed', 'good'],
    [result.false_predictions, 'not fixed', 'warn'],
  ];
  const tasks = new Set([
    ...predicted.expected_fixes,
    ...predicted.at_risk_regressions,
    ...happened.flatMap(([names = []]) => names),
    ...counts.map(({ task }) => task),
  ]);
  const [shown, more] = useFirst(change.change_id, [...tasks], 15);
  return (
    <section class="card">
      <h2>Prediction against outcome</h2>
      <Table heads={['Task', 'Predicted', 'Outcome', 'Passed without it', 'Passed with it']}>
        {shown.map((task) => {
          const [, word, tone = 'plain'] = happened.find(([names]) => names?.includes(task)) ?? [];
          const { before, after } = counts.find((each) => each.task === task) ?? {};
          const risk = predicted.at_risk_regressions.includes(task) ? 'at risk' : 'no effect';
          return (
            <tr key={task}>
              <th scope="row">{task}</th>
              <td>{predicted.expected_fixes.includes(task) ? 'a fix' : risk}</td>
              <td>
                <Badge
                  word={word ?? (change.verdict && change.outcome !== 'open' ? 'none shown' : 'pending')}
                  tone={tone}
                />
              </td>
              <td>{describeTally(before)}</td>
              <td>{describeTally(after)}</td>
            </tr>
          );
        })}
      </Table>
      {more}
      <p class="muted small">The counts are of the trials that the verdict turned on.</p>
      <Facts rows={{ 'Failed with it': failures.join(' ') }} />
    </section>
  );
}
