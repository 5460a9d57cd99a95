import type { Task } from '../../dataset/task/task.js';
import { requireUnchanged } from '../../dataset/task-folder/unchanged.js';
import { FORMAT_VERSION } from '../../support/files/files.js';
import type { VerifierWatch } from '../checks/verifier-watch.js';
import type { Solver } from '../solvers.js';
import { linkTo, type TrialResult, type TrialStore } from '../store/store.js';
import type { ErrorCause } from '../trial/error-causes.js';
import type { TaskStepResult } from '../trial/steps.js';
import {
  type FinishedTrial,
  runTrial,
  type TrialContext,
  type TrialOutcome,
  trialOutcomeOf,
  unscorableTrial,
} from '../trial/trial.js';

const ATTEMPTS = 3;
/** A build would fail again, and the others were paid for in full. */
const NOT_RETRIED = ['build', 'fallback', 'verifier'];

export interface TrialRequest {
  solver: Solver;
  task: Task;
  n: number;
}

export interface RetryContext extends TrialContext {
  store: TrialStore;
  verifiers: VerifierWatch;
  /** A trial stored without it is never reused by another run. */
  settingsHashOf?(task: Task): string;
}

/** Runs a trial until it is scored or its error has to stand, and stores it. `stored` is an earlier error. */
export async function runWithRetries(
  request: TrialRequest,
  stored: TrialResult | undefined,
  context: RetryContext,
  signal: AbortSignal,
): Promise<TrialResult> {
  const { store, verifiers, disk, emit } = context;
  const writing = <T>(write: () => Promise<T>) => disk?.write(write) ?? write();
  const { solver, task, n } = request;
  const errors = stored ? [...(stored.earlier_errors ?? []), stored.reason ?? ''] : [];
  const whyUnscorable = verifiers.whyUnscorable(task, stored?.cause === 'verifier');
  if (stored && whyUnscorable) return stored;
  for (let attempt = 1; ; attempt += 1) {
    const artifactsDir = await writing(() => store.emptyArtifacts(linkTo({ harness: solver.id, task: task.name, n })));
    const trial = whyUnscorable
      ? unscorableTrial(task, solver, whyUnscorable.reason)
      : await runTrial(task, solver, { ...context, artifactsDir }, signal);
    await requireUnchanged(task);
    let outcome = trialOutcomeOf(trial);
    const fault = outcome.status === 'fail' ? await verifiers.findTestsFault(trial, signal) : undefined;
    if (fault) outcome = { status: 'error', cause: 'verifier', reason: fault.reason };
    if (outcome.status === 'error' && isWorthRetrying(outcome.cause, trial) && attempt < ATTEMPTS) {
      errors.push(outcome.reason);
      emit({ type: 'trial_retried', task: task.name, n, reason: outcome.reason });
      continue;
    }
    const { kind } = fault ?? whyUnscorable ?? {};
    const tests = kind === 'ambiguous' || (kind === 'down' && fault) ? kind : undefined;
    const result = {
      ...trialResultOf(request, trial, outcome, errors),
      tests,
      settings_hash: context.settingsHashOf?.(task),
    };
    await writing(() => store.save(result, trial));
    return result;
  }
}

/** Whether a later process has tried this error again, and met it too. */
export function hasFailedAfterResume({ cause = 'sandbox', earlier_errors: earlier = [] }: TrialResult): boolean {
  return earlier.length >= (NOT_RETRIED.includes(cause) ? 1 : ATTEMPTS);
}

/** Work that has been done may be why a later setup failed, and a retry would give the agent a second chance. */
function isWorthRetrying(cause: ErrorCause, { results }: FinishedTrial): boolean {
  return !NOT_RETRIED.includes(cause) && (cause !== 'setup' || results.length === 0);
}

function trialResultOf(
  { solver, task, n }: TrialRequest,
  trial: FinishedTrial,
  outcome: TrialOutcome,
  errors: string[],
): TrialResult {
  const { recorder, startedAt, ending, verification, results } = trial;
  recorder.log(`${outcome.status}${outcome.reason ? `: ${outcome.reason}` : ''}`);
  return {
    format_version: FORMAT_VERSION,
    harness: solver.id,
    task: task.name,
    task_checksum: task.checksum,
    n,
    ...outcome,
    ending: ending?.kind,
    reward: verification?.reward ?? null,
    rewards: verification?.rewards,
    step_results: task.steps && results.map(stepResultOf),
    model: solver.modelName,
    other_models: recorder.otherModels.size > 0 ? [...recorder.otherModels] : undefined,
    steps: recorder.agentSteps,
    usage: recorder.usage,
    started_at: startedAt.toISOString(),
    duration_sec: (Date.now() - startedAt.getTime()) / 1000,
    earlier_errors: errors.length > 0 ? errors : undefined,
  };
}

function stepResultOf({ step, ending, verification }: TaskStepResult) {
  const { reward = null, rewards, fault } = verification ?? {};
  return { name: step.stepName ?? '', ending: ending.kind, reward, rewards, reason: fault ?? ending.detail };
}
