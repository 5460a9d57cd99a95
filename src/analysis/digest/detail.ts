import { bullets, count, fenced, printable } from '../../support/text/text.js';
import { describeUsage } from '../../support/usage.js';
import { findingKindInfo } from '../first-pass/kinds.js';
import type { TaskAnalysis, TaskDiagnosis, TraceFinding, TrialAnalysis } from '../record.js';
import { describeBlamedRule } from './blamed-rules.js';
import { escapeMarkdown, markdownDocument, QUOTES_ARE_DATA_NOTE } from './markdown.js';

export function renderDetail({ task, rollouts, parting, diagnosis, shortfall }: TaskAnalysis): string {
  const divergence = parting && [
    '## Where the trials first differ',
    `The failing trial first differs at ${parting.failing}, the passing one at ${parting.passing}.`,
    diagnosis?.divergence && escapeMarkdown(diagnosis.divergence),
  ];
  return markdownDocument([
    `# ${escapeMarkdown(task)}`,
    shortfall && `The debugger gave no diagnosis: ${escapeMarkdown(shortfall)}. The first pass stands.`,
    ...(diagnosis ? renderDiagnosis(diagnosis) : []),
    ...(divergence ?? []),
    '## Trials',
    QUOTES_ARE_DATA_NOTE,
    ...rollouts.flatMap(renderTrial),
  ]);
}

function renderDiagnosis(diagnosis: TaskDiagnosis) {
  const { summary, root_cause, component, evidence, misleading_rules = [], suggestion, dropped_claims } = diagnosis;
  return [
    escapeMarkdown(summary),
    '## Root cause',
    escapeMarkdown(root_cause),
    `Component at fault: ${component}`,
    misleading_rules.length > 0 && '## Rules that misled the agent',
    bullets(misleading_rules.map((rule) => describeBlamedRule(rule))),
    '## Evidence',
    bullets(evidence.map(({ link, observation, quote }) => `${link}: ${escapeMarkdown(observation)}${quoted(quote)}`)),
    dropped_claims ? `Dropped, as the traces do not bear them out: ${count(dropped_claims, 'claim')}.` : undefined,
    '## Suggestion',
    escapeMarkdown(suggestion),
  ];
}

function renderTrial(trial: TrialAnalysis) {
  const { link, status, reason, steps, copied_steps, usage, time, findings, findings_left_out, assertions } = trial;
  const copied = copied_steps ? ` (${copied_steps} copied from another trace)` : '';
  const inTools = time?.tools_sec === undefined ? '' : `, ${Math.round(time.tools_sec)} s of them in tools`;
  const took = time ? `, ${Math.round(time.total_sec)} s${inTools}` : '';
  return [
    `### ${link}: ${status}${reason ? ` (${escapeMarkdown(reason)})` : ''}`,
    steps > 0
      ? `${count(steps, 'step')}${copied}, ${describeUsage(usage)}${took}.`
      : 'It left no trace that can be read.',
    bullets(findings.map((finding) => `${describeFinding(link, finding)}${quoted(finding.quote)}`)),
    findings_left_out ? `Not listed: ${count(findings_left_out, 'more finding')}.` : undefined,
    assertions.length > 0 && `The verifier said:\n\n${fenced(printable(assertions.join('\n')))}`,
  ];
}

export function describeFinding(link: string, { kind, step, detail }: TraceFinding): string {
  return `${link}#step=${step}: ${findingKindInfo(kind)?.title ?? kind}. ${escapeMarkdown(detail)}`;
}

function quoted(quote?: string): string {
  return quote ? `\n${fenced(printable(quote)).replace(/^/gm, '  ')}` : '';
}
