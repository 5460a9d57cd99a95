// Finds the trials to analyze in a run, a Harbor job or a folder of logs, and gives each a `trace://` link.

import { stat } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { displayPath, ifPresent, isInside, sha256 } from '../../support/files/files.js';
import { slugOf } from '../../support/files/slug.js';
import { traceFault } from '../../trace/files/files.js';
import { SUPPORTED_FORMATS_HINT } from '../../trace/formats/registry.js';
import { formatLink, type TraceLink } from '../../trace/link.js';
import { sniffFile } from '../../trace/read/detect.js';
import { listTraces } from '../../trace/read/listing.js';
import { readTrace } from '../../trace/read/read.js';
import { firstFewLines } from '../digest/left-out.js';
import type { TrialSet } from '../trial-set.js';
import { type HarborTrial, inLinkOrder } from './harbor.js';
import { scanFolder } from './scan-folder.js';
import { type FoundTrial, reportingDamage, type TraceSearch } from './search.js';
import { openSessionLog, type SessionLog, subAgentLogs } from './sessions/session-logs.js';
import { listSessions } from './sessions/sessions.js';
import { SkippedInputCounter } from './skipped.js';
import { type TraceFile, traceFilesAmong } from './trace-files.js';

const AGENT_FOLDER = /^.*[/\\]agent[/\\]/;

/** Lists the trials in a trace file or a folder. `skip` is where the digests go. */
export async function discoverTrials(
  target: string,
  { skip, signal }: { skip?: string; signal?: AbortSignal } = {},
): Promise<TrialSet> {
  const root = path.resolve(target);
  const info = await ifPresent(stat(root));
  if (!info) throw traceFault(root, 'it does not exist', 'Check the path.');
  if (!info.isDirectory() && !info.isFile())
    throw traceFault(root, 'it is not a file or a folder', 'Save the trace in a file.');
  const damaged: string[] = [];
  const search: TraceSearch = {
    onDamage: (damage) => damaged.push(damage),
    leftOut: new SkippedInputCounter(),
    signal,
  };
  const found = await (info.isFile()
    ? trialsInFile(root, search)
    : trialsInFolder(root, skip && path.resolve(skip), search));
  if (found.length === 0) {
    const advice = `Name a run, a Harbor job or trace files. ${SUPPORTED_FORMATS_HINT}`;
    const causes = [...search.leftOut.toRecord().unsupported.map(({ message }) => message), ...damaged];
    throw new InputError([`${displayPath(root)} holds no trace. ${advice}`, ...firstFewLines(causes)].join('\n'));
  }
  const linked = withLinks(found);
  const at = (link: TraceLink) => linked.get(formatLink({ ...link, step: undefined }));
  return {
    trials: [...linked.values()].map(({ result, link, usage, isTraceOnly }) => ({
      ...result,
      link,
      usage,
      isTraceOnly,
    })),
    damaged,
    leftOut: () => search.leftOut.toRecord(),
    source: {
      result: async (link) => at(link)?.result,
      trajectory: async (link) => at(link)?.trajectory(),
      verifierLog: async (link) => (await at(link)?.verifierLog()) ?? '',
    },
  };
}

async function trialsInFile(file: string, search: TraceSearch): Promise<FoundTrial[]> {
  const root = path.dirname(file);
  const format = reportingDamage(file, search.onDamage, () => sniffFile(file))?.format;
  const log = openSessionLog(file, format);
  const children = log ? subAgentLogs(log) : [];
  // What is wrong with the file that was named is the command's error.
  if (!format || children.length > 0) await readTrace(file);
  if (!log) return trialsInTraceFile({ file, format }, root, search);
  const sessions = await listSessions([log, ...children], search);
  return sessions.map((each) => trialFromTrace({ task: taskNameOfFile(each.file, root) }, each.read));
}

async function trialsInFolder(root: string, skip: string | undefined, search: TraceSearch): Promise<FoundTrial[]> {
  const { ownTrials, harborTrials, jobs, files } = scanFolder(root, skip, search.onDamage);
  for (const [job, stated] of jobs) {
    search.leftOut.missingTrials += Math.max(0, stated - harborTrials.filter((trial) => trial.job === job).length);
  }
  return [
    ...ownTrials.sort((a, b) => (a.n ?? 0) - (b.n ?? 0)),
    ...distinctHarborTrials(harborTrials, root, search),
    ...(await trialsInTraceFiles(traceFilesAmong(files, search), root, search)),
  ];
}

