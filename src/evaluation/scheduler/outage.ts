import { InfrastructureError, InputError } from '../../support/errors.js';
import { nop } from '../solvers.js';
import type { TrialResult } from '../store/store.js';
import { runTrial, type TrialContext } from '../trial/trial.js';
import type { TrialRequest } from './retries.js';

/** Errors on this many different tasks, with no trial scored between them, are an outage and not bad luck. */
const OUTAGE_TASKS = 3;

/** An error that may be gone on a later attempt. */
export function isTransientError({ cause, tests }: TrialResult): boolean {
  if (tests === 'ambiguous') return false;
  return cause === 'sandbox' || cause === 'provider' || cause === 'fallback' || cause === 'verifier';
}

/** Tells a service that is down from trials that are unlucky. */
export class OutageWatch {
  readonly #tasksWithErrors = new Set<string>();

  constructor(private readonly context: TrialContext & { signal: AbortSignal }) {}

  note(result: TrialResult): void {
    if (result.status !== 'error') this.#tasksWithErrors.clear();
    else if (isTransientError(result)) this.#tasksWithErrors.add(result.task);
    if (this.#tasksWithErrors.size >= OUTAGE_TASKS) throw outageError(result);
  }

  /** Errors may stand as those trials' own only if the service behind them is seen to work. */
  async stopIfDown(
    requests: readonly TrialRequest[],
    results: readonly TrialResult[],
    isPartial: boolean,
  ): Promise<void> {
    const { emit, signal } = this.context;
    for (const cause of ['sandbox', 'provider']) {
      const index = results.findIndex((result) => result.cause === cause);
      const [request, result] = [requests[index], results[index]];
      if (!request || !result) continue;
      if (!isPartial && results.every(isTransientError)) throw outageError(result);
      const isDown =
        cause === 'provider'
          ? await request.solver.isModelDown?.(emit, signal)
          : (await runTrial(request.task, nop, this.context, signal)).error?.cause === 'sandbox';
      if (isDown) throw outageError(result);
    }
  }
}

/** A score of nothing but errors would look like a real 0%. */
export function requireScored(results: readonly TrialResult[]): void {
  const [first] = results;
  if (!first || results.some(({ status }) => status !== 'error')) return;
  const message = `Every trial ended in an error, so nothing was measured. The first, of ${first.task}: ${first.reason}`;
  if (!results.every(isTransientError)) throw new InputError(message);
  throw new InfrastructureError(`${message}\nRun the same command to try those trials again.`);
}

function outageError({ cause, reason }: TrialResult): InfrastructureError {
  const source = cause === 'sandbox' ? 'sandbox' : cause === 'verifier' ? "tasks' tests" : 'model server';
  return new InfrastructureError(
    `Trials keep ending in errors from the ${source}: ${reason}\n` +
      'No error was scored. Run the same command to continue once it is back.',
  );
}
