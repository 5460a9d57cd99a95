// The pages of an analysis: its failure patterns, and what happened in each task.

import { patternsNoLongerSeen } from '../../../analysis/digest/former-patterns.js';
import type { Analysis, Pattern, TaskAnalysis } from '../../../analysis/record.js';
import { findLinks } from '../../../trace/link.js';
import { DATA_PATHS, type Digest, type DigestSummary, type ReportData } from '../../data.js';
import { count, FIRST_PASS_CAVEAT, spaced } from '../format.js';
import { useData } from '../load-data.js';
import { LinkedText, UnlinkedText, useTaskName } from '../prose.js';
import { hrefTo } from '../routes.js';
import { useRemembered } from '../view-state/view-state.js';
import { Badge, Facts, Filter, Loading, Notice, Table, TrialSquare, UnreadFiles, useFirst } from '../widgets.js';
import { TASK_OUTCOME_BADGES, TaskDigest, titleOfKind } from './task-digest.js';

export function Digests({ digests, id, slug }: { digests: ReportData['digests']; id?: string; slug?: string }) {
  if (!id) return <Notice>There is no digest yet. `ahe analyze` makes one of any run.</Notice>;
  return (
    <>
      {digests.length > 1 && (
        <nav class="pills" aria-label="Digests">
          {digests.map((each) => (
            <a key={each.id} href={hrefTo.digest(each.id, slug)} aria-current={each.id === id}>
              {each.label}
            </a>
          ))}
        </nav>
      )}
      <DigestPage id={id} slug={slug} />
    </>
  );
}

function DigestPage({ id, slug }: { id: string; slug?: string }) {
  const { value: digest, error, isLoading } = useData<Digest>(DATA_PATHS.digest(id));
  const name = useTaskName(slug ?? '');
  if (isLoading) return <Loading />;
  if (!digest) return <Notice tone="bad">{error ?? 'That digest is missing, or could not be read.'}</Notice>;
  if (!digest.analysis) {
    return (
      <>
        <h1>Overview</h1>
        <section class="card">
          <LinkedText text={digest.overview} />
        </section>
      </>
    );
  }
  const { analysis, summary } = digest;
  if (!slug) return <AnalysisPage id={id} analysis={analysis} summary={summary} />;
  const task = analysis.tasks.find((each) => each.slug === slug);
  return task ? (
    <TaskDigest id={id} task={task} analysis={analysis} />
  ) : (
    <Notice>This digest has no task {name}.</Notice>
  );
}

function AnalysisPage({ id, analysis, summary }: { id: string; analysis: Analysis; summary: DigestSummary }) {
  const { model, patterns, tasks, damaged } = analysis;
  const trials = tasks.flatMap(({ rollouts }) => rollouts);
  const has = (status: string) => trials.some((trial) => trial.status === status);
  const gone = patternsNoLongerSeen(analysis);
  const slugs = new Map(tasks.map(({ task, slug }) => [task, slug]));
  const [shown, more] = useFirst(`patterns ${id}`, patterns, 8);
  const isMixed = model && patterns.some(({ origin }) => origin === 'first_pass');
  const caveats = [...summary.caveats, ...(isMixed ? [FIRST_PASS_CAVEAT] : [])];
  return (
    <>
      <h1>{has('fail') ? 'Failure patterns' : 'Patterns'}</h1>
      <p class="muted">
        From {count(trials.length, 'trial')} of {count(tasks.length, 'task')}, read by the first pass
        {model ? ` and by ${model}` : ' alone'}.
      </p>
      <Notice tone={has('unscored') ? 'warn' : 'plain'}>{summary.headline}</Notice>
      {caveats.length > 0 && <Notice tone="warn">{caveats.join('\n')}</Notice>}
      <UnreadFiles name="damaged" problems={damaged} />
      {patterns.length === 0 && <Notice>No pattern was found.</Notice>}
      {shown.map((pattern) => (
        <PatternCard key={pattern.id} id={id} pattern={pattern} slugs={slugs} />
      ))}
      {more}
      {gone.patterns.length > 0 && (
        <p class="muted">
          {gone.label}: <UnlinkedText text={gone.patterns.map(({ title }) => title).join('; ')} />.
        </p>
      )}
      <FindingCounts {...summary.findingCounts} />
      <TaskTable id={id} tasks={tasks} />
      {summary.leftOut.length > 0 && (
        <section class="card">
          <h2>Left out</h2>
          <LinkedText text={summary.leftOut.join('\n')} />
        </section>
      )}
    </>
  );
}

