import { existsSync } from 'node:fs';
import path from 'node:path';
import { harborStatusOf } from '../../evaluation/store/harbor-job.js';
import { asId, asObject, asObjects, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { oneLine } from '../../support/text/text.js';
import type { Usage } from '../../support/usage.js';
import { toFinalMetrics } from '../../trace/builder/totals.js';
import type { TraceResult } from '../../trace/source.js';
import type { Trajectory } from '../../trace/trace.js';
import { sumStatedUsage, usageOfTrace } from '../../trace/usage.js';
import { statedUsage, usageOfTrial } from './harbor-usage.js';
import { type FoundTrial, sortedEntries } from './search.js';
import { joinTraces } from './sessions/join.js';
import { markResumed } from './sessions/mark-copies.js';
import type { SkippedInputCounter } from './skipped.js';
import { readVerifierLog } from './trial-files.js';
import { readHarborTrace } from './trial-trace.js';

const ENDINGS = new Map([
  ['AgentTimeoutError', 'timeout'],
  ['ContextWindowExceededError', 'context_length'],
  ['NonZeroAgentExitCodeError', 'harness_crash'],
]);

interface TaskStepFolder {
  name?: string;
  title?: string;
  folder: string;
}

export interface HarborTrial extends Omit<FoundTrial, 'harness' | 'trajectory'> {
  job: string;
  /** Empty for a trial with no result. */
  finishedAt: string;
  /** Where the task came from. A trial with no result borrows the name of another from the same place. */
  origin?: string;
  /** The same for a copy of the trial's folder. */
  identity?: string;
  /** `jobHasCounts` is whether any trial of its job states its tokens. */
  trajectory(jobHasCounts: boolean, leftOut: SkippedInputCounter): Promise<Trajectory | undefined>;
}

export function harborTrial(
  dir: string,
  result: JsonObject | undefined,
  config = asObject(result?.config),
): HarborTrial {
  const { name, path: origin } = asObject(config.task);
  const task =
    asId(result?.task_name) ?? asString(name) ?? path.basename(asString(origin) ?? dir.replace(/__[^_/\\]+$/, ''));
  const order = asObjects(result?.step_results).map(({ step_name }) => step_name);
  const stated = statedUsage(result?.agent_result);
  const statedOfSteps = asObjects(result?.step_results).map(({ agent_result }) => statedUsage(agent_result));
  const usageWith = (traced: ReadonlyMap<unknown, Usage>, jobHasCounts?: boolean) => {
    const names = [...new Set([...order, ...traced.keys()])];
    if (stated || names.length === 0)
      return usageOfTrial(stated, traced.size > 0 ? sumStatedUsage([...traced.values()]) : undefined, jobHasCounts);
    return sumStatedUsage(
      names.map((each) => usageOfTrial(statedOfSteps[order.indexOf(each)], traced.get(each), jobHasCounts)),
    );
  };
  const outcome = result ? harborResult(result) : { status: 'unscored' as const, reason: 'the trial has no result' };
  return {
    job: path.dirname(dir),
    finishedAt: result ? (asString(result.finished_at) ?? '0') : '',
    origin: asString(origin),
    identity:
      asString(result?.id) && [result?.id, result?.trial_name, result?.finished_at, task, outcome.status].join(),
    result: { task, ...outcome, agentSec: result && agentSecondsOf(result) },
    usage: stated || statedOfSteps.some(Boolean) ? usageWith(new Map()) : undefined,
    async trajectory(jobHasCounts, leftOut) {
      const parts = await readStepTraces(taskStepFolders(dir, order), leftOut);
      const usage = usageWith(new Map(parts.map((part) => [part.name, usageOfTrace(part.trace)])), jobHasCounts);
      const trace = joinTraces(parts);
      return trace && { ...trace, final_metrics: toFinalMetrics(usage) };
    },
    async verifierLog() {
      const logs = [];
      for (const { title, folder } of taskStepFolders(dir, order)) {
        const log = await readVerifierLog(folder);
        if (log) logs.push(title ? `${title}\n${log}` : log);
      }
      return logs.join('\n');
    },
  };
}

async function readStepTraces(
  stages: readonly TaskStepFolder[],
  leftOut: SkippedInputCounter,
): Promise<(TaskStepFolder & { trace: Trajectory })[]> {
  const parts: (TaskStepFolder & { trace: Trajectory })[] = [];
  for (const stage of stages) {
    const trace = await readHarborTrace(stage.folder, leftOut);
    const earlier = parts.at(-1)?.trace;
    if (trace && earlier) markResumed(trace, earlier);
    if (trace) parts.push({ ...stage, trace });
  }
  return parts;
}

/** Numbers go by the order of finishing, so that a link still holds when more of the job has run. */
export function inLinkOrder(trials: readonly HarborTrial[]): HarborTrial[] {
  const names = new Map(
    trials.flatMap((each) => (each.finishedAt && each.origin ? [[each.origin, each.result.task]] : [])),
  );
  const key = ({ finishedAt }: HarborTrial) => finishedAt || 'unfinished';
  return trials
    .map((trial) => {
      const task = trial.finishedAt ? undefined : names.get(trial.origin ?? '');
      return task ? { ...trial, result: { ...trial.result, task } } : trial;
    })
    .sort((a, b) => (key(a) === key(b) ? 0 : key(a) < key(b) ? -1 : 1));
}

/** A trial of several steps states the time of each. */
function agentSecondsOf(result: JsonObject): number | undefined {
  const secondsOf = ({ agent_execution }: JsonObject) => {
    const { started_at, finished_at } = asObject(agent_execution);
    return (Date.parse(String(finished_at)) - Date.parse(String(started_at))) / 1000;
  };
  const ofSteps = asObjects(result.step_results).map(secondsOf);
  return [ofSteps.reduce((sum, each) => sum + (each || 0), 0), secondsOf(result)].find((seconds) => seconds > 0);
}

function harborResult(result: JsonObject): Omit<TraceResult, 'task'> {
  const exceptions = [result, ...asObjects(result.step_results)].map((each) => asObject(each.exception_info));
  const exception = exceptions.find((each) => each.exception_type);
  const type = asString(exception?.exception_type);
  const given = Object.entries(asObject(asObject(result.verifier_result).rewards));
  const rewards = Object.fromEntries(
    given.map(([key, value]) => [key, value instanceof Object ? Number.NaN : Number(value)]),
  );
  if (given.length === 0 && !type) return { status: 'unscored', reason: 'the trial has no reward' };
  const status = harborStatusOf({ verifier_result: { rewards }, exception_info: { exception_type: type } });
  if (!type) return { status, ending: 'finished' };
  const reason = oneLine([type, asString(exception?.exception_message)].filter(Boolean).join(': '), 1000);
  return { status, reason, ending: ENDINGS.get(type) };
}

/** A multi-step trial keeps its logs under `steps/<name>/`. Those of a step still running are at the top. */
function taskStepFolders(dir: string, order: readonly unknown[]): TaskStepFolder[] {
  const steps = path.join(dir, 'steps');
  const isThere =
    existsSync(steps) && sortedEntries(dir).some((entry) => entry.name === 'steps' && entry.isDirectory());
  const names = isThere ? sortedEntries(steps).flatMap((entry) => (entry.isDirectory() ? entry.name : [])) : [];
  const place = (name: string) => (order.includes(name) ? order.indexOf(name) : order.length);
  const stages = names
    .sort((a, b) => place(a) - place(b))
    .map((name) => ({ name, title: `Task step: ${name}`, folder: path.join(steps, name) }));
  return [...stages, { folder: dir }];
}
