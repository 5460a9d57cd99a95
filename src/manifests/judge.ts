import { predictionOf, withVerdict } from '../evaluation/judged-change.js';
import type { Change } from '../harness/manifest/manifest.js';
import { isReverted, type ManifestFile } from '../harness/manifest/read.js';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files/files.js';
import { count, didYouMean, listSome } from '../support/text/text.js';
import type { Prediction } from '../verdict/policy.js';
import { compareEvaluations, type EvaluationPair, judgeEvaluation } from '../verdict/spec.js';
import type { EvaluationResults } from './results.js';

export interface VerificationEvidence {
  results: EvaluationResults;
  baseline?: EvaluationResults;
  criticalTasks: readonly string[];
}

/** Gives a manifest's changes their `spec` verdicts, or refuses when the evidence cannot settle one. */
export function judgeChanges(changes: readonly Change[], evidence: VerificationEvidence, manifest: string): Change[] {
  const predictions = changes.map(predictionOf);
  requirePredictedTasks(predictions, evidence.results, manifest);
  const judgements = judgeEvaluation(predictions, comparisonOf(evidence, predictions), evidence.criticalTasks);
  const blocked = judgements.find(({ isBlockedByErrors }) => isBlockedByErrors);
  if (blocked) {
    throw new InputError(
      `${manifest}: ${blocked.id} cannot be judged. ${blocked.reason} Run those trials again. Nothing was changed.`,
    );
  }
  return changes.map((change) => withVerdict(change, judgements));
}

/** What the evidence could not show. */
export function describeEvidenceGaps({ results, baseline, criticalTasks }: VerificationEvidence): string[] {
  const notes = [...results.notes, ...(baseline?.notes ?? [])];
  if (!baseline && !results.newFailures) {
    notes.push(
      'With no baseline, a failing at-risk task counts as a regression, and other regressions could not be checked.',
    );
  }
  const unseen = [...new Set([...(baseline?.scores.keys() ?? []), ...criticalTasks])].filter(
    (task) => !results.scores.has(task),
  );
  if (unseen.length > 0) {
    notes.push(
      `${results.source} lacks ${count(unseen.length, 'task')}, which could not be checked for regressions: ${listSome(unseen)}.`,
    );
  }
  return notes;
}

function comparisonOf({ results, baseline }: VerificationEvidence, predictions: readonly Prediction[]): EvaluationPair {
  const after = results.scores;
  const atRisk = [...new Set(predictions.flatMap((prediction) => prediction.atRisk))];
  const failing = atRisk.filter((task) => after.get(task)?.failures);
  if (!baseline)
    return { after, regressions: [...new Set(results.newFailures ?? failing)], fixed: results.fixed ?? [] };
  const comparison = compareEvaluations(baseline.scores, after);
  return {
    ...comparison,
    regressions: [...comparison.regressions, ...failing.filter((task) => !baseline.scores.has(task))],
  };
}

function requirePredictedTasks(
  predictions: readonly Prediction[],
  { scores, source }: EvaluationResults,
  manifest: string,
): void {
  for (const { id, expectedFixes, atRisk } of predictions) {
    const missing = [...expectedFixes, ...atRisk].filter((task) => !scores.has(task));
    if (missing[0] === undefined) continue;
    const hint = didYouMean(missing[0], [...scores.keys()]);
    throw new InputError(
      `${source} has no result for ${listSome(missing)}, which ${id} of ${manifest} predicts. ` +
        `${hint ? `${hint} ` : ''}Evaluate every predicted task, or fix its name. Nothing was changed.`,
    );
  }
}

/** A change that has been reverted is in no later evaluation, so its verdict stands. */
export function verdictsFor(
  { file, manifest }: ManifestFile,
  evidence: VerificationEvidence | undefined,
  takesRecorded = false,
): Change[] {
  if (!evidence) {
    if (takesRecorded && manifest.changes.every(({ verdict }) => verdict)) return structuredClone(manifest.changes);
    throw new InputError(
      `To verify ${displayPath(file)}, pass --results with a results.json, an ahe run or a Harbor job folder; or --measure to run the trials.`,
    );
  }
  const judged = judgeChanges(
    manifest.changes.filter((change) => !isReverted(change)),
    evidence,
    displayPath(file),
  );
  return manifest.changes.map((change) => judged.find(({ change_id }) => change_id === change.change_id) ?? change);
}
