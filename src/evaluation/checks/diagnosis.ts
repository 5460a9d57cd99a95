import { existsSync } from 'node:fs';
import path from 'node:path';
import type { TaskStep } from '../../dataset/task/step.js';
import { displayInTask, stepsOf, type Task } from '../../dataset/task/task.js';
import { listSome } from '../../support/text/text.js';
import { inStep, type TaskStepResult, whyStepsStop } from '../trial/steps.js';
import { type FinishedTrial, failedStep, passed, stoppedEarly, type TrialErrorInfo } from '../trial/trial.js';

const REWARD_LINE = 'if [ $? -eq 0 ]; then echo 1; else echo 0; fi > "${AHE_LOGS:-/logs}/verifier/reward.txt"';

export interface CheckDiagnosis {
  status: 'ok' | 'unproven' | 'trivial' | 'flaky' | 'broken';
  problem?: string;
  fix?: string;
  log?: string;
}

type Explanation = Omit<CheckDiagnosis, 'status'>;

/** The error of a trial that did nothing. A later step that cannot be set up may only lack the earlier steps' work. */
export function errorOfIdleTrial({ error, results }: FinishedTrial): TrialErrorInfo | undefined {
  return error?.cause === 'setup' && results.at(-1)?.verification ? undefined : error;
}

/** What is wrong with a task, and how to fix it, from a trial that did nothing and those of its solution. */
export function diagnoseCheck(task: Task, idle: FinishedTrial, solved: readonly FinishedTrial[]): CheckDiagnosis {
  const error = errorOfIdleTrial(idle);
  if (error) return { status: 'broken', ...explainError(task, error) };
  const failed = solved.find((trial) => !passed(trial));
  const log = (failed ?? idle).verification?.log;
  if (failed && solved.some(passed)) {
    const problem = `its solution passed only ${solved.filter(passed).length} of ${solved.length} runs`;
    const tests = displayInTask(task, path.dirname(testScriptOf(task, failedStep(failed)?.step ?? task)));
    return { status: 'flaky', problem, fix: `Remove what depends on timing or chance from ${tests}.`, log };
  }
  if (failed?.error) return { status: 'broken', ...explainError(task, failed.error) };
  if (failed?.disqualified) return { status: 'broken', problem: `its solution fails, as ${failed.disqualified}` };
  const judged = failed ?? (task.hasSolution ? undefined : idle);
  const result = judged && failedStep(judged);
  if (result?.verification?.fault) return { status: 'broken', ...explainVerifierFault(task, result) };
  if (failed && result) return { status: 'broken', ...explainFailedSolution(failed, result) };
  if (!passed(idle)) return { status: task.hasSolution ? 'ok' : 'unproven' };
  const counted = stepsOf(task).slice(task.rewardStrategy === 'final' ? -1 : 0);
  const scripts = listSome([...new Set(counted.map((step) => displayInTask(task, testScriptOf(task, step))))]);
  return { status: 'trivial', problem: 'it passes when nothing is done', fix: `Make ${scripts} check the work.` };
}

function explainError(task: Task, error: TrialErrorInfo): Explanation {
  const { cause, reason, setupCode, build, step, environment } = error;
  if (cause !== 'setup') {
    const whose = environment.name === task.name ? 'its' : "its verifier's";
    const fix = `Fix ${displayInTask(task, environment.contextDir)}.`;
    const summary = build && step ? inStep(step, build.summary) : (build?.summary ?? reason);
    return { problem: `${whose} environment cannot be built`, fix: `${summary}\n${fix}`, log: build?.log };
  }
  if (environment.compose && setupCode === 'services') {
    return {
      problem: 'its services do not start',
      fix: `Fix ${displayInTask(task, environment.compose.file)}.`,
      log: reason,
    };
  }
  if (!step?.workdirFiles || setupCode === 'health_check') {
    const fix = `Fix what it waits for, or its healthcheck in ${tomlOf(task)}: a slow start needs start_period_sec.`;
    return { problem: reason, fix };
  }
  return { problem: reason, fix: `Fix ${displayInTask(task, step.workdirFiles)}.` };
}

function explainVerifierFault(task: Task, { step, verification }: TaskStepResult): Explanation {
  const { fault = '', faultCode, log } = verification ?? {};
  const script = testScriptOf(task, step);
  let fix = `Make ${displayInTask(task, script)} write 1 for a pass and 0 for a failure.`;
  if (!existsSync(script)) fix = `Add ${displayInTask(task, script)}, or fix /tests/test.sh in the verifier's image.`;
  else if (faultCode === 'no_reward')
    fix = `Add this line to ${displayInTask(task, script)}, right after the command that tests:\n${REWARD_LINE}`;
  if (faultCode === 'ambiguous') fix = `Or make ${displayInTask(task, script)} write reward.txt too.`;
  if (faultCode === 'timed_out') fix = `Raise ${keyOf(task, step, 'verifier.timeout_sec')}, or speed the tests up.`;
  return { problem: inStep(step, fault), fix, log };
}

function explainFailedSolution(trial: FinishedTrial, result: TaskStepResult): Explanation {
  const { task, recorder, results } = trial;
  const { step, ending, verification } = result;
  const script = path.join(step.solutionDir ?? '', 'solve.sh');
  const stop = stoppedEarly(trial) ? whyStepsStop(result) : undefined;
  const detail = ending.detail ?? stop;
  let fix = `Fix ${displayInTask(task, script)} or the tests.`;
  if (step.verifier.separate) fix += ' They see only /logs/artifacts and the declared artifacts.';
  if (stop && (verification?.reward ?? 0) >= 1) fix = `Fix ${keyOf(task, step, 'min_reward')}, or the tests.`;
  if (ending.kind === 'timeout') fix = `Raise ${keyOf(task, step, 'agent.timeout_sec')}, or speed the solution up.`;
  const outputs = recorder.trajectory().steps.filter(({ source }) => source === 'agent');
  return {
    problem: inStep(step, `its solution fails${detail ? ` (${detail})` : ''}`),
    fix,
    log: ending.detail ? outputs[results.indexOf(result)]?.message : verification?.log,
  };
}

function testScriptOf(task: Task, { verifier }: TaskStep): string {
  const scripts = verifier.testDirs.map((dir) => path.join(dir, 'test.sh'));
  return scripts.findLast(existsSync) ?? path.join(task.dir, 'tests', 'test.sh');
}

function keyOf(task: Task, { stepName }: TaskStep, key: string): string {
  return `${key}${stepName === undefined ? '' : ` of the step ${stepName}`} in ${tomlOf(task)}`;
}

function tomlOf(task: Task): string {
  return displayInTask(task, path.join(task.dir, 'task.toml'));
}
