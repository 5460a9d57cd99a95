// One trial from start to finish, and what its result means. `step-runner.ts` does the work in the sandbox, and
// `verifier/` runs the task's tests.

import { tmpdir } from 'node:os';
import type { AgentEnding } from '../../agent/loop/ending.js';
import type { TaskStep } from '../../dataset/task/step.js';
import { stepsOf, type Task } from '../../dataset/task/task.js';
import { ModelError } from '../../model/model.js';
import type { Environment } from '../../sandbox/environment.js';
import { BuildError, type Sandbox, SandboxError, ServicesError } from '../../sandbox/sandbox.js';
import { Recorder } from '../../trace/recorder.js';
import type { Solver } from '../solvers.js';
import { DiskWatch } from './disk-watch.js';
import type { ErrorCause } from './error-causes.js';
import { StepRunner, type StepRunnerContext } from './step-runner.js';
import { combineVerifications, firstFailedStep, inStep, type TaskStepResult, whyStepsStop } from './steps.js';
import { type SetupCode, SetupError } from './task-script.js';
import type { Verification } from './verifier/verifier.js';
import { WatchedTrial } from './watched-trial.js';

export interface TrialContext extends StepRunnerContext {
  /** Shared by the trials that run at once. */
  disk?: DiskWatch;
}

export interface TrialErrorInfo {
  cause: ErrorCause;
  /** For people. Nothing reads it for meaning. */
  reason: string;
  /** Set when the cause is `setup`. */
  setupCode?: SetupCode;
  /** Set when the cause is `build`. */
  build?: Pick<BuildError, 'summary' | 'log'>;
  /** The step under way, and the environment that was started last. */
  step?: TaskStep;
  environment: Environment;
}

/** What happened in one trial, before anyone decides what it means. */
export interface FinishedTrial {
  task: Task;
  recorder: Recorder;
  startedAt: Date;
  /** One for each step that the solver got through. */
  results: TaskStepResult[];
  /** The last step's. */
  ending?: AgentEnding;
  /** Of all the steps together. */
  verification?: Verification;
  error?: TrialErrorInfo;
  /** Why it fails, whatever its tests would say. */
  disqualified?: string;
}

export type TrialOutcome =
  { status: 'pass' | 'fail'; reason?: string } | { status: 'error'; cause: ErrorCause; reason: string };

/** One trial: start a sandbox, let the solver work, run the tests, remove it. */
export async function runTrial(
  task: Task,
  solver: Solver,
  context: TrialContext,
  signal: AbortSignal,
): Promise<FinishedTrial> {
  const recorder = recorderFor(solver);
  const { disk = new DiskWatch([context.artifactsDir ?? [], tmpdir()].flat()) } = context;
  const waitForDiskSpace = async () => {
    await disk.check();
    disk.signal.throwIfAborted();
  };
  await waitForDiskSpace();
  const watched = new WatchedTrial(task);
  const running = AbortSignal.any([signal, disk.signal, watched.stopping.signal]);
  const beforeStop = async (sandbox: Sandbox) => {
    if (!running.aborted && (run.results.at(-1)?.verification?.reward ?? 0) < 1)
      await disk.checkInside(sandbox, running);
  };
  const backend = watched.trackSandboxesOf(context.backend, beforeStop);
  const run: StepRunner = new StepRunner(task, solver, recorder, { ...context, backend }, running);
  const { results } = run;
  const trial: FinishedTrial = { task, recorder, startedAt: new Date(), results };
  disk.add(watched);
  try {
    await run.run();
  } catch (error) {
    signal.throwIfAborted();
    disk.signal.throwIfAborted();
    if (!watched.fault) trial.error = errorInfoOf(error, run, trial);
  } finally {
    watched.ended.resolve();
  }
  recorder.ensureStarted((run.step ?? task).instruction);
  const done = {
    ...trial,
    ending: results.at(-1)?.ending,
    verification: combineVerifications(task, results),
    disqualified: run.disqualified,
  };
  if (passed(done) && !watched.fault) return done;
  await waitForDiskSpace();
  if (watched.fault) {
    recorder.message('system', `The trial is stopped and fails, as ${watched.fault}.`);
    context.emit({
      type: 'warning',
      code: 'trial_disqualified',
      subject: `${task.name}: disk_filled`,
      message: `A trial of ${task.name} fails, as ${watched.fault}.`,
    });
    return { ...done, verification: undefined, error: undefined, disqualified: watched.fault };
  }
  if (!watched.metFullDisk) return done;
  const reason =
    "The sandbox's disk was full. If no other trial filled it, free some space on the machine that runs it.";
  return { ...done, error: { cause: 'sandbox', reason, environment: run.environment } };
}

