// The page that shows two trials side by side, from the step at which they first differ.

import { useMemo } from 'preact/hooks';
import { toComparableTrace } from '../../../analysis/comparison/comparable.js';
import { compareTraces } from '../../../analysis/comparison/comparison.js';
import { findLinks, formatLink, type TraceLink } from '../../../trace/link.js';
import { DATA_PATHS, type ReportData, type TraceData } from '../../data.js';
import { capitalized, STATUSES } from '../format.js';
import { useData } from '../load-data.js';
import { useTaskName } from '../prose.js';
import { hrefTo } from '../routes.js';
import { MissingTraceNotice, VerifierOutput } from '../trace/trace.js';
import { trialAt, trialsByColumn } from '../trace/trials.js';
import { Badge } from '../widgets.js';
import { describeDivergence, describeEarlierDifferences, trialNames } from './divergence-text.js';
import { PairRows, type Side } from './rows.js';

/** Two trials, aligned. Steps in the links are ignored, as an older release may have chosen them by other rules. */
export function PairPage({ report, ...given }: { report: ReportData; left: TraceLink; right: TraceLink }) {
  const left = { ...given.left, step: undefined };
  const right = { ...given.right, step: undefined };
  const [one, other] = [useData<TraceData>(DATA_PATHS.trace(left)), useData<TraceData>(DATA_PATHS.trace(right))];
  const [a, b] = [one.value?.trajectory, other.value?.trajectory];
  const comparison = useMemo(
    () => a && b && compareTraces(toComparableTrace(a.steps), toComparableTrace(b.steps)),
    [a, b],
  );
  const names = trialNames([left, right].map((link) => trialAt(report, link)?.status));
  const sides: Side[] | undefined = a &&
    b && [
      { link: left, trajectory: a, name: names[0] },
      { link: right, trajectory: b, name: names[1] },
    ];
  const notes = [
    left.harness !== right.harness && 'They come from different harnesses or batches.',
    ...(comparison ? describeEarlierDifferences(comparison) : []),
  ];
  const explanation = comparison && (
    <p class="divergence">
      {describeDivergence(comparison, names)} <span class="muted">{notes.filter(Boolean).join(' ')}</span>
    </p>
  );
  return (
    <>
      <h1>{useTaskName(left.task)}</h1>
      {!comparison?.divergence && explanation}
      <div class="pair heads">
        <Head report={report} link={left} name={names[0]} hrefWith={(link) => hrefTo.pair(link, right)} />
        <Head report={report} link={right} name={names[1]} hrefWith={(link) => hrefTo.pair(left, link)} />
      </div>
      <MissingTraceNotice report={report} loaded={one} link={left} />
      <MissingTraceNotice report={report} loaded={other} link={right} />
      {sides && comparison && (
        <PairRows key={hrefTo.pair(left, right)} sides={sides} comparison={comparison} explanation={explanation} />
      )}
      <div class="pair">
        {[one, other].map(({ value }, side) =>
          value ? <VerifierOutput key={side} trace={value} /> : <div key={side} />,
        )}
      </div>
    </>
  );
}

interface HeadProps {
  report: ReportData;
  link: TraceLink;
  name: string;
  /** The page with another trial on this side. */
  hrefWith: (link: TraceLink) => string;
}

function Head({ report, link, name, hrefWith }: HeadProps) {
  const trial = trialAt(report, link);
  const ofTask = trialsByColumn(report, link.task).flatMap(({ label, trials }) =>
    trials.map((each) => ({ label, ...each })),
  );
  // A try by the Evolve Agent is in no column.
  if (trial && !ofTask.some((each) => formatLink(each) === formatLink(link))) ofTask.push(trial);
  const choose = (value: string) => location.assign(hrefWith(findLinks(value)[0] ?? link));
  return (
    <div>
      {trial && <Badge {...STATUSES[trial.status]} />}
      <select
        aria-label={capitalized(name)}
        value={formatLink(link)}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {ofTask.map((each, index) => (
          <option key={index} value={formatLink(each)}>
            #{each.n} {STATUSES[each.status].word}: {[each.label, each.mixture].filter(Boolean).join(', ')}
          </option>
        ))}
      </select>
      <a href={hrefTo.trace(link)}>Open trace</a>
    </div>
  );
}
