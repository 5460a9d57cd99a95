// The page of one trial: its steps, and what the verifier said.

import { useMemo, useRef } from 'preact/hooks';
import { describeUsage, totalTokens } from '../../../support/usage.js';
import { formatLink, type TraceLink } from '../../../trace/link.js';
import type { Trajectory } from '../../../trace/trace.js';
import { usageOfTrace } from '../../../trace/usage.js';
import { DATA_PATHS, type ReportData, type TraceData } from '../../data.js';
import { count, NO_RESULT, STATUSES, spaced } from '../format.js';
import { isFile, type Loaded, useData } from '../load-data.js';
import { PairLink } from '../pair/link.js';
import { LinkedText, useTaskName } from '../prose.js';
import { hrefTo } from '../routes.js';
import { Section } from '../view-state/opened.js';
import { reveal } from '../view-state/scroll-position.js';
import { Badge, FoldedText, Loading, Notice, TrialSquare } from '../widgets.js';
import { stepAfterKey, useKey } from './step-keys.js';
import { hasError, hasMiddleware, StepView, stepSummary, UncalledSubAgents } from './steps.js';
import { trialAt, trialsByColumn } from './trials.js';

export function TracePage({ report, link }: { report: ReportData; link: TraceLink }) {
  const loaded = useData<TraceData>(DATA_PATHS.trace(link));
  const trace = loaded.value;
  const name = useTaskName(link.task);
  const groups = trialsByColumn(report, link.task);
  const { status, mixture } = trialAt(report, link) ?? {};
  return (
    <>
      <h1>
        {name} <span class="muted">#{link.n}</span> {status && <Badge {...STATUSES[status]} />}
      </h1>
      <p class="muted">
        <code>{formatLink(link)}</code> {mixture} {trace && describeTrace(trace)}
      </p>
      <div class="controls">
        {groups.map(({ harness, label, trials }) => (
          <span key={harness} class="group">
            {label}{' '}
            {trials.map((each) => (
              <TrialSquare
                key={formatLink(each)}
                {...each}
                isCurrent={each.harness === link.harness && each.n === link.n}
              />
            ))}
          </span>
        ))}
        <PairLink report={report} link={link} />
      </div>
      {status === 'unscored' && <Notice tone="warn">{NO_RESULT}</Notice>}
      <MissingTraceNotice loaded={loaded} link={link} report={report} />
      {trace?.trajectory ? (
        <TraceSteps key={DATA_PATHS.trace(link)} link={link} trace={trace} trajectory={trace.trajectory} />
      ) : (
        trace && <VerifierOutput trace={trace} />
      )}
    </>
  );
}

function describeTrace({ result, trajectory }: TraceData): string {
  const usage = trajectory && usageOfTrace(trajectory);
  const facts = [
    trajectory && count(trajectory.steps.length, 'step'),
    usage && totalTokens(usage) > 0 && describeUsage(usage),
    result?.ending && `ending: ${spaced(result.ending)}`,
  ];
  return facts.map((fact) => (fact ? ` · ${fact}` : '')).join('');
}

/** Why a trace, or the step that was asked for, is not on show. */
export function MissingTraceNotice({
  loaded,
  link,
  report,
}: {
  loaded: Loaded<TraceData>;
  link: TraceLink;
  report: ReportData;
}) {
  const { isLoading, value: trace, error = trace?.problem } = loaded;
  if (isLoading) return <Loading />;
  if (error) return <Notice tone="bad">{error}</Notice>;
  if (!trace) {
    return isFile() && trialAt(report, link) ? (
      <Notice tone="warn">
        {formatLink(link)} was left out of this file to keep it small. <code>ahe view</code> has every trace.
      </Notice>
    ) : (
      <Notice tone="bad">{formatLink(link)} names no trial of this run.</Notice>
    );
  }
  if (!trace.trajectory) return <Notice tone="warn">This trial left no trace.</Notice>;
  const { steps } = trace.trajectory;
  return link.step === undefined || steps[link.step - 1] ? null : (
    <Notice tone="warn">
      There is no step {link.step}: this trace has {count(steps.length, 'step')}.
    </Notice>
  );
}

function TraceSteps({ link, trace, trajectory }: { link: TraceLink; trace: TraceData; trajectory: Trajectory }) {
  const { steps } = trajectory;
  const frame = useRef<HTMLDivElement>(null);
  const hrefOf = (step: number) => hrefTo.trace({ ...link, step });
  const toVerifier = () => reveal(frame.current?.querySelector('.verifier'));
  useKey((key) => {
    const index = stepAfterKey(key, [
      ...(frame.current?.querySelectorAll<HTMLElement>('.steps > .step:not(.verifier)') ?? []),
    ]);
    if (index !== undefined) location.replace(hrefOf(index + 1));
    if (key === 'v') toVerifier();
  });

  // Moving to another step redraws two of them, and not the whole trace.
  const viewOf = (index: number, isTarget: boolean) => {
    const step = steps[index];
    return (
      step && (
        <Section key={index} name={`step ${index + 1}`}>
          <StepView step={step} number={index + 1} within={trajectory} href={hrefOf(index + 1)} isTarget={isTarget} />
        </Section>
      )
    );
  };
  const views = useMemo(() => steps.map((_, index) => viewOf(index, false)), [steps]);
  return (
    <div class="beside outline-last" ref={frame}>
      <div class="steps">
        {views.map((view, index) => (index + 1 === link.step ? viewOf(index, true) : view))}
        <UncalledSubAgents trajectory={trajectory} />
        <VerifierOutput trace={trace} />
      </div>
      <nav class="side outline" aria-label="Steps">
        <header class="heading">
          <strong>
            {useTaskName(link.task)} #{link.n}
          </strong>{' '}
          {trace.result && <Badge {...STATUSES[trace.result.status]} />}
          <p class="muted small">
            <kbd>j</kbd> <kbd>k</kbd> next and previous step
            <button type="button" onClick={toVerifier}>
              <kbd>v</kbd> verifier
            </button>
          </p>
        </header>
        {steps.map((step, index) => (
          <a
            key={index}
            href={hrefOf(index + 1)}
            class={hasError(step) ? 'bad' : hasMiddleware(step) ? 'middleware' : ''}
            aria-current={index + 1 === link.step}
          >
            <b>{index + 1}</b> {hasError(step) && '✕ '}
            {stepSummary(step)}
          </a>
        ))}
      </nav>
    </div>
  );
}

export function VerifierOutput({ trace: { result, verifierLog } }: { trace: TraceData }) {
  return (
    <section class="step verifier" aria-label="Verifier" tabIndex={-1}>
      <header>
        <strong>Verifier</strong> {result && <Badge {...STATUSES[result.status]} />}
        <span>The agent never sees this</span>
      </header>
      {result?.reason && (
        <p>
          <LinkedText text={result.reason} />
        </p>
      )}
      {verifierLog.trim() ? <FoldedText text={verifierLog} kind="output" /> : <p class="muted">There is no output.</p>}
    </section>
  );
}
