import { stat } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { displayPath, ifPresent, sha256 } from '../../support/files.js';
import { slugOf } from '../../support/slug.js';
import { formatLink, type TraceLink } from '../../trace/link.js';
import { sniff } from '../../trace/readers/detect.js';
import { type Line, refuseIfLarge, traceFault } from '../../trace/readers/file.js';
import { KNOWN_FORMATS, readTrace } from '../../trace/readers/read.js';
import type { Corpus } from '../corpus.js';
import { attempt, type Found, type Report } from './found.js';
import { inLinkOrder } from './harbor.js';
import { survey } from './survey.js';
import { type TraceFile, traceFilesAmong, tracesByLine } from './trace-files.js';

/** Lists the rollouts in a trace file or a folder. `skip` is where the digests go. */
export async function discover(target: string, { skip }: { skip?: string } = {}): Promise<Corpus> {
  const root = path.resolve(target);
  const info = await ifPresent(stat(root));
  if (!info) throw traceFault(root, 'it does not exist', 'Check the path.');
  const damaged: string[] = [];
  const report = (damage: string) => damaged.push(damage);
  const found = info.isDirectory()
    ? inFolder(root, skip && path.resolve(skip), report)
    : await inFile(root, info.isFile() ? info.size : undefined, report);
  if (found.length === 0) {
    const advice = `Name a run, a Harbor job or trace files. ahe reads ${KNOWN_FORMATS}.`;
    throw new InputError([`${displayPath(root)} holds no trace. ${advice}`, ...damaged.slice(0, 5)].join('\n'));
  }
  const linked = withLinks(found);
  const at = (link: TraceLink) => linked.get(formatLink({ ...link, step: undefined }));
  return {
    rollouts: [...linked.values()].map(({ result, link }) => ({ ...result, link })),
    damaged,
    source: {
      result: async (link) => at(link)?.result,
      trajectory: async (link) => at(link)?.trajectory(),
      verifierLog: async (link) => (await at(link)?.verifierLog()) ?? '',
    },
  };
}

async function inFile(file: string, bytes: number | undefined, report: Report): Promise<Found[]> {
  if (bytes === undefined) throw traceFault(file, 'it is not a file or a folder', 'Save the trace in a file.');
  refuseIfLarge(file, bytes);
  const format = attempt(file, report, () => sniff(file))?.format;
  // The file is all there is, so what is wrong with it is the command's error.
  if (!format || format === 'atif-v2') await readTrace(file);
  return rolloutsIn({ file, format }, path.dirname(file), report);
}

function inFolder(root: string, skip: string | undefined, report: Report): Found[] {
  const { ownTrials, harborTrials, files } = survey(root, skip, report);
  const harnessOf = (job: string) => (job.length > root.length ? path.relative(root, job) : 'harbor');
  return [
    ...ownTrials.sort((a, b) => (a.n ?? 0) - (b.n ?? 0)),
    ...inLinkOrder(harborTrials).map((trial) => ({ ...trial, harness: harnessOf(trial.job) })),
    ...traceFilesAmong(files, report).flatMap((trace) => rolloutsIn(trace, root, report)),
  ];
}

function rolloutsIn(trace: TraceFile, root: string, report: Report): Found[] {
  const name = taskOf(trace.file, root);
  const rollout = (line?: Line): Found => ({
    harness: 'files',
    result: { task: line ? `${name}-${line.number}` : name, status: 'unscored' },
    trajectory: () => readTrace(trace.file, { root, line }),
    verifierLog: async () => '',
  });
  const lines = attempt(trace.file, report, () => tracesByLine(trace));
  return lines?.length === 0 ? [rollout()] : (lines ?? []).map(rollout);
}

/** A file's path, less the parts that every trace has. */
function taskOf(file: string, root: string): string {
  const relative = path.relative(root, file).replaceAll(path.sep, '/');
  const name = relative.replace(/\.\w+$/, '').replace(/(^|\/)(agent\/)?(trajectory|nexau_in_memory_tracer.*)$/, '');
  return name || path.basename(root.replace(/[/\\]agent$/, '')) || 'trace';
}

/** By link. A trial keeps its own number unless another has it, and the others take the next that is free. */
function withLinks(found: readonly Found[]): Map<string, Found & { link: TraceLink }> {
  const linked = new Map<string, Found & { link: TraceLink }>();
  const claim = (each: Found, n: number) => {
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
