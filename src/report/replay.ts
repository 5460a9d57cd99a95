// Finds the trace that `ahe replay` is asked for, and makes it safe to show.

import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { ANALYSIS_FILE } from '../analysis/record.js';
import type { Config } from '../config/config.js';
import { triesIn } from '../evaluation/store/tries.js';
import { FINAL_LINK_PREFIX } from '../run/log/activity.js';
import type { Run } from '../run/run.js';
import { InputError } from '../support/errors.js';
import { displayPath, ifPresent } from '../support/files/files.js';
import { scrubAll } from '../support/secrets.js';
import { didYouMean, listSome, oneLine, printable } from '../support/text/text.js';
import type { Usage } from '../support/usage.js';
import type { Warn } from '../support/warning.js';
import type { StepResult } from '../trace/builder/builder.js';
import { findLinks, formatLink, type TraceLink } from '../trace/link.js';
import { readTrace } from '../trace/read/read.js';
import type { TraceResult } from '../trace/source.js';
import { findSubAgentTrace, type Trajectory } from '../trace/trace.js';
import { usageOfTrace } from '../trace/usage.js';
import {
  findRunOrAnalysis,
  type RunOrAnalysis,
  readRunOrAnalysis,
  traceSourceOf,
} from '../workflows/project/run-or-analysis.js';
import { storeOfHarness } from './traces.js';

export interface Replay {
  /** The link without its step, or the file. */
  trace: string;
  /** The run or analysis that the link was found in. */
  found_in?: string;
  /** Older runs in which the same link names another trial. */
  also_in?: string[];
  step?: number;
  result?: TraceResult;
  trajectory: Trajectory;
  verifier_output?: string;
}

export async function openReplay(target: string, run: string | undefined, config: Config, warn: Warn): Promise<Replay> {
  const replay = target.includes('trace:/')
    ? await followLink(parseLink(target), await placesToLook(run, config, warn))
    : await openFile(target);
  const { trace, step, trajectory, found_in, also_in } = replay;
  if (step !== undefined && !trajectory.steps[step - 1])
    throw new InputError(`${trace} has no step ${step}: it has steps 1 to ${trajectory.steps.length}.`);
  // Colour codes go first, since one in the middle of a key would hide the key from the scrubbing.
  const plain: Replay = JSON.parse(JSON.stringify(replay), (_key, value) =>
    typeof value === 'string' ? printable(value) : value,
  );
  return { ...scrubAll(plain, config.secrets), trace, found_in, also_in };
}

export function usageOfReplay({ trajectory }: Replay): Usage {
  return usageOfTrace(trajectory);
}

/** The traces of the sub-agents that a tool's result refers to. One that is missing is left out. */
export function subAgentTracesOf(trace: Trajectory, { subagent_trajectory_ref: refs = [] }: StepResult): Trajectory[] {
  return refs.flatMap(({ trajectory_id: id }) => findSubAgentTrace(trace, id) ?? []);
}