function errorInfoOf(error: unknown, { step, environment }: StepRunner, { task, results, recorder }: FinishedTrial) {
  const { cause, reason, ...details } = causeOf(error);
  const info: TrialErrorInfo = { ...details, cause, reason: step ? inStep(step, reason) : reason, step, environment };
  // A step often cannot be set up after a failed one. That failure has already settled the trial.
  const isSettled = cause === 'setup' && results.at(-1)?.verification && firstFailedStep(task, results);
  if (!isSettled) return info;
  recorder.message('system', `The trial ends: ${info.reason}`);
  return undefined;
}

/** Stands in for a trial that is not worth paying for, as its tests could not score it. */
export function unscorableTrial(task: Task, solver: Solver, reason: string): FinishedTrial {
  const recorder = recorderFor(solver);
  recorder.ensureStarted(task.instruction);
  const info = { cause: 'verifier' as const, reason, environment: task.environment };
  return { task, recorder, startedAt: new Date(), results: [], error: info };
}

function recorderFor({ id, agent, modelName }: Solver): Recorder {
  return new Recorder(agent?.name ?? id, modelName, agent?.version);
}

function causeOf(error: unknown): Omit<TrialErrorInfo, 'step' | 'environment'> {
  if (error instanceof SetupError) return { cause: 'setup', setupCode: error.code, reason: error.message };
  if (error instanceof ServicesError && error.hasFailed)
    return { cause: 'setup', setupCode: 'services', reason: error.message };
  if (error instanceof BuildError) return { cause: 'build', build: error, reason: error.message };
  if (error instanceof SandboxError) return { cause: 'sandbox', reason: error.message };
  if (error instanceof ModelError)
    return { cause: error.kind === 'rejected' ? 'rejected' : 'provider', reason: error.message };
  throw error;
}

export function stoppedEarly({ task, results }: FinishedTrial): boolean {
  return results.length < stepsOf(task).length;
}

export function passed(trial: FinishedTrial): boolean {
  return !trial.error && !stoppedEarly(trial) && (trial.verification?.reward ?? 0) >= 1;
}

/** The step that a trial which did not pass is to be blamed on. */
export function failedStep({ task, results, verification }: FinishedTrial): TaskStepResult | undefined {
  return (verification?.reward !== undefined && firstFailedStep(task, results)) || results.at(-1);
}

export function trialOutcomeOf(trial: FinishedTrial): TrialOutcome {
  const { error, verification, recorder } = trial;
  if (error) return { status: 'error', cause: error.cause, reason: error.reason };
  if (trial.disqualified) return { status: 'fail', reason: trial.disqualified };
  if (recorder.otherModels.size > 0) {
    const reward = verification?.reward === undefined ? '' : `, so its reward of ${verification.reward} does not count`;
    const reason = `${[...recorder.otherModels].join(' and ')} answered in place of the model${reward}`;
    return { status: 'error', cause: 'fallback', reason };
  }
  if (passed(trial)) return { status: 'pass' };
  return { status: 'fail', reason: verification?.fault ?? whyItFailed(trial) };
}

function whyItFailed(trial: FinishedTrial): string | undefined {
  const result = failedStep(trial);
  if (!result) return undefined;
  const { step, ending, verification } = result;
  const stop = verification && !stoppedEarly(trial) ? undefined : whyStepsStop(result);
  const reason = (verification && ending.detail) ?? stop ?? `the verifier gave a reward of ${verification?.reward}`;
  return inStep(step, reason);
}
