// The first page of a run: its result, the effect of each change, and what it spent.

import { cacheHitRate, sumUsage, totalTokens } from '../../../support/usage.js';
import { describeAccuracy } from '../../../workflows/evolve/summary/predictions.js';
import { formatReward, hasPartialRewards } from '../../../workflows/text/scores.js';
import type { ReportData, RunFacts, TaskGrid } from '../../data.js';
import { type Point, ScoreChart } from '../charts.js';
import { count, describePasses, formatCompact, formatDollarsOrUnknown, percent, spaced } from '../format.js';
import { Disclosure, Facts, Table } from '../widgets.js';
import { ChangeTable } from './change-table.js';
import { Comparisons } from './comparisons.js';
import { Pruning } from './pruning.js';
import { ResultCard } from './result-card.js';
import { ScoreAgainstCost } from './score-against-cost.js';

export function Overview({ report, run }: { report: ReportData; run: RunFacts }) {
  const [grid] = report.grids;
  const isEvolving = run.kind === 'evolve';
  return (
    <>
      <h1>{report.name}</h1>
      <p class="muted">{describeRun(report, run)}</p>
      <ResultCard run={run} grid={grid} />
      {run.kind === 'prune' && <Pruning findings={run.findings} />}
      {run.comparisons && <Comparisons comparisons={run.comparisons} />}
      {isEvolving && (
        <section class="card">
          <h2>The effect of each change</h2>
          <ChangeTable rounds={run.rounds} />
        </section>
      )}
      <div class="columns">
        {isEvolving && grid && <ScoreAgainstCost run={run} grid={grid} />}
        {grid && run.kind !== 'prune' && <Scores run={run} grid={grid} />}
      </div>
      <div class="columns">
        <Spend run={run} />
        <Setup report={report} run={run} />
      </div>
    </>
  );
}

function describeRun({ model }: ReportData, { kind, status, stop, rounds }: RunFacts): string {
  const command = `ahe ${kind === 'measure' ? 'verify-manifest --measure' : kind}${model ? ` with ${model}` : ''}.`;
  if (status !== 'finished') return command;
  const done = count(rounds.filter(({ result }) => result).length, 'round');
  return `${command} ${stop ? `Stopped after ${done}: ${stop}.` : 'Finished.'}`;
}

function Scores({ run, grid }: { run: RunFacts; grid: TaskGrid }) {
  const isSeries = run.kind === 'evolve';
  const scoreOf = (id?: string) => grid.columns.find(({ harness }) => harness === id)?.score;
  // Most rounds of mixtures end with no new harness, and repeating an older one's score would draw a false plateau.
  const isMixed = grid.columns.some(({ mixtures }) => mixtures);
  const points: Point[] =
    isSeries && !isMixed
      ? [
          { label: 'Seed', score: scoreOf(run.seed) },
          ...run.rounds.map(({ iteration, result }) => ({ label: `Round ${iteration}`, score: scoreOf(result) })),
        ]
      : grid.columns.filter(({ isCandidate, mixtures }) => !isCandidate && !mixtures);
  const unscored = points.filter(({ score }) => !score).map(({ label }) => label);
  const isPartial = hasPartialRewards(...points.map(({ score }) => score));
  const measures = isPartial ? 'Mean reward and pass rate' : 'Pass rate';
  const hasErrors = points.some(({ score }) => score?.errors);
  const figures = (
    <Table heads={['Harness', 'pass@1', '95% interval', 'Passed', ...(isPartial ? ['Mean reward'] : [])]}>
      {points.map(({ label, score }) => (
        <tr key={label}>
          <th scope="row">{label}</th>
          <td>{score ? percent(score.rate) : 'not scored'}</td>
          <td>{score && `${percent(score.low)} to ${percent(score.high)}`}</td>
          <td>{score && describePasses(score)}</td>
          {isPartial && <td>{score && formatReward(score.mean_reward)}</td>}
        </tr>
      ))}
    </Table>
  );
  return (
    <section class="card">
      <h2>
        {isSeries
          ? `${measures}${isMixed ? '' : ' by round'}, on ${count(grid.tasks.length, 'training task')}`
          : `${measures} by harness`}
      </h2>
      <ScoreChart points={points} isSeries={isSeries} />
      <p class="muted small">
        {isPartial
          ? 'Rings are mean rewards. Dots are pass rates, and bars their 95% intervals.'
          : 'Bars are 95% intervals.'}
        {isSeries && ` These trials also chose the changes${run.goal === 'cost' ? '' : ', so they flatter the gain'}.`}
        {isMixed && ' Only harnesses that ran on every task are scored. The other trials carried mixtures of changes.'}
        {hasErrors && ' Some trials ended in errors, which count as failures here.'}
        {unscored.length > 0 && ` Not scored, as trials are missing: ${unscored.join(', ')}.`}
      </p>
      {isSeries ? (
        <Disclosure name="figures" summary="The figures">
          {() => figures}
        </Disclosure>
      ) : (
        figures
      )}
    </section>
  );
}

function Spend({ run: { spending } }: { run: RunFacts }) {
  const total = sumUsage(Object.values(spending.usage));
  const rows = Object.entries({ ...spending.usage, total }).filter(([, usage]) => totalTokens(usage) > 0);
  return (
    <section class="card">
      <h2>Spend by role</h2>
      <Table heads={['Role', 'Tokens', 'Cache hits', 'Cost']} kind="figures">
        {rows.map(([role, usage]) => {
          const hits = cacheHitRate(usage);
          return (
            <tr key={role}>
              <th scope="row">{role}</th>
              <td>{formatCompact(totalTokens(usage))}</td>
              <td>{hits === null ? 'n/a' : percent(hits)}</td>
              <td>{usage.cost_usd === null ? 'unknown' : formatDollarsOrUnknown(usage.cost_usd)}</td>
            </tr>
          );
        })}
      </Table>
      <p class="muted small">
        {total.estimated && 'Some token counts are estimated, as the server gave none or a call was cut off. '}
        {total.cost_usd === null && 'Some tokens were spent with no model.price in ahe.yaml.'}
      </p>
    </section>
  );
}

function Setup({ report, run }: { report: ReportData; run: RunFacts }) {
  const { fixes, regressions } = run.predictions;
  const hasPredicted = run.kind !== 'prune' && fixes.predicted > 0;
  return (
    <section class="card">
      <h2>About this run</h2>
      <Facts
        rows={{
          Started: new Date(run.createdAt).toLocaleString('en-US', { dateStyle: 'medium', timeStyle: 'short' }),
          Model: report.model,
          Sandbox: run.sandbox,
          'Trials a task': run.kind !== 'prune' && String(run.k),
          Policy: run.policy,
          Goal: run.goal && spaced(run.goal),
          'Fixes foreseen': hasPredicted && describeAccuracy(fixes),
          'Breaks foreseen': hasPredicted && describeAccuracy(regressions),
        }}
      />
    </section>
  );
}
