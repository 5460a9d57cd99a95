import { describeInterval } from '../../../support/text/intervals.js';
import { sumUsage, totalTokens } from '../../../support/usage.js';
import type { RunFacts, TaskGrid } from '../../data.js';
import { IntervalChart } from '../charts.js';
import { changeTitle, count, formatCompact, formatDollarsOrUnknown, formatSeconds } from '../format.js';
import { LinkedText, UnlinkedText } from '../prose.js';
import { hrefTo } from '../routes.js';
import { verdictSign } from '../verdict-signs.js';
import { Badge, Facts, ScoresSideBySide } from '../widgets.js';
import { runHeadline } from './headline.js';
import { RunProgress } from './run-progress.js';

const KEPT_LISTED = 3;

/** The top of the overview: all that a reader needs who goes no further. */
export function ResultCard({ run, grid }: { run: RunFacts; grid?: TaskGrid }) {
  const result = runHeadline(run, grid?.columns[0]?.score);
  return (
    <section class={`card result ${run.progress ? 'unfinished' : ''}`} aria-label="Result">
      {result && <p class={`headline ${result.tone === 'plain' ? '' : result.tone}`}>{result.headline}</p>}
      <Facts
        rows={{
          'How sure': result?.howSure,
          Kept: run.kind === 'evolve' && <Kept run={run} />,
          Spent: <Spent run={run} />,
          Next: run.next.length > 0 && <NextSteps run={run} />,
        }}
      />
      {run.progress ? <RunProgress run={run} progress={run.progress} /> : <SeedAgainstFinal run={run} />}
    </section>
  );
}

function Kept({ run: { rounds, kept, status } }: { run: RunFacts }) {
  const all = rounds.flatMap(({ changes }) => changes);
  const listed = all.filter(({ change_id: id }) => kept.includes(id)).slice(0, KEPT_LISTED);
  return (
    <>
      {kept.length} of {count(all.length, 'change')}
      {status !== 'finished' && ' so far'}
      {kept.length > listed.length && ', among them'}
      {listed.map((change) => (
        <div key={change.change_id} class="kept">
          <a href={hrefTo.changes(change.change_id)}>
            <UnlinkedText text={changeTitle(change)} />
          </a>
          <Badge {...verdictSign(change)} />
        </div>
      ))}
    </>
  );
}

function Spent({ run: { spending, limits } }: { run: RunFacts }) {
  const total = sumUsage(Object.values(spending.usage));
  const tokens = `${total.estimated ? 'about ' : ''}${formatCompact(totalTokens(total))} tokens`;
  return (
    <>
      <strong>{formatDollarsOrUnknown(total.cost_usd)}</strong> · {count(spending.trials, 'scored trial')} · {tokens} ·{' '}
      {formatSeconds(spending.minutes * 60)}
      {limits.map(({ words, share }) => (
        <div key={words} class="limit muted">
          {share !== undefined && <progress value={share} aria-label="Share of the budget" />} Budget: {words}
        </div>
      ))}
    </>
  );
}

function NextSteps({ run: { next } }: { run: RunFacts }) {
  return (
    <>
      {next.map(({ text, commands }) => (
        <div key={text} class="next">
          <LinkedText text={text} />
          {commands && <pre class="output">{commands.join('\n')}</pre>}
        </div>
      ))}
    </>
  );
}

function SeedAgainstFinal({ run: { comparison } }: { run: RunFacts }) {
  const { seed, final, interval, cost } = comparison ?? {};
  if (!seed || !final || !interval) return null;
  return (
    <aside>
      <ScoresSideBySide scores={{ Seed: seed, Final: final }} />
      <IntervalChart interval={interval} />
      <p class="muted small">
        The difference in points, with its 95% interval.{cost && ` Trial cost: ${describeInterval(cost, '%')}.`}
      </p>
    </aside>
  );
}
