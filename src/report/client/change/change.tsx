// The page of one change: its verdict, the evidence for that, and its diff.

import type { Change } from '../../../harness/manifest/manifest.js';
import { describeInterval } from '../../../support/text/intervals.js';
import { describeNamedTasks, withBoundedCosts } from '../../../workflows/text/reasons.js';
import type { ReportRound } from '../../data.js';
import { IntervalChart } from '../charts.js';
import { EffectFacts, unitOf } from '../effects.js';
import { changeTitle, spaced, verdictBadge } from '../format.js';
import { LinkedText, UnlinkedText } from '../prose.js';
import { hrefTo } from '../routes.js';
import { Badge, Facts, Notice } from '../widgets.js';
import { Diff } from './diff.js';
import { EvidenceByRound } from './evidence.js';
import { Firing } from './firing.js';
import { PredictionTable } from './predictions.js';

export function Changes({ rounds, id }: { rounds: ReportRound[]; id?: string }) {
  const all = rounds.flatMap((round) => round.changes.map((change) => ({ round, change })));
  const shown = id ? all.find(({ change }) => change.change_id === id) : all[0];
  return (
    <div class="beside">
      <nav class="side" aria-label="Changes">
        {rounds.map(({ iteration, changes, note }) => (
          <div key={iteration}>
            <h2>Round {iteration}</h2>
            {changes.length === 0 && (
              <p class="muted small">
                No change was recorded. <LinkedText text={note} />
              </p>
            )}
            {changes.map((change) => (
              <a key={change.change_id} href={hrefTo.changes(change.change_id)} aria-current={change === shown?.change}>
                <code>{change.change_id}</code> <Badge {...verdictBadge(change)} />
                <span>
                  <UnlinkedText text={changeTitle(change)} />
                </span>
              </a>
            ))}
          </div>
        ))}
      </nav>
      {shown ? <ChangePage {...shown} /> : <Notice>This run has no change {id ?? 'yet'}.</Notice>}
    </div>
  );
}

function ChangePage({ round, change }: { round: ReportRound; change: Change }) {
  const { verdict, judged_in: judgedIn } = change;
  const interval = change.effect ? undefined : change.interval;
  const { word, tone } = verdictBadge(change);
  const evidence = round.evidence[change.change_id] ?? [];
  const tasks = describeNamedTasks(change);
  return (
    <article>
      <h1>
        <UnlinkedText text={changeTitle(change)} />
      </h1>
      <p class="muted">
        <code>{change.change_id}</code> · round {round.iteration} · {spaced(change.component)}
        {change.corrects && ` · corrects your lines in ${change.corrects.join(', ')}`}
      </p>
      <section class="card">
        <h2>Verdict{judgedIn !== undefined && ` in round ${judgedIn}`}</h2>
        <p class={`headline verdict ${tone}`}>
          {word}
          {verdict === 'revert' && change.outcome && ', so reverted'}
        </p>
        <p>
          <LinkedText text={withBoundedCosts(change.verdict_reason ?? 'It has not been judged yet.')} />
        </p>
        {tasks && (
          <p>
            <LinkedText text={`By task: ${tasks}.`} />
          </p>
        )}
        {interval && <IntervalChart interval={interval} isCost={interval.of === 'cost'} />}
        {interval && (
          <p class="muted small">
            {interval.of === 'cost' ? 'Cost' : 'Pass rate on the tasks that the verdict turned on'}:{' '}
            {describeInterval(interval, unitOf(interval))}
          </p>
        )}
        {change.effect && <EffectFacts effect={change.effect} />}
      </section>
      <EvidenceByRound change={change} evidence={evidence} />
      {verdict && <Firing change={change} evidence={evidence} />}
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
      <PredictionTable change={change} />
      <section class="card">
        <h2>Diff</h2>
        {change.patch ? <Diff patch={change.patch} /> : <p class="muted">The manifest holds no patch.</p>}
      </section>
    </article>
  );
}
