import type { Change } from '../../../harness/manifest/manifest.js';

/** Precision: of what was predicted, the share that happened. Recall: of what happened, the share predicted. */
export interface Accuracy {
  predicted: number;
  observed: number;
  correct: number;
  precision: number | null;
  recall: number | null;
}

export type PredictionRecord = Record<'fixes' | 'regressions', Accuracy>;

/** How well the Evolve Agent foresaw its changes' effects. A task counts once in a round. */
export function predictionRecord(rounds: readonly (readonly Change[])[]): PredictionRecord {
  const tried = rounds.map((changes) => changes.filter(wasTested));
  const accuracy = (predictedBy: (change: Change) => string[], observedFor: (change: Change) => string[]) => {
    const total = (tasksOf: (change: Change) => string[]) =>
      tried.reduce((sum, changes) => sum + new Set(changes.flatMap(tasksOf)).size, 0);
    const [predicted, observed] = [total(predictedBy), total(observedFor)];
    const correct = total((change) => predictedBy(change).filter((task) => observedFor(change).includes(task)));
    const share = (whole: number) => (whole > 0 ? correct / whole : null);
    return { predicted, observed, correct, precision: share(predicted), recall: share(observed) };
  };
  return {
    fixes: accuracy(settledFixes, ({ result }) => [
      ...(result?.expected_fixes_verified ?? []),
      ...(result?.unexpected_fixes ?? []),
    ]),
    regressions: accuracy(
      ({ predicted_impact }) => predicted_impact.at_risk_regressions,
      ({ result }) => result?.regressions_observed ?? [],
    ),
  };
}

/** A change with an `effect` was judged as a whole, so the trials may have left a task that it named unsettled. */
function settledFixes({ predicted_impact: { expected_fixes: named }, effect, result }: Change): string[] {
  if (!effect) return named;
  const settled = [...(result?.expected_fixes_verified ?? []), ...(result?.false_predictions ?? [])];
  return named.filter((task) => settled.includes(task));
}

function wasTested({ counts, interval, outcome, is_cut_short }: Change): boolean {
  return Boolean(counts?.length || interval) && outcome !== 'open' && !is_cut_short;
}

export function describeAccuracy({ predicted, observed, correct }: Accuracy): string {
  const foreseen = predicted > 0 ? `${correct} of ${predicted} predicted came true` : 'none predicted';
  return `${foreseen}, and ${observed - correct} came unpredicted`;
}