function distinctHarborTrials(trials: readonly HarborTrial[], root: string, { leftOut }: TraceSearch): FoundTrial[] {
  const seen = new Set<string>();
  const distinct = trials.filter(({ identity }) => !identity || (!seen.has(identity) && seen.add(identity)));
  leftOut.duplicates += trials.length - distinct.length;
  const counted = new Set(trials.flatMap(({ job, usage }) => (usage?.input_tokens ? job : [])));
  return inLinkOrder(distinct).map((trial) => ({
    ...trial,
    harness: trial.job.length > root.length ? path.relative(root, trial.job) : 'harbor',
    trajectory: () => trial.trajectory(counted.has(trial.job), leftOut),
  }));
}

/** Harbor's adapters keep the agent's own logs beside `agent/trajectory.json`, which they made from them. */
function withoutConverted(traces: readonly TraceFile[]): TraceFile[] {
  const converted = new Set(traces.flatMap(({ file, format }) => (format === 'atif' ? file : [])));
  return traces.filter(({ file, format }) => {
    const folder = AGENT_FOLDER.exec(file)?.[0];
    return format === 'atif' || !folder || !converted.has(`${folder}trajectory.json`);
  });
}

async function trialsInTraceFiles(all: readonly TraceFile[], root: string, search: TraceSearch): Promise<FoundTrial[]> {
  const traces = withoutConverted(all);
  search.leftOut.duplicates += all.length - traces.length;
  const logs = new Map<string, SessionLog>();
  for (const { file, format } of traces) {
    const log = reportingDamage(
      file,
      () => {},
      () => openSessionLog(file, format),
    );
    if (log) logs.set(file, log);
  }
  const sessions = new Map((await listSessions([...logs.values()], search)).map((each) => [each.file, each]));
  const converted = new Map(traces.flatMap(({ session, file }) => (session ? [[session, path.dirname(file)]] : [])));
  return traces.flatMap((trace) => {
    if (!logs.has(trace.file)) return trialsInTraceFile(trace, root, search);
    const session = sessions.get(trace.file);
    if (!session) return [];
    // Harbor's adapters turn a session's log into ATIF, and keep both.
    const folder = converted.get(session.id ?? '');
    if (!folder || !isInside(folder, trace.file))
      return trialFromTrace({ task: taskNameOfFile(trace.file, root) }, session.read);
    search.leftOut.duplicates += 1;
    return [];
  });
}

function trialsInTraceFile({ file, format }: TraceFile, root: string, { onDamage }: TraceSearch): FoundTrial[] {
  const name = taskNameOfFile(file, root);
  return (reportingDamage(file, onDamage, () => listTraces(file, format, root)) ?? []).map(({ number, result, read }) =>
    trialFromTrace({ task: number ? `${name}-${number}` : name, ...result }, read),
  );
}

function trialFromTrace(
  stated: Partial<FoundTrial['result']> & { task: string },
  trajectory: FoundTrial['trajectory'],
): FoundTrial {
  const result = { status: 'unscored' as const, ...stated };
  return {
    harness: 'files',
    result,
    isTraceOnly: result.status === 'unscored',
    trajectory,
    verifierLog: async () => '',
  };
}

/** A file's path, less the parts that every trace has. */
function taskNameOfFile(file: string, root: string): string {
  const relative = path.relative(root, file).replaceAll(path.sep, '/');
  const name = relative.replace(/\.\w+$/, '').replace(/(^|\/)(agent\/)?(trajectory|nexau_in_memory_tracer.*)$/, '');
  return name || path.basename(root.replace(/[/\\]agent$/, '')) || 'trace';
}

/** By link. A trial keeps its own number unless another has it, and the others take the next that is free. */
function withLinks(found: readonly FoundTrial[]): Map<string, FoundTrial & { link: TraceLink }> {
  const linked = new Map<string, FoundTrial & { link: TraceLink }>();
  const claim = (each: FoundTrial, n: number) => {
    const link = { harness: harnessSlug(each.harness), task: slugOf(each.result.task), n };
    if (linked.has(formatLink(link))) return false;
    linked.set(formatLink(link), { ...each, link });
    return true;
  };
  for (const each of found.filter((one) => one.n === undefined || !claim(one, one.n))) {
    let n = 1;
    while (!claim(each, n)) n += 1;
  }
  return linked;
}

function harnessSlug(name: string): string {
  if (/^\w{1,64}$/.test(name)) return name;
  return `${name.replace(/\W+/g, '_').slice(-40)}_${sha256(name).slice(0, 6)}`;
}
