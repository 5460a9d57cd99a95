import { createWriteStream } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { gzipSync } from 'node:zlib';
import { InputError } from '../../support/errors.js';
import { findLinks, type TraceLink } from '../../trace/link.js';
import type { RunOrAnalysis } from '../../workflows/project/run-or-analysis.js';
import { DATA_PATHS, type IncludedTraces, type ReportData, type TrialCellStatus } from '../data.js';
import { listDigests, readDigest } from '../digests.js';
import { readReport } from '../report.js';
import { traceOpener } from '../traces.js';
import { contentPolicyFor, pageHalves } from './page.js';

export const REPORT_FILE = 'report.html';
const TRACE_MEGABYTES = 20;
/** So that one huge trace does not shut out the rest, and a huge run is not read to its end. */
const MAX_OVERSIZED_TRIED = 10;
const STATUS_ORDER: TrialCellStatus[] = ['fail', 'error', 'unscored', 'pass'];

interface Request {
  file: string;
  secrets: readonly string[];
  traceMegabytes?: number;
  signal?: AbortSignal;
}

/** Writes one file that needs nothing else. Only one trace or digest is in memory at a time. */
export async function writeReport(subject: RunOrAnalysis, request: Request): Promise<IncludedTraces> {
  const { file, signal, traceMegabytes = TRACE_MEGABYTES } = request;
  const [opening, closing] = pageHalves(contentPolicyFor("'none'"));
  const contents = { included: 0, leftOut: 0, capMegabytes: traceMegabytes };
  const partial = `${file}.${process.pid}.partial`;
  async function* page() {
    yield opening;
    yield* dataBlocks(subject, request.secrets, contents);
    yield closing;
  }
  await mkdir(path.dirname(file), { recursive: true });
  try {
    await pipeline(page, createWriteStream(partial), { signal });
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
  return contents;
}

async function* dataBlocks(
  subject: RunOrAnalysis,
  secrets: readonly string[],
  contents: IncludedTraces,
): AsyncGenerator<string> {
  const report = await readReport(subject, secrets);
  // A round's changes matter more than its digest, and a late round more than an early one.
  const cited = findLinks(JSON.stringify([report.run?.rounds.toReversed(), report.run?.findings]));
  for (const { id, folder } of listDigests(subject).reverse()) {
    try {
      const digest = await readDigest(subject, folder, secrets);
      const { patterns, tasks = [] } = digest.analysis ?? {};
      const claims = [digest.overview, patterns, tasks.map(({ diagnosis, parting }) => [diagnosis, parting])];
      for (const link of findLinks(JSON.stringify(claims))) cited.push(link);
      yield dataBlock(DATA_PATHS.digest(id), digest);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      report.problems.push(error.message);
    }
  }

  const open = traceOpener(subject, secrets);
  const links = tracesByPriority(report, cited);
  let room = contents.capMegabytes * 1e6;
  let oversized = 0;
  for (const link of links) {
    const trace = await open(link);
    const block = trace && dataBlock(DATA_PATHS.trace(link), trace);
    if (block && block.length <= room) {
      room -= block.length;
      contents.included += 1;
      yield block;
    } else if (block && ++oversized === MAX_OVERSIZED_TRIED) break;
  }
  contents.leftOut = links.length - contents.included;
  yield dataBlock(DATA_PATHS.report, report) + dataBlock(DATA_PATHS.packing, contents);
}

/** Every trial: the cited ones, then those that did not pass, and within each kind the newest harness's first. */
function tracesByPriority({ grids, run }: ReportData, cited: readonly TraceLink[]): TraceLink[] {
  const trials = grids.toReversed().flatMap(({ tasks, columns }) =>
    columns
      .toReversed()
      .toSorted((a, b) => Number(a.isCandidate ?? false) - Number(b.isCandidate ?? false))
      .flatMap(({ harness, cells }) =>
        tasks.flatMap(({ slug: task }, row) => (cells[row] ?? []).map((trial) => ({ harness, task, ...trial }))),
      ),
  );
  trials.sort((a, b) => STATUS_ORDER.indexOf(a.status) - STATUS_ORDER.indexOf(b.status));
  const known = new Map([...trials, ...(run?.tries ?? [])].map((trial) => [DATA_PATHS.trace(trial), trial]));
  return [...new Set([...cited.map(DATA_PATHS.trace), ...known.keys()])].flatMap((name) => known.get(name) ?? []);
}

/** Base64 cannot close the element, and the browser neither runs nor parses it until it is wanted. */
function dataBlock(name: string, part: unknown): string {
  const data = gzipSync(JSON.stringify(part)).toString('base64');
  return `<script type="application/gzip" id="${encodeURIComponent(name)}">${data}</script>\n`;
}
