import { lstatSync, statSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { withDamage } from '../../trace/builder/builder.js';
import { asUnreadableFault } from '../../trace/files/files.js';
import { findTraceFormat, TRACE_FORMATS } from '../../trace/formats/registry.js';
import { OUTPUT_FILE } from '../../trace/read/detect.js';
import { mayHoldTraces } from '../../trace/read/listing.js';
import { readTrace } from '../../trace/read/read.js';
import type { Trajectory } from '../../trace/trace.js';
import { usageOfTrace } from '../../trace/usage.js';
import { listFilesBelow, type TraceSearch } from './search.js';
import { joinTraces } from './sessions/join.js';
import { openSessionLog } from './sessions/session-logs.js';
import { listSessions } from './sessions/sessions.js';
import { SkippedInputCounter } from './skipped.js';
import { type TraceFile, traceFilesAmong } from './trace-files.js';

/** Skills and plugins are installed beside an agent's logs, and may bring examples of traces. */
const INSTALLED = new Set(['.git', 'node_modules', 'skills', 'plugins']);
const NOT_THE_AGENTS = new Set(['agent', 'verifier', 'steps']);
const TRIAL_RECORD = /^((result|config|lock)\.json|trial\.log|exception\.txt)$/;
/** What a task has the agent write may be a list of messages too. */
const BARE_MESSAGES = new Set<unknown>(['conversation', 'messages', 'trace-list']);
const LOG_NAME = /traj|trace|transcript|session|log/i;

/** The trace in a trial's `agent/` folder: `trajectory.json`, or else the agent's own logs. */
export async function readAgentTrace(trial: string, leftOut?: SkippedInputCounter): Promise<Trajectory | undefined> {
  const root = path.join(trial, 'agent');
  try {
    if (!lstatSync(root, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    const standard = path.join(root, 'trajectory.json');
    const readOthers = () =>
      readFullestTrace(
        root,
        listFilesBelow(root, isEntered, throwDamage).filter((file) => file !== standard),
        leftOut,
      );
    if (!lstatSync(standard, { throwIfNoEntry: false })?.isFile()) return await readOthers();
    const trace = await firstTrace([() => readTrace(standard, { root }), readOthers]);
    if (hasReply(trace)) return trace;
    // An adapter that does not know its agent's version converts only the prompt.
    const native = await readOthers().catch(() => undefined);
    return hasReply(native) ? native : trace;
  } catch (error) {
    throw asUnreadableFault(root, error);
  }
}

/** An adapter may also leave the trace among a trial's artifacts, or anywhere else in its folder. */
export function readHarborTrace(trial: string, leftOut?: SkippedInputCounter): Promise<Trajectory | undefined> {
  const enters = (folder: string) => isEntered(folder) && !NOT_THE_AGENTS.has(path.relative(trial, folder));
  const readElsewhere = () => {
    const files = listFilesBelow(trial, enters).filter((file) => !TRIAL_RECORD.test(path.relative(trial, file)));
    return readFullestTrace(
      trial,
      files,
      undefined,
      ({ file, format }) => !BARE_MESSAGES.has(format) || LOG_NAME.test(path.relative(trial, file)),
    );
  };
  return firstTrace([() => readAgentTrace(trial, leftOut), readElsewhere]);
}

const hasReply = (trace?: Trajectory) => trace?.steps.some(({ source }) => source === 'agent');
const isEntered = (folder: string) => !INSTALLED.has(path.basename(folder));

function throwDamage(damage: string): never {
  throw new InputError(damage);
}

/** An agent may leave its work in several forms. The fullest that can be read is. */
async function readFullestTrace(
  root: string,
  files: readonly string[],
  leftOut?: SkippedInputCounter,
  isTrace: (trace: TraceFile) => boolean = () => true,
): Promise<Trajectory | undefined> {
  const candidates = files.filter((file) => mayHoldTraces(file) || OUTPUT_FILE.test(file));
  const passedOver = new SkippedInputCounter();
  const traces = traceFilesAmong(candidates, { onDamage: () => {}, leftOut: passedOver }).filter(isTrace);
  if (traces.length === 0) leftOut?.addUnsupportedOf(passedOver);
  const forms = [...TRACE_FORMATS.map(({ name }) => name), undefined]
    .map((name) => traces.filter(({ format }) => format === name))
    .filter((form) => form.length > 0);
  const trace = await firstTrace(forms.map((form) => () => readFilesOfFormat(form, root)));
  // Claude Code prints the cost that its log lacks.
  const stream = forms.slice(1).find(([first]) => findTraceFormat(first?.format)?.isStream);
  if (trace && stream && usageOfTrace(trace).cost_usd === null) {
    const printed = await readFilesOfFormat(stream, root).catch(() => undefined);
    trace.final_metrics = { ...trace.final_metrics, total_cost_usd: printed?.final_metrics?.total_cost_usd };
  }
  return trace;
}

/** Sessions follow one another. Files of any other format repeat one another, and the longest has it all. */
async function readFilesOfFormat(files: readonly TraceFile[], root: string): Promise<Trajectory | undefined> {
  const logs = files.flatMap(({ file, format }) => openSessionLog(file, format) ?? []);
  if (logs.length === 0) {
    const longestFirst = files.toSorted((a, b) => statSync(b.file).size - statSync(a.file).size);
    if (files[0]?.format === 'atif' && files.length > 1) return readEachSession(longestFirst, root);
    return firstTrace(
      longestFirst.map(
        ({ file }) =>
          () =>
            readTrace(file, { root }),
      ),
    );
  }
  const damaged: string[] = [];
  const search: TraceSearch = { onDamage: (damage) => damaged.push(damage), leftOut: new SkippedInputCounter() };
  const traces = [];
  for (const { read } of await listSessions(logs, search)) traces.push(await read());
  return joinInOrder(traces, damaged);
}

/** The first of the files of each session. */
async function readEachSession(files: readonly TraceFile[], root: string): Promise<Trajectory | undefined> {
  const sessions = new Map<string | undefined, Trajectory>();
  const damaged: string[] = [];
  for (const { file } of files) {
    try {
      const trace = await readTrace(file, { root });
      if (!sessions.has(trace.session_id)) sessions.set(trace.session_id, trace);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      damaged.push(error.message);
    }
  }
  return joinInOrder([...sessions.values()], damaged);
}

function joinInOrder(traces: readonly Trajectory[], damaged: readonly string[]): Trajectory | undefined {
  const startOf = ({ steps }: Trajectory) => Date.parse(steps[0]?.timestamp ?? '');
  const trace = joinTraces(traces.toSorted((a, b) => startOf(a) - startOf(b) || 0).map((each) => ({ trace: each })));
  if (!trace && damaged[0]) throwDamage(damaged[0]);
  return trace && withDamage(trace, damaged);
}

/** The first trace that can be read. If there is none, the first fault is the trial's. */
async function firstTrace(
  readers: readonly (() => Promise<Trajectory | undefined>)[],
): Promise<Trajectory | undefined> {
  let fault: InputError | undefined;
  for (const read of readers) {
    try {
      const trace = await read();
      if (trace) return trace;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      fault ??= error;
    }
  }
  if (fault) throw fault;
  return undefined;
}
