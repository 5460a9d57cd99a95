import { findingKindInfo } from '../../../analysis/first-pass/kinds.js';
import type { Analysis, TaskAnalysis, TrialAnalysis } from '../../../analysis/record.js';
import { describeUsage, totalTokens } from '../../../support/usage.js';
import { findLinks } from '../../../trace/link.js';
import { type BadgeTone, count, FIRST_PASS_CAVEAT, formatSeconds, NO_RESULT, STATUSES, spaced } from '../format.js';
import { LinkedText, TraceCitation } from '../prose.js';
import { hrefTo } from '../routes.js';
import { Badge, Facts, Notice } from '../widgets.js';

export const TASK_OUTCOME_BADGES: Record<TaskAnalysis['outcome'], { word: string; tone: BadgeTone }> = {
  mixed: { word: 'mixed', tone: 'warn' },
  failed: STATUSES.fail,
  unscored: STATUSES.unscored,
  errored: { word: 'errored', tone: 'warn' },
  passed: STATUSES.pass,
};

export const titleOfKind = (kind: string) => findingKindInfo(kind)?.title ?? spaced(kind);

export function TaskDigest({ id, task, analysis }: { id: string; task: TaskAnalysis; analysis: Analysis }) {
  const { outcome, diagnosis, shortfall, parting } = task;
  const [failing, passing] = findLinks(`${parting?.failing} ${parting?.passing}`);
  const patterns = analysis.patterns.filter(({ tasks }) => tasks.includes(task.task)).map(({ title }) => title);
  return (
    <>
      <h1>
        {task.task} <Badge {...TASK_OUTCOME_BADGES[outcome]} />
      </h1>
      <p class="controls">
        <a href={hrefTo.digest(id)}>All patterns and tasks</a>
        {failing && passing && (
          <a class="button" href={hrefTo.pair(failing, passing)}>
            Failing and passing, side by side
          </a>
        )}
      </p>
      {shortfall && <Notice tone="warn">The model gave no diagnosis: {shortfall}. The first pass stands.</Notice>}
      {diagnosis && (
        <section class="card">
          <h2>The model's diagnosis</h2>
          <h3>
            <LinkedText text={diagnosis.summary} />
          </h3>
          <Facts
            rows={{
              'Root cause': diagnosis.root_cause,
              'Misleading rules': diagnosis.misleading_rules
                ?.map(({ file, line, quote, effect }) => `${file}, line ${line}, says "${quote}". ${effect}`)
                .join(' '),
              'Where they differ': diagnosis.divergence,
              Component: diagnosis.component !== 'none' && spaced(diagnosis.component),
              Suggestion: diagnosis.suggestion,
              Patterns: patterns.join('; '),
              Evidence: diagnosis.evidence.map(({ link, quote, observation }) => (
                <div key={link + quote} class="claim">
                  <LinkedText text={`${link} ${observation}`} />
                  <blockquote>{quote}</blockquote>
                </div>
              )),
              Dropped:
                diagnosis.dropped_claims &&
                `${count(diagnosis.dropped_claims, 'claim')} that the traces did not bear out`,
            }}
          />
        </section>
      )}
      {task.rollouts.some(({ findings }) => findings.length > 0) && <Notice tone="warn">{FIRST_PASS_CAVEAT}</Notice>}
      {task.rollouts.map((trial) => (
        <TrialCard key={trial.link} {...trial} />
      ))}
    </>
  );
}

function TrialCard(trial: TrialAnalysis) {
  const { link, status, reason, steps, usage, time, findings, findings_left_out: unlisted, assertions } = trial;
  const [at] = findLinks(link);
  const size = [
    steps > 0 ? count(steps, 'step') : 'no trace',
    totalTokens(usage) > 0 && describeUsage(usage),
    time && formatSeconds(time.total_sec),
  ];
  return (
    <section class="card">
      <p class="controls">
        <LinkedText text={link} /> <Badge {...STATUSES[status]} />{' '}
        <span class="muted">{size.filter(Boolean).join(' · ')}</span>
      </p>
      <Facts
        rows={{
          Verdict: status === 'unscored' && NO_RESULT,
          Reason: reason,
          'First pass':
            findings.length > 0 &&
            findings.map(({ kind, step, detail, quote }, index) => (
              <div key={index} class="claim">
                {at && step > 0 && <TraceCitation link={{ ...at, step }} />} <strong>{titleOfKind(kind)}.</strong>{' '}
                <LinkedText text={detail} />
                {quote && <blockquote>{quote}</blockquote>}
              </div>
            )),
          'Not listed': unlisted && count(unlisted, 'more finding'),
          Verifier: assertions.length > 0 && <blockquote>{assertions.join('\n')}</blockquote>,
        }}
      />
    </section>
  );
}