function FindingCounts({ heads, rows }: DigestSummary['findingCounts']) {
  if (rows.length === 0) return null;
  return (
    <section class="card">
      <h2>What the first pass saw</h2>
      <Table heads={['Finding', ...heads]} kind="figures">
        {rows.map(({ title, counts }) => (
          <tr key={title}>
            <th scope="row">{title}</th>
            {counts.map((amount, index) => (
              <td key={index}>{amount}</td>
            ))}
          </tr>
        ))}
      </Table>
      <p class="muted small">A habit that passing trials have as often is not what loses tasks.</p>
    </section>
  );
}

function PatternCard({ id, pattern, slugs }: { id: string; pattern: Pattern; slugs: Map<string, string> }) {
  const { title, tasks, since, tasks_before: before } = pattern;
  const [shown, more] = useFirst(`pattern ${id} ${pattern.id}`, tasks, 8);
  const names = shown.map((task) => (
    <a key={task} href={hrefTo.digest(id, slugs.get(task))}>
      {task}
    </a>
  ));
  return (
    <section class="card pattern">
      <p class="cost">
        <strong>{tasks.length}</strong> of {count(slugs.size, 'task')}
        <progress value={tasks.length} max={slugs.size} aria-label="Share of the tasks" />
        {before !== undefined && <span>{before} the round before</span>}
        {since !== undefined && <span>since round {since}</span>}
      </p>
      <div>
        <h3>
          <UnlinkedText text={title} />{' '}
          <Badge word={pattern.origin === 'model' ? 'model' : 'first pass'} tone="plain" />
        </h3>
        <p>
          <LinkedText text={pattern.explanation} />
        </p>
        <Facts
          rows={{
            Component: pattern.component !== 'none' && spaced(pattern.component),
            Suggestion: pattern.suggestion,
            Evidence: pattern.evidence.join(' '),
            Tasks: (
              <span class="names">
                {names}
                {more}
              </span>
            ),
          }}
        />
      </div>
    </section>
  );
}

function TaskTable({ id, tasks }: { id: string; tasks: TaskAnalysis[] }) {
  const [query, setQuery] = useRemembered('digest query', '');
  const matching = tasks.filter(({ task }) => task.toLowerCase().includes(query.toLowerCase()));
  const [shown, more] = useFirst(`tasks ${id}`, matching);
  return (
    <section class="card">
      <div class="controls apart">
        <h2>By task</h2>
        <Filter value={query} onChange={setQuery} />
      </div>
      <Table heads={['Task', 'Outcome', 'Trials', 'What happened']} kind="stacked">
        {shown.map(({ task, slug, outcome, rollouts, diagnosis }) => (
          <tr key={slug}>
            <th scope="row">
              <a href={hrefTo.digest(id, slug)}>{task}</a>
            </th>
            <td>
              <Badge {...TASK_OUTCOME_BADGES[outcome]} />
            </td>
            <td class="squares">
              {rollouts.flatMap(({ link, status }) =>
                findLinks(link).map((at) => <TrialSquare key={link} {...at} status={status} />),
              )}
            </td>
            <td>
              <LinkedText
                text={
                  diagnosis?.summary ??
                  [...new Set(rollouts.flatMap(({ findings }) => findings.map(({ kind }) => titleOfKind(kind))))].join(
                    '; ',
                  )
                }
              />
            </td>
          </tr>
        ))}
      </Table>
      {more}
    </section>
  );
}