/** The punctuation that comes along when a link is copied out of a sentence is let through. */
function parseLink(text: string): TraceLink {
  const [link] = findLinks(text);
  if (link && formatLink(link) === text.replace(/^[\s<(`"']+|[\s>)`"'.,;:/]+$/g, '')) return link;
  throw new InputError(
    `${oneLine(text, 200)} is not a link. Write trace://<harness>/<task>/<n>, and #step=<step> after it for one step.`,
  );
}

async function openFile(target: string): Promise<Replay> {
  const [, file = target, step] = /^(.+)#step=(\d+)$/s.exec(target) ?? [];
  const entry = await ifPresent(stat(file));
  if (!entry) throw new InputError(`${file} does not exist. Give a trace file, or a trace:// link.`);
  if (entry.isDirectory())
    throw new InputError(`${file} is a folder. Name a trace file in it, or run \`ahe analyze\` on it to get links.`);
  return { trace: file, step: step === undefined ? undefined : Number(step), trajectory: await readTrace(file) };
}

/** Newest first. */
async function placesToLook(named: string | undefined, config: Config, warn: Warn): Promise<RunOrAnalysis[]> {
  if (named !== undefined) return [await findRunOrAnalysis(config, named, warn)];
  const dated = [];
  for (const name of (await ifPresent(readdir(config.runs))) ?? []) {
    const subject = await orWarn(readRunOrAnalysis(path.join(config.runs, name), config.secrets), name, warn);
    if (subject) dated.push({ subject, time: await createdAt(subject) });
  }
  if (dated.length > 0) return dated.sort((a, b) => b.time - a.time).map(({ subject }) => subject);
  throw new InputError(
    `${displayPath(config.runs)} holds no run or analysis to look in. Name one's folder with --run, or check --runs-dir.`,
  );
}

async function createdAt({ dir, run }: RunOrAnalysis): Promise<number> {
  return run ? Date.parse(run.state.created_at) : (await stat(path.join(dir, ANALYSIS_FILE))).mtimeMs;
}

async function followLink(link: TraceLink, subjects: readonly RunOrAnalysis[]): Promise<Replay> {
  const trace = formatLink({ ...link, step: undefined });
  const searches = await Promise.all(subjects.map((subject) => search(subject, link)));
  const [subject, ...others] = searches.filter(({ missing }) => !missing).map((each) => each.subject);
  if (!subject) throw noSuchTrace(trace, searches);
  const stored = subject.run && storeOfHarness(subject.run, link.harness);
  const source = stored?.store ?? (await traceSourceOf(subject));
  const at = { ...link, harness: stored?.harness ?? link.harness };
  const result = await source.result(at);
  const trajectory = result && (await source.trajectory(at));
  if (!result || !trajectory) {
    const why = result
      ? `left no trace (${result.status}: ${oneLine(result.reason ?? '', 300)})`
      : 'is no longer stored';
    throw new InputError(`${trace} in ${displayPath(subject.dir)} ${why}. --run names another place to look.`);
  }
  const { task, status, reason, ending } = result;
  return {
    trace,
    found_in: subject.dir,
    also_in: others.map(({ dir }) => dir),
    step: link.step,
    result: { task, status, reason, ending },
    trajectory,
    verifier_output: await source.verifierLog(at),
  };
}

interface Search {
  subject: RunOrAnalysis;
  /** The parts of the link that exist. */
  found: string[];
  /** The first that does not, and what there is in its place. */
  missing?: { part: string; known: string[] };
}

async function search(subject: RunOrAnalysis, { harness, task, n }: TraceLink): Promise<Search> {
  const found: string[] = [];
  for (const part of [harness, task, String(n)]) {
    const known = await namesBelow(subject, found);
    if (!known.includes(part)) return { subject, found, missing: { part, known } };
    found.push(part);
  }
  return { subject, found };
}

async function namesBelow({ run, analysis }: RunOrAnalysis, parts: readonly string[]): Promise<string[]> {
  if (run) return foldersBelow(run, parts);
  const prefix = `trace://${parts.map((part) => `${part}/`).join('')}`;
  const links = analysis.tasks.flatMap(({ rollouts }) => rollouts.map(({ link }) => link));
  const below = links.filter((link) => link.startsWith(prefix)).map((link) => link.slice(prefix.length));
  return [...new Set(below.map((rest) => rest.replace(/[/#].*/, '')))];
}

async function foldersBelow(run: Run, [named, ...rest]: readonly string[]): Promise<string[]> {
  const list = async (...folders: string[]) => (await ifPresent(readdir(path.join(...folders)))) ?? [];
  if (named === undefined) {
    const final = (await list(run.finalTrials.dir)).map((name) => FINAL_LINK_PREFIX + name);
    return [...(await list(run.trials.dir)), ...final, ...(await list(triesIn(run.dir).dir))];
  }
  const { store, harness } = storeOfHarness(run, named);
  return list(store.dir, harness, ...rest);
}

/** Says what there is where the link came nearest. */
function noSuchTrace(trace: string, searches: readonly Search[]): InputError {
  const places = listSome(searches.map(({ subject }) => displayPath(subject.dir)));
  const { subject, found, missing } = searches.reduce((best, each) =>
    each.found.length > best.found.length || best.missing?.known.length === 0 ? each : best,
  );
  const { part = '', known = [] } = missing ?? {};
  const what = ['the harnesses', `these tasks under ${found[0]}:`, `these trials of ${found[1]}:`][found.length];
  const has = known.length > 0 ? `${what} ${listSome(known, 8)}` : 'no trials';
  const guess = found.length < 2 ? didYouMean(part, known) : undefined;
  return new InputError(
    `${trace} is not in ${places}.\n${displayPath(subject.dir)} has ${has}.${guess ? ` ${guess}` : ''}`,
  );
}

/** One damaged folder must not hide the rest. */
async function orWarn<T>(reading: Promise<T>, subject: string, warn: Warn): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    warn({ code: 'damaged_record', subject, message: error.message });
    return undefined;
  }
}
