import type { Change } from '../harness/manifest.js';
import { bullets, oneLine, percent } from '../support/text.js';
import { changesOf, type RoundState, type RunState, roundName } from './state.js';

const FIELD_CHARS = 600;

/** What has been tried and how it went, for people and for the Evolve Agent. */
export function renderHistory({ rounds }: RunState): string {
  const blocks = rounds.length > 0 ? rounds.flatMap(renderRound) : ['No change has been tried yet.'];
  return `${['# History', ...blocks].join('\n\n')}\n`;
}

function renderRound(round: RoundState): string[] {
  const { iteration, base, score, note } = round;
  const changes = changesOf(round);
  return [
    `## ${roundName(iteration)}`,
    `Started from harness ${base}, which passed ${score.passes} of ${score.trials} trials (${percent(score.passes / score.trials)}).`,
    ...(note ? [`The Evolve Agent's note: ${oneLine(note, FIELD_CHARS)}`] : []),
    ...(changes.length > 0 ? changes.flatMap(renderChange) : ['No change was recorded.']),
  ];
}

function renderChange(change: Change): string[] {
  const { expected_fixes: fixes, at_risk_regressions: risks } = change.predicted_impact;
  const facts = [
    `Verdict: ${change.verdict ? `${change.verdict}. ${change.verdict_reason}` : 'pending'}`,
    `Files: ${change.files?.join(', ')}`,
    `Root cause: ${change.root_cause}`,
    `Fix: ${change.targeted_fix}`,
    `Expected fixes: ${fixes.join(', ')}`,
    `At risk: ${risks.join(', ') || 'none'}`,
    ...(change.failed_trials?.length ? [`Failures with it: ${change.failed_trials.join(' ')}`] : []),
  ];
  return [
    `### ${change.change_id} (${change.component}): ${change.summary}`,
    bullets(facts.map((fact) => oneLine(fact, FIELD_CHARS))),
  ];
}
