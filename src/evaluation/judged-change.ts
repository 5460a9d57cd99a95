import type { Change } from '../harness/manifest/manifest.js';
import type { Judgement, Prediction } from '../verdict/policy.js';

export function predictionOf({ change_id, predicted_impact, goal }: Change): Prediction {
  return {
    id: change_id,
    expectedFixes: predicted_impact.expected_fixes,
    atRisk: predicted_impact.at_risk_regressions,
    isForCost: goal === 'cost',
  };
}

export function withVerdict(change: Change, judgements: readonly Judgement[]): Change {
  const judgement = judgements.find(({ id }) => id === change.change_id);
  if (!judgement) throw new Error(`The policy gave no verdict on ${change.change_id}`);
  const { verdict, outcome, confidence, reason, effect, fired, counts } = judgement;
  const { fixesVerified, unexpectedFixes, regressions, falsePredictions } = judgement;
  const cost = change.goal === 'cost' && effect?.cost;
  return {
    ...change,
    verdict,
    outcome,
    confidence,
    verdict_reason: reason,
    effect,
    fired,
    is_cut_short: judgement.isCutShort || undefined,
    interval: cost ? { ...cost, of: 'cost' } : effect && { ...effect.score, of: 'pass_rate' },
    result: {
      expected_fixes_verified: fixesVerified,
      unexpected_fixes: unexpectedFixes,
      regressions_observed: regressions,
      false_predictions: falsePredictions,
    },
    counts,
  };
}
